#pragma once

#include <cstdint>
#include <optional>

#include "matrix/placed_matrix.hpp"

namespace spillway::detail {

enum class DiagonalKind : std::uint8_t {
  /// Jacobi. A row whose diagonal is negligible takes its largest magnitude instead.
  plain,
  /// The same in magnitude, which is positive definite, as CG and MINRES need.
  positive,
  /// One power of two for all rows. It changes no iterate, but brings A's scale near 1.
  uniform,
  /// Each row's largest magnitude, for rows too unlike in scale to share one vector of numbers.
  by_row,
};

/// A preconditioner: the action of M⁻¹. precondition.hpp fuses steps with it.
template <Scalar T>
class Inverse {
 public:
  Inverse(Layout& layout, const PlacedMatrix<T>& matrix, DiagonalKind kind)
      : matrix_(matrix),
        kind_(kind),
        diagonal_(layout.vector<T>(kind < DiagonalKind::uniform ? "inverse diagonal" : "scaling",
                                   matrix.executor().partition())) {}
  Inverse(const PlacedMatrix<T>& matrix, Operator<T> user)
      : matrix_(matrix), user_(std::move(user)) {}

  /// Call once the matrix is loaded.
  void set_up() const;
  /// z = M⁻¹ r.
  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const;

  [[nodiscard]] Executor& executor() const { return matrix_.executor(); }
  /// Empty unless M⁻¹ is diagonal. Only then is it known to be the same linear map every time.
  [[nodiscard]] const SplitVector<T>& diagonal() const { return diagonal_; }

 private:
  const PlacedMatrix<T>& matrix_;
  DiagonalKind kind_ = DiagonalKind::plain;
  SplitVector<T> diagonal_;
  std::optional<Operator<T>> user_;
};

}  // namespace spillway::detail
