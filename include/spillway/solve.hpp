#pragma once

#include <any>
#include <memory>
#include <utility>

#include "spillway/report.hpp"

namespace spillway {

/// A solve ended without success. The report says why.
class NotSolved : public Error {
 public:
  explicit NotSolved(Report report);

  [[nodiscard]] const Report& report() const { return *report_; }

  /// The last finite x of `solve`. `Solver::solve` leaves it in the caller's own x instead.
  /// Throws `BadInput` if there is no x of this scalar type here.
  template <Scalar T = double>
  [[nodiscard]] const Vector<T>& x() const {
    const auto* held = std::any_cast<Vector<T>>(x_.get());
    if (held == nullptr) throw BadInput("this NotSolved holds no x of that scalar type.");
    return *held;
  }

  template <Scalar T>
  void keep(Vector<T> x) {
    x_ = std::make_shared<const std::any>(std::move(x));
  }

 private:
  std::shared_ptr<const Report> report_;
  std::shared_ptr<const std::any> x_;
};

template <Scalar T>
struct Solution {
  Vector<T> x;
  Report report;
};

namespace detail {
template <Scalar T>
class Session;
template <Scalar T>
Solution<T> solve(const Matrix<T>& matrix, View<const T> b, const Options& options);
}  // namespace detail

/// Solves A x = b from x = 0, and checks the answer. x lies where b does.
/// Throws `NotSolved`, `BadInput`, `DoesNotFit` or `DeviceFault`.
template <MatrixLike M>
Solution<typename M::Value> solve(const M& matrix, View<const typename M::Value> b,
                                  const Options& options = {}) {
  return detail::solve(detail::as_matrix(matrix, options.context), b, options);
}

/// Analyses, plans and allocates once, for many right-hand sides. One solver serves one thread at
/// a time; separate solvers may run at once. It keeps what it derived from the matrix, so after
/// changing values that the matrix wraps, call `update`.
template <Scalar T>
class Solver {
 public:
  /// Throws `BadInput`, `DoesNotFit` or `DeviceFault`.
  template <MatrixLike M>
  explicit Solver(const M& matrix, const Options& options = {})
      : Solver(options, detail::as_matrix(matrix, options.context)) {}
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Solves A x = b, starting from x. It allocates no buffer, unless `auto` has to change method
  /// or b and x lie where `Options::vectors` did not expect them. They must lie in one place and
  /// not overlap. After `NotSolved`, x holds the last finite iterate.
  Report solve(View<const T> b, View<T> x);

  /// Takes new values for a matrix of the same size. If it throws `BadInput` or `DoesNotFit` from
  /// its plan, the solver keeps the matrix that it had.
  template <MatrixLike M>
  void update(const M& matrix) {
    replace(detail::as_matrix(matrix, context()));
  }

  [[nodiscard]] const Plan& plan() const;

 private:
  Solver(const Options& options, const Matrix<T>& matrix);
  void replace(const Matrix<T>& matrix);
  [[nodiscard]] const Context& context() const;

  std::unique_ptr<detail::Session<T>> session_;
};

template <MatrixLike M>
Solver(const M&, const Options& = {}) -> Solver<typename M::Value>;

}  // namespace spillway
