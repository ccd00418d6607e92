#pragma once

#include <optional>

#include "spillway/options.hpp"

// Options that the environment sets. Both throw `BadInput` naming a malformed variable.
namespace spillway::detail {

[[nodiscard]] Device default_device();
[[nodiscard]] std::optional<MemorySize> default_gpu_memory();

}  // namespace spillway::detail
