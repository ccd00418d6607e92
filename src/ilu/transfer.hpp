#pragma once

#include "ilu/factors.hpp"
#include "parallel/for_each.hpp"

// The kernels that lead from the caller's numbers and scales to those of the factors, and back.
namespace spillway::detail::ilu {

/// What becomes of each of the caller's rows, or columns.
template <class V>
struct Side {
  const Node* numbers;
  const Part<V>* scales;
};

template <class V, class I>
SPILLWAY_KERNEL Index first_slot(const CsrRows<V, I>& rows, Index row) {
  return rows.offsets[row];
}
template <class V>
SPILLWAY_KERNEL Index first_slot(const StencilRows<V>& rows, Index row) {
  return row * rows.count;
}

template <class Rows>
struct DrawSketch {
  Rows rows;
  Sketch sketch;

  SPILLWAY_KERNEL void operator()(Index row) const {
    Index slot = first_slot(rows, row);
    const Index last = first_slot(rows, row + 1);
    if (row == 0) sketch.offsets[0] = 0;
    sketch.offsets[row + 1] = last;
    for_each_summed_entry(rows, row, [&](Index column, typename Rows::Value value) {
      sketch.columns[slot] = static_cast<Node>(column);
      sketch.sizes[slot++] = log_size(magnitude(value));
    });
    for (; slot < last; ++slot) sketch.columns[slot] = no_node;
  }
};

template <class R>
struct Exponentiate {
  const LogSize* logarithms;
  R* scales;

  SPILLWAY_KERNEL void operator()(Index i) const {
    scales[i] = static_cast<R>(std::exp2(static_cast<double>(logarithms[i]) / octave));
  }
};

/// A as the factors see it.
template <class Rows>
struct Arranged {
  using V = typename Rows::Value;

  Rows rows;
  Side<V> left;
  Side<V> right;

  [[nodiscard]] SPILLWAY_KERNEL V scaled(Index row, Index column, V value) const {
    return value * left.scales[row] * right.scales[column];
  }
};

/// Fills the factors with (1 − shift) A + shift · S, where S holds the phases of A's diagonal.
template <class Rows>
struct Gather {
  using V = typename Rows::Value;

  Arranged<Rows> A;
  Factors<V> factors;
  Part<V> shift;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Node own = A.left.numbers[row];
    const Index first_lower = factors.lower(own).first;
    const Index first_upper = factors.upper(own).first;
    Index next_lower = first_lower;
    Index next_upper = first_upper;
    V diagonal{};
    for_each_summed_entry(A.rows, row, [&](Index column, V entry) {
      const Node other = A.right.numbers[column];
      const V value = shift < 1 ? (1 - shift) * A.scaled(row, column, entry) : V{};
      if (other == own) {
        diagonal += value;
        return;
      }
      Index slot = other < own ? next_lower++ : next_upper++;
      const Index first = other < own ? first_lower : first_upper;
      for (; own < factors.first_hub && slot > first && factors.columns[slot - 1] > other; --slot) {
        factors.columns[slot] = factors.columns[slot - 1];
        store(factors.values + slot, load(factors.values + slot - 1));
      }
      factors.columns[slot] = other;
      store(factors.values + slot, value);
    });
    if (is_hermitian(factors.form)) diagonal = V(real_part(diagonal));
    store(factors.pivots + own, diagonal + shift * phase_of(diagonal));
  }
};

/// Random signs.
struct Soundness {
  /// ‖A M⁻¹ e‖² for the probe e. It is not finite if anything in the factors is not.
  double response = 0;
  Index negative_pivots = 0;

  SPILLWAY_KERNEL void merge(const Soundness& other) {
    response += other.response;
    negative_pivots += other.negative_pivots;
  }
};

template <class Rows>
struct Examine {
  using V = typename Rows::Value;
  using Totals = Soundness;

  Arranged<Rows> A;
  const V* pivots;
  const V* x;

  SPILLWAY_KERNEL void operator()(Index row, Soundness& totals) const {
    V sum = Part<V>{0} * load(x + row);  // A need not have an entry in every column.
    A.rows.for_each_entry(row, [&](Index column, V value) {
      sum += A.scaled(row, column, value) * load(x + A.right.numbers[column]);
    });
    totals.response += squared(sum);
    totals.negative_pivots += real_part(load(pivots + row)) < 0 ? 1 : 0;
  }
};

template <class V>
struct Enter {
  Side<V> left;
  const V* r;
  V* x;

  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index row, const Lanes& /*one*/) const {
    store(x + left.numbers[row], left.scales[row] * load(r + row));
  }
};

template <class V>
struct Leave {
  Side<V> right;
  const V* x;
  V* z;

  template <class Lanes>
  SPILLWAY_KERNEL void operator()(Index column, const Lanes& /*one*/) const {
    store(z + column, right.scales[column] * load(x + right.numbers[column]));
  }
};

}  // namespace spillway::detail::ilu
