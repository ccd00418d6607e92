// The only file that knows OpenMP, so that a host program can be given another pool.
#include "runtime/threads.hpp"

#include <exception>

namespace spillway::detail {

void run_tasks(int threads, Index count, Schedule schedule, void (*call)(const void*, Index),
               const void* task) {
  if (threads <= 1 || count <= 1) {
    for (Index i = 0; i < count; ++i) call(task, i);
    return;
  }
  std::exception_ptr failure;
  Index failed_task = count;
  const auto run = [&](Index i) {
    try {
      call(task, i);
    } catch (...) {
#pragma omp critical(spillway_task_failure)
      if (i < failed_task) {
        failed_task = i;
        failure = std::current_exception();
      }
    }
  };
  // The team keeps its size even for few tasks, because libgomp ends the threads it does not need.
  if (schedule == Schedule::even) {  // NOLINT(bugprone-branch-clone): the pragmas differ
#pragma omp parallel for num_threads(threads) schedule(static)
    for (Index i = 0; i < count; ++i) run(i);
  } else {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (Index i = 0; i < count; ++i) run(i);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace spillway::detail
