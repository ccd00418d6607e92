#pragma once

#include <algorithm>
#include <vector>

#include "matrix/analysis.hpp"
#include "matrix/views.hpp"

namespace spillway::detail {

/// A grid of at most 4 cells a side with every kind of row, and of pair of rows, that a constant
/// stencil has on the whole grid. Along a shortened axis, cell 1 stands for all the cells left out.
class Miniature {
 public:
  explicit Miniature(const Lattice& whole) : whole_(whole), small_(whole) {
    for (Index& extent : small_.extent) extent = std::min<Index>(extent, 4);
  }

  [[nodiscard]] const Lattice& lattice() const { return small_; }
  [[nodiscard]] Index rows() const {
    return small_.extent[0] * small_.extent[1] * small_.extent[2];
  }

  /// A constant stencil, on this grid.
  template <Scalar T>
  [[nodiscard]] Stencil<T> stencil(const StencilOutline<T>& constant) const {
    std::vector<StencilPoint<T>> points;
    points.reserve(constant.points.size());
    for (const PointOutline<T>& point : constant.points) {
      points.push_back({point.dx, point.dy, point.dz, point.constant});
    }
    return {{small_.extent[0], small_.extent[1], small_.extent[2]}, points, small_.faces};
  }

  /// How many rows of the whole grid are like this one.
  [[nodiscard]] Index copies(Index row) const {
    const Cell cell = small_.cell_of(row);
    Index count = 1;
    for (int axis = 0; axis < 3; ++axis) count *= cell[axis] == 1 ? 1 + left_out(axis) : 1;
    return count;
  }

  /// The first of them.
  [[nodiscard]] Index original(Index row) const {
    Cell cell = small_.cell_of(row);
    for (int axis = 0; axis < 3; ++axis) cell[axis] += cell[axis] > 1 ? left_out(axis) : 0;
    return whole_.row_of(cell);
  }

 private:
  [[nodiscard]] Index left_out(int axis) const { return whole_.extent[axis] - small_.extent[axis]; }

  Lattice whole_;
  Lattice small_;
};

/// How many entries a stencil has, at a cost that does not grow with its size.
template <Scalar T>
[[nodiscard]] Index count_entries(const Stencil<T>& stencil) {
  auto rows = rows_of(stencil);
  const Miniature miniature(rows.lattice);
  rows.lattice = miniature.lattice();
  for (auto& term : rows.terms) term.weights = nullptr;
  Index entries = 0;
  for (Index row = 0; row < miniature.rows(); ++row) {
    rows.for_each_entry(row, [&](Index, Number<T>) { entries += miniature.copies(row); });
  }
  return entries;
}

}  // namespace spillway::detail
