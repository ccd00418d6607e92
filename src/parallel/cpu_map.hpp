#pragma once

#include <array>

#include "parallel/cpu_tiling.hpp"
#include "parallel/step.hpp"
#include "parallel/vectorised.hpp"

namespace spillway::detail::cpu {

/// Each sum is kept in this many lanes, whatever the vector width, so that it can be vectorised
/// without reordering.
inline constexpr int lane_count = 16;

template <class Step>
using Lanes = std::array<std::array<double, lane_count>, sum_count<Step>>;

template <class Step, class... Streams>
void map_piece(const Step& shared_step, Lanes<Step>& block_lanes, Range rows,
               const Streams&... shared_streams) {
  vectorised([&] {
    // Local copies, which the stores cannot alias, stay in registers.
    [](const Step step, Lanes<Step>& result, const Range piece, const Streams... streams) {
      if constexpr (Summing<Step>) {
        Lanes<Step> lanes = result;
        const auto run_lanes = [&](Index first, Index count) {
          SPILLWAY_INDEPENDENT
          for (Index lane = 0; lane < count; ++lane) {
            const Sums<Step> terms = run_row(step, first + lane, streams...);
            for (int sum = 0; sum < sum_count<Step>; ++sum) lanes[sum][lane] += terms[sum];
          }
        };
        Index row = piece.first;
        for (; row + lane_count <= piece.last; row += lane_count) run_lanes(row, lane_count);
        result = lanes;
        for (int lane = 0; row < piece.last; ++row, ++lane) {
          const Sums<Step> terms = run_row(step, row, streams...);
          for (int sum = 0; sum < sum_count<Step>; ++sum) result[sum][lane] += terms[sum];
        }
      } else {
        SPILLWAY_INDEPENDENT
        for (Index row = piece.first; row < piece.last; ++row) run_row(step, row, streams...);
      }
    }(shared_step, block_lanes, rows, shared_streams...);
  });
}

/// Calls `run_piece(step, lanes, rows)` over a segment, and ends the step.
template <class Step, class RunPiece>
void run_pieces(int threads, const Launch& launch, Step step, const Workload& workload,
                const RunPiece& run_piece) {
  if (!launch.begin(step)) return;
  const Tiling tiling(launch.rows, launch.most_blocks, workload);
  const auto run_block = [&](Index block) {
    alignas(64) Lanes<Step> lanes{};
    tiling.for_each_piece(block, [&](Range rows) { run_piece(step, lanes, rows); });
    double* block_sum = launch.block_sums + block * sum_count<Step>;
    for (const auto& sum : lanes) {
      double total = 0;
      for (const double lane : sum) total += lane;
      *block_sum++ = total;
    }
  };
  parallel_for(tiling.worth_threads() ? threads : 1, tiling.blocks(), run_block, workload.schedule);
  if constexpr (Summing<Step>) {
    Sums<Step> sums{};
    const double* block_sum = launch.block_sums;
    for (Index block = 0; block < tiling.blocks(); ++block) {
      for (double& sum : sums) sum += *block_sum++;
    }
    launch.end(step, sums);
  }
}

template <class Step, class... Streams>
void map(int threads, const Launch& launch, const Step& step, const Streams&... streams) {
  run_pieces(threads, launch, step, {}, [&](const Step& ready, Lanes<Step>& lanes, Range rows) {
    map_piece(ready, lanes, rows, streams...);
  });
}

}  // namespace spillway::detail::cpu
