#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "matrix/pattern.hpp"
#include "parallel/number.hpp"
#include "spillway/matrix.hpp"

namespace spillway::detail {

/// The least and the greatest of some numbers.
struct Span {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();

  SPILLWAY_KERNEL void merge(const Span& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
  SPILLWAY_KERNEL void include(double number) { merge({number, number}); }
  [[nodiscard]] bool empty() const { return least > greatest; }
};

/// What one pass over a matrix's entries finds.
struct Survey {
  /// The largest magnitudes of the rows that are not all zero.
  Span row_scale;
  Span diagonal_real;
  Span diagonal_imaginary;
  Index first_zero_row = nowhere;
  Index first_zero_diagonal = nowhere;
  /// The first row with a column outside the matrix or an entry that is not finite, and where.
  Index bad_row = nowhere;
  Index bad_column = 0;
  Index bandwidth = 0;
  /// Sums of hashes in which an entry and its mirror image cancel. One that is zero shows exact
  /// symmetry, wrongly with a chance of 2⁻⁶⁴.
  std::uint64_t transpose_hash = 0;
  std::uint64_t adjoint_hash = 0;
  /// The real parts above the diagonal less those below, and the sum of all magnitudes.
  double imbalance = 0;
  double absolute_sum = 0;
  /// Of all real parts.
  double sum = 0;
  bool diagonal_is_real = true;
  bool rows_sum_to_zero = true;
  /// Whether each diagonal entry is at least as large as the rest of its row together.
  bool diagonal_dominates = true;

  SPILLWAY_KERNEL void note_bad_entry(Index row, Index column) {
    if (row >= bad_row) return;
    bad_row = row;
    bad_column = column;
  }

  SPILLWAY_KERNEL void merge(const Survey& other) {
    row_scale.merge(other.row_scale);
    diagonal_real.merge(other.diagonal_real);
    diagonal_imaginary.merge(other.diagonal_imaginary);
    first_zero_row = std::min(first_zero_row, other.first_zero_row);
    first_zero_diagonal = std::min(first_zero_diagonal, other.first_zero_diagonal);
    note_bad_entry(other.bad_row, other.bad_column);
    bandwidth = std::max(bandwidth, other.bandwidth);
    transpose_hash += other.transpose_hash;
    adjoint_hash += other.adjoint_hash;
    imbalance += other.imbalance;
    absolute_sum += other.absolute_sum;
    sum += other.sum;
    diagonal_is_real = diagonal_is_real && other.diagonal_is_real;
    rows_sum_to_zero = rows_sum_to_zero && other.rows_sum_to_zero;
    diagonal_dominates = diagonal_dominates && other.diagonal_dominates;
  }
};

/// Reads a stencil, or CSR with checked offsets. Bad entries are noted, not thrown.
template <Scalar T>
[[nodiscard]] Survey survey(Runtime& runtime, const Matrix<T>& matrix);

/// Whether a square matrix without bad entries equals its conjugate transpose to rounding.
template <Scalar T>
[[nodiscard]] bool is_nearly_hermitian(Runtime& runtime, const Matrix<T>& matrix,
                                       const Survey& found);

}  // namespace spillway::detail
