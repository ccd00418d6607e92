#pragma once

#include <array>

#include "multigrid/elimination.hpp"
#include "parallel/site.hpp"

// Restriction and interpolation between two grids, as products of one step along each axis: z, y
// and x on the way down. A step's weights come from
//
//   Taps taps<axis>(station, row);                   for a coarse cell
//   Shares<float> shares<axis>(station, rows…);      for an even fine cell, between two coarse ones
//
// where rows are those of the grid that the step leads to.
namespace spillway::detail {

/// What a coarse cell collects from the fine cell that it stands on and from the two beside it.
struct Taps {
  float lower = 0;
  float centre = 1;
  float upper = 0;
};

/// The coarse cells that a fine one takes from. Each is a cell that exists, even if it has no part.
struct Parents {
  Index lower;
  Index upper;
  int station;
  /// 1 where the fine cell is `lower` itself, and where it takes a share of each; otherwise 0.
  float is_lower;
  float takes_lower;
  float takes_upper;
};

struct Halving {
  Lattice fine;
  Lattice coarse;

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL bool halves() const {
    return coarse.extent[axis] < fine.extent[axis];
  }

  /// The fine cells under a coarse one's taps. A missing one is the centre again.
  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL std::array<Index, 3> children(Index at) const {
    if (!halves<axis>()) return {at, at, at};
    const Index past_end = fine.wraps(axis) ? 0 : 2 * at + 1;
    return {2 * at, 2 * at + 1, 2 * at + 2 < fine.extent[axis] ? 2 * at + 2 : past_end};
  }

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Parents parents(Index at) const {
    const Index half = at >> 1;
    if (!halves<axis>()) return {at, at, Station::inner, 1, 0, 0};
    if ((at & 1) != 0) return {half, half, Station::inner, 1, 0, 0};
    const Index last = coarse.extent[axis] - 1;
    const bool wraps = fine.wraps(axis) && (fine.extent[axis] & 1) == 0;
    return {at > 0 ? half - 1 : last,           half <= last ? half : last,
            Station::of(at, fine.extent[axis]), 0,
            at > 0 || wraps ? 1.0F : 0.0F,      half <= last ? 1.0F : 0.0F};
  }
};

/// coarse = R fine, at each coarse cell
template <class Weights, bool halves_x>
struct Restrict {
  Halving grids;
  Weights weights;
  const float* fine;
  float* coarse;

  template <class Value>
  SPILLWAY_KERNEL static float collect(Taps taps, const std::array<Index, 3>& at, Value value) {
    return taps.lower * value(at[0]) + taps.centre * value(at[1]) + taps.upper * value(at[2]);
  }

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    const auto [cx, cy, cz] = site.cell;
    const Index nx = grids.fine.extent[0];
    const auto column = [&, cy = cy, cz = cz](Index x) {
      const Taps in_y =
          weights.template taps<1>(site.station[1], x + nx * (cy + grids.coarse.extent[1] * cz));
      return collect(in_y, grids.children<1>(cy), [&](Index y) {
        const Taps in_z = weights.template taps<2>(site.station[2], grids.fine.row_of({x, y, cz}));
        return collect(in_z, grids.children<2>(cz),
                       [&](Index z) { return fine[grids.fine.row_of({x, y, z})]; });
      });
    };
    const Taps in_x = weights.template taps<0>(site.station[0], site.row);
    if constexpr (halves_x) {
      const bool inside = site.station[0] == Station::inner;
      coarse[site.row] =
          collect(in_x, inside ? std::array{2 * cx, 2 * cx + 1, 2 * cx + 2} : grids.children<0>(cx),
                  column);
    } else {
      coarse[site.row] = in_x.centre * column(cx);
    }
  }
};

/// fine += P coarse. Where x is halved, a site is two fine cells: see `lattice`.
template <class Weights, bool halves_x>
struct Interpolate {
  Halving grids;
  Weights weights;
  const float* coarse;
  float* fine;

  /// An even cell and the odd one after it.
  struct Pair {
    float even;
    float odd;
  };

  [[nodiscard]] SPILLWAY_KERNEL Lattice lattice() const {
    const auto [nx, ny, nz] = grids.fine.extent;
    return {{halves_x ? (nx + 1) / 2 : nx, ny, nz}, {}};
  }

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL float blend(const Parents& from, Index lower_row, Index upper_row,
                                            float lower, float upper) const {
    const Shares<float> shares = weights.template shares<axis>(from.station, lower_row, upper_row);
    return (from.is_lower + from.takes_lower * shares.from_lower) * lower +
           from.takes_upper * shares.from_upper * upper;
  }

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    const Index at = site.cell[0];
    const Index y = site.cell[1];
    const Index x = halves_x ? 2 * at : at;
    const Index nx = grids.fine.extent[0];
    const bool inside = site.station[0] == Station::inner;
    const bool has_odd = halves_x && (inside || x + 1 < nx);
    const Index odd = has_odd ? 1 : 0;
    const Parents in_x =
        inside ? Parents{at - 1, at, Station::inner, 0, 1, 1} : grids.parents<0>(x);
    const Parents in_y = grids.parents<1>(y);
    const Parents in_z = grids.parents<2>(site.cell[2]);

    const auto along_x = [&](Index cy, Index cz) -> Pair {
      const Index line = grids.coarse.row_of({0, cy, cz});
      if (!halves_x) return {coarse[line + x], 0};
      const float upper = coarse[line + in_x.upper];
      return {
          blend<0>(in_x, line + in_x.lower, line + in_x.upper, coarse[line + in_x.lower], upper),
          upper};
    };
    const auto along_y = [&](Index cz) -> Pair {
      const Pair lower = along_x(in_y.lower, cz);
      const Pair upper = along_x(in_y.upper, cz);
      const Index below = x + nx * (in_y.lower + grids.coarse.extent[1] * cz);
      const Index above = x + nx * (in_y.upper + grids.coarse.extent[1] * cz);
      return {blend<1>(in_y, below, above, lower.even, upper.even),
              blend<1>(in_y, below + odd, above + odd, lower.odd, upper.odd)};
    };
    const Pair lower = along_y(in_z.lower);
    const Pair upper = along_y(in_z.upper);
    const Index below = grids.fine.row_of({x, y, in_z.lower});
    const Index above = grids.fine.row_of({x, y, in_z.upper});
    float* target = fine + grids.fine.row_of({x, y, site.cell[2]});
    const Pair sums{target[0] + blend<2>(in_z, below, above, lower.even, upper.even),
                    target[odd] + blend<2>(in_z, below + odd, above + odd, lower.odd, upper.odd)};
    target[0] = sums.even;
    if (has_odd) target[1] = sums.odd;
  }
};

}  // namespace spillway::detail
