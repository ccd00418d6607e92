#pragma once

#include <functional>

#include "krylov/krylov.hpp"

namespace spillway::detail {

/// Sees the stopping test after every iteration or burst. Returns false to cancel.
using Watcher = std::function<bool(const Control&)>;

/// Iterates until the method halts or is cancelled, and settles it. Resident scalars are iterated
/// in bursts, the next being queued while the host looks at the last, unless those queued should be
/// enough. Others are stepped one iteration at a time.
Stop iterate_until_halted(Executor& executor, Iteration& method, Index longest_burst,
                          const Watcher& watcher);

}  // namespace spillway::detail
