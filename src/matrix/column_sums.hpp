#pragma once

#include "matrix/analysis.hpp"
#include "matrix/collapse.hpp"

// The columns of a stencil. A matrix in conservative form has in them what others have in rows.
namespace spillway::detail {

/// Fills `sum` and `absolute_sum` alone. `weight(term, row, column)` gives the entries.
template <class V, class Weight>
SPILLWAY_KERNEL CollapsedRow<V> sum_column(const StencilRows<V>& stencil, Index column,
                                           const Weight& weight) {
  const Lattice& lattice = stencil.lattice;
  const Cell cell = lattice.cell_of(column);
  const unsigned folding = lattice.faces_at(cell) & lattice.folding_faces();
  CollapsedRow<V> result;
  // Along each axis a term comes from one step back, or else a Neumann face has turned it back.
  const int ways = folding != 0 ? 8 : 1;
  for (int way = 0; way < ways * stencil.count; ++way) {
    const StencilTerm<V>& term = stencil.terms[way % stencil.count];
    const Cell steps{term.dx, term.dy, term.dz};
    Cell from = cell;
    bool arrives = true;
    for (int axis = 0; axis < 3; ++axis) {
      const Index extent = lattice.extent[axis];
      const Index ahead = cell[axis] + steps[axis];
      if ((way / stencil.count >> axis) % 2 == 1) {
        arrives &= (ahead < 0 || ahead == extent) &&
                   lattice.faces[2 * axis + (ahead < 0 ? 0 : 1)] == Boundary::neumann;
      } else {
        from[axis] -= steps[axis];
        if (from[axis] >= 0 && from[axis] < extent) continue;
        arrives &= lattice.wraps(axis);
        from[axis] += steps[axis] * extent;
      }
    }
    if (!arrives) continue;
    const Wide<V> value = widen(weight(term, lattice.row_of(from), column));
    result.sum += value;
    result.absolute_sum += magnitude(value);
  }
  return result;
}

/// Whether each column of `matrix`, which is or equals `stencil`, sums to zero, to rounding.
template <Scalar T>
[[nodiscard]] bool columns_sum_to_zero(Runtime& runtime, const Matrix<T>& matrix,
                                       const StencilOutline<T>& stencil);

}  // namespace spillway::detail
