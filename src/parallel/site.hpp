#pragma once

#include <array>

#include "parallel/rows.hpp"

namespace spillway::detail {

/// Where a cell lies along an axis, as an index into tables of three. A lone cell is the last.
struct Station {
  static constexpr int first = 0;
  static constexpr int inner = 1;
  static constexpr int last = 2;

  template <class I>
  SPILLWAY_KERNEL static int of(I coordinate, I extent) {
    if (coordinate == extent - 1) return last;
    return coordinate == 0 ? first : inner;
  }
};

/// One cell of a lattice, and the way to its six neighbours. There is none beyond a Neumann face.
struct Site {
  Index row = 0;
  Cell cell{};
  /// A missing neighbour lies at a distance of 0.
  std::array<Index, 3> down{};
  std::array<Index, 3> up{};
  std::array<int, 3> station{};

  SPILLWAY_KERNEL Site(const Lattice& lattice, const Cell& at) {
    move_along<0>(lattice, at[0]);
    move_along<1>(lattice, at[1]);
    move_along<2>(lattice, at[2]);
  }

  template <int axis>
  SPILLWAY_KERNEL void move_along(const Lattice& lattice, Index coordinate) {
    const Index extent = lattice.extent[axis];
    const Index stride = lattice.stride(axis);
    const Index across = lattice.wraps(axis) ? (extent - 1) * stride : 0;
    row += (coordinate - cell[axis]) * stride;
    cell[axis] = coordinate;
    down[axis] = coordinate > 0 ? -stride : across;
    up[axis] = coordinate < extent - 1 ? stride : -across;
    station[axis] = Station::of(coordinate, extent);
  }
  SPILLWAY_KERNEL void move_along_x(const Lattice& lattice, Index x) { move_along<0>(lattice, x); }

  /// The cell x, away from both ends, of the line that starts at row `line`.
  [[nodiscard]] SPILLWAY_KERNEL Site inside_line(Index line, Index x) const {
    Site site = *this;
    site.row = line + x;
    site.cell[0] = x;
    site.down[0] = -1;
    site.up[0] = 1;
    site.station[0] = Station::inner;
    return site;
  }
};

}  // namespace spillway::detail
