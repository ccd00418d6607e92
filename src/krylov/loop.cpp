#include "krylov/loop.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace spillway::detail {
namespace {

// Between two reports the ring of residuals must not wrap.
constexpr Index most_in_burst = Control::history_length / Mailbox::marks;

class Guard {
 public:
  explicit Guard(Executor& executor) : executor_(executor) { executor_.set_guarded(true); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { executor_.set_guarded(false); }

 private:
  Executor& executor_;
};

// Launches past the halt do nothing but still take time, so bursts shrink as the end comes in
// sight. Zero if those queued should be enough.
Index burst_length(const Control& start, const Control& seen, Index queued, Index longest) {
  const auto done = static_cast<double>(seen.iterations - start.iterations);
  const double expected =
      done * std::log(seen.target / seen.residual) / std::log(seen.residual / start.residual);
  if (!(expected > 0 && expected < 1e9)) return std::min(longest, 4 + queued);
  const Index left = seen.iterations + static_cast<Index>(std::ceil(expected)) - queued;
  return left > 0 ? std::clamp<Index>(left / 2, std::min<Index>(2, longest), longest) : 0;
}

bool run_in_bursts(Executor& executor, Iteration& method, Index longest_burst,
                   const Watcher& watcher) {
  const Control start = executor.state<Control>();
  const Index longest = std::clamp<Index>(longest_burst, 1, most_in_burst);
  const Index horizon = std::min(start.limit, method.horizon());
  Control seen = start;
  Index queued = start.iterations;
  Index posted = 0;
  bool goes_on = true;
  for (Index read = 0; goes_on && seen.stop() == Stop::running; ++read) {
    while (posted < read + Mailbox::marks && queued < horizon) {
      const Index end = std::min(horizon, queued + burst_length(start, seen, queued, longest));
      if (end == queued) break;
      while (queued < end) method.iterate(queued++);
      executor.post_state(static_cast<int>(posted++ % Mailbox::marks), sizeof(Control));
    }
    std::memcpy(&seen, executor.await_state(static_cast<int>(read % Mailbox::marks)), sizeof seen);
    goes_on = watcher(seen);
  }
  executor.pull_state();
  if (!goes_on) watcher(executor.state<Control>());
  return goes_on;
}

bool run_in_steps(const Executor& executor, Iteration& method, const Watcher& watcher) {
  const Control& control = executor.state<Control>();
  while (control.stop() == Stop::running) {
    method.iterate(control.iterations);
    if (!watcher(control)) return false;
  }
  return true;
}

}  // namespace

Stop iterate_until_halted(Executor& executor, Iteration& method, Index longest_burst,
                          const Watcher& watcher) {
  auto& control = executor.state<Control>();
  while (true) {
    bool goes_on = false;
    {
      const Guard guard(executor);
      goes_on = executor.resident() ? run_in_bursts(executor, method, longest_burst, watcher)
                                    : run_in_steps(executor, method, watcher);
    }
    const Stop stop = goes_on ? control.stop() : Stop::cancelled;
    method.settle();
    if (stop != Stop::restart) return stop;
    control.halt(Stop::running);
    method.resume();
  }
}

}  // namespace spillway::detail
