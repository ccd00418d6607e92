#pragma once

#include <cstring>
#include <vector>

#include "memory/partition.hpp"
#include "parallel/cuda_launch.cuh"

namespace spillway::detail {
namespace gpu {

template <class Kernel>
__global__ void __launch_bounds__(block_size)
    for_each_kernel(Range range, const __grid_constant__ Kernel kernel) {
  follow_previous_kernel();
  const Index stride = Index{gridDim.x} * block_size;
  for (Index i = range.first + Index{blockIdx.x} * block_size + threadIdx.x; i < range.last;
       i += stride) {
    kernel(i);
  }
}

template <class Totals>
__device__ Totals from_lane_above(const Totals& mine, int distance) {
  constexpr int word_count = (sizeof(Totals) + sizeof(int) - 1) / sizeof(int);
  int words[word_count] = {};
  memcpy(words, &mine, sizeof(Totals));
#pragma unroll
  for (int& word : words) word = __shfl_down_sync(whole_warp, word, distance);
  Totals theirs;
  memcpy(&theirs, words, sizeof(Totals));
  return theirs;
}

template <class Kernel>
__global__ void __launch_bounds__(block_size)
    reduce_kernel(Range range, const __grid_constant__ Kernel kernel,
                  typename Kernel::Totals* block_totals) {
  using Totals = typename Kernel::Totals;
  follow_previous_kernel();
  Totals totals{};
  const Index stride = Index{gridDim.x} * block_size;
  for (Index i = range.first + Index{blockIdx.x} * block_size + threadIdx.x; i < range.last;
       i += stride) {
    kernel(i, totals);
  }
#pragma unroll 1
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    totals.merge(from_lane_above(totals, distance));
  }
  __shared__ alignas(Totals) char storage[warps_in_block * sizeof(Totals)];
  auto* warp_totals = reinterpret_cast<Totals*>(storage);
  if (threadIdx.x % warp_size == 0) warp_totals[threadIdx.x / warp_size] = totals;
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (int warp = 1; warp < warps_in_block; ++warp) totals.merge(warp_totals[warp]);
  block_totals[blockIdx.x] = totals;
}

}  // namespace gpu

template <class Kernel>
void cuda_for_each(GpuBackend& card, Range range, const Kernel& kernel) {
  constexpr Index most_blocks = Index{1} << 20;
  gpu::launch<gpu::for_each_kernel<Kernel>>(
      card, std::min(divide_up(range.size(), gpu::block_size), most_blocks), range, kernel);
}

/// Each block's totals, which it writes straight into host memory.
template <class Kernel>
std::vector<typename Kernel::Totals> cuda_reduce(GpuBackend& card, Range range,
                                                 const Kernel& kernel) {
  using Totals = typename Kernel::Totals;
  constexpr auto body = gpu::reduce_kernel<Kernel>;
  const Index blocks =
      std::min({divide_up(range.size(), gpu::block_size), gpu::resident_blocks<body>(card),
                Mailbox::usual_capacity / Index{sizeof(Totals)}});
  const auto mailbox = card.borrow_mailbox();
  auto* block_totals = reinterpret_cast<Totals*>(mailbox->data());
  gpu::launch<body>(card, blocks, range, kernel, block_totals);
  card.wait();
  return {block_totals, block_totals + blocks};
}

}  // namespace spillway::detail
