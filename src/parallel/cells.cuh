#pragma once

#include <algorithm>

#include "parallel/cuda_launch.cuh"
#include "parallel/site.hpp"
#include "parallel/step.hpp"

namespace spillway::detail {
namespace gpu {

/// A thread takes one cell of the plane through `depth` planes. Threads are numbered straight
/// across the plane and on into the next stack.
template <class Kernel>
__global__ void __launch_bounds__(block_size, 4)
    cells_kernel(const Launch launch, const Lattice lattice, const int depth,
                 const __grid_constant__ Kernel kernel) {
  Cell cell = lattice.cell_of(Index{blockIdx.x} * block_size + threadIdx.x);
  cell[2] *= depth;
  Site site(lattice, cell);
  follow_previous_kernel();
  if (!launch.begins()) return;
  const Index last = std::min(cell[2] + depth, lattice.extent[2]);
#pragma unroll 1
  for (Index z = cell[2]; z < last; ++z) {
    site.move_along<2>(lattice, z);
    kernel(site);
  }
}

__device__ __forceinline__ Site site_of_row(const Lattice& lattice, unsigned row) {
  const auto nx = static_cast<unsigned>(lattice.extent[0]);
  const auto ny = static_cast<unsigned>(lattice.extent[1]);
  const unsigned line = row / nx;
  return Site(lattice, {row - line * nx, line % ny, line / ny});
}

/// A `Team` of a launch's threads, which meet after each kernel.
template <class Team>
concept TeamInLaunch = requires { &Team::meet; };

/// How large a grid such a team may be given.
inline constexpr int most_cells_a_thread = 2;

template <class Team, class Kernel>
__device__ __forceinline__ void run_and_meet(const Team& team, const Lattice& lattice,
                                             const Kernel& kernel) {
  const auto cells = static_cast<unsigned>(lattice.cells());
#pragma unroll 1
  for (unsigned row = team.thread(); row < cells; row += team.threads()) {
    kernel(site_of_row(lattice, row));
  }
  team.meet();
}

struct BlockTeam {
  static constexpr int size = 1024;
  /// A copy of a table for each thread would lie in local memory.
  template <class Table>
  using Held = const Table&;

  __device__ static unsigned thread() { return threadIdx.x; }
  __device__ static unsigned threads() { return size; }
  __device__ static void meet() { __syncthreads(); }

  template <class Kernel>
  __device__ void for_each_cell(const Lattice& lattice, const Kernel& kernel) const {
    run_and_meet(*this, lattice, kernel);
  }
};

template <class Program>
__global__ void __launch_bounds__(BlockTeam::size)
    block_kernel(const Launch launch, const __grid_constant__ Program program) {
  follow_previous_kernel();
  if (launch.begins()) program(BlockTeam{});
}

}  // namespace gpu

template <class Kernel>
void cuda_for_each_cell(GpuBackend& card, const Launch& launch, const Lattice& lattice,
                        const Kernel& kernel) {
  constexpr auto body = gpu::cells_kernel<Kernel>;
  constexpr Index deepest = 8;
  const Index threads = gpu::resident_blocks<body>(card) * gpu::block_size;
  const Index planes = lattice.extent[2];
  const Index stacks =
      divide_up(planes, std::clamp<Index>(lattice.cells() / (2 * threads), 1, deepest));
  gpu::launch<body>(card, divide_up(lattice.stride(2) * stacks, gpu::block_size), launch, lattice,
                    static_cast<int>(divide_up(planes, stacks)), kernel);
}

template <class Program>
void cuda_run_in_block(GpuBackend& card, const Launch& launch, const Program& program) {
  gpu::launch<gpu::block_kernel<Program>, gpu::BlockTeam::size>(card, 1, launch, program);
}

}  // namespace spillway::detail
