#pragma once

#include <cstdint>
#include <memory>
#include <utility>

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

/// A preconditioner that takes and gives vectors in single precision, up to a constant factor.
class FloatCycle {
 public:
  FloatCycle() = default;
  FloatCycle(const FloatCycle&) = delete;
  FloatCycle& operator=(const FloatCycle&) = delete;
  virtual ~FloatCycle() = default;

  virtual void set_up() = 0;
  /// z = M⁻¹ r. With `weighs` it leaves r·z in `Control::weight`.
  virtual void apply(const SplitVector<float>& r, const SplitVector<float>& z,
                     bool weighs) const = 0;
};

/// A cycle, and two vectors for it, which a method may use as it likes.
struct FloatForm {
  const FloatCycle* cycle = nullptr;
  SplitVector<float> r;
  SplitVector<float> z;
};

/// A preconditioner: the action of M⁻¹. precondition.hpp fuses steps with it.
template <Scalar T>
class Inverse {
 public:
  explicit Inverse(Executor& executor, SplitVector<T> diagonal = {})
      : executor_(executor), diagonal_(std::move(diagonal)) {}
  Inverse(const Inverse&) = delete;
  Inverse& operator=(const Inverse&) = delete;
  virtual ~Inverse() = default;

  /// Offers, before `set_up`, the last matrix's preconditioner, whose buffers are now this one's.
  virtual void inherit(Inverse& /*spent*/) {}
  /// Whether it kept some of that, so that a fresh one might do better.
  [[nodiscard]] virtual bool is_inherited() const { return false; }
  /// Call once the matrix is loaded.
  virtual void set_up() {}
  /// z = M⁻¹ r.
  virtual void apply(const SplitVector<T>& r, const SplitVector<T>& z) const = 0;
  /// Null unless a real method may run the preconditioner's cycle itself, which spares two copies.
  [[nodiscard]] virtual const FloatForm* float_form() const { return nullptr; }

  [[nodiscard]] Executor& executor() const { return executor_; }
  /// Empty unless M⁻¹ is diagonal. Only then is it known to be the same linear map every time.
  [[nodiscard]] const SplitVector<T>& diagonal() const { return diagonal_; }

 private:
  Executor& executor_;
  SplitVector<T> diagonal_;
};

template <Scalar T>
[[nodiscard]] std::unique_ptr<Inverse<T>> make_diagonal_inverse(Layout& layout,
                                                                const PlacedMatrix<T>& matrix,
                                                                DiagonalKind kind);
template <Scalar T>
[[nodiscard]] std::unique_ptr<Inverse<T>> make_users_inverse(Executor& executor, Operator<T> user);

}  // namespace spillway::detail
