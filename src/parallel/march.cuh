#pragma once

#include <algorithm>
#include <limits>

#include "parallel/map.cuh"
#include "parallel/rows.hpp"

namespace spillway::detail::gpu {

/// How a grid is shared out. A thread owns a band of `height` cells of one x, neighbours in y, and
/// marches it through some planes, so that it meets each neighbour in z while that is still at
/// hand. Threads are numbered straight across the plane and on into the next stack of planes, so
/// no shape of grid wastes any.
///
/// A flat grid is marched along y, band by band. Its first and last bands are marches of their own,
/// so that no march meets a y face on its way.
struct March {
  /// The box of cells to compute.
  Cell first{};
  Cell last;
  int height;
  bool flat;
  /// The rows that one step advances, and the steps that the whole box takes.
  Index stride;
  Index steps;
  Index columns;
  Index stacks;
  int depth;
  unsigned tiles;

  /// `rows` must be whole slices across the last axis that is longer than 1.
  March(const Lattice& lattice, Range rows, int band_height, Index resident)
      : last(lattice.extent), height(band_height), flat(lattice.extent[2] == 1) {
    const int axis = flat ? static_cast<int>(lattice.extent[1] > 1) : 2;
    const Index slice = lattice.stride(axis);
    first[axis] = rows.first / slice;
    last[axis] = rows.last / slice;
    const Index bands = divide_up(last[1] - first[1], height);
    stride = lattice.extent[0] * (flat ? height : lattice.extent[1]);
    steps = flat ? bands : last[2] - first[2];
    columns = (last[0] - first[0]) * (flat ? 1 : bands);
    const Index ends = flat ? std::min<Index>(2, steps) : 0;
    depth = best_depth(std::max<Index>(1, steps - ends), resident * block_size);
    stacks = ends + divide_up(steps - ends, depth);
    tiles = divide_up(columns * stacks, block_size);
  }

  /// Sets this thread's first cell in `tile`, and returns how many steps it takes.
  __device__ int start(unsigned tile, Cell& cell) const {
    const Index thread = Index{tile} * block_size + threadIdx.x;
    const Index stack = thread / columns;
    const Index column = thread - stack * columns;
    Range mine{stack * depth, std::min((stack + 1) * depth, steps)};
    if (flat) {
      const Index from = stack == 0 ? 0 : std::min(mine.first - depth + 1, steps - 1);
      mine = {from, stack == 0 || from == steps - 1 ? from + 1 : std::min(from + depth, steps - 1)};
    }
    const Index width = last[0] - first[0];
    const Index band = flat ? mine.first : column / width;
    cell = {first[0] + column - (flat ? 0 : band * width), first[1] + band * height,
            first[2] + (flat ? 0 : mine.first)};
    return stack < stacks ? static_cast<int>(mine.size()) : 0;
  }

 private:
  // Short marches pay for their two end planes, and long ones leave the last wave half empty.
  [[nodiscard]] int best_depth(Index planes, Index threads) const {
    constexpr Index most_waves = 8;
    constexpr Index deepest = 1 << 20;
    Index best = planes;
    Index least_cost = std::numeric_limits<Index>::max();
    for (Index waves = 1; waves <= most_waves; ++waves) {
      const Index candidate = divide_up(planes, std::max<Index>(1, waves * threads / columns));
      const Index cost =
          divide_up(columns * divide_up(planes, candidate), threads) * (candidate + 2);
      if (cost < least_cost) best = candidate;
      least_cost = std::min(cost, least_cost);
    }
    return static_cast<int>(std::min(best, deepest));
  }
};

/// Launches a marching kernel, whose arguments are the launch, the march, the stencil and `rest`.
template <auto body, class Stencil, class... Rest>
void launch_march(GpuBackend& card, const Launch& launch, const Stencil& stencil, int height,
                  const Rest&... rest) {
  const March march(stencil.lattice, launch.rows, height, resident_blocks<body>(card));
  gpu::launch<body>(card, std::min<Index>(march.tiles, launch.most_blocks), launch, march, stencil,
                    rest...);
}

}  // namespace spillway::detail::gpu
