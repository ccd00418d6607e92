#pragma once

#include "runtime/backend.hpp"

// Copies between the card and ordinary host memory. The driver would stage them on one thread, at a
// fraction of the bus's rate. Here all threads fill one pinned block while the other is on the bus.
namespace spillway::detail {

/// Below this, the driver's own copy is as quick.
inline constexpr Index staged_from = Index{32} << 20;

void upload_in_stages(GpuBackend& gpu, int threads, void* to, const void* from, Index bytes);
void download_in_stages(GpuBackend& gpu, int threads, void* to, const void* from, Index bytes);

/// `memcpy` on several threads.
void copy_on_host(int threads, void* to, const void* from, Index bytes);

}  // namespace spillway::detail
