#pragma once

#include <any>
#include <memory>
#include <utility>
#include <vector>

#include "spillway/report.hpp"

namespace spillway {

/// A solve ended without success. The report says why.
class NotSolved : public Error {
 public:
  explicit NotSolved(Report report);
  /// For several right-hand sides, of which that numbered `failed` is the first to have failed.
  NotSolved(std::vector<Report> reports, std::size_t failed);

  /// Of the first right-hand side that failed.
  [[nodiscard]] const Report& report() const { return (*reports_)[failed_]; }
  /// One for each right-hand side.
  [[nodiscard]] const std::vector<Report>& reports() const { return *reports_; }

  /// The last finite x of `solve`, with all its columns if it has several. `Solver::solve` leaves
  /// it in the caller's own x instead.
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
  std::shared_ptr<const std::vector<Report>> reports_;
  std::size_t failed_ = 0;
  std::shared_ptr<const std::any> x_;
};

template <Scalar T>
struct Solution {
  Vector<T> x;
  Report report;
};

/// For several right-hand sides. x holds its columns end to end, as b does.
template <Scalar T>
struct Solutions {
  Vector<T> x;
  std::vector<Report> reports;
};

namespace detail {
template <Scalar T>
class Session;
template <Scalar T>
Solution<T> solve(const Matrix<T>& matrix, View<const T> b, const Options& options);
template <Scalar T>
Solutions<T> solve(const Matrix<T>& matrix, View<const T> b, Index columns, const Options& options);
}  // namespace detail

/// Solves A x = b from x = 0, and checks the answer. x lies where b does.
/// Throws `NotSolved`, `BadInput`, `DoesNotFit` or `DeviceFault`.
template <MatrixLike M>
Solution<typename M::Value> solve(const M& matrix, View<const typename M::Value> b,
                                  const Options& options = {}) {
  return detail::solve(detail::as_matrix(matrix, options.context), b, options);
}

/// How many right-hand sides lie end to end in b: a matrix stored by columns.
struct Columns {
  /// Each has a report of about a kilobyte.
  static constexpr Index most = 1'000'000;

  explicit Columns(Index columns) : count(columns) {}
  Index count;
};

/// Solves for several right-hand sides with one set-up. A column that fails or is not finite does
/// not stop the others: `NotSolved` is thrown at the end, with all of x and all the reports.
template <MatrixLike M>
Solutions<typename M::Value> solve(const M& matrix, View<const typename M::Value> b,
                                   Columns columns, const Options& options = {}) {
  return detail::solve(detail::as_matrix(matrix, options.context), b, columns.count, options);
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
  /// The same for several right-hand sides. `NotSolved` is thrown once all have had their turn.
  std::vector<Report> solve(View<const T> b, View<T> x, Columns columns);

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
