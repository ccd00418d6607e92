#pragma once

#include <algorithm>
#include <array>

#include "parallel/cells.hpp"
#include "parallel/lines.hpp"

#ifdef __CUDACC__
#include "parallel/recurrence.cuh"
#endif

// A linear recurrence up each of many lines, and another back down: the solve with a factored
// tridiagonal matrix. Both start from zero. The kernel has
//
//   Affine up(row, distance to the cell before, or 0);   this cell's value from that one's
//   void keep(row, value);
//   Affine down(row);                                    the same from the cell after; it may read
//                                                        what was kept
//   void finish(row, value);
//
// `up` and `down` may be called twice for a cell, but never after `keep` and `finish`.
namespace spillway::detail {
namespace cpu {

/// Lines side by side, `spacing` rows apart, advance together: in vectors if they are neighbours.
template <class Kernel, class Spacing>
void run_lines(const Kernel kernel, const Lines lines, Index start, Index count, Spacing spacing,
               float* values) {
  std::fill_n(values, count, 0.0F);
  for (Index at = 0; at < lines.length; ++at) {
    const Index first = start + at * lines.stride;
    const Index back = at > 0 ? lines.stride : 0;
    SPILLWAY_INDEPENDENT
    for (Index lane = 0; lane < count; ++lane) {
      values[lane] = kernel.up(first + lane * spacing, back)(values[lane]);
      kernel.keep(first + lane * spacing, values[lane]);
    }
  }
  std::fill_n(values, count, 0.0F);
  for (Index at = lines.length - 1; at >= 0; --at) {
    const Index first = start + at * lines.stride;
    SPILLWAY_INDEPENDENT
    for (Index lane = 0; lane < count; ++lane) {
      values[lane] = kernel.down(first + lane * spacing)(values[lane]);
      kernel.finish(first + lane * spacing, values[lane]);
    }
  }
}

template <class Kernel>
void run_recurrences(int threads, const Lines& lines, const Kernel& kernel) {
  constexpr Index widest = 512;
  constexpr Index rows_worth_threads = 8192;
  const bool are_neighbours = lines.stride > 1;
  const Index side_by_side = are_neighbours ? lines.stride : lines.count;
  const Index width = are_neighbours ? std::clamp<Index>(lines.count / 512 * 16, 64, widest) : 4;
  const Index groups = divide_up(side_by_side, width);
  parallel_for(lines.count * lines.length >= rows_worth_threads ? threads : 1,
               lines.count / side_by_side * groups, [&](Index task) {
                 const Index first = task % groups * width;
                 const Index start = lines.start_of(task / groups * side_by_side + first);
                 const Index count = std::min(width, side_by_side - first);
                 vectorised([&] {
                   alignas(64) std::array<float, widest> values;
                   if (are_neighbours) {
                     run_lines(kernel, lines, start, count, std::integral_constant<Index, 1>{},
                               values.data());
                   } else {
                     run_lines(kernel, lines, start, count, lines.length, values.data());
                   }
                 });
               });
}

}  // namespace cpu

template <class Kernel>
void run_recurrences(Executor& executor, const Lines& lines, const Kernel& kernel) {
  run_guarded(
      executor, NoStep{},
      [&] { cpu::run_recurrences(executor.runtime().threads(), lines, kernel); },
      [&](auto& gpu, const Launch& launch) { cuda_run_recurrences(gpu, launch, lines, kernel); });
}

}  // namespace spillway::detail
