#pragma once

#include <array>

#include "multigrid/elimination.hpp"
#include "parallel/site.hpp"

// Restriction and interpolation between two grids, as products of one step along each axis: z, y
// and x on the way down. A step's weights come from
//
//   Taps taps<axis>(station, row);                   for a coarse cell
//   Shares<float> shares<axis>(station, rows…);      for an even fine cell, between two coarse ones
//   float whole<axis>(rows…);                        for an odd one; both rows are its coarse cell
//
// where rows are those of the grid that the step leads to.
namespace spillway::detail {

/// The coarse cells that a fine one takes from. Each is a cell that exists, even if it has no part.
struct Parents {
  Index lower;
  Index upper;
  int station;
  /// 1 where the fine cell is `lower` itself, and where it takes a share of each; otherwise 0.
  float is_lower;
  float takes_lower;
  float takes_upper;

  /// The weights of `lower` and `upper`, given those that an even and an odd cell would have.
  [[nodiscard]] SPILLWAY_KERNEL Shares<float> shares(const Shares<float>& between,
                                                     float whole = 1) const {
    return {is_lower * whole + takes_lower * between.from_lower, takes_upper * between.from_upper};
  }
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

  struct AlongLine {
    const Restrict& whole;
    /// Where the fine lines start, and the lines of the weights in z and in y.
    std::array<Index, 3> in_plane;
    std::array<const float*, 3> planes;
    Index z_weights;
    Index y_weights;

    [[nodiscard]] SPILLWAY_KERNEL float collect_z(const Site& site, Index at) const {
      const Taps taps = whole.weights.template taps<2>(site.station[2], z_weights + at);
      return taps.lower * planes[0][at] + taps.centre * planes[1][at] + taps.upper * planes[2][at];
    }
    [[nodiscard]] SPILLWAY_KERNEL float collect_y(const Site& site, Index x) const {
      const Taps taps = whole.weights.template taps<1>(site.station[1], y_weights + x);
      return taps.lower * collect_z(site, in_plane[0] + x) +
             taps.centre * collect_z(site, in_plane[1] + x) +
             taps.upper * collect_z(site, in_plane[2] + x);
    }

    SPILLWAY_KERNEL void operator()(const Site& site) const {
      const Index x = site.cell[0];
      const Taps taps = whole.weights.template taps<0>(site.station[0], site.row);
      if constexpr (halves_x) {
        const Index above =
            site.station[0] == Station::inner ? 2 * x + 2 : whole.grids.template children<0>(x)[2];
        whole.coarse[site.row] = taps.lower * collect_y(site, 2 * x) +
                                 taps.centre * collect_y(site, 2 * x + 1) +
                                 taps.upper * collect_y(site, above);
      } else {
        whole.coarse[site.row] = taps.centre * collect_y(site, x);
      }
    }
  };

  [[nodiscard]] SPILLWAY_KERNEL AlongLine along(const Site& site) const {
    const Index nx = grids.fine.extent[0];
    const Index plane = grids.fine.stride(2);
    const std::array<Index, 3> y = grids.children<1>(site.cell[1]);
    const std::array<Index, 3> z = grids.children<2>(site.cell[2]);
    return {*this,
            {y[0] * nx, y[1] * nx, y[2] * nx},
            {fine + z[0] * plane, fine + z[1] * plane, fine + z[2] * plane},
            site.cell[2] * plane,
            nx * (site.cell[1] + grids.coarse.extent[1] * site.cell[2])};
  }
  SPILLWAY_KERNEL void operator()(const Site& site) const { along(site)(site); }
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

  struct AlongLine {
    const Interpolate& whole;
    Parents in_y;
    Parents in_z;
    Index y;
    float* line;

    template <int axis>
    [[nodiscard]] SPILLWAY_KERNEL float blend(const Parents& from, Index lower_row, Index upper_row,
                                              float lower, float upper) const {
      const Shares<float> shares =
          from.shares(whole.weights.template shares<axis>(from.station, lower_row, upper_row),
                      whole.weights.template whole<axis>(lower_row, upper_row));
      return shares.from_lower * lower + shares.from_upper * upper;
    }

    [[nodiscard]] SPILLWAY_KERNEL Pair spread_x(const Parents& in_x, Index coarse_y,
                                                Index coarse_z) const {
      const Index start = whole.grids.coarse.row_of(Cell{0, coarse_y, coarse_z});
      const float upper = whole.coarse[start + in_x.upper];
      if (!halves_x) return {upper, 0};
      return {blend<0>(in_x, start + in_x.lower, start + in_x.upper,
                       whole.coarse[start + in_x.lower], upper),
              whole.weights.template whole<0>(start + in_x.upper, start + in_x.upper) * upper};
    }

    [[nodiscard]] SPILLWAY_KERNEL Pair spread_y(const Parents& in_x, Index x, Index odd,
                                                Index coarse_z) const {
      const Pair lower = spread_x(in_x, in_y.lower, coarse_z);
      const Pair upper = spread_x(in_x, in_y.upper, coarse_z);
      const Index nx = whole.grids.fine.extent[0];
      const Index below = nx * (in_y.lower + whole.grids.coarse.extent[1] * coarse_z) + x;
      const Index above = nx * (in_y.upper + whole.grids.coarse.extent[1] * coarse_z) + x;
      return {blend<1>(in_y, below, above, lower.even, upper.even),
              blend<1>(in_y, below + odd, above + odd, lower.odd, upper.odd)};
    }

    SPILLWAY_KERNEL void add(const Parents& in_x, Index x, Index odd) const {
      const Pair lower = spread_y(in_x, x, odd, in_z.lower);
      const Pair upper = spread_y(in_x, x, odd, in_z.upper);
      const Index below = whole.grids.fine.row_of(Cell{0, y, in_z.lower}) + x;
      const Index above = whole.grids.fine.row_of(Cell{0, y, in_z.upper}) + x;
      const Pair sums{
          line[x] + blend<2>(in_z, below, above, lower.even, upper.even),
          line[x + odd] + blend<2>(in_z, below + odd, above + odd, lower.odd, upper.odd)};
      line[x] = sums.even;
      if (odd != 0) line[x + 1] = sums.odd;
    }

    SPILLWAY_KERNEL void operator()(const Site& site) const {
      const Index at = site.cell[0];
      const Index x = halves_x ? 2 * at : at;
      const bool inside = site.station[0] == Station::inner;
      const bool has_odd = halves_x && (inside || x + 1 < whole.grids.fine.extent[0]);
      add(inside ? Parents{at - 1, at, Station::inner, 0, 1, 1}
                 : whole.grids.template parents<0>(x),
          x, has_odd ? 1 : 0);
    }
  };

  [[nodiscard]] SPILLWAY_KERNEL Lattice lattice() const {
    const auto [nx, ny, nz] = grids.fine.extent;
    return {{halves_x ? (nx + 1) / 2 : nx, ny, nz}, {}};
  }

  [[nodiscard]] SPILLWAY_KERNEL AlongLine along(const Site& site) const {
    const Index y = site.cell[1];
    const Index z = site.cell[2];
    return {*this, grids.parents<1>(y), grids.parents<2>(z), y,
            fine + grids.fine.row_of(Cell{0, y, z})};
  }
  SPILLWAY_KERNEL void operator()(const Site& site) const { along(site)(site); }
};

}  // namespace spillway::detail
