#pragma once

#include <algorithm>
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

  [[nodiscard]] SPILLWAY_KERNEL double stronger_side(int axis) const {
    return std::max(magnitude(down[axis]), magnitude(up[axis]));
  }
  /// Whether the row's sum is more than its entries' rounding.
  [[nodiscard]] SPILLWAY_KERNEL bool has_excess() const {
    return exceeds_rounding<V>(sum, absolute_sum);
  }
};

/// `weight(term, row, column)` gives the entries.
template <class V, class Weight>
SPILLWAY_KERNEL CollapsedRow<V> collapse(const StencilRows<V>& stencil, const Cell& cell,
                                         const Weight& weight) {
  const Lattice& lattice = stencil.lattice;
  const Index row = lattice.row_of(cell);
  const unsigned touched = lattice.faces_at(cell);
  const unsigned walls = touched == 0 ? 0 : touched & ~lattice.folding_faces();
  CollapsedRow<V> result;
  for (int index = 0; index < stencil.count; ++index) {
    const StencilTerm<V>& term = stencil.terms[index];
    if ((term.crosses & walls) != 0) continue;
    Index offset = lattice.row_of(Cell{term.dx, term.dy, term.dz});
    unsigned moves = term.crosses;
    if ((term.crosses & touched) != 0) {
      const Neighbourhood around(lattice, cell);
      offset = around.offset(term);
      moves &= face_bits(0, around.x.down != 0, around.x.up != 0) |
               face_bits(1, around.y.down != 0, around.y.up != 0) |
               face_bits(2, around.z.down != 0, around.z.up != 0);
    }
    const Wide<V> value = widen(weight(term, row, row + offset));
    for (int axis = 0; axis < 3; ++axis) {
      if ((moves & face_bits(axis, true, false)) != 0) result.down[axis] -= value;
      if ((moves & face_bits(axis, false, true)) != 0) result.up[axis] -= value;
    }
    if (moves == 0) result.diagonal += value;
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

/// A constant stencil's row away from all faces, and the faces that go with it.
template <class V>
struct InteriorRow {
  Lattice lattice;
  CollapsedRow<V> row;

  explicit InteriorRow(StencilRows<V> stencil) : lattice(stencil.lattice) {
    stencil.lattice.extent = {3, 3, 3};
    row = collapse(stencil, Cell{1, 1, 1}, OwnWeights{});
    // Two cells between walls have no row between them, and their own may sum to zero. Where they
    // are alike, they are the same as two between Neumann faces, with the walls in the diagonal.
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_walled = (lattice.folding_faces() & face_bits(axis, true, true)) == 0;
      if (lattice.extent[axis] != 2 || !is_walled || !(row.down[axis] == row.up[axis])) continue;
      stencil.lattice.extent[axis] = 2;
      lattice.faces[2 * axis] = lattice.faces[2 * axis + 1] = Boundary::neumann;
    }
    row = collapse(stencil, Cell{1, 1, 1}, OwnWeights{});
    for (int axis = 0; axis < 3; ++axis) {
      if (stencil.lattice.extent[axis] == 2) row.up[axis] = row.down[axis];
    }
  }
};

}  // namespace spillway::detail
