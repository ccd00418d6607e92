#pragma once

#include <array>

#include <type_traits>

#include "memory/partition.hpp"
#include "parallel/number.hpp"
#include "parallel/streaming.hpp"

// A step is the kernel of `map` and of the sweeps: a functor that gets one row's elements by value
// or by reference, and never sees a pointer. It may also have:
//
//   struct Totals {…};                    only doubles; `operator()` returns one row's terms
//   using State = …;                      the scalars that live on the device, with
//   bool prepare(const State&);           which copies those it needs, or declines to run, and
//   void finish(State&, const Totals&);   which runs once, after the last row
//
// Totals without `finish` come back to the host.
namespace spillway::detail {

/// The start of every `State`. Once `halted` is set, a burst's remaining kernels do nothing.
struct Haltable {
  int halted = 0;
};

template <class Step>
concept Summing = requires { typename Step::Totals; };
template <class Step>
concept Preparing = requires { &Step::prepare; };
template <class Step>
concept Finishing = requires { &Step::finish; };

template <class Step>
inline constexpr int sum_count = 0;
template <Summing Step>
inline constexpr int sum_count<Step> = sizeof(typename Step::Totals) / sizeof(double);

/// The most doubles that a step's totals may hold.
inline constexpr int most_sums = 17;

template <class Step>
using Sums = std::array<double, sum_count<Step>>;

/// One element of x, and the same element of A x.
template <class V>
struct Applied {
  V x;
  V product;
};

/// Stands in for the step of a pattern whose kernel is of another kind.
struct NoStep {};

/// The step of a sweep that only stores its product.
struct KeepProduct {
  template <class V>
  SPILLWAY_KERNEL void operator()(Applied<V> /*unused*/) const {}
};

// Streams are a step's arguments on one segment: `get` comes before the step and `put` after it.

/// The elements may be stored in a narrower type S.
template <class V, bool reads, bool writes, class S = V>
struct VectorStream {
  using Value = V;
  S* origin;

  [[nodiscard]] SPILLWAY_KERNEL V get(Index row) const {
    return reads ? static_cast<V>(load_in_line(origin + row)) : V{};
  }
  SPILLWAY_KERNEL void put(Index row, V value) const {
    if (writes) store(origin + row, static_cast<S>(value));
  }
};

struct RowNumberStream {
  using Value = Index;

  [[nodiscard]] SPILLWAY_KERNEL static Index get(Index row) { return row; }
  SPILLWAY_KERNEL static void put(Index /*row*/, Index /*value*/) {}
};

/// `map` reads `kept`. A sweep computes the product, and stores it there unless that is null.
template <class V, class S = V>
struct ProductStream {
  using Value = Applied<V>;
  const S* x;
  V* kept;

  [[nodiscard]] SPILLWAY_KERNEL Value get(Index row) const {
    return {static_cast<V>(load(x + row)), load(kept + row)};
  }
  SPILLWAY_KERNEL static void put(Index /*row*/, Value /*value*/) {}
};

/// What a pattern's body needs to run a step on one segment. Pointers are valid where it runs.
struct Launch {
  Range rows;
  Haltable* state = nullptr;
  /// Whether to do nothing once the state is halted.
  bool guarded = false;
  /// Where the totals go; null to run the step's `finish` on the spot.
  double* totals = nullptr;
  /// Room for the sums of `most_blocks` blocks, and a counter of those done, which rests at zero.
  double* block_sums = nullptr;
  unsigned* blocks_done = nullptr;
  Index most_blocks = 0;

  [[nodiscard]] SPILLWAY_KERNEL bool begins() const { return !guarded || state->halted == 0; }

  template <class Step>
  [[nodiscard]] SPILLWAY_KERNEL bool begin([[maybe_unused]] Step& step) const {
    bool runs = begins();
    if constexpr (Preparing<Step>) {
      // Not short-circuited, so that the flag and the scalars are fetched together.
      runs &= step.prepare(*static_cast<const typename Step::State*>(state));
    }
    return runs;
  }

  template <class Step>
  SPILLWAY_KERNEL void end([[maybe_unused]] const Step& step, const Sums<Step>& sums) const {
    if (totals != nullptr) {
      for (int sum = 0; sum < sum_count<Step>; ++sum) totals[sum] = sums[sum];
    } else if constexpr (Finishing<Step>) {
      step.finish(*static_cast<typename Step::State*>(state),
                  __builtin_bit_cast(typename Step::Totals, sums));
    }
  }
};

/// Runs a step on one row's values, and gives its terms.
template <class Step, class... Values>
SPILLWAY_KERNEL Sums<Step> terms_of(const Step& step, Values&... values) {
  if constexpr (Summing<Step>) {
    return __builtin_bit_cast(Sums<Step>, step(values...));
  } else {
    step(values...);
    return {};
  }
}

/// The same for a row of streams.
template <class Step, class... Streams>
SPILLWAY_KERNEL Sums<Step> run_row(const Step& step, Index row, const Streams&... streams) {
  return [&](typename Streams::Value... values) {
    const Sums<Step> terms = terms_of(step, values...);
    (streams.put(row, values), ...);
    return terms;
  }(streams.get(row)...);
}

}  // namespace spillway::detail
