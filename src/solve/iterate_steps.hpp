#pragma once

#include <cmath>
#include <limits>

#include "matrix/survey.hpp"
#include "parallel/step.hpp"

// The kernels of `Iterate`.
namespace spillway::detail {

template <class V>
struct NormSums {
  double plain;
  double scaled;
  Wide<V> sum;
};

/// A step that changes one vector, and then sums what its norms need. `Change` gets that vector's
/// element first. Each norm has its own factor, a power of two that keeps its squares in range.
template <class V, class Change>
struct Measured {
  using Totals = NormSums<V>;
  Change change;
  double plain_factor = 1;
  double scaled_factor = 1;

  template <class... Rest>
  SPILLWAY_KERNEL Totals operator()(V& value, Rest... rest) const {
    change(value, rest...);
    const Wide<V> plain = widen(value) * plain_factor;
    return {squared(plain), 0, plain};
  }
};

/// The same where rows differ in scale. A zero row counts for nothing.
template <class V, class Change>
struct MeasuredByRow : Measured<V, Change> {
  template <class... Rest>
  SPILLWAY_KERNEL auto operator()(Part<V> row_scale, V& value, Rest... rest) const {
    auto terms = Measured<V, Change>::operator()(value, rest...);
    const double divisor = row_scale > 0 ? row_scale : std::numeric_limits<double>::infinity();
    terms.scaled = squared(widen(value) / divisor * this->scaled_factor);
    return terms;
  }
};

struct Unchanged {
  template <class V>
  SPILLWAY_KERNEL void operator()(V& /*value*/) const {}
};

template <class V>
struct SubtractFrom {
  SPILLWAY_KERNEL void operator()(V& product, V b) const { product = b - product; }
  SPILLWAY_KERNEL void operator()(V& residual, V b, Applied<V> x) const {
    residual = b - x.product;
  }
};

template <class V>
struct DropNoise {
  SPILLWAY_KERNEL static double size(V z) {
    return std::fabs(real_part(z)) + std::fabs(imaginary_part(z));
  }
  SPILLWAY_KERNEL void operator()(V& residual, V b) const {
    residual = size(residual) <= 2 * epsilon_of<V> * size(b) ? V{} : residual;
  }
};

/// y += scale·(x − shift). A `write` operand starts as zero.
template <class V>
struct AddShifted {
  struct Totals {
    double y_y;
  };
  double scale;
  Wide<V> shift;

  SPILLWAY_KERNEL Totals operator()(V x, V& y) const {
    y = static_cast<V>(widen(y) + (widen(x) - shift) * scale);
    return {squared(y)};
  }
};

/// The same where rows differ in scale.
template <class V>
struct AddShiftedByRow {
  using Totals = typename AddShifted<V>::Totals;
  AddShifted<V> whole;
  /// If not 0, a row's part of the shift is in proportion to its scale, of which this is the mean.
  double mean_scale;
  /// Whether to divide each row by its scale.
  bool balances;

  SPILLWAY_KERNEL Totals operator()(V x, V& y, Part<V> row_scale) const {
    AddShifted<V> row = whole;
    if (mean_scale > 0) row.shift = row.shift * (row_scale / mean_scale);
    if (balances) row.scale = row_scale > 0 ? row.scale / row_scale : 0;
    return row(x, y);
  }
};

struct AddUp {
  struct Totals {
    double sum;
  };
  double factor;

  SPILLWAY_KERNEL Totals operator()(double value) const { return {factor * value}; }
};

/// The first of some rows, and a sum over them.
struct FlaggedRows {
  Index first = std::numeric_limits<Index>::max();
  double squares = 0;

  SPILLWAY_KERNEL void merge(const FlaggedRows& other) {
    first = other.first < first ? other.first : first;
    squares += other.squares;
  }
  [[nodiscard]] bool any() const { return first != std::numeric_limits<Index>::max(); }
};

template <class V>
struct FindNonFinite {
  using Totals = FlaggedRows;
  const V* values;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    if (!is_finite(values[row])) totals.merge({row, 0});
  }
};

template <class V>
struct FindConflicts {
  using Totals = FlaggedRows;
  const Part<V>* row_scales;
  const V* b;
  double b_norm;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    if (row_scales[row] == 0 && !(b[row] == V{}))
      totals.merge({row, squared(widen(b[row]) / b_norm)});
  }
};

template <class V>
struct FindSpan {
  using Totals = Span;
  const V* values;
  Wide<V> direction;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    totals.include(real_dot(direction, widen(values[row])));
  }
};

}  // namespace spillway::detail
