#pragma once

#include <algorithm>
#include <cstring>

#include "parallel/number.hpp"
#include "parallel/vectorised.hpp"

namespace spillway::detail::tridiagonal {

/// A block of elements in two dimensions.
template <class V>
struct Sheet {
  V* data;
  Index across;
  Index down;

  [[nodiscard]] V* at(Index column, Index row) const { return data + column * across + row * down; }
};

/// For a square that lies along its rows in `to`, and down its columns in `from`.
template <class V>
void transpose_four(Sheet<V> to, Sheet<const V> from) {
  using Word = std::conditional_t<sizeof(V) == sizeof(float), float, double>;
  using Four [[gnu::vector_size(4 * sizeof(Word))]] = Word;
  Four in[4];
  for (int at = 0; at < 4; ++at) std::memcpy(&in[at], from.at(at, 0), sizeof(Four));
  const Four pairs[4]{__builtin_shufflevector(in[0], in[1], 0, 4, 2, 6),
                      __builtin_shufflevector(in[0], in[1], 1, 5, 3, 7),
                      __builtin_shufflevector(in[2], in[3], 0, 4, 2, 6),
                      __builtin_shufflevector(in[2], in[3], 1, 5, 3, 7)};
  for (int at = 0; at < 2; ++at) {
    const Four low = __builtin_shufflevector(pairs[at], pairs[at + 2], 0, 1, 4, 5);
    const Four high = __builtin_shufflevector(pairs[at], pairs[at + 2], 2, 3, 6, 7);
    std::memcpy(static_cast<void*>(to.at(0, at)), &low, sizeof(Four));
    std::memcpy(static_cast<void*>(to.at(0, at + 2)), &high, sizeof(Four));
  }
}

/// For at least four columns and rows, which lie together in opposite ways in the two sheets.
template <class V, class Pace>
void transpose_sheet(Sheet<V> to, Sheet<const V> from, int columns, int rows, const Pace& pace) {
  const Index to_step = to.across == 1 ? to.down : to.across;
  const Index from_step = to.across == 1 ? from.across : from.down;
  // The last squares overlap the ones before.
  for (int next_column = 0; next_column < columns; next_column += 4) {
    const int column = std::min(next_column, columns - 4);
    for (int next_row = 0; next_row < rows; next_row += 4) {
      if (next_row % 16 == 0) pace();
      const int row = std::min(next_row, rows - 4);
      transpose_four<V>({to.at(column, row), 1, to_step}, {from.at(column, row), from_step, 1});
    }
  }
}

/// Copies `columns` by `rows` elements, and calls `pace()` after about every 64.
template <class V, class Pace>
void copy_sheet(Sheet<V> to, Sheet<const V> from, int columns, int rows, const Pace& pace) {
  if (to.across == 1 && from.across == 1) {
    for (int row = 0; row < rows; ++row) {
      if (row % 2 == 0) pace();
      SPILLWAY_INDEPENDENT
      for (int column = 0; column < columns; ++column)
        store(to.at(0, row) + column, load(from.at(0, row) + column));
    }
    return;
  }
  if constexpr (sizeof(V) <= sizeof(double)) {
    const bool are_crossed =
        (to.across == 1 && from.down == 1) || (to.down == 1 && from.across == 1);
    if (are_crossed && std::min(columns, rows) >= 4)
      return transpose_sheet(to, from, columns, rows, pace);
  }
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) {
      if (row % 64 == 0) pace();
      *to.at(column, row) = *from.at(column, row);
    }
  }
}

}  // namespace spillway::detail::tridiagonal
