#pragma once

#include <array>
#include <limits>

#include "multigrid/grid_level.hpp"
#include "runtime/runtime.hpp"

// The levels of a stencil with per-cell weights. Each is again a star.
namespace spillway::detail {

SPILLWAY_KERNEL float inverse_or_zero(float diagonal) {
  return diagonal >= std::numeric_limits<float>::min() ? 1 / diagonal : 0;
}

/// A row is its couplings, which are minus its off-diagonal entries, and its sum. Unlike a diagonal
/// entry, the sum keeps its digits however strong the couplings are.
struct VaryingMatrix {
  /// An axis of one cell may point at any array of the right size.
  std::array<float*, 3> down{};
  std::array<float*, 3> up{};
  float* excess = nullptr;
  /// One over the smoother's diagonal. Null between two levels.
  float* inverse = nullptr;
  /// 1 if the matrix is symmetric. `down` is then `up`, to be read at the neighbour.
  Index mirrored = 0;

  /// Where there is no neighbour, these two hold any finite number.
  [[nodiscard]] SPILLWAY_KERNEL float below(const Site& site, int axis) const {
    return down[axis][site.row + mirrored * site.down[axis]];
  }
  [[nodiscard]] SPILLWAY_KERNEL float above(const Site& site, int axis) const {
    return up[axis][site.row];
  }

  /// The two together, and 0 where there is no neighbour.
  [[nodiscard]] SPILLWAY_KERNEL Link<float> link(const Site& site, int axis) const {
    return {site.down[axis] != 0 ? below(site, axis) : 0,
            site.up[axis] != 0 ? above(site, axis) : 0, 0};
  }

  /// The diagonal entry, less the ties within the line along `line_axis` if there is one. A tie
  /// that wraps is not within the line.
  [[nodiscard]] SPILLWAY_KERNEL float diagonal(const Site& site, int line_axis = -1) const {
    float sum = excess[site.row];
    for (int axis = 0; axis < 3; ++axis) {
      const Link<float> ties = link(site, axis);
      sum += (axis != line_axis || site.down[axis] > 0 ? ties.down : 0) +
             (axis != line_axis || site.up[axis] < 0 ? ties.up : 0);
    }
    return sum;
  }

  template <class Vector>
  [[nodiscard]] SPILLWAY_KERNEL float flux(const Site& site, int axis, const Vector& x) const {
    return below(site, axis) * (x(site.row) - x(site.row + site.down[axis])) +
           above(site, axis) * (x(site.row) - x(site.row + site.up[axis]));
  }
  template <class Vector>
  [[nodiscard]] SPILLWAY_KERNEL float times(const Site& site, const Vector& x) const {
    return excess[site.row] * x(site.row) + flux(site, 0, x) + flux(site, 1, x) + flux(site, 2, x);
  }
  [[nodiscard]] SPILLWAY_KERNEL float inverse_diagonal(Index row) const { return inverse[row]; }
};

/// For each step and each of its coarse cells, the shares of it that the fine cells on either side
/// take. An axis that is not halved may point at any array as large as the fine grid.
struct VaryingWeights {
  std::array<float*, 3> to_lower{};
  std::array<float*, 3> to_upper{};
  /// 1 for the axes that are halved, and otherwise 0.
  std::array<float, 3> used{};

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Taps taps(int /*station*/, Index row) const {
    return {used[axis] * to_lower[axis][row], 1, used[axis] * to_upper[axis][row]};
  }
  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Shares<float> shares(int /*station*/, Index lower,
                                                     Index upper) const {
    return {to_upper[axis][lower], to_lower[axis][upper]};
  }
};

using VaryingLevel = GridLevel<VaryingMatrix, VaryingWeights>;

/// Works out the weights along `axis` and the matrix `to`, for `grids` that differ along it alone.
void coarsen_along(Runtime& runtime, Place place, int axis, const Halving& grids,
                   const VaryingMatrix& from, const VaryingWeights& weights,
                   const VaryingMatrix& to);

/// Fills `matrix.inverse`. It is zero for a zero row.
void invert_diagonal(Runtime& runtime, Place place, const Lattice& lattice,
                     const VaryingMatrix& matrix);

}  // namespace spillway::detail
