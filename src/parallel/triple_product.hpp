#pragma once

#include "parallel/sparse_rows.hpp"
#include "runtime/runtime.hpp"

namespace spillway::detail {

/// left·middle·right, a row at a time (after Gustavson, 1978), with no product of two ever stored.
/// A row's entries and their order are the same in every run, though where it lies is not. A row of
/// many hundreds of entries may repeat a column.
struct TripleProduct {
  static constexpr int most_together = 8;

  SparseRows left;
  SparseRows middle;
  QuadRows right;
  /// Only those entries of `middle` count whose row and column differ by a multiple of this.
  std::int32_t period;
  /// So many rows in turn reach much the same columns. The CPU works them out as one, which
  /// takes a `period` of 1.
  int together;

  /// The result grows downwards from the ends of its arrays, so its entries have negative numbers.
  Index* firsts;
  Index* lasts;
  std::int32_t* columns_end;
  double* values_end;
  Index capacity;
  /// Starts at 0. If it ends above `capacity`, the result is of no use.
  Index* used;

  /// Where `count` entries may start, or a positive number if there is no room.
  [[nodiscard]] SPILLWAY_KERNEL Index reserve(Index count) const {
    const Index total = add_atomically(used, count) + count;
    return total <= capacity ? -total : 1;
  }
  [[nodiscard]] SPILLWAY_KERNEL bool counts(std::int32_t row, std::int32_t column) const {
    return period == 1 || (row - column) % period == 0;
  }
};

namespace cpu {
void multiply(int threads, const TripleProduct& product);
}

/// On the GPU it only queues the work.
void multiply(Runtime& runtime, Place place, const TripleProduct& product);

}  // namespace spillway::detail
