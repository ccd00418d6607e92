#pragma once

#include <chrono>

namespace spillway::detail {

/// Wall time on one thread, less what that thread spends starting CUDA and loading kernels, which
/// happens once in a process and says nothing about a job.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return now() - start_; }

  /// Runs `start_up` with this thread's stopwatches paused.
  template <class Work>
  static void paused(const Work& start_up) {
    const Stopwatch inner;
    start_up();
    paused_seconds() += inner.seconds();
  }

 private:
  static double& paused_seconds() {
    thread_local double total = 0;
    return total;
  }
  static double now() {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now().time_since_epoch();
    return time.count() - paused_seconds();
  }

  double start_ = now();
};

}  // namespace spillway::detail
