#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "ilu/sketch.hpp"
#include "parallel/cells.hpp"

#ifdef __CUDACC__
#include "ilu/stages.cuh"
#endif

// A launch pattern for rows that wait on each other. A kernel is called as `kernel(row, lanes)` by
// each of the `lanes.count` threads that share the row, and `lanes.own` tells them apart. All of
// them must reach `lanes.meet()`, which shows each the others' writes, and `lanes.sum(x)`.
namespace spillway::detail::ilu {

struct OneLane {
  static constexpr int own = 0;
  static constexpr int count = 1;

  static void meet() {}
  template <class V>
  static V sum(V x) {
    return x;
  }
};

enum class Direction : std::uint8_t { forward, backward };

template <class Kernel>
void cpu_run_stage(int threads, const Stage& stage, const Kernel& shared_kernel) {
  constexpr Index entries_a_task = 8192;
  const Index tasks = std::clamp<Index>(stage.entries / entries_a_task, 1, threads);
  parallel_for(threads, tasks, [&](Index task) {
    const Kernel kernel = shared_kernel;  // which the stores cannot alias
    const auto start = [&](Index i) { return stage.rows.first + stage.rows.size() * i / tasks; };
    const Index last = start(task + 1);
    for (Index row = start(task); row < last; ++row) kernel(row, OneLane{});
  });
}

/// Runs each stage when the one before has ended.
template <class Kernel>
void for_each_row(Executor& executor, std::span<const Stage> stages, Direction direction,
                  const Kernel& kernel) {
  const auto in_turn = [&](const auto& run) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      run(stages[direction == Direction::forward ? i : stages.size() - 1 - i]);
    }
  };
  const int threads = executor.runtime().threads();
  run_guarded(
      executor, NoStep{},
      [&] { in_turn([&](const Stage& stage) { cpu_run_stage(threads, stage, kernel); }); },
      [&](auto& gpu, const Launch& launch) {
        in_turn([&](const Stage& stage) { cuda_run_stage(gpu, launch, stage, kernel); });
      });
}

}  // namespace spillway::detail::ilu
