#pragma once

#include "multigrid/uniform_level.hpp"
#include "parallel/executor.hpp"

// `descend` and `ascend` on a level of a constant stencil, each in one pass over memory. They
// return false, having done nothing, for a device or a shape of level that they do not suit.
namespace spillway::detail {

[[nodiscard]] bool descend_fused(Executor& executor, const UniformLevel& level, const float* f);
[[nodiscard]] bool ascend_fused(Executor& executor, const UniformLevel& level, const float* f,
                                float* u, bool weighs);

}  // namespace spillway::detail
