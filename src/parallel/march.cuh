#pragma once

#include <algorithm>
#include <limits>

#include "parallel/map.cuh"
#include "parallel/rows.hpp"

namespace spillway::detail::gpu {

/// How a grid is shared out. A thread owns a few cells of one x, neighbours in y, and marches them
/// through some planes, so that it meets each neighbour in z while that is still at hand. Threads
/// are numbered straight across the plane, so no extent wastes any.
struct March {
  /// The box of cells to compute.
  Cell first;
  Cell last;
  Index columns;
  Index tiles_in_plane;
  Index depth;
  Index tiles;

  /// `rows` must be whole slices across the last axis that is longer than 1.
  March(const Lattice& lattice, Range rows, int height, Index resident)
      : first{}, last(lattice.extent) {
    const int axis = lattice.extent[2] > 1 ? 2 : static_cast<int>(lattice.extent[1] > 1);
    const Index slice = (axis > 0 ? lattice.extent[0] : 1) * (axis > 1 ? lattice.extent[1] : 1);
    first[axis] = rows.first / slice;
    last[axis] = rows.last / slice;
    columns = (last[0] - first[0]) * divide_up(last[1] - first[1], height);
    tiles_in_plane = divide_up(columns, block_size);
    depth = best_depth(last[2] - first[2], resident);
    tiles = tiles_in_plane * divide_up(last[2] - first[2], depth);
  }

  /// The first cell of this thread in `tile`, or false if it has none.
  __device__ bool start(Index tile, int height, Cell& cell) const {
    const Index stack = tile / tiles_in_plane;
    const Index column = (tile - stack * tiles_in_plane) * block_size + threadIdx.x;
    const Index width = last[0] - first[0];
    const Index band = column / width;
    cell = {first[0] + column - band * width, first[1] + band * height, first[2] + stack * depth};
    return column < columns;
  }

 private:
  // Short marches pay for their two end planes, and long ones leave the last wave half empty.
  [[nodiscard]] Index best_depth(Index planes, Index resident) const {
    constexpr Index most_waves = 8;
    Index best = planes;
    Index least_cost = std::numeric_limits<Index>::max();
    for (Index waves = 1; waves <= most_waves; ++waves) {
      const Index candidate =
          divide_up(planes, std::max<Index>(1, waves * resident / tiles_in_plane));
      const Index cost =
          divide_up(tiles_in_plane * divide_up(planes, candidate), resident) * (candidate + 2);
      if (cost < least_cost) best = candidate;
      least_cost = std::min(cost, least_cost);
    }
    return best;
  }
};

/// Launches a marching kernel, whose arguments are the launch, the march, the stencil and `rest`.
template <auto body, class Stencil, class... Rest>
void launch_march(GpuBackend& card, const Launch& launch, const Stencil& stencil, int height,
                  const Rest&... rest) {
  const Index resident = resident_blocks<body>(card);
  const March march(stencil.lattice, launch.rows, height, resident);
  const Index blocks = march.depth > 1 ? std::min(march.tiles, launch.most_blocks)
                                       : blocks_for(march.tiles, resident, launch);
  gpu::launch<body>(card, blocks, launch, march, stencil, rest...);
}

}  // namespace spillway::detail::gpu
