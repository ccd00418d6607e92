#include "multigrid/fused_legs.hpp"

#include "parallel/dispatch.hpp"

#ifdef __CUDACC__
#include "multigrid/fused_legs.cuh"
#endif

namespace spillway::detail {

#ifdef __CUDACC__

namespace {

bool suits_card(Executor& executor, const UniformLevel& level) {
  return executor.partition().front().place == on_gpu && !executor.runtime().gpu().simulated() &&
         gpu::can_fuse(level);
}

}  // namespace

bool descend_fused(Executor& executor, const UniformLevel& level, const float* f) {
  if (!suits_card(executor, level)) return false;
  executor.run(NoStep{}, [&](std::size_t /*segment*/, const Launch& launch) {
    gpu::launch_descent(executor.runtime().gpu(), launch, level, f);
  });
  return true;
}

bool ascend_fused(Executor& executor, const UniformLevel& level, const float* f, float* u,
                  bool weighs) {
  if (!suits_card(executor, level)) return false;
  const auto body = [&](std::size_t /*segment*/, const Launch& launch) {
    gpu::launch_ascent(executor.runtime().gpu(), launch, level, f, u, weighs);
  };
  weighs ? executor.run(WeighResidual{}, body) : executor.run(NoStep{}, body);
  return true;
}

#else

bool descend_fused(Executor&, const UniformLevel&, const float*) { return false; }
bool ascend_fused(Executor&, const UniformLevel&, const float*, float*, bool) { return false; }

#endif

}  // namespace spillway::detail
