#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "matrix/summed_entries.hpp"

// A guess that a matrix is a certain stencil, and the test of one row against it.
namespace spillway::detail {

/// The 27 points are numbered by rising (dz, dy, dx), and a set of them is a bit mask.
inline constexpr int point_count = 27;
inline constexpr int no_point = -1;
using PointSet = std::uint32_t;

SPILLWAY_KERNEL constexpr int step_of(int point, int axis) {
  return (axis == 0 ? point : point / (axis == 1 ? 3 : 9)) % 3 - 1;
}

/// The step along one axis that brings `distance` into [0, `span`), or 2 if none does.
SPILLWAY_KERNEL int take_step(const Steps& steps, Index span, Index& distance) {
  const auto lands = [&](Index offset) { return distance >= offset && distance - offset < span; };
  if (lands(0)) return 0;
  const bool down = lands(steps.down);
  if (!down && !lands(steps.up)) return 2;
  distance -= down ? steps.down : steps.up;
  return down ? -1 : 1;
}

/// The point that leads from `cell` to `column`, which must be inside the matrix, or `no_point`.
SPILLWAY_KERNEL int point_towards(const Lattice& lattice, const Cell& cell,
                                  const Neighbourhood& around, Index column) {
  const Index plane = lattice.extent[0] * lattice.extent[1];
  Index distance = column - cell[2] * plane;
  const int dz = take_step(around.z, plane, distance);
  if (dz == 2) return no_point;
  distance -= cell[1] * lattice.extent[0];
  const int dy = take_step(around.y, lattice.extent[0], distance);
  if (dy == 2) return no_point;
  distance -= cell[0];
  const int dx = take_step(around.x, 1, distance);
  return dx == 2 ? no_point : 13 + dx + 3 * dy + 9 * dz;
}

/// How rows depart from a guess.
struct Misfit {
  /// The points whose weight is not always the guess's constant.
  PointSet varying = 0;
  /// Whether an entry cannot be explained by any weights at all.
  bool refuted = false;

  SPILLWAY_KERNEL void merge(const Misfit& other) {
    varying |= other.varying;
    refuted = refuted || other.refuted;
  }
};

/// A constant stencil. Only axes of 3 cells or more have faces other than Dirichlet.
template <class V>
struct StencilGuess {
  struct UsualEntry {
    Index offset;
    int point;
  };

  Index size = 0;
  /// Each point's weight; the points where that is not zero; and those points as a stencil.
  std::array<V, point_count> constants{};
  PointSet points = 0;
  StencilRows<V> stencil{};
  /// The entries of one inner row, in the order in which it stores them.
  std::array<UsualEntry, point_count> usual{};
  int usual_count = 0;

  template <class Rows>
  SPILLWAY_KERNEL void test(const Rows& rows, Index row, Misfit& misfit) const {
    const Cell cell = stencil.lattice.cell_of(row);
    const auto inner = [&](int axis) {
      const Index extent = stencil.lattice.extent[axis];
      return extent == 1 || (cell[axis] > 0 && cell[axis] < extent - 1);
    };
    if (inner(0) && inner(1) && inner(2) && test_usual_row(rows, row, misfit)) return;
    const Neighbourhood around(stencil.lattice, cell);
    const auto folds = [](const Steps& steps) {
      return (steps.has_down && steps.down == 0) || (steps.has_up && steps.up == 0);
    };
    if (folds(around.x) || folds(around.y) || folds(around.z)) {
      test_neumann_row(rows, row, misfit);
    } else {
      test_any_row(rows, row, cell, around, misfit);
    }
  }

 private:
  // Most rows store their entries in one order. False if this one does not.
  template <class Rows>
  SPILLWAY_KERNEL bool test_usual_row(const Rows& rows, Index row, Misfit& misfit) const {
    int count = 0;
    bool alike = true;
    PointSet varying = 0;
    rows.for_each_entry(row, [&](Index column, V value) {
      alike = alike && count < usual_count && column == row + usual[count].offset;
      if (!alike) return;
      const int point = usual[count++].point;
      if (!(value == constants[point])) varying |= PointSet{1} << point;
    });
    if (!alike || count != usual_count) return false;
    misfit.varying |= varying;
    return true;
  }

  template <class Rows>
  SPILLWAY_KERNEL void test_any_row(const Rows& rows, Index row, const Cell& cell,
                                    const Neighbourhood& around, Misfit& misfit) const {
    PointSet present = 0;
    for_each_summed_entry(rows, row, [&](Index column, V value) {
      const bool inside = column >= 0 && column < size;
      if (inside && value == V{}) return;
      const int point = inside ? point_towards(stencil.lattice, cell, around, column) : no_point;
      if (point == no_point || ((present >> point) & 1U) != 0) {
        misfit.refuted = true;
        return;
      }
      present |= PointSet{1} << point;
      if (!(value == constants[point])) misfit.varying |= PointSet{1} << point;
    });
    const auto missing = [](const Steps& steps, PointSet lower, unsigned to_upper) {
      return (steps.has_down ? 0 : lower) | (steps.has_up ? 0 : lower << to_upper);
    };
    const PointSet outside = missing(around.x, 0111111111U, 2) | missing(around.y, 07007007U, 6) |
                             missing(around.z, 0777U, 18);
    misfit.varying |= points & ~outside & ~present;
  }

  // Weights cannot be told apart once a face has added them, so the row must match as a whole.
  template <class Rows>
  SPILLWAY_KERNEL void test_neumann_row(const Rows& rows, Index row, Misfit& misfit) const {
    Index unexplained = 0;
    for_each_summed_entry(rows, row, [&](Index column, V value) {
      if (column < 0 || column >= size || !(value == V{})) ++unexplained;
    });
    stencil.for_each_entry(row, [&](Index column, V value) {
      if (value == V{}) return;
      --unexplained;
      if (!is_finite(value) || !(entry_at(rows, row, column) == value)) misfit.refuted = true;
    });
    if (unexplained != 0) misfit.refuted = true;
  }
};

/// The host's copy of the nonzero entries of one row.
template <class V>
struct SampledRow {
  using Value = V;

  Index row;
  /// False if it has too many entries for a stencil, or a malformed one.
  bool usable;
  int count;
  std::array<Index, point_count> columns;
  std::array<V, point_count> values;

  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(Index /*row*/, Visit&& visit) const {
    for (int at = 0; at < count; ++at) visit(columns[at], values[at]);
  }
};

inline constexpr int most_sampled_rows = 64;

/// Fetches up to `most_sampled_rows` rows of a matrix.
template <class V>
using Sampler = std::function<std::vector<SampledRow<V>>(const std::vector<Index>&)>;

/// The stencil that best explains a sample of a square matrix's rows, if any does. It has Neumann
/// faces only if the sample's weights are all constant.
template <class V>
[[nodiscard]] std::optional<StencilGuess<V>> guess_stencil(Index size, const Sampler<V>& sample);

}  // namespace spillway::detail
