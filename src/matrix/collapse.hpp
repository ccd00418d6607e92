#pragma once

#include <array>

#include "matrix/grid_axes.hpp"

namespace spillway::detail {

/// A stencil's row as seen along each axis. `down` and `up` are minus the sums of the entries that
/// step that way, so they are positive for a Laplacian.
template <class V>
struct CollapsedRow {
  std::array<Wide<V>, 3> down{};
  std::array<Wide<V>, 3> up{};
  Wide<V> diagonal{};
  Wide<V> sum{};
  double absolute_sum = 0;

  /// Whether the row's sum is more than its entries' rounding.
  [[nodiscard]] SPILLWAY_KERNEL bool has_excess() const {
    return magnitude(sum) > 2 * epsilon_of<V> * absolute_sum;
  }
};

/// `weight(term, row, column)` gives the entries.
template <class V, class Weight>
SPILLWAY_KERNEL CollapsedRow<V> collapse(const StencilRows<V>& stencil, const Cell& cell,
                                         const Weight& weight) {
  const Neighbourhood around(stencil.lattice, cell);
  const Index row = stencil.lattice.row_of(cell);
  CollapsedRow<V> result;
  for (int index = 0; index < stencil.count; ++index) {
    const StencilTerm<V>& term = stencil.terms[index];
    if (!around.exists(term)) continue;
    const Index offset = around.offset(term);
    const Wide<V> value = widen(weight(term, row, row + offset));
    const auto add_along = [&](int axis, const Steps& steps, int step) {
      if (steps.offset(step) == 0) return;
      if (step < 0) result.down[axis] -= value;
      if (step > 0) result.up[axis] -= value;
    };
    add_along(0, around.x, term.dx);
    add_along(1, around.y, term.dy);
    add_along(2, around.z, term.dz);
    if (offset == 0) result.diagonal += value;
    result.sum += value;
    result.absolute_sum += magnitude(value);
  }
  return result;
}

/// The weights that a stencil holds itself.
struct OwnWeights {
  template <class V>
  SPILLWAY_KERNEL V operator()(const StencilTerm<V>& term, Index row, Index column) const {
    return term.weight(row, column);
  }
};

/// A constant stencil's row away from all faces.
template <class V>
CollapsedRow<V> collapse_interior(StencilRows<V> stencil) {
  stencil.lattice.extent = {3, 3, 3};
  return collapse(stencil, {1, 1, 1}, OwnWeights{});
}

}  // namespace spillway::detail
