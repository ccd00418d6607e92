#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "memory/partition.hpp"
#include "parallel/number.hpp"
#include "parallel/unrolled.hpp"

// Real sparse matrices as the set-up of a preconditioner sees them.
namespace spillway::detail {

/// Rows that may lie in any order, and may hold a column more than once. One of each pair of
/// alternatives is null, so that a caller's arrays can serve without a kernel for each kind.
struct SparseRows {
  Index count = 0;
  Index entry_count = 0;
  const std::int32_t* narrow_offsets = nullptr;
  const Index* firsts = nullptr;
  const Index* lasts = nullptr;
  const std::int32_t* columns = nullptr;
  const float* narrow_values = nullptr;
  const double* wide_values = nullptr;

  /// Whether it is plain CSR. If not, its entries are numbered up to 0 instead of from it.
  [[nodiscard]] bool is_in_order() const {
    return narrow_offsets != nullptr || lasts == firsts + 1;
  }
  [[nodiscard]] SPILLWAY_KERNEL Range entries(Index row) const {
    if (narrow_offsets != nullptr) return {narrow_offsets[row], narrow_offsets[row + 1]};
    return {firsts[row], lasts[row]};
  }
  [[nodiscard]] SPILLWAY_KERNEL double value(Index entry) const {
    return wide_values != nullptr ? wide_values[entry] : narrow_values[entry];
  }

  /// Whether two rows list the same columns in the same order, as a node's rows often do.
  [[nodiscard]] bool have_same_columns(Index one, Index other) const {
    const Range first = entries(one);
    const Range second = entries(other);
    return std::equal(columns + first.first, columns + first.last, columns + second.first,
                      columns + second.last);
  }

  /// Calls `visit(column, value)` for some entries in turn. A thread of the GPU reads several at
  /// once, or the rest of each sector would leave the cache before it came back.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_in(Range range, const Visit& visit) const {
#ifdef __CUDA_ARCH__
    constexpr int batch = 8;
#else
    constexpr int batch = 1;
#endif
    for (Index first = range.first; first < range.last; first += batch) {
      std::array<std::int32_t, batch> some_columns{};
      std::array<double, batch> some_values{};
      for (int at = 0; at < batch; ++at) {
        some_columns[at] = columns[std::min(first + at, range.last - 1)];
        some_values[at] = value(std::min(first + at, range.last - 1));
      }
      SPILLWAY_UNROLLED
      for (int at = 0; at < batch; ++at) {
        if (first + at < range.last) visit(some_columns[at], some_values[at]);
      }
    }
  }
};

/// Four entries of a row, in different columns. One that is not used has a weight of 0 and any
/// column that exists.
struct alignas(16) Quad {
  static constexpr int size = 4;

  std::array<std::int32_t, size> columns;
  std::array<float, size> weights;
};

/// A matrix whose rows are all the same number of quads long.
struct QuadRows {
  Index count = 0;
  Index column_count = 0;
  int quads_in_row = 1;
  Quad* quads = nullptr;

  [[nodiscard]] SPILLWAY_KERNEL Quad* row(Index index) const {
    return quads + index * quads_in_row;
  }
};

/// Adds to a counter that other threads add to as well, and returns what it held.
// NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes it
SPILLWAY_KERNEL Index add_atomically(Index* counter, Index amount) {
#ifdef __CUDA_ARCH__
  using Bits = unsigned long long;
  return static_cast<Index>(atomicAdd(reinterpret_cast<Bits*>(counter), static_cast<Bits>(amount)));
#else
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

}  // namespace spillway::detail
