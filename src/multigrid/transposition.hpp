#pragma once

#include <utility>

#include "matrix/column_sums.hpp"
#include "multigrid/surrogate.hpp"
#include "multigrid/varying_level.hpp"

// Coarsening needs rows that are diagonally dominant. A flow in conservative form has such columns
// instead, so its levels are made for the transpose and then turned back.
namespace spillway::detail {

/// How far some rows or columns fall short of dominance, each as a share of its own size.
struct Shortfall {
  double total = 0;

  SPILLWAY_KERNEL void merge(const Shortfall& other) { total += other.total; }

  template <class V>
  SPILLWAY_KERNEL void include(const Surrogate<V>& surrogate, const CollapsedRow<V>& sums) {
    if (!sums.has_excess()) return;
    total +=
        std::max(0.0, -surrogate.real(sums.sum / sums.absolute_sum)) / magnitude(surrogate.factor);
  }
};

/// These two pass over the lone rows, which are marked in `inverse`.
template <class V>
struct MeasureShortfalls {
  struct Totals {
    Shortfall rows;
    Shortfall columns;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      rows.merge(other.rows);
      columns.merge(other.columns);
    }
  };
  StencilRows<V> stencil;
  Surrogate<V> surrogate;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index index, Totals& totals) const {
    if (A.inverse[index] != 0) return;
    totals.rows.include(surrogate, collapse(stencil, stencil.lattice.cell_of(index), OwnWeights{}));
    totals.columns.include(surrogate, sum_column(stencil, index, OwnWeights{}));
  }
};

template <class V>
struct TakeColumnSums {
  StencilRows<V> stencil;
  Surrogate<V> surrogate;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index index) const {
    if (A.inverse[index] != 0) return;
    A.excess[index] =
        static_cast<float>(surrogate.excess(sum_column(stencil, index, OwnWeights{})));
  }
};

/// Puts each row's diagonal entry, which transposing leaves as it is, in the place of its sum.
struct TakeDiagonal {
  Lattice lattice;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index row) const {
    A.excess[row] = A.diagonal(Site(lattice, lattice.cell_of(row)));
  }
};

struct SwapTies {
  Lattice lattice;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Site site(lattice, lattice.cell_of(row));
    for (int axis = 0; axis < 3; ++axis) {
      if (site.up[axis] != 0) std::swap(A.up[axis][row], A.down[axis][row + site.up[axis]]);
    }
  }
};

}  // namespace spillway::detail
