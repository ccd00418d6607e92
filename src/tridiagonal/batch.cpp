#include "tridiagonal/batch.hpp"

#include <algorithm>

#include "parallel/for_each.hpp"
#include "tridiagonal/tiles.hpp"

namespace spillway::detail::tridiagonal {
namespace {

/// Up to here outcomes need no memory of their own.
constexpr Index few_systems = 64;

struct Tally {
  int any_trouble = 0;
  std::array<Outcome, few_systems> outcomes{};
};

/// Moves some lines of a batch to or from an array that holds them end to end, from element `first`
/// of that on.
template <class V, bool packs>
struct MoveLines {
  Systems<V> all;
  int band;
  const Index* numbers;
  Index first;
  V* packed;

  SPILLWAY_KERNEL void operator()(Index at) const {
    const Position system = all.position_of(numbers[(first + at) / all.rows]);
    const Index row = (first + at) % all.rows;
    if constexpr (packs) {
      const Lines<const V>& lines = all.bands[band];
      packed[at] = row == all.missing_row(band) ? V{} : lines.of(system)[row * lines.row_stride];
    } else {
      all.x.of(system)[row * all.x.row_stride] = packed[at];
    }
  }
};

template <class V>
struct CopyIntoX {
  Systems<V> all;
  const V* from;

  SPILLWAY_KERNEL void operator()(Index at) const {
    V* to = all.x.of(all.position_of(at / all.rows)) + at % all.rows * all.x.row_stride;
    *to = from[to - all.x.data];
  }
};

/// Brings systems from the card through pinned memory, so that it takes none of the card's.
template <class V>
class Ferry {
 public:
  Ferry(Runtime& runtime, const Systems<V>& all)
      : runtime_(runtime),
        all_(all),
        list_(runtime.gpu().borrow_mailbox()),
        cargo_(runtime.gpu().borrow_mailbox(cargo_bytes)) {}

  [[nodiscard]] Faults solve(std::span<const Index> numbers) const {
    const Index load = std::clamp<Index>(cargo_bytes / Index{sizeof(V)} / all_.rows, 1,
                                         list_->capacity() / Index{sizeof(Index)});
    Faults faults;
    for (Index first = 0; first < std::ssize(numbers); first += load) {
      const auto some = numbers.subspan(first, std::min(load, std::ssize(numbers) - first));
      for (const Fault& fault : solve_some(some))
        faults.push_back({some[fault.system], fault.row, fault.cause});
    }
    return faults;
  }

 private:
  static constexpr Index cargo_bytes = Index{4} << 20;

  [[nodiscard]] Faults solve_some(std::span<const Index> numbers) const {
    std::ranges::copy(numbers, reinterpret_cast<Index*>(list_->data()));
    const Index elements = std::ssize(numbers) * all_.rows;
    const std::shared_ptr<void> memory =
        runtime_.host().allocate(band_count * elements * Index{sizeof(V)});
    Systems<V> copy = all_;
    copy.counts = Position{std::ssize(numbers), 1, 1};
    const Position strides{all_.rows, 0, 0};
    for (int band = 0; band < band_count; ++band) {
      V* host = static_cast<V*>(memory.get()) + band * elements;
      move<true>(band, host, elements);
      copy.bands[band] = Lines<const V>{host, 1, strides};
      copy.x = Lines<V>{host, 1, strides};
    }
    Faults faults = solve_serially(runtime_, copy);
    if (all_.x.data == nullptr) return faults;
    for (const Fault& fault : faults) {
      if (!all_.is_in_place()) std::fill_n(copy.x.data + fault.system * all_.rows, all_.rows, V{});
    }
    move<false>(rhs_band, copy.x.data, elements);
    return faults;
  }

  template <bool packs>
  void move(int band, V* host, Index elements) const {
    auto* cargo = reinterpret_cast<V*>(cargo_->data());
    constexpr Index capacity = cargo_bytes / sizeof(V);
    for (Index first = 0; first < elements; first += capacity) {
      const Index count = std::min(capacity, elements - first);
      if (!packs) runtime_.copy(cargo, on_host, host + first, on_host, count * Index{sizeof(V)});
      for_each(runtime_, on_gpu, Range{0, count},
               MoveLines<V, packs>{all_, band, reinterpret_cast<const Index*>(list_->data()), first,
                                   cargo});
      runtime_.wait(on_gpu);
      if (packs) runtime_.copy(host + first, on_host, cargo, on_host, count * Index{sizeof(V)});
    }
  }

  Runtime& runtime_;
  const Systems<V>& all_;
  std::shared_ptr<Mailbox> list_;
  std::shared_ptr<Mailbox> cargo_;
};

template <class V>
bool takes_tiles(const Systems<V>& all, Place place) {
  return place == on_gpu ? all.rows > 1 : suit_cpu_tiles(all);
}

template <class V>
Index link_bytes(const Systems<V>& all, Place place) {
  return place == on_gpu ? gpu_link_bytes(all) : 0;
}

template <class V>
Faults settle(Runtime& runtime, Place place, const Systems<V>& all,
              const std::vector<Outcome>& outcomes) {
  const auto solve = [&](const Systems<V>& systems, std::span<const Index> numbers) {
    return place == on_gpu ? Ferry<V>(runtime, systems).solve(numbers)
                           : solve_serially(runtime, systems, numbers);
  };
  std::vector<Index> again;
  std::vector<Index> overwritten;
  for (Index system = 0; system < all.count(); ++system) {
    if (outcomes[system] != Outcome::solved)
      (outcomes[system] == Outcome::suspect && all.is_in_place() ? overwritten : again)
          .push_back(system);
  }
  Faults faults = solve(all, again);
  // Where x has taken the place of b, it stands if it is finite and the matrix is regular.
  Systems<V> without_x = all;
  without_x.x.data = nullptr;
  for (const Fault& fault : solve(without_x, overwritten)) {
    if (fault.cause == Cause::rhs_not_finite)
      faults.push_back({fault.system, fault.row, Cause::overflow});
    if (fault.cause == Cause::zero_pivot || fault.cause == Cause::zero_row) faults.push_back(fault);
  }
  return faults;
}

}  // namespace

template <class V>
Index work_bytes(const Systems<V>& all, Place place) {
  if (!takes_tiles(all, place) || all.count() == 0) return 0;
  return link_bytes(all, place) + (all.count() > few_systems ? all.count() : 0);
}

template <class V>
Faults solve_batch(Runtime& runtime, Place place, const Systems<V>& all, void* work) {
  if (all.rows == 0 || all.count() == 0) return {};
  if (!takes_tiles(all, place)) {
    if (place == on_host) return solve_serially(runtime, all);
    return settle(runtime, place, all, std::vector(all.count(), Outcome::doubtful));
  }
  Tally own;
  const std::shared_ptr<Mailbox> mailbox =
      place == on_gpu ? runtime.gpu().borrow_mailbox() : nullptr;
  Tally& tally = mailbox ? *new (mailbox->data()) Tally : own;
  const bool are_few = all.count() <= few_systems;
  Outcome* each =
      are_few ? tally.outcomes.data() : static_cast<Outcome*>(work) + link_bytes(all, place);
  solve_in_tiles(runtime, place, all, Outcomes{each, &tally.any_trouble}, work);
  runtime.wait(place);
  if (tally.any_trouble == 0) return {};

  std::vector<Outcome> outcomes(all.count());
  runtime.copy(outcomes.data(), on_host, each, are_few ? on_host : place, all.count());
  return settle(runtime, place, all, outcomes);
}

template <class V>
void copy_into_x(Runtime& runtime, Place place, const Systems<V>& all, const V* from) {
  for_each(runtime, place, Range{0, all.count() * all.rows}, CopyIntoX<V>{all, from});
  runtime.wait(place);
}

#define SPILLWAY_INSTANTIATE(T)                                                            \
  template void copy_into_x(Runtime&, Place, const Systems<Number<T>>&, const Number<T>*); \
  template Index work_bytes(const Systems<Number<T>>&, Place);                             \
  template Faults solve_batch(Runtime&, Place, const Systems<Number<T>>&, void*);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
