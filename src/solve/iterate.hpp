#pragma once

#include <complex>
#include <optional>

#include "matrix/placed_matrix.hpp"

namespace spillway::detail {

/// A vector's 2-norm, right at any scale. Both norms are NaN if an element is not finite.
struct Norms {
  double plain = 0;
  /// With each element divided by the largest magnitude in its row of A.
  double scaled = 0;
  std::complex<double> mean;
};

/// The zero rows of A in which b is not zero.
struct Conflict {
  Index first_row = 0;
  /// b's norm over those rows.
  double norm = 0;
};

/// x and b where the solve runs, and all the arithmetic on them that lies outside the Krylov
/// methods. One work vector serves in turn as the methods' correction and as the true residual.
template <Scalar T>
class Iterate {
 public:
  /// The caller's x and b lie at `callers_place`.
  Iterate(Layout& layout, const PlacedMatrix<T>& matrix, Place callers_place);

  /// Call once the matrix is loaded. `spare` may be overwritten.
  void set_up(const SplitVector<T>& spare);
  /// About the largest magnitude in A, measured if its entries are unknown.
  [[nodiscard]] double matrix_scale() const { return matrix_scale_; }
  [[nodiscard]] const SplitVector<T>& correction() const { return work_; }

  /// Takes the caller's vectors. With `from_zero`, x is neither read nor kept.
  void load(View<const T> b, View<T> x, bool from_zero);
  /// Leaves x in the caller's vector, and waits.
  void store(View<T> x);
  /// Only notes that x is zero: the first correction is then written, not added.
  void clear_x() { x_is_unset_ = true; }

  /// These two throw `BadInput` naming the first element that is not finite.
  [[nodiscard]] Norms measure_b() const;
  [[nodiscard]] Norms measure_x() const;
  [[nodiscard]] std::optional<Conflict> find_conflict(double b_norm) const;

  /// Sets the work vector to b − A x. With `exactly`, its sums are formed in twice the precision.
  [[nodiscard]] Norms find_residual(bool exactly) const;
  /// The least size of the residual's parts along `direction` if they are all of one sign, and
  /// otherwise 0.
  [[nodiscard]] double least_of_one_sign(bool x_is_zero, std::complex<double> direction) const;
  /// Zeroes the residual wherever it is no more than b's rounding, where it could hide the rest.
  [[nodiscard]] Norms drop_noise() const;
  /// r = scale·(residual − shift), the residual being b if x is zero. Returns ‖r‖.
  /// It is balanced and centred if the matrix is.
  [[nodiscard]] double seed(const SplitVector<T>& r, bool x_is_zero, double scale,
                            std::complex<double> shift) const;

  void clear_correction() const;
  [[nodiscard]] Norms measure_correction() const;
  /// The residual that x + scale·correction would have if it were not rounded, less any part that
  /// is known to be out of A's reach. It overwrites `spare`, and needs A's entries.
  [[nodiscard]] Norms try_correction(double scale, const SplitVector<T>& spare) const;
  /// x += scale·(correction − shift). Returns ‖x‖.
  [[nodiscard]] double correct(double scale, std::complex<double> shift);

 private:
  template <class Step, class... Operands>
  [[nodiscard]] Norms measure_after(const Step& step, const SplitVector<T>& result,
                                    const Operands&... operands) const;
  /// Returns the sum of squares.
  [[nodiscard]] double write_shifted(const SplitVector<T>& from, const SplitVector<T>& to,
                                     double scale, std::complex<double> shift, bool balances) const;
  [[nodiscard]] Norms measure(const SplitVector<T>& vector) const;
  [[nodiscard]] Norms measure_input(const SplitVector<T>& vector, const char* name) const;

  const PlacedMatrix<T>& matrix_;
  Executor& executor_;
  const SplitVector<Real<T>>& row_scales_;
  SplitVector<T> x_, b_, work_;

  double matrix_scale_ = 1;
  /// Set where a residual's mean is taken from its rows in proportion to their scales.
  double mean_row_scale_ = 0;
  bool x_is_unset_ = false;
};

}  // namespace spillway::detail
