#pragma once

#include <cstdint>

#include "matrix/summed_entries.hpp"
#include "memory/partition.hpp"

namespace spillway::detail::ilu {

/// A row or a column.
using Node = std::int32_t;
inline constexpr Node no_node = -1;

/// A binary logarithm, in 256ths. Sums of these are exact and cannot overflow as products would.
using LogSize = std::int32_t;
inline constexpr LogSize octave = 256;
inline constexpr LogSize log_of_zero = -(1 << 29);

/// A double's leading bits are its logarithm, to within 0.09.
SPILLWAY_KERNEL LogSize log_size(double size) {
  if (size == 0) return log_of_zero;
  return static_cast<LogSize>(__builtin_bit_cast(std::uint64_t, size) >> 44U) - 1023 * octave;
}

/// A row that stores more is a *hub*. Hubs come last, and elimination changes only the pivots of
/// their rows and columns. That bounds the work for an entry, and spares sorting them.
inline constexpr Index longest_eliminated_row = longest_searched_row;

/// Where a matrix's entries are and how large: all that is needed to scale and order it.
struct Sketch {
  Index rows = 0;
  Index* offsets = nullptr;
  /// A row's spare slots come last, and hold `no_node`.
  Node* columns = nullptr;
  LogSize* sizes = nullptr;

  [[nodiscard]] SPILLWAY_KERNEL Index slots(Index row) const {
    return offsets[row + 1] - offsets[row];
  }

  template <class Visit>
  SPILLWAY_KERNEL void for_each_column(Index row, const Visit& visit) const {
    const Index last = offsets[row + 1];
    for (Index slot = offsets[row]; slot < last && columns[slot] != no_node; ++slot) {
      visit(columns[slot]);
    }
  }

  /// Calls `visit(column, size)`.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_nonzero(Index row, const Visit& visit) const {
    const Index last = offsets[row + 1];
    for (Index slot = offsets[row]; slot < last && columns[slot] != no_node; ++slot) {
      if (sizes[slot] != log_of_zero) visit(columns[slot], sizes[slot]);
    }
  }
};

/// Rows, by their new numbers, of which none has an entry in another's column.
struct Stage {
  Range rows;
  /// How many entries they store, and the most that one does.
  Index entries = 0;
  Index longest = 0;
};

}  // namespace spillway::detail::ilu
