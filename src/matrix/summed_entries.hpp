#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "parallel/rows.hpp"

// A row's entries with its repeated columns added up, always in the order in which they are stored.
namespace spillway::detail {

/// Finding the repeats in a longer unsorted row takes scratch memory, which a GPU thread lacks.
inline constexpr Index longest_searched_row = 512;

namespace summing {

template <class V, class I>
struct Row {
  const I* columns;
  const V* values;
  I length;

  [[nodiscard]] SPILLWAY_KERNEL bool is_sorted() const {
    bool sorted = true;
    for (I entry = 1; entry < length; ++entry) sorted &= columns[entry - 1] <= columns[entry];
    return sorted;
  }

  /// The next entry from `entry` on, added to the repeats that follow it directly.
  SPILLWAY_KERNEL V take_run(I& entry) const {
    const I column = columns[entry];
    V sum = load(values + entry);
    for (++entry; entry < length && columns[entry] == column; ++entry) {
      sum += load(values + entry);
    }
    return sum;
  }

  SPILLWAY_KERNEL static std::uint64_t bit_of(I column) {
    return std::uint64_t{1} << ((static_cast<std::uint32_t>(column) * 0x9E3779B1U) >> 26U);
  }

  /// The bits that several entries share. Only those entries can be repeats.
  [[nodiscard]] SPILLWAY_KERNEL std::uint64_t shared_bits() const {
    std::uint64_t seen = 0;
    std::uint64_t shared = 0;
    for (I entry = 0; entry < length; ++entry) {
      shared |= seen & bit_of(columns[entry]);
      seen |= bit_of(columns[entry]);
    }
    return shared;
  }

  /// Adds to `sum` the repeats of `entry`. False if it is itself a repeat of an earlier one.
  SPILLWAY_KERNEL bool add_repeats(I entry, V& sum) const {
    const I column = columns[entry];
    int copies = 0;
    for (I other = 0; other < length; ++other) copies += columns[other] == column ? 1 : 0;
    for (I other = 0; copies > 1 && other < length; ++other) {
      if (other == entry || columns[other] != column) continue;
      if (other < entry) return false;
      sum += load(values + other);
    }
    return true;
  }

  template <class Visit>
  void visit_by_sorting(Visit& visit) const {
    std::vector<I> order(length);
    std::iota(order.begin(), order.end(), I{0});
    std::stable_sort(order.begin(), order.end(), [&](I a, I b) { return columns[a] < columns[b]; });
    for (I at = 0; at < length;) {
      const I column = columns[order[at]];
      V sum = values[order[at]];
      for (++at; at < length && columns[order[at]] == column; ++at) sum += values[order[at]];
      visit(Index{column}, sum);
    }
  }
};

}  // namespace summing

/// Calls `visit(column, value)` once for each column of the row.
template <class Rows, class Visit>
SPILLWAY_KERNEL void for_each_summed_entry(const Rows& rows, Index row, Visit&& visit) {
  rows.for_each_entry(row, visit);
}

/// On the GPU, an unsorted row past `longest_searched_row` has only adjacent repeats added.
template <class V, class I, class Visit>
SPILLWAY_KERNEL void for_each_summed_entry(const CsrRows<V, I>& rows, Index row, Visit&& visit) {
  const I first = rows.offsets[row];
  const summing::Row<V, I> stored{rows.columns + first, rows.values + first,
                                  rows.offsets[row + 1] - first};
  const bool sorted = stored.is_sorted();
  const bool searched = !sorted && stored.length <= longest_searched_row;
#ifndef __CUDA_ARCH__
  if (!sorted && !searched) {
    stored.visit_by_sorting(visit);
    return;
  }
#endif
  const std::uint64_t suspects = searched ? stored.shared_bits() : 0;
  for (I entry = 0; entry < stored.length;) {
    const I column = stored.columns[entry];
    V sum{};
    if (suspects != 0 && (suspects & stored.bit_of(column)) != 0) {
      sum = load(stored.values + entry);
      if (!stored.add_repeats(entry++, sum)) continue;
    } else {
      sum = stored.take_run(entry);
    }
    visit(Index{column}, sum);
  }
}

/// A(row, column), at the cost of reading the row.
template <class Rows>
SPILLWAY_KERNEL typename Rows::Value entry_at(const Rows& rows, Index row, Index column) {
  typename Rows::Value sum{};
  rows.for_each_entry(row, [&](Index at, typename Rows::Value value) {
    if (at == column) sum += value;
  });
  return sum;
}

}  // namespace spillway::detail
