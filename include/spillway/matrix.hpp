#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "spillway/operator.hpp"
#include "spillway/sparse.hpp"
#include "spillway/stencil.hpp"

namespace spillway {

/// Any matrix that the library can multiply by and solve with. Every kind converts to it.
template <Scalar T>
class Matrix {
 public:
  using Value = T;
  using Form = std::variant<Csr<T>, Stencil<T>, Operator<T>>;

  Matrix(Csr<T> matrix) : form_(std::move(matrix)) {}
  Matrix(Stencil<T> matrix) : form_(std::move(matrix)) {}
  Matrix(Operator<T> matrix) : form_(std::move(matrix)) {}
  /// These two are converted to CSR here, before any plan is made.
  Matrix(const Coo<T>& matrix, const Context& context = {}) : form_(to_csr(matrix, context)) {}
  Matrix(const Csc<T>& matrix, const Context& context = {}) : form_(to_csr(matrix, context)) {}
  /// Diagonals that form a stencil on a grid become one that shares their memory; others, CSR.
  Matrix(const Diagonals<T>& matrix, const Context& context = {});

  [[nodiscard]] Index rows() const;
  [[nodiscard]] Index columns() const;
  /// Where its arrays lie or its operator works. A constant stencil lies nowhere.
  [[nodiscard]] std::optional<Place> place() const;
  [[nodiscard]] const Form& form() const { return form_; }

 private:
  Form form_;
};

template <class M>
concept MatrixLike = std::convertible_to<M, Matrix<typename M::Value>>;

/// What `inspect` finds.
struct Inspection {
  Index rows = 0;
  Index columns = 0;
  /// Stored entries.
  Index nonzeros = 0;
  /// Whether A equals its transpose, and its conjugate transpose, exactly.
  bool symmetric = false;
  bool hermitian = false;
  /// A few words, such as "constant 7-point stencil on a 64x64x64 grid" or "general sparse".
  std::string structure;
  /// The grid that the matrix was given on, or that was found in it.
  std::optional<Grid> grid;
  double frobenius_norm = 0;
  /// The real part of the sum of all entries.
  double sum = 0;
};

namespace detail {
template <MatrixLike M>
Matrix<typename M::Value> as_matrix(const M& matrix, const Context& context) {
  if constexpr (std::constructible_from<Matrix<typename M::Value>, M, Context>) {
    return {matrix, context};
  } else {
    return matrix;
  }
}
template <Scalar T>
void multiply(const Matrix<T>& matrix, View<const T> x, View<T> y, const Context& context);
template <Scalar T>
Vector<T> new_product(const Matrix<T>& matrix, View<const T> x, const Context& context) {
  const bool is_seen_by_user = std::holds_alternative<Operator<T>>(matrix.form());
  auto y = is_seen_by_user ? Vector<T>(matrix.rows(), x.place(), context)
                           : Vector<T>(Unset{}, matrix.rows(), x.place(), context);
  detail::multiply(matrix, x, y.view(), context);
  return y;
}
template <Scalar T>
Inspection inspect(const Matrix<T>& matrix, const Context& context);
}  // namespace detail

/// y = A x. A's arrays, x and y must lie in one place, and x and y must not overlap. Throws
/// `BadInput` otherwise, or if the sizes disagree.
template <MatrixLike M>
void multiply(const M& matrix, View<const typename M::Value> x, View<typename M::Value> y,
              const Context& context = {}) {
  detail::multiply(detail::as_matrix(matrix, context), x, y, context);
}

/// A x, where x lies.
template <MatrixLike M>
Vector<typename M::Value> operator*(const M& matrix, const Vector<typename M::Value>& x) {
  return detail::new_product(detail::as_matrix(matrix, x.context()), x.view(), x.context());
}

template <MatrixLike M>
Vector<typename M::Value> operator*(const M& matrix, View<const typename M::Value> x) {
  return detail::new_product(detail::as_matrix(matrix, {}), x, {});
}

/// Size, symmetry, structure and norms, found where the matrix lies. Throws `BadInput` for a
/// malformed matrix, and for the user's own operator, whose entries are unknown.
template <MatrixLike M>
Inspection inspect(const M& matrix, const Context& context = {}) {
  return detail::inspect(detail::as_matrix(matrix, context), context);
}

}  // namespace spillway
