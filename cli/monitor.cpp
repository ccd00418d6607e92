#include "monitor.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "output.hpp"

namespace spillway::cli {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds tick{100};
constexpr milliseconds quiet_start{500};
// How long a cancelled solve gets to finish its iteration and check its x.
constexpr int patience_in_ticks = 8;

std::atomic<bool> interrupted = false;

extern "C" void note_interrupt(int /*signal*/) { interrupted = true; }
extern "C" void exit_at_once(int /*signal*/) { std::_Exit(static_cast<int>(Exit::cancelled)); }

void on_interrupt(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

// A line that wraps could not be drawn over.
std::size_t usable_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

}  // namespace

Monitor::Monitor(bool json) : json_(json), on_terminal_(isatty(STDERR_FILENO) != 0) {
  on_interrupt(note_interrupt);
  watcher_ = std::thread(&Monitor::watch, this);
}

Monitor::~Monitor() {
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  watcher_.join();
  show("");
  on_interrupt(exit_at_once);  // Printing the outcome can block.
}

void Monitor::begin(const char* phase) {
  const std::scoped_lock lock(mutex_);
  if (interrupted) quit();
  phase_ = phase;
  progress_.reset();
}

bool Monitor::advance(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
  return !interrupted;
}

void Monitor::watch() {
  std::unique_lock lock(mutex_);
  int patience = patience_in_ticks;
  while (!wake_.wait_for(lock, tick, [this] { return finished_; })) {
    if (interrupted && (!progress_ || --patience == 0)) quit();
    if (on_terminal_ && Clock::now() - start_ >= quiet_start) draw();
  }
}

void Monitor::draw() {
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  std::string line = fmt::format("{:.1f} s: {}", elapsed.count(), phase_);
  if (progress_) {
    line += fmt::format(", iteration {}, residual {:.2e}", progress_->iterations,
                        progress_->relative_residual);
  }
  show(line.substr(0, usable_columns()));
}

void Monitor::show(const std::string& line) {
  if (line.empty() && !line_shown_) return;
  static_cast<void>(std::fputs(('\r' + line + "\x1b[K").c_str(), stderr));
  line_shown_ = !line.empty();
}

void Monitor::quit() {
  on_interrupt(exit_at_once);
  show("");
  std::_Exit(deliver(failure(Exit::cancelled, fmt::format("cancelled while {}.", phase_)), json_));
}

}  // namespace spillway::cli
