#include "runtime/cuda.hpp"

namespace spillway::detail {
namespace {
__global__ void probe() {}
}  // namespace

int loaded_architecture() {
  cudaFuncAttributes attributes{};
  const cudaError_t error = cudaFuncGetAttributes(&attributes, probe);
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    return 0;
  }
  check_cuda(error, "loading kernels");
  return attributes.ptxVersion;
}

}  // namespace spillway::detail
