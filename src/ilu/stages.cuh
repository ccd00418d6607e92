#pragma once

#include "ilu/sketch.hpp"
#include "parallel/cuda_launch.cuh"
#include "parallel/step.hpp"

namespace spillway::detail::ilu {

/// A power of two of one warp's threads, or a whole block.
struct Lanes {
  int own;
  int count;

  [[nodiscard]] __device__ unsigned mask() const {
    if (count >= gpu::warp_size) return gpu::whole_warp;
    return ((1U << count) - 1) << (threadIdx.x % gpu::warp_size - own);
  }

  __device__ void meet() const {
    if (count > gpu::warp_size) {
      __syncthreads();
    } else {
      __syncwarp(mask());
    }
  }

  template <class R>
  __device__ R sum(R x) const {
    const int in_warp = count < gpu::warp_size ? count : gpu::warp_size;
    for (int distance = in_warp / 2; distance > 0; distance /= 2) {
      x += __shfl_xor_sync(mask(), x, distance);
    }
    if (count <= gpu::warp_size) return x;
    __shared__ R of_warps[gpu::warps_in_block];
    if (own % gpu::warp_size == 0) of_warps[own / gpu::warp_size] = x;
    __syncthreads();
    R total = 0;
    for (const R part : of_warps) total += part;
    __syncthreads();
    return total;
  }

  template <class R>
  __device__ Complex<R> sum(Complex<R> z) const {
    const R real = sum(z.re);
    return {real, sum(z.im)};
  }
};

template <class Kernel>
__global__ void __launch_bounds__(gpu::block_size)
    stage_kernel(const Launch launch, const Range rows, const int log_lanes,
                 const __grid_constant__ Kernel kernel) {
  const Index row = rows.first + ((Index{blockIdx.x} * gpu::block_size + threadIdx.x) >> log_lanes);
  const int lanes = 1 << log_lanes;
  gpu::follow_previous_kernel();
  if (row < rows.last && launch.begins()) {
    kernel(row, Lanes{static_cast<int>(threadIdx.x) & (lanes - 1), lanes});
  }
}

template <class Kernel>
void cuda_run_stage(GpuBackend& card, const Launch& launch, const Stage& stage,
                    const Kernel& kernel) {
  // A triangle holds about half of a row. A lane takes about 2 entries of that, and at most 16.
  const Index wanted = std::max(stage.entries / stage.rows.size() / 4, stage.longest / 32);
  const Index lanes = stage.longest > longest_eliminated_row
                          ? gpu::block_size
                          : std::min<Index>(wanted, gpu::warp_size);
  int log_lanes = 0;
  while (Index{1} << log_lanes < lanes) ++log_lanes;
  gpu::launch<stage_kernel<Kernel>>(card,
                                    divide_up(stage.rows.size() << log_lanes, gpu::block_size),
                                    launch, stage.rows, log_lanes, kernel);
}

}  // namespace spillway::detail::ilu
