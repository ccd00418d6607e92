// Semi-coarsening with weights from the matrix, and coarse stars by lumping the Galerkin product
// (after Ashby and Falgout, 1996).
#include <algorithm>

#include "multigrid/varying_level.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

/// The cells of the fine line under one coarse cell.
template <int axis>
struct FineLine {
  const VaryingMatrix& A;
  const Lattice& lattice;
  Site through;

  [[nodiscard]] SPILLWAY_KERNEL Site site(Index at) const {
    Site moved = through;
    moved.move_along<axis>(lattice, at);
    return moved;
  }

  // A row's sum is the pull of the walls beside it, which show as missing couplings. Only those
  // along the line bend the interpolation.
  SPILLWAY_KERNEL Link<float> operator()(Index at) const {
    const Site here = site(at);
    const auto walled = [&](int other) {
      const Link<float> link = A.link(here, other);
      return link.down == 0 || link.up == 0 ? link.down + link.up : 0;
    };
    const float all_walled = walled(0) + walled(1) + walled(2);
    Link<float> link = A.link(here, axis);
    link.leak = A.excess[here.row] * (all_walled > 0 ? walled(axis) / all_walled : 1);
    return link;
  }
};

template <int axis>
struct Coarsening {
  Halving grids;
  VaryingMatrix fine;
  VaryingWeights weights;

  [[nodiscard]] SPILLWAY_KERNEL Line<float, FineLine<axis>> line_under(const Cell& cell) const {
    return {grids.fine.extent[axis],
            grids.fine.wraps(axis),
            {fine, grids.fine, Site(grids.fine, cell)}};
  }
};

template <int axis>
struct FindWeights {
  Coarsening<axis> step;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Cell cell = step.grids.coarse.cell_of(row);
    const auto line = step.line_under(cell);
    const Index above = line.cell_above(cell[axis]);
    step.weights.interpolation.put(axis, row,
                                   Taps{line.shares(2 * cell[axis]).from_upper, 1,
                                        above < 0 ? 0 : line.shares(above).from_lower});
    if (step.fine.mirrored == 0) step.weights.restriction.put(axis, row, line.taps(cell[axis]));
  }
};

template <int axis>
struct FindCoarseRow {
  Coarsening<axis> step;
  VaryingMatrix coarse;

  struct Row {
    std::array<Link<float>, 3> links;
    float excess;
  };

  // Adds an eliminated cell's ties across the line, and returns what they add to the tie along it:
  // where two neighbours interpolate from opposite sides, they join those sides.
  SPILLWAY_KERNEL float absorb(const FineLine<axis>& line, Index at, const Site& site,
                               const float* mine, const float* theirs, Index beyond,
                               Row& row) const {
    const Site eliminated = line.site(at);
    const float share = StoredTaps::side(mine[site.row]);
    row.excess += share * std::max(0.0F, line.A.excess[eliminated.row] - line(at).leak);
    float bridge = 0;
    const auto absorb_tie = [&](float tie, Index aside, float& sum) {
      const float other_share = StoredTaps::side(mine[site.row + aside]);
      sum += tie * (share + other_share) / 2;
      const float gain = theirs[site.row + beyond + aside] - theirs[site.row + beyond];
      bridge += tie * std::max(0.0F, (share - other_share) * gain) / 2;
    };
    const auto absorb_axis = [&](int other) {
      const Link<float> ties = line.A.link(eliminated, other);
      absorb_tie(ties.down, site.down[other], row.links[other].down);
      absorb_tie(ties.up, site.up[other], row.links[other].up);
    };
    absorb_axis(axis == 0 ? 1 : 0);
    absorb_axis(axis == 2 ? 1 : 2);
    return bridge;
  }

  SPILLWAY_KERNEL void operator()(Index index) const {
    const Site site(step.grids.coarse, step.grids.coarse.cell_of(index));
    const Index at = site.cell[axis];
    const auto line = step.line_under(site.cell);
    const Site kept = line.link_at.site(2 * at + 1);
    const float centre = step.weights.template taps<axis>(Station::inner, index).centre;
    Row row{{step.fine.link(kept, 0).times(centre), step.fine.link(kept, 1).times(centre),
             step.fine.link(kept, 2).times(centre)},
            centre * step.fine.excess[kept.row]};
    Link<float>& link = row.links[axis] = line.coarse_link(at).times(centre);
    row.excess += link.leak;

    const StoredTaps& mine = step.weights.restriction;
    const StoredTaps& theirs = step.weights.interpolation;
    const bool wraps_evenly = line.extent % 2 == 0;
    const float lower_bridge = absorb(line.link_at, 2 * at, site, mine.lower[axis],
                                      theirs.upper[axis], site.down[axis], row);
    if (at > 0 || wraps_evenly) link.down += lower_bridge;
    if (const Index above = line.cell_above(at); above >= 0) {
      const float upper_bridge = absorb(line.link_at, above, site, mine.upper[axis],
                                        theirs.lower[axis], site.up[axis], row);
      if (above < line.extent - 1) link.up += upper_bridge;
    }

    coarse.excess[index] = row.excess;
    for (int other = 0; other < 3; ++other) {
      if (step.grids.coarse.extent[other] == 1) continue;
      coarse.up[other][index] = row.links[other].up;
      if (coarse.mirrored == 0) coarse.down[other][index] = row.links[other].down;
    }
  }
};

struct InvertDiagonal {
  Lattice lattice;
  VaryingMatrix A;
  /// The least diagonal entry, as a share of the rest of its column.
  float least_share;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Site site(lattice, lattice.cell_of(row));
    float column = 0;
    for (int axis = 0; least_share > 0 && axis < 3; ++axis)
      column += A.link_back(site, axis).down + A.link_back(site, axis).up;
    A.inverse[row] = inverse_or_zero(std::max(A.diagonal(site), least_share * column));
  }
};

template <int axis>
void coarsen(Runtime& runtime, Place place, const Halving& grids, const VaryingMatrix& from,
             const VaryingWeights& weights, const VaryingMatrix& to) {
  const Coarsening<axis> step{grids, from, weights};
  for_each(runtime, place, {0, grids.coarse.cells()}, FindWeights<axis>{step});
  for_each(runtime, place, {0, grids.coarse.cells()}, FindCoarseRow<axis>{step, to});
}

}  // namespace

void coarsen_along(Runtime& runtime, Place place, int axis, const Halving& grids,
                   const VaryingMatrix& from, const VaryingWeights& weights,
                   const VaryingMatrix& to) {
  constexpr std::array along{coarsen<0>, coarsen<1>, coarsen<2>};
  along.at(axis)(runtime, place, grids, from, weights, to);
}

void invert_diagonal(Runtime& runtime, Place place, const Lattice& lattice,
                     const VaryingMatrix& matrix, bool is_coarse) {
  // The cell where a flow starts loses its ties from level to level, and would magnify rounding.
  const float least_share = is_coarse && matrix.mirrored == 0 ? 1e-4F : 0;
  for_each(runtime, place, {0, lattice.cells()}, InvertDiagonal{lattice, matrix, least_share});
}

}  // namespace spillway::detail
