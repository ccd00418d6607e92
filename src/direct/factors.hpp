#pragma once

#include <memory>

#include "direct/equilibrate.hpp"
#include "direct/factorisation.hpp"
#include "krylov/inverse.hpp"

namespace spillway::detail {

/// Whether analysis has found a null vector.
template <Scalar T>
[[nodiscard]] bool is_known_singular(const Outline<T>& outline) {
  return outline.rows_sum_to_zero || outline.columns_sum_to_zero || outline.first_zero_row;
}

/// A's factors as a preconditioner, so that a Krylov method refines their solution. They lie on the
/// host, and each vector is brought there from wherever the solve runs.
template <Scalar T>
class Factors final : public Inverse<T> {
 public:
  Factors(Layout& layout, const PlacedMatrix<T>& matrix,
          std::shared_ptr<const Elimination> elimination, Context context);

  /// Call once the matrix is loaded. Throws `DoesNotFit` if the host refuses the memory.
  void factorise(const Matrix<T>& matrix);
  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override;

  /// Whether there is anything to apply.
  [[nodiscard]] bool exist() const { return result_.factors != nullptr; }
  [[nodiscard]] bool outgrew() const { return result_.outgrew; }
  [[nodiscard]] bool seem_singular() const { return result_.seems_singular; }

 private:
  using W = Double<T>;

  [[nodiscard]] Factorised<W> factorise(const HostRows<W>& rows) const;
  void undo_balancing();

  const PlacedMatrix<T>& matrix_;
  std::shared_ptr<const Elimination> elimination_;
  Context context_;
  Buffer<T> staged_;
  Buffer<W> ordered_;
  Equilibration scales_;
  Factorised<W> result_;
};

}  // namespace spillway::detail
