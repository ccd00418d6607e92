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

Arena::Arena(Runtime& runtime, Layout& layout) {
  const auto carve = [&](Place place, Lifetime lifetime) -> std::shared_ptr<void> {
    std::vector<LayoutEntry*> entries;
    Index total = 0;
    for (LayoutEntry& entry : layout.entries_) {
      if (entry.item.place != place || entry.lifetime != lifetime) continue;
      entries.push_back(&entry);
      total += entry.item.bytes;
    }
    if (total == 0) return nullptr;
    auto block = runtime.backend(place).allocate(total);
    auto* next = static_cast<std::byte*>(block.get());
    for (LayoutEntry* entry : entries) {
      entry->address = next;
      next += entry->item.bytes;
    }
    return block;
  };
  solver_ = {carve(on_gpu, Lifetime::solver), carve(on_host, Lifetime::solver)};
  setup_ = {carve(on_gpu, Lifetime::setup), carve(on_host, Lifetime::setup)};
}

void Arena::clear(Runtime& runtime, const Layout& layout) {
  for (const LayoutEntry& entry : layout.entries_) {
    if (entry.lifetime == Lifetime::solver)
      runtime.zero(entry.address, entry.item.place, entry.item.bytes);
  }
}

}  // namespace spillway::detail
