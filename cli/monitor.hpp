#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "spillway/options.hpp"

namespace spillway::cli {

/// Watches over the work from a thread of its own: it keeps the progress line on a terminal, and
/// answers Ctrl-C. A solve that is iterating is cancelled through its callback, so that it leaves a
/// report. Any other work ends with the process, which prints that it was cancelled.
class Monitor {
 public:
  explicit Monitor(bool json);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  /// Erases the progress line.
  ~Monitor();

  /// Names the work that starts now, such as "reading the matrix". After Ctrl-C it never returns.
  void begin(const char* phase);
  /// The solver's progress callback.
  [[nodiscard]] bool advance(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void watch();
  void draw();
  void show(const std::string& line);
  [[noreturn]] void quit();

  bool json_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable wake_;
  const char* phase_ = "starting";
  std::optional<Progress> progress_;
  bool line_shown_ = false;
  bool finished_ = false;
  std::thread watcher_;
};

}  // namespace spillway::cli
