#pragma once

#include <algorithm>

#include "matrix/collapse.hpp"
#include "multigrid/elimination.hpp"

namespace spillway::detail {

/// Turns a matrix's rows into the kind that the cycle is safe on: real, near 1 in size, with no
/// positive entry off the diagonal and no negative row sum. A diffusion matrix is only scaled.
template <class V>
struct Surrogate {
  /// Takes out the matrix's scale and phase.
  Wide<V> factor;
  bool hermitian;

  [[nodiscard]] SPILLWAY_KERNEL double real(Wide<V> entry) const {
    return real_part(factor * entry);
  }

  /// A negative or imaginary shift counts by its size.
  [[nodiscard]] SPILLWAY_KERNEL double excess(const CollapsedRow<V>& row) const {
    if (!row.has_excess()) return 0;
    return hermitian ? std::fabs(real(row.sum)) : magnitude(factor * row.sum);
  }

  /// Central differences of a strong flow get the diffusion that makes them upwind.
  [[nodiscard]] SPILLWAY_KERNEL Link<double> link(const CollapsedRow<V>& row, int axis) const {
    const double down = real(row.down[axis]);
    const double up = real(row.up[axis]);
    const double added = hermitian || down + up < 0 ? 0 : std::max(0.0, -std::min(down, up));
    return {std::max(0.0, down + added), std::max(0.0, up + added), 0};
  }
};

}  // namespace spillway::detail
