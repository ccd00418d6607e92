#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>

#include "parallel/number.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda.hpp"
#include "runtime/stopwatch.hpp"

namespace spillway::detail::gpu {

inline constexpr int block_size = 256;
inline constexpr int warp_size = 32;
inline constexpr int warps_in_block = block_size / warp_size;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

/// Every kernel starts with this. It waits for the kernel before, and lets the next one's blocks
/// be scheduled meanwhile, which hides most of the gap between short kernels.
__device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Starts to bring an address into the second cache.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// How many of a kernel's blocks the card runs at once. The first call loads the kernel.
template <auto kernel, int threads = block_size>
Index resident_blocks(GpuBackend& gpu) {
  static const int per_multiprocessor = [&] {
    gpu.wait();  // so that no queued work passes for loading
    int blocks = 0;
    Stopwatch::paused([&] {
      check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0),
                 "loading a kernel");
    });
    return std::max(1, blocks);
  }();
  return Index{per_multiprocessor} * gpu.properties().multiprocessors;
}

struct LaunchShape {
  Index blocks;
  int threads;
  std::size_t shared_bytes = 0;
  /// Whether the driver must run all blocks at once, so that they may wait for each other.
  bool together = false;
  /// So many blocks in turn run at once, and can reach each other's shared memory. It needs sm_90.
  int cluster = 1;
};

/// For blocks that are sized as the program runs.
template <auto kernel, int most_threads, class... Arguments>
void launch_shaped(GpuBackend& gpu, const LaunchShape& shape, const Arguments&... arguments) {
  resident_blocks<kernel, most_threads>(gpu);
  cudaLaunchAttribute attributes[2]{};
  cudaLaunchAttribute& attribute = attributes[0];
  if (shape.together) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(std::max<Index>(1, shape.blocks)));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = static_cast<cudaStream_t>(gpu.enter());
  config.attrs = attributes;
  config.numAttrs = shape.together || gpu.properties().overlaps_launches ? 1 : 0;
  if (shape.cluster > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {static_cast<unsigned>(shape.cluster), 1, 1};
  }
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

template <auto kernel, int threads = block_size, class... Arguments>
void launch(GpuBackend& gpu, Index blocks, const Arguments&... arguments) {
  launch_shaped<kernel, threads>(gpu, LaunchShape{blocks, threads, 0, false}, arguments...);
}

}  // namespace spillway::detail::gpu
