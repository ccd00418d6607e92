#pragma once

#include <algorithm>
#include <bit>

#include "parallel/cuda_launch.cuh"
#include "parallel/lines.hpp"
#include "parallel/step.hpp"

// A line is cut into pieces, one for each of some threads of a block. Each thread composes its
// piece's steps into one, the block scans those, and the thread then runs its piece from the right
// value.
namespace spillway::detail {
namespace gpu {

inline constexpr int recurrence_threads = 512;

/// A block's threads, by lane, piece and group. All counts are powers of two.
struct LineSplit {
  /// Lines that lie side by side in memory.
  int lanes;
  int pieces;

  /// Where the pieces before this thread's, or after it, lead from zero.
  __device__ float scan(Affine mine, int piece, int direction) const {
    __shared__ float factors[recurrence_threads];
    __shared__ float offsets[recurrence_threads];
    const int behind = direction > 0 ? piece : pieces - 1 - piece;
    float start = 0;
    for (int distance = 1; distance <= pieces && pieces > 1; distance *= 2) {
      factors[threadIdx.x] = mine.factor;
      offsets[threadIdx.x] = mine.offset;
      __syncthreads();
      const int other =
          static_cast<int>(threadIdx.x) - direction * lanes * (distance < pieces ? distance : 1);
      if (behind >= distance) mine = mine.after({factors[other], offsets[other]});
      if (distance == pieces && behind > 0) start = offsets[other];
      __syncthreads();
    }
    return start;
  }
};

/// Calls `use(row, load(row))` along a piece, with several loads in flight.
template <class Load, class Use>
__device__ __forceinline__ void walk(Index row, Index stride, Index cells, const Load& load,
                                     const Use& use) {
  constexpr int batch = 4;
  for (; cells > 0; cells -= batch, row += batch * stride) {
    Affine steps[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) steps[k] = load(k < cells ? row + k * stride : row);
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (k < cells) use(row + k * stride, steps[k]);
    }
  }
}

template <class Kernel>
__global__ void __launch_bounds__(recurrence_threads, 2)
    recurrence_kernel(const Launch launch, const Lines lines, const LineSplit split,
                      const __grid_constant__ Kernel kernel) {
  const Index thread = Index{blockIdx.x} * recurrence_threads + threadIdx.x;
  const int piece = threadIdx.x / split.lanes % split.pieces;
  const Index line =
      thread / (split.lanes * split.pieces) * split.lanes + threadIdx.x % split.lanes;
  const Index share = divide_up(lines.length, split.pieces);
  const Index cells = line < lines.count ? std::min(share, lines.length - piece * share) : 0;
  const Index start = lines.start_of(line);
  const Index first = start + piece * share * lines.stride;
  const Index last = first + (cells - 1) * lines.stride;
  follow_previous_kernel();
  if (!launch.begins()) return;

  const auto run = [&](Index row, int direction, const auto& load, const auto& store) {
    Affine whole;
    if (split.pieces > 1) {
      walk(row, direction * lines.stride, cells, load,
           [&](Index, Affine step) { whole = step.after(whole); });
    }
    float value = split.scan(whole, piece, direction);
    walk(row, direction * lines.stride, cells, load,
         [&](Index at, Affine step) { store(at, value = step(value)); });
  };
  run(
      first, 1, [&](Index row) { return kernel.up(row, row > start ? lines.stride : 0); },
      [&](Index row, float value) { kernel.keep(row, value); });
  run(
      last, -1, [&](Index row) { return kernel.down(row); },
      [&](Index row, float value) { kernel.finish(row, value); });
}

}  // namespace gpu

template <class Kernel>
void cuda_run_recurrences(GpuBackend& card, const Launch& launch, const Lines& lines,
                          const Kernel& kernel) {
  constexpr auto body = gpu::recurrence_kernel<Kernel>;
  constexpr Index threads = gpu::recurrence_threads;
  const auto power_of_two = [=](Index most) {
    return static_cast<int>(
        std::bit_floor(static_cast<std::uint64_t>(std::clamp<Index>(most, 1, threads))));
  };
  // Pieces cost a second pass, so lines side by side are cut only to fill the card, and keep a
  // sector's worth of lanes. Others are cut short, so that a warp reads one stretch of memory.
  const Index wanted = lines.stride > 1
                           ? gpu::resident_blocks<body, threads>(card) * threads / lines.count
                           : threads;
  const Index fewest_lanes = power_of_two(std::min<Index>(lines.stride, 8));
  const int pieces = power_of_two(std::min({wanted, lines.length / 2, threads / fewest_lanes}));
  const gpu::LineSplit split{lines.stride > 1 ? static_cast<int>(threads / pieces) : 1, pieces};
  gpu::launch<body, threads>(card, divide_up(lines.count * pieces, threads), launch, lines, split,
                             kernel);
}

}  // namespace spillway::detail
