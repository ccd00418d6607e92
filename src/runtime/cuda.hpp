#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend.hpp"

namespace spillway::detail {

/// Starts CUDA on card `number`. Throws `DeviceFault` with the reason if it cannot be used.
[[nodiscard]] std::shared_ptr<GpuBackend> make_cuda_backend(int number, void* stream);

/// The architecture, such as 90, whose code the current card runs; 0 if this build has none for it.
[[nodiscard]] int loaded_architecture();

/// Throws `DeviceFault` naming `operation` unless `error`, a `cudaError_t`, is success.
void check_cuda(int error, std::string_view operation);

}  // namespace spillway::detail
