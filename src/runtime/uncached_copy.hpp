#pragma once

#include "runtime/host.hpp"

namespace spillway::detail {

/// `memcpy` that writes straight to memory, where the processor can. That saves reading the
/// target, and a device that reads it next need not fetch it from a core's cache.
void copy_past_caches(InstructionSet instructions, void* to, const void* from,
                      Index bytes) noexcept;

}  // namespace spillway::detail
