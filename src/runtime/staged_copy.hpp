#pragma once

#include "runtime/backend.hpp"

namespace spillway::detail {

/// Copies between the host and the card, towards `to_place`, and waits for the end.
///
/// The driver would pass ordinary memory through a pinned buffer on one thread, at a fraction of
/// the bus's rate, and pinning it in place takes twice as long as the copy. So here threads
/// fill or drain a pinned ring while other parts of it are on the bus.
void copy_over_bus(GpuBackend& gpu, int threads, void* to, Place to_place, const void* from,
                   Index bytes);

/// `memcpy` on several threads.
void copy_on_host(int threads, void* to, const void* from, Index bytes);

}  // namespace spillway::detail
