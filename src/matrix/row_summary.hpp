#pragma once

#include "matrix/summed_entries.hpp"
#include "parallel/number.hpp"

namespace spillway::detail {

/// What one row amounts to, with repeated columns added first.
template <class V>
struct RowSummary {
  Wide<V> diagonal{};
  /// The largest magnitude of an entry.
  double largest = 0;
  Wide<V> sum{};
  double absolute_sum = 0;

  SPILLWAY_KERNEL void add(bool on_diagonal, V value) {
    const double size = magnitude(value);
    if (on_diagonal) diagonal += widen(value);
    largest = size > largest ? size : largest;
    sum += widen(value);
    absolute_sum += size;
  }
};

template <class Rows>
SPILLWAY_KERNEL RowSummary<typename Rows::Value> summarise_row(const Rows& rows, Index row) {
  RowSummary<typename Rows::Value> summary;
  for_each_summed_entry(rows, row, [&](Index column, typename Rows::Value value) {
    summary.add(column == row, value);
  });
  return summary;
}

}  // namespace spillway::detail
