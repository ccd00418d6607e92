#pragma once

#include <functional>

#include "runtime/runtime.hpp"

#if defined(SPILLWAY_CUDA) && !defined(__CUDACC__)
#error "This file launches kernels: list it under spillway_kernel_sources in CMakeLists.txt."
#endif

namespace spillway::detail {

/// Runs the body of a launch pattern that `place` calls for: `on_cpu()` or `on_cuda(gpu)`. The
/// second must be a generic lambda, so that a build without CUDA never instantiates it.
template <class Cpu, class Cuda>
void dispatch(Runtime& runtime, Place place, const Cpu& on_cpu,
              [[maybe_unused]] const Cuda& on_cuda) {
  if (place == on_host) {
    on_cpu();
    return;
  }
  GpuBackend& gpu = runtime.gpu();
  if (gpu.simulated()) {
    gpu.simulate(std::cref(on_cpu));
    return;
  }
#ifdef __CUDACC__
  on_cuda(gpu);
#endif
}

}  // namespace spillway::detail
