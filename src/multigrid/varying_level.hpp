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
  /// 0 if `excess` holds the diagonal instead, which only `times` allows for.
  float holds_sums = 1;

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

  /// What the two neighbours give to this cell.
  [[nodiscard]] SPILLWAY_KERNEL Link<float> link_back(const Site& site, int axis) const {
    return {site.down[axis] != 0 ? up[axis][site.row + site.down[axis]] : 0,
            site.up[axis] != 0 ? down[axis][site.row + (1 - mirrored) * site.up[axis]] : 0, 0};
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
    const auto drop = [&](Index distance) {
      return (distance != 0 ? holds_sums : 1) * x(site.row) - x(site.row + distance);
    };
    return below(site, axis) * drop(site.down[axis]) + above(site, axis) * drop(site.up[axis]);
  }
  template <class Vector>
  [[nodiscard]] SPILLWAY_KERNEL float times(const Site& site, const Vector& x) const {
    return excess[site.row] * x(site.row) + flux(site, 0, x) + flux(site, 1, x) + flux(site, 2, x);
  }
  [[nodiscard]] SPILLWAY_KERNEL float inverse_diagonal(Index row) const { return inverse[row]; }
};

/// The `Taps` of each step's coarse cells, in two arrays. The greatest of three taps is 1, and
/// where that is a side's, the side holds minus the centre. An axis that is not halved may point at
/// any array as large as the fine grid.
struct StoredTaps {
  std::array<float*, 3> lower{};
  std::array<float*, 3> upper{};

  SPILLWAY_KERNEL void put(int axis, Index row, const Taps& taps) const {
    const bool lower_leads = taps.centre < 1 && taps.lower >= taps.upper;
    lower[axis][row] = lower_leads ? -taps.centre : taps.lower;
    upper[axis][row] = taps.centre < 1 && !lower_leads ? -taps.centre : taps.upper;
  }

  SPILLWAY_KERNEL static float side(float stored) { return stored < 0 ? 1 : stored; }
  /// `sides` is the lesser of the two stored numbers, or 0.
  SPILLWAY_KERNEL static float centre(float sides) { return sides < 0 ? -sides : 1; }
};

/// The two sets of taps are the same arrays if the matrix is symmetric.
struct VaryingWeights {
  StoredTaps restriction;
  /// Interpolation is the transpose of restriction with these.
  StoredTaps interpolation;
  /// 1 for the axes that are halved, and otherwise 0.
  std::array<float, 3> used{};

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Taps taps(int /*station*/, Index row) const {
    const float lower = used[axis] * restriction.lower[axis][row];
    const float upper = used[axis] * restriction.upper[axis][row];
    return {StoredTaps::side(lower), StoredTaps::centre(lower < upper ? lower : upper),
            StoredTaps::side(upper)};
  }
  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Shares<float> shares(int /*station*/, Index lower,
                                                     Index upper) const {
    return {StoredTaps::side(interpolation.upper[axis][lower]),
            StoredTaps::side(interpolation.lower[axis][upper])};
  }
  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL float whole(Index lower, Index upper) const {
    const float one = interpolation.upper[axis][lower];
    const float other = interpolation.lower[axis][upper];
    return StoredTaps::centre(used[axis] * (one < other ? one : other));
  }
};

using VaryingLevel = GridLevel<VaryingMatrix, VaryingWeights>;

/// Works out the weights along `axis` and the matrix `to`, for `grids` that differ along it alone.
void coarsen_along(Runtime& runtime, Place place, int axis, const Halving& grids,
                   const VaryingMatrix& from, const VaryingWeights& weights,
                   const VaryingMatrix& to);

/// Fills `matrix.inverse`. It is zero for a zero row.
void invert_diagonal(Runtime& runtime, Place place, const Lattice& lattice,
                     const VaryingMatrix& matrix, bool is_coarse);

}  // namespace spillway::detail
