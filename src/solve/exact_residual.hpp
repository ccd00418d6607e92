#pragma once

#include "matrix/placed_matrix.hpp"

namespace spillway::detail {

/// residual = b − A (x + scale·correction). With a scale of 0 the correction is not read.
template <Scalar T>
struct ResidualVectors {
  const SplitVector<T>& x;
  const SplitVector<T>& correction;
  double scale;
  const SplitVector<T>& b;
  const SplitVector<T>& residual;
};

/// Forms each row's sum in twice the working precision. It needs A's entries.
template <Scalar T>
void find_exact_residual(const PlacedMatrix<T>& matrix, const ResidualVectors<T>& vectors);

}  // namespace spillway::detail
