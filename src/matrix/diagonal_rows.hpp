#pragma once

#include <vector>

#include "parallel/number.hpp"

namespace spillway::detail {

struct StoredDiagonal {
  Index offset;
  /// Where its values begin.
  Index start;
};

/// The diagonals that touch the matrix, by rising offset and then as given. Throws `BadInput`
/// unless `size` is the number of values that they need.
[[nodiscard]] std::vector<StoredDiagonal> list_diagonals(Index rows, Index columns,
                                                         const std::vector<Index>& offsets,
                                                         Index size);

/// `Diagonals` as kernels see them.
template <class V>
struct DiagonalRows {
  using Value = V;

  Index columns;
  Index count;
  /// By rising offset.
  const StoredDiagonal* diagonals;
  const V* values;

  /// Calls `visit(column, value)` once for each column, in rising order.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(Index row, Visit&& visit) const {
    for (Index at = 0; at < count; ++at) {
      const Index offset = diagonals[at].offset;
      if (row + offset < 0 || row + offset >= columns) continue;
      V value = load(values + diagonals[at].start + row);
      while (at + 1 < count && diagonals[at + 1].offset == offset) {
        value += load(values + diagonals[++at].start + row);
      }
      visit(row + offset, value);
    }
  }
};

}  // namespace spillway::detail
