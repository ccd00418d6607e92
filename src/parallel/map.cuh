#pragma once

#include <algorithm>

#include "parallel/cuda_launch.cuh"
#include "parallel/step.hpp"

namespace spillway::detail {
namespace gpu {

/// The rows that a thread handles together. All their loads are issued before the first is used,
/// which keeps the bus as full as 16-byte loads would, at any alignment.
template <int capacity>
struct RowBatch {
  Index first;
  Index stride;
  /// At least 1. Saying so keeps the compiler from putting the loads off until after a branch.
  int count;

  [[nodiscard]] __device__ bool has(int member) const { return member == 0 || member < count; }
  __device__ Index operator[](int member) const { return first + member * stride; }
};

template <class Stream, int capacity>
struct Fetched {
  Stream stream;
  typename Stream::Value values[capacity];
};

template <class Stream, int capacity>
__device__ __forceinline__ Fetched<Stream, capacity> fetch(const Stream& stream,
                                                           const RowBatch<capacity>& rows) {
  Fetched<Stream, capacity> fetched{stream, {}};
#pragma unroll
  for (int member = 0; member < capacity; ++member) {
    if (rows.has(member)) fetched.values[member] = stream.get(rows[member]);
  }
  return fetched;
}

template <std::size_t count>
__device__ __forceinline__ void add(std::array<double, count>& sums,
                                    const std::array<double, count>& terms) {
  if constexpr (count > 0) {
#pragma unroll
    for (std::size_t sum = 0; sum < count; ++sum) sums[sum] += terms[sum];
  }
}

template <class Step, int capacity, class... Arguments>
__device__ __forceinline__ void run_batch(const Step& step, Sums<Step>& sums,
                                          const RowBatch<capacity>& rows, Arguments... fetched) {
#pragma unroll
  for (int member = 0; member < capacity; ++member) {
    if (!rows.has(member)) break;
    add(sums, terms_of(step, fetched.values[member]...));
    (fetched.stream.put(rows[member], fetched.values[member]), ...);
  }
}

/// Runs a step on one row whose product has just been computed, and keeps the product if asked.
template <class V, class Step, class... Streams>
__device__ __forceinline__ void run_with_product(const Step& step, Sums<Step>& sums, Index row,
                                                 V value, const ProductStream<V>& product,
                                                 const Streams&... streams) {
  if constexpr (!std::is_same_v<Step, KeepProduct>) {
    struct Known {
      using Value = Applied<V>;
      Value applied;
      __device__ Value get(Index /*row*/) const { return applied; }
      __device__ void put(Index /*row*/, Value /*value*/) const {}
    };
    add(sums, run_row(step, row, Known{{load(product.x + row), value}}, streams...));
  }
  if (product.kept != nullptr) store(product.kept + row, value);
}

/// Leaves the block's sums in its first thread.
template <int threads, std::size_t count>
__device__ __forceinline__ void sum_over_block(std::array<double, count>& sums) {
  constexpr int warps = threads / warp_size;
  __shared__ double warp_sums[count][warps];
#pragma unroll
  for (std::size_t sum = 0; sum < count; ++sum) {
#pragma unroll
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
      sums[sum] += __shfl_down_sync(whole_warp, sums[sum], distance);
    }
    if (threadIdx.x % warp_size == 0) warp_sums[sum][threadIdx.x / warp_size] = sums[sum];
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll
  for (std::size_t sum = 0; sum < count; ++sum) {
#pragma unroll
    for (int warp = 1; warp < warps; ++warp) sums[sum] += warp_sums[sum][warp];
  }
}

/// Whichever block ends last adds up all blocks' sums, in their order, and ends the step.
template <int threads = block_size, class Step>
__device__ __forceinline__ void end_step(const Launch& launch, const Step& step, Sums<Step>& sums) {
  if constexpr (Summing<Step>) {
    __shared__ bool is_last;
    sum_over_block<threads>(sums);
    if (threadIdx.x == 0) {
#pragma unroll
      for (int sum = 0; sum < sum_count<Step>; ++sum) {
        launch.block_sums[sum * gridDim.x + blockIdx.x] = sums[sum];
      }
      __threadfence();
      is_last = atomicInc(launch.blocks_done, gridDim.x - 1) == gridDim.x - 1;
      if (is_last) __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    sums = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += threads) {
#pragma unroll
      for (int sum = 0; sum < sum_count<Step>; ++sum) {
        sums[sum] += __ldcg(launch.block_sums + sum * gridDim.x + block);
      }
    }
    sum_over_block<threads>(sums);
    if (threadIdx.x == 0) launch.end(step, sums);
  }
}

/// How many blocks share `tiles` tiles. Many short blocks keep the card full to the end, but each
/// adds a partial sum, so a job of a few waves runs as one.
inline Index blocks_for(Index tiles, Index resident, const Launch& launch) {
  return std::min({tiles, tiles > 16 * resident ? 8 * resident : resident, launch.most_blocks});
}

/// Enough rows a thread to have about 128 bytes in flight.
template <class... Streams>
inline constexpr int batch_rows =
    std::clamp<int>(128 / (sizeof(typename Streams::Value) + ...), 1, 8);

template <class Step, class... Streams>
__global__ void __launch_bounds__(block_size)
    map_kernel(const Launch launch, Step step, Streams... streams) {
  constexpr int capacity = batch_rows<Streams...>;
  constexpr Index tile_rows = Index{capacity} * block_size;
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (Index first = launch.rows.first + blockIdx.x * tile_rows + threadIdx.x;
       first < launch.rows.last; first += gridDim.x * tile_rows) {
    const auto left = static_cast<int>(std::min(launch.rows.last - first, Index{tile_rows}));
    const RowBatch<capacity> rows{first, block_size, (left + block_size - 1) / block_size};
    run_batch(step, sums, rows, fetch(streams, rows)...);
  }
  end_step(launch, step, sums);
}

}  // namespace gpu

template <class Step, class... Streams>
void cuda_map(GpuBackend& card, const Launch& launch, const Step& step, const Streams&... streams) {
  constexpr auto body = gpu::map_kernel<Step, Streams...>;
  const Index tiles = divide_up(launch.rows.size(), gpu::batch_rows<Streams...> * gpu::block_size);
  gpu::launch<body>(card, gpu::blocks_for(tiles, gpu::resident_blocks<body>(card), launch), launch,
                    step, streams...);
}

}  // namespace spillway::detail
