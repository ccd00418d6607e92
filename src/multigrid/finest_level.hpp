#pragma once

#include "multigrid/surrogate.hpp"
#include "multigrid/varying_level.hpp"
#include "parallel/for_each.hpp"

// The kernels that make the finest level from a stencil with per-cell weights.
//
// A row with no couplings, such as a fixed value or a solid cell, is *lone*. Its size and sign say
// nothing about its neighbours, so the cycle sees it as a zero row and it is solved afterwards.
namespace spillway::detail {

SPILLWAY_KERNEL bool is_lone(const VaryingMatrix& A, const Site& site) {
  float ties = 0;
  for (int axis = 0; axis < 3; ++axis) ties += A.link(site, axis).down + A.link(site, axis).up;
  return ties == 0;
}

/// Counts the rows whose sum is negative.
template <class V>
struct FindFinestRow {
  using Totals = Count;
  StencilRows<V> stencil;
  Surrogate<V> surrogate;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index index, Count& short_rows) const {
    const auto row = collapse(stencil, stencil.lattice.cell_of(index), OwnWeights{});
    if (row.has_excess() && surrogate.real(row.sum) < 0) ++short_rows.count;
    A.excess[index] = static_cast<float>(surrogate.excess(row));
    for (int axis = 0; axis < 3; ++axis) {
      if (stencil.lattice.extent[axis] == 1) continue;
      const Link<double> link = surrogate.link(row, axis);
      A.up[axis][index] = static_cast<float>(link.up);
      if (A.mirrored == 0) A.down[axis][index] = static_cast<float>(link.down);
    }
  }
};

/// Makes lone rows zero, and marks them with a 1 in `inverse`.
struct MarkLoneRows {
  using Totals = Count;
  Lattice lattice;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    const bool lone = is_lone(A, Site(lattice, lattice.cell_of(row)));
    A.inverse[row] = lone ? 1 : 0;
    if (lone) A.excess[row] = 0;
    totals.count += lone ? 1 : 0;
  }
};

/// In a matrix that is not symmetric, a tie to a marked row becomes one to a wall.
struct WallOffLoneRows {
  Lattice lattice;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Site site(lattice, lattice.cell_of(row));
    const auto wall_off = [&](Index distance, float& tie) {
      if (distance == 0 || A.inverse[row + distance] == 0) return;
      A.excess[row] += tie;
      tie = 0;
    };
    for (int axis = 0; axis < 3; ++axis) {
      wall_off(site.down[axis], A.down[axis][row]);
      wall_off(site.up[axis], A.up[axis][row]);
    }
  }
};

/// Where a flow gathers in several places, each is all but a null space, which coarse levels would
/// misplace and magnify. So a cell in a flow leaks at least a little: less than the slowest
/// diffusion across the grid would.
struct DrainBasins {
  Lattice lattice;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Site site(lattice, lattice.cell_of(row));
    float tie = 0;
    float side = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const Link<float> link = A.link(site, axis);
      tie = std::max(tie, std::min({link.down, link.up, std::fabs(link.down - link.up)}));
      side = std::max(side, static_cast<float>(lattice.extent[axis]));
    }
    A.excess[row] = std::max(A.excess[row], tie / (side * side));
  }
};

/// Once the levels are made, a zero row's `excess` is free to hold what solves it.
template <class V>
struct InvertLoneRows {
  StencilRows<V> stencil;
  Surrogate<V> surrogate;
  VaryingMatrix A;

  SPILLWAY_KERNEL void operator()(Index index) const {
    if (A.inverse[index] != 0) return;
    const auto row = collapse(stencil, stencil.lattice.cell_of(index), OwnWeights{});
    const float inverse = inverse_or_zero(static_cast<float>(surrogate.excess(row)));
    A.excess[index] = !surrogate.hermitian && surrogate.real(row.sum) < 0 ? -inverse : inverse;
  }
};

struct SolveLoneRows {
  using Repeatable = void;
  VaryingMatrix A;
  const float* f;
  float* u;

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    if (A.inverse[site.row] == 0) u[site.row] = A.excess[site.row] * f[site.row];
  }
};

}  // namespace spillway::detail
