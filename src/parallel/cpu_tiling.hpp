#pragma once

#include <algorithm>

#include "memory/partition.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail::cpu {

/// What a product's cost and reuse look like.
struct Workload {
  /// The distance between rows that share elements of x: a grid's plane. 0 if there is none.
  Index layer = 0;
  Index entries_in_row = 0;
  Schedule schedule = Schedule::even;
};

/// Cuts rows into blocks, each with its own partial sums, and blocks into pieces that fit the first
/// cache. The cut never depends on the number of threads, so neither do the sums.
///
/// Where a plane outgrows the second cache, a block is a strip of it through several planes.
class Tiling {
 public:
  static constexpr Index piece_rows = 512;

  Tiling(Range rows, Index most_blocks, const Workload& workload);

  [[nodiscard]] Index blocks() const { return strips_ * stacks_; }
  /// Whether the work outweighs waking threads.
  [[nodiscard]] bool worth_threads() const { return blocks() >= 4; }

  template <class Visit>
  void for_each_run(Index block, const Visit& visit) const {
    const Index strip_start = block / stacks_ * width_;
    const Index width = std::min(width_, layer_ - strip_start);
    Index first = rows_.first + block % stacks_ * depth_ * layer_ + strip_start;
    for (Index layer = 0; layer < depth_; ++layer, first += layer_) {
      const Index last = std::min(first + width, rows_.last);
      if (first < last) visit(Range{first, last});
    }
  }

  template <class Visit>
  void for_each_piece(Index block, const Visit& visit) const {
    for_each_run(block, [&](Range run) {
      for (Index row = run.first; row < run.last; row += piece_rows) {
        visit(Range{row, std::min(row + piece_rows, run.last)});
      }
    });
  }

 private:
  Range rows_;
  Index layer_;
  Index width_;
  Index strips_ = 1;
  Index depth_ = 1;
  Index stacks_ = 0;
};

}  // namespace spillway::detail::cpu
