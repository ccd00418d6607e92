#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "parallel/cpu_tiling.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail::cpu {

/// A matrix in single precision for the CPU's vector units, with no loop whose length a short row
/// decides: SELL-C-σ (Kreutzer, Hager, Wellein, Fehske and Bishop, 2014). Each piece's rows are
/// sorted by length and taken 16 at a time. One far longer than the rest has a slice to itself, and
/// so have long rows that follow each other with the same columns, which are then stored once.
struct SlicedRows {
  static constexpr int lanes = 16;
  static constexpr int deepest = 8;

  /// Each step of a slice is a line of columns, and then `depth` lines of values.
  template <class T>
  struct alignas(64) Line : std::array<T, lanes> {};

  struct Slice {
    std::int32_t steps;
    /// Within the piece. Lanes that have no row repeat the one before.
    std::array<std::uint16_t, lanes> rows;
    std::uint8_t depth;
    /// Whether its lanes run along the `depth` rows from `rows[0]` on.
    bool runs_along;

    [[nodiscard]] Index stride() const { return 1 + depth; }
    [[nodiscard]] Index lines() const { return steps * stride(); }
  };
  struct Start {
    Index slice;
    Index line;
  };

  /// For each piece, and one past them.
  const Start* starts = nullptr;
  const Slice* slices = nullptr;
  Line<float>* lines = nullptr;
  Index entries = 0;

  [[nodiscard]] Line<std::int32_t>& columns(Index line) const {
    return reinterpret_cast<Line<std::int32_t>&>(lines[line]);
  }
};

/// Copies `rows` with each entry times `factor`, and times its column's element of `scales` unless
/// that is null. `allocate` gives so many bytes, on a cache line.
[[nodiscard]] SlicedRows slice(int threads, const SparseRows& rows, double factor,
                               const float* scales, const std::function<void*(Index)>& allocate);

/// These two are what `sweep` needs.
void multiply_piece(const SlicedRows& matrix, const float* x, Range rows, float* out);
[[nodiscard]] Workload workload_of(const SlicedRows& matrix, Range rows);

}  // namespace spillway::detail::cpu
