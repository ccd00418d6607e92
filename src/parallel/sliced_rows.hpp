#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "parallel/cpu_tiling.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail::cpu {

/// A matrix in single precision for the CPU's vector units, with no loop whose length a short row
/// decides: SELL-C-σ (Kreutzer, Hager, Wellein, Fehske and Bishop, 2014). Each piece's rows are
/// sorted by length and taken 16 at a time, and one far longer than the rest has a slice to itself.
struct SlicedRows {
  static constexpr int lanes = 16;

  struct alignas(64) Step {
    std::array<std::int32_t, lanes> columns;
    std::array<float, lanes> values;
  };
  struct Slice {
    std::int32_t steps;
    /// Within the piece. Lanes that have no row repeat the one before.
    std::array<std::uint16_t, lanes> rows;
    bool is_one_row;
  };
  struct Start {
    Index slice;
    Index step;
  };

  /// For each piece, and one past them.
  const Start* starts = nullptr;
  const Slice* slices = nullptr;
  const Step* steps = nullptr;
  Index entries = 0;
};

/// Copies `rows` with each entry times `factor`, and times its column's element of `scales` unless
/// that is null. `allocate` gives so many bytes, on a cache line.
[[nodiscard]] SlicedRows slice(int threads, const SparseRows& rows, double factor,
                               const float* scales, const std::function<void*(Index)>& allocate);

/// These two are what `sweep` needs.
void multiply_piece(const SlicedRows& matrix, const float* x, Range rows, float* out);
[[nodiscard]] Workload workload_of(const SlicedRows& matrix, Range rows);

}  // namespace spillway::detail::cpu
