#pragma once

#include "matrix/analysis.hpp"

namespace spillway::detail {

/// How the diagonal compares with the rest of its row, in almost all rows, and those entries with
/// each other.
struct Dominance {
  /// It is clearly larger, so that Jacobi's iterations do not grow with the matrix.
  bool strong = false;
  /// It is not much smaller.
  bool rough = false;
  /// Many rows have few strong ties beside their weak ones, as in a boundary layer.
  bool layered = false;
};

/// A tie under this share of its row's strongest is weak.
inline constexpr double weak_share = 0.15;

/// From a fixed sample of the rows, where they lie.
template <Scalar T>
[[nodiscard]] Dominance sample_dominance(Runtime& runtime, const Csr<T>& matrix);

}  // namespace spillway::detail
