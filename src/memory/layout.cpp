#include "memory/layout.hpp"

#include <cstddef>
#include <utility>

namespace spillway::detail {
namespace {

constexpr Index alignment = 256;
// Far above any machine, and low enough that a plan's total cannot overflow.
constexpr Index largest_buffer = Index{1} << 51;

Index padded(Index bytes, Place place) {
  const Index rounded = (bytes + alignment - 1) / alignment * alignment;
  // Host vectors a multiple of 4 KiB apart would fight for the same cache sets.
  const bool collides = place == on_host && rounded > 0 && rounded % 4096 == 0;
  return rounded + (collides ? 5 * alignment : 0);
}

}  // namespace

LayoutEntry& Layout::add(std::string name, Index count, Index width, Place place,
                         Lifetime lifetime) {
  if (count > largest_buffer / width) {
    throw DoesNotFit("the " + name + " would take over " + format_bytes(largest_buffer) + ".");
  }
  const bool given = lifetime == Lifetime::given;
  const Index bytes = given ? count * width : padded(count * width, place);
  return entries_.emplace_back(LayoutEntry{{std::move(name), bytes, place, given}, lifetime});
}

Memory Layout::memory() const {
  Memory memory;
  for (const LayoutEntry& entry : entries_) {
    if (entry.item.bytes == 0) continue;
    (entry.item.place == on_gpu ? memory.gpu_bytes : memory.host_bytes) += entry.item.bytes;
    memory.items.push_back(entry.item);
  }
  return memory;
}

Arena::Arena(Runtime& runtime, Layout& layout, Arena spent) {
  constexpr std::array places{on_gpu, on_host};
  const auto for_each_entry = [&](Place place, Lifetime lifetime, const auto& visit) {
    for (LayoutEntry& entry : layout.entries_) {
      if (entry.item.place == place && entry.lifetime == lifetime) visit(entry);
    }
  };
  const auto measure = [&](Place place, Lifetime lifetime) {
    Block block;
    for_each_entry(place, lifetime,
                   [&](const LayoutEntry& entry) { block.bytes += entry.item.bytes; });
    if (block.bytes > 0) block.backend = &runtime.backend(place);
    return block;
  };
  const auto carve = [&](Place place, Lifetime lifetime, Block& block) {
    if (block.bytes == 0) return;
    if (!block.memory) block.memory = runtime.backend(place).allocate(block.bytes);
    auto* next = static_cast<std::byte*>(block.memory.get());
    for_each_entry(place, lifetime, [&](LayoutEntry& entry) {
      entry.address = std::exchange(next, next + entry.item.bytes);
    });
  };

  const auto take_over = [&](Place place, Lifetime lifetime, const Block& old) {
    const Block wanted = measure(place, lifetime);
    return old.backend == wanted.backend && old.bytes == wanted.bytes ? old : wanted;
  };

  for (std::size_t side = 0; side < places.size(); ++side) {
    setup_[side] = measure(places[side], Lifetime::setup);
    solver_[side] = take_over(places[side], Lifetime::solver, spent.solver_[side]);
    heirlooms_[side] = take_over(places[side], Lifetime::heirloom, spent.heirlooms_[side]);
    is_inherited_ = is_inherited_ || heirlooms_[side].memory;
  }
  spent = {};
  for (std::size_t side = 0; side < places.size(); ++side) {
    carve(places[side], Lifetime::heirloom, heirlooms_[side]);
    carve(places[side], Lifetime::solver, solver_[side]);
    carve(places[side], Lifetime::setup, setup_[side]);
  }
}

void Arena::clear(Runtime& runtime, const Layout& layout) {
  for (const LayoutEntry& entry : layout.entries_) {
    if (entry.lifetime == Lifetime::solver)
      runtime.zero(entry.address, entry.item.place, entry.item.bytes);
  }
}

}  // namespace spillway::detail
