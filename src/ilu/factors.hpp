#pragma once

#include <cmath>

#include "ilu/arrangement.hpp"
#include "parallel/number.hpp"

// The kernels that work on the factors alone, by the new numbers. All are for `for_each_row`.
namespace spillway::detail::ilu {

/// M = (D + L) D⁻¹ (D + U). In the Hermitian forms U = Lᴴ, and the middle factor is |D|⁻¹.
template <class V>
struct Factors {
  static constexpr Index absent = -1;

  Form form;
  Index rows;
  Index first_hub;
  /// The rows of L, then those of U. They are sorted, except for hubs.
  const Index* offsets;
  Node* columns;
  V* values;
  /// D⁻¹. Before a row's elimination it holds the diagonal entry.
  V* pivots;

  [[nodiscard]] SPILLWAY_KERNEL Range lower(Index row) const {
    return {offsets[row], offsets[row + 1]};
  }
  [[nodiscard]] SPILLWAY_KERNEL Range upper(Index row) const { return lower(rows + row); }

  /// The slot of `column`, or `absent`. It drops from `slots` those of lesser columns.
  SPILLWAY_KERNEL Index seek(Range& slots, Index column) const {
    // Neighbouring rows share most of their columns, so the next one is seldom far.
    for (int step = 0; step < 4; ++step, ++slots.first) {
      if (slots.first == slots.last || columns[slots.first] > column) return absent;
      if (columns[slots.first] == column) return slots.first++;
    }
    for (Index count = slots.last - slots.first; count > 0; count /= 2) {
      slots.first += columns[slots.first + count / 2] < column ? count - count / 2 : 0;
    }
    return slots.first < slots.last && columns[slots.first] == column ? slots.first++ : absent;
  }
  [[nodiscard]] SPILLWAY_KERNEL Index find(Range slots, Index column) const {
    return seek(slots, column);
  }

  SPILLWAY_EITHER_SIDE
  template <class Lanes>
  SPILLWAY_KERNEL V product(Range slots, const V* x, const Lanes& lanes) const {
    V sum{};
    for (Index slot = slots.first + lanes.own; slot < slots.last; slot += lanes.count) {
      sum += load(values + slot) * load(x + columns[slot]);
    }
    return lanes.sum(sum);
  }
};

/// x/|x|, or 1 for 0.
template <class V>
SPILLWAY_KERNEL V phase_of(V x) {
  const auto size = static_cast<Part<V>>(magnitude(x));
  return size > 0 ? x / size : V(1);
}

template <class V>
struct Eliminate {
  Factors<V> factors;
  /// A pivot below this is taken for the rounding error of a zero, and is replaced.
  double least_pivot;

  SPILLWAY_EITHER_SIDE
  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index row, const Lanes& lanes) const {
    const V loss = lanes.sum(row < factors.first_hub ? eliminate(row, lanes) : for_hub(row, lanes));
    if (lanes.own != 0) return;
    const V diagonal = load(factors.pivots + row);
    V pivot = diagonal - loss;
    if (is_hermitian(factors.form)) pivot = V(real_part(pivot));
    if (magnitude(pivot) < least_pivot) pivot = phase_of(diagonal);
    // An infinite pivot must not pass for a good one.
    store(factors.pivots + row, is_finite(pivot) ? V(1) / pivot : pivot);
  }

  /// Subtracts the earlier rows from this one. Returns the lane's part of what the pivot loses.
  SPILLWAY_EITHER_SIDE
  template <class Lanes>
  [[nodiscard]] SPILLWAY_KERNEL V eliminate(Index row, const Lanes& lanes) const {
    const Range lower = factors.lower(row);
    V loss{};
    for (Index slot = lower.first; slot < lower.last; ++slot) {
      const Node earlier = factors.columns[slot];
      const V multiple = load(factors.values + slot) * load(factors.pivots + earlier);
      const Range theirs = factors.upper(earlier);
      Range before{slot + 1, lower.last};
      Range after = factors.upper(row);
      for (Index source = theirs.first + lanes.own; source < theirs.last; source += lanes.count) {
        const Node column = factors.columns[source];
        const V change = multiple * load(factors.values + source);
        if (column == row) {
          loss += change;
        } else if (column < factors.first_hub) {
          const Index target =
              column < row ? factors.seek(before, column) : factors.seek(after, column);
          if (target >= 0) store(factors.values + target, load(factors.values + target) - change);
        }
      }
      lanes.meet();
    }
    return loss;
  }

  template <class Lanes>
  [[nodiscard]] SPILLWAY_KERNEL V for_hub(Index row, const Lanes& lanes) const {
    const Range lower = factors.lower(row);
    V loss{};
    for (Index slot = lower.first + lanes.own; slot < lower.last; slot += lanes.count) {
      const Node earlier = factors.columns[slot];
      if (earlier >= factors.first_hub) continue;
      const Index source = factors.find(factors.upper(earlier), row);
      if (source < 0) continue;
      loss += load(factors.values + slot) * load(factors.pivots + earlier) *
              load(factors.values + source);
    }
    return loss;
  }
};

/// Makes U equal Lᴴ, even where A stores a zero on one side of its diagonal only. Rows need not
/// wait for each other. The entries of hubs are still A's own.
template <class V>
struct Mirror {
  Factors<V> factors;

  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index row, const Lanes& lanes) const {
    if (row >= factors.first_hub) return;
    const Range lower = factors.lower(row);
    for (Index slot = lower.first + lanes.own; slot < lower.last; slot += lanes.count) {
      if (factors.find(factors.upper(factors.columns[slot]), row) < 0) {
        store(factors.values + slot, V{});
      }
    }
    const Range upper = factors.upper(row);
    for (Index slot = upper.first + lanes.own; slot < upper.last; slot += lanes.count) {
      if (factors.columns[slot] >= factors.first_hub) continue;
      const Index twin = factors.find(factors.lower(factors.columns[slot]), row);
      store(factors.values + slot, twin < 0 ? V{} : conjugate(load(factors.values + twin)));
    }
  }
};

/// x ← (D + L)⁻¹ x.
template <class V>
struct SolveLower {
  Factors<V> factors;
  V* x;

  SPILLWAY_EITHER_SIDE
  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index row, const Lanes& lanes) const {
    const V known = factors.product(factors.lower(row), x, lanes);
    if (lanes.own == 0) store(x + row, load(factors.pivots + row) * (load(x + row) - known));
  }
};

/// x ← (D + U)⁻¹ D x, with |D| for the last D in the Hermitian forms.
template <class V>
struct SolveUpper {
  Factors<V> factors;
  V* x;

  SPILLWAY_EITHER_SIDE
  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index row, const Lanes& lanes) const {
    const V known = factors.product(factors.upper(row), x, lanes);
    if (lanes.own != 0) return;
    const V pivot = load(factors.pivots + row);
    const bool turns = is_hermitian(factors.form) && real_part(pivot) < 0;
    store(x + row, (turns ? -load(x + row) : load(x + row)) - pivot * known);
  }
};

}  // namespace spillway::detail::ilu
