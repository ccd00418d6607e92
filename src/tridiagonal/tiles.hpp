#pragma once

#include "runtime/runtime.hpp"
#include "tridiagonal/systems.hpp"

// The parallel solver. A *tile* is as much of one system, or of a few, as fast memory holds. A
// system that fits one is read once. A longer one is read twice: to reduce each tile to a link, and
// to substitute. Systems have two rows or more.
namespace spillway::detail::tridiagonal {

/// The GPU memory that the links take, on any card.
template <class V>
[[nodiscard]] Index gpu_link_bytes(const Systems<V>& systems);

/// On the GPU it only queues the work.
template <class V>
void solve_in_tiles(Runtime& runtime, Place place, const Systems<V>& systems, Outcomes outcomes,
                    void* gpu_links);

/// Whether they would fill enough of the CPU's lanes to beat one row after the other.
template <class V>
[[nodiscard]] bool suit_cpu_tiles(const Systems<V>& systems);

template <class V>
void solve_in_cpu_tiles(int threads, const Systems<V>& all, Outcomes outcomes);

}  // namespace spillway::detail::tridiagonal
