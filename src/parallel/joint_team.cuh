#pragma once

#include <cooperative_groups.h>

#include "parallel/cells.cuh"
#include "parallel/cuda_launch.cuh"

namespace spillway::detail::gpu {

/// A `Team` of blocks that all run at once, and meet after each kernel.
struct JointTeam {
  static constexpr int size = 1024;
  template <class Table>
  using Held = const Table&;

  __device__ static unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ static unsigned threads() { return gridDim.x * blockDim.x; }
  __device__ static void meet() { cooperative_groups::this_grid().sync(); }

  template <class Kernel>
  __device__ void for_each_cell(const Lattice& lattice, const Kernel& kernel) const {
    run_and_meet(*this, lattice, kernel);
  }
};

template <class Program>
__global__ void __launch_bounds__(JointTeam::size)
    joint_kernel(const Launch launch, const __grid_constant__ Program program) {
  follow_previous_kernel();
  if (launch.begins()) program(JointTeam{});
}

/// The largest grid that `run_jointly` takes.
inline Index most_joint_cells(const GpuBackend& card) {
  return Index{card.properties().multiprocessors} * JointTeam::size * most_cells_a_thread;
}

/// Calls `program(team)` in a single launch, for grids of up to `cells` cells. A multiprocessor has
/// one block at most, and the driver starts all of them or none, so none can wait in vain.
template <class Program>
void run_jointly(GpuBackend& card, const Launch& launch, Index cells, const Program& program) {
  const Index most_blocks = card.properties().multiprocessors;
  const auto threads = static_cast<int>(std::clamp<Index>(
      divide_up(cells, most_blocks * warp_size) * warp_size, block_size, JointTeam::size));
  launch_shaped<joint_kernel<Program>, JointTeam::size>(
      card,
      {.blocks = std::min(most_blocks, divide_up(cells, threads)),
       .threads = threads,
       .together = true},
      launch, program);
}

}  // namespace spillway::detail::gpu
