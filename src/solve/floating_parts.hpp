#pragma once

#include "matrix/analysis.hpp"

// A connected part of a Hermitian matrix *floats* if each of its rows sums to zero. Every A x then
// sums to zero over that part, and so must b.
namespace spillway::detail {

struct Imbalance {
  /// The norm of all that no x can cancel in b.
  double norm = 0;
  /// The first row, and the size, of the part that has most of it.
  Index first_row = 0;
  Index rows = 0;
};

/// The host memory that `find_imbalance` takes while it runs.
template <Scalar T>
[[nodiscard]] Index imbalance_bytes(const Outline<T>& outline, Place b_place);

/// One pass over the entries, on the host. `b_norm` is not zero.
template <Scalar T>
[[nodiscard]] Imbalance find_imbalance(const Matrix<T>& matrix, View<const T> b, double b_norm,
                                       const Context& context);

}  // namespace spillway::detail
