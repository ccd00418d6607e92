#pragma once

#include "amg/cycle_matrix.hpp"
#include "amg/row_facts.hpp"

namespace spillway::detail {

/// A level of up to this many rows is inverted.
inline constexpr Index most_dense_rows = 96;

/// Row by row, in `Units`. One more row holds what each unknown stands for.
struct DenseMatrix {
  Index size = 0;
  double* entries = nullptr;

  [[nodiscard]] Index count() const { return (size + 1) * size; }
};

/// A copy that is kept.
[[nodiscard]] DenseMatrix make_dense(Workshop& shop, const SparseRows& matrix, const Units& units,
                                     const float* sizes);

/// The inverse, which is kept. An unknown whose pivot is rounding, beside what it stands for, is
/// held at zero.
[[nodiscard]] CycleMatrix invert(Workshop& shop, const DenseMatrix& matrix, const Units& units);

}  // namespace spillway::detail
