#pragma once

#include "amg/workshop.hpp"
#include "matrix/survey.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail {

/// How a matrix's rows are measured.
struct Units {
  /// Brings the entries within the range of single precision. Positive.
  double factor = 1;
  /// A coarse row under this share of the rows that it stands for is rounding: a null space.
  double rounding = 0;
  bool symmetric = false;
};

/// What one pass finds out about each row, in `Units`. `strength` may be null.
struct RowFacts {
  /// One over the sum of the row's magnitudes, with its diagonal's sign: a diagonal for which
  /// Jacobi always converges (Baker, Falgout, Kolev and Yang, 2011). It is 0 for a null row.
  /// In a symmetric matrix whose unknowns differ in kind, the magnitudes are scaled by the
  /// diagonal.
  float* inverse = nullptr;
  /// The square root of the strongest *tie*, an entry that opposes the diagonal. It is infinite
  /// where smoothing alone solves the row.
  float* strength = nullptr;
  /// The row's sum, if that has the diagonal's sign.
  float* excess = nullptr;
};

/// Fills `facts`, and returns how many diagonal entries are negative. `sizes` holds what each row
/// stands for, and is null on the finest level.
Index find_row_facts(Workshop& shop, const SparseRows& matrix, const Units& units,
                     const float* sizes, const RowFacts& facts);

/// By what factors the rows' sizes and sums have grown. A sum that is rounding does not count.
[[nodiscard]] Span compare_rows(Workshop& shop, Index rows, const Units& units,
                                const RowFacts& before, const RowFacts& after);

/// What the coarse rows stand for. Where the fine `sizes` are null, `inverse` gives them.
void find_coarse_sizes(Workshop& shop, const SparseRows& restriction, const float* sizes,
                       const float* inverse, float* coarse_sizes);

}  // namespace spillway::detail
