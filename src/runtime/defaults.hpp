#pragma once

#include <optional>

#include "spillway/options.hpp"

namespace spillway::detail {

/// What the environment sets. Both throw `BadInput` naming a malformed variable.
[[nodiscard]] Device default_device();
[[nodiscard]] std::optional<MemorySize> default_gpu_memory();

/// `context`, or one like it on the GPU that `device` names. Throws `BadInput` if the context's
/// stream is on another.
[[nodiscard]] Context context_for(const Device& device, const Context& context);

}  // namespace spillway::detail
