#pragma once

#include <cstddef>

#include "parallel/cuda_launch.cuh"

namespace spillway::detail::gpu {

/// A launch whose blocks are sized as the program runs.
struct LaunchShape {
  Index blocks;
  int threads;
  std::size_t shared_bytes = 0;
  /// Whether the driver must run all blocks at once, so that they may wait for each other.
  bool together = false;
};

template <auto kernel, int most_threads, class... Arguments>
void launch_shaped(GpuBackend& gpu, const LaunchShape& shape, const Arguments&... arguments) {
  resident_blocks<kernel, most_threads>(gpu);
  cudaLaunchAttribute attribute{};
  if (shape.together) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = static_cast<cudaStream_t>(gpu.enter());
  config.attrs = &attribute;
  config.numAttrs = shape.together || gpu.properties().overlaps_launches ? 1 : 0;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace spillway::detail::gpu
