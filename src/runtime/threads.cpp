// The only file that knows OpenMP, so that a host program can be given another pool.
#include "runtime/threads.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

namespace spillway::detail {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// OpenMP's threads spin while they wait for each other. When other programs hold some of the cores,
// every loop then waits a whole time slice for a thread that is not running, and a solve takes ten
// times as long as on one core. So the team shrinks while that happens. No result depends on it.
class TeamSize {
 public:
  [[nodiscard]] int of(int threads) const { return std::max(1, threads - benched_); }

  void note(int threads, Seconds wall, Seconds longest_work) {
    elapsed_ += wall;
    if (wall - longest_work > Seconds(500e-6)) lost_ += wall - longest_work;
    if (elapsed_ < Seconds(0.02)) return;
    const int step = std::max(1, of(threads) / 4);
    if (lost_ > 0.4 * elapsed_) {
      benched_ = std::min(benched_ + step, threads - 1);
      next_trial_ = Clock::now() + std::chrono::milliseconds(250);
    } else if (Clock::now() > next_trial_) {
      benched_ = std::max(0, benched_ - step);
    }
    elapsed_ = lost_ = {};
  }

 private:
  int benched_ = 0;
  Seconds elapsed_{};
  Seconds lost_{};
  Clock::time_point next_trial_;
};

}  // namespace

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
  thread_local TeamSize team;
  const auto start = Clock::now();
  double longest_work = 0;
  // The team keeps its size even for few tasks, because libgomp ends the threads it does not need.
#pragma omp parallel num_threads(team.of(threads)) reduction(max : longest_work)
  {
    const auto arrival = Clock::now();
    if (schedule == Schedule::even) {  // NOLINT(bugprone-branch-clone): the pragmas differ
#pragma omp for schedule(static) nowait
      for (Index i = 0; i < count; ++i) run(i);
    } else {
#pragma omp for schedule(dynamic) nowait
      for (Index i = 0; i < count; ++i) run(i);
    }
    longest_work = Seconds(Clock::now() - arrival).count();
  }
  team.note(threads, Clock::now() - start, Seconds(longest_work));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace spillway::detail
