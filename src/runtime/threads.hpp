#pragma once

#include <algorithm>
#include <cstdint>

#include "spillway/scalar.hpp"

namespace spillway::detail {

enum class Schedule : std::uint8_t {
  /// Each thread takes one run of tasks, the same run each time, which keeps its cache warm.
  /// The first run falls to the calling thread.
  even,
  /// Threads take tasks as they come free, for tasks of unequal cost.
  balanced,
};

void run_tasks(int threads, Index count, Schedule schedule, void (*call)(const void*, Index),
               const void* task);

/// Calls `task(i)` for each i below `count` on up to `threads` threads. If tasks throw, the
/// exception of the lowest i is rethrown after all have ended.
template <class Task>
void parallel_for(int threads, Index count, const Task& task, Schedule schedule = Schedule::even) {
  run_tasks(
      threads, count, schedule,
      [](const void* erased, Index i) { (*static_cast<const Task*>(erased))(i); }, &task);
}

/// Calls `work(first, count)` on pieces of `bytes` bytes. One core cannot fill the memory bus, nor
/// fault in fresh pages quickly.
template <class Work>
void parallel_for_bytes(int threads, Index bytes, const Work& work) {
  constexpr Index piece = Index{1} << 20;
  parallel_for(threads, (bytes + piece - 1) / piece,
               [&](Index i) { work(i * piece, std::min(piece, bytes - i * piece)); });
}

}  // namespace spillway::detail
