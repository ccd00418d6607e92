#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "matrix/entries.hpp"

// Small systems, and a check of their solutions that shares no code with the library.
namespace spillway::test {

inline constexpr std::array all_methods{Method::cg, Method::bicgstab, Method::gmres,
                                        Method::minres};

template <class T = double>
Csr<T> dense(const std::vector<std::vector<T>>& rows) {
  Entries<T> entries;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index j = 0; j < std::ssize(rows[i]); ++j) entries[{i, j}] = rows[i][j];
  }
  return csr_of(std::ssize(rows), std::ssize(rows), without_zeros(entries));
}

/// Rows (−1, 2, −1).
template <class T = double>
Entries<T> laplacian(Index rows) {
  Entries<T> entries;
  for (Index i = 0; i < rows; ++i) {
    entries[{i, i}] = 2;
    if (i > 0) entries[{i, i - 1}] = entries[{i - 1, i}] = -1;
  }
  return entries;
}

/// Diagonally dominant with scattered entries, and positive definite if `hermitian`.
template <class T>
Entries<T> random_system(Index rows, bool hermitian, unsigned seed) {
  std::mt19937 random(seed);
  Entries<T> entries;
  for (Index i = 0; i < 3 * rows; ++i) {
    const Index row = i / 3;
    const auto column = static_cast<Index>(random() % rows);
    if (row == column) continue;
    entries[{row, column}] = -random_weight<T>(random);
    if (hermitian) entries[{column, row}] = conjugate_of(entries[{row, column}]);
  }
  std::vector<Real<T>> diagonal(rows, 4);
  for (const auto& [at, value] : entries) diagonal[at.first] += std::abs(value);
  for (Index row = 0; row < rows; ++row) entries[{row, row}] = diagonal[row];
  return entries;
}

template <class T>
std::vector<T> values_of(const Vector<T>& vector) {
  const Vector<T> copy = vector.to(on_host);
  return {copy.begin(), copy.end()};
}

using Exact = std::complex<long double>;

template <class T>
std::vector<Exact> reference_product(const Entries<T>& entries, Index rows,
                                     const Vector<T>& vector) {
  const std::vector<T> x = values_of(vector);
  std::vector<Exact> y(rows);
  for (const auto& [at, value] : entries) y[at.first] += Exact(value) * Exact(x[at.second]);
  return y;
}

/// ‖b − y‖/‖b‖
template <class T>
double relative_distance(const Vector<T>& vector, const std::vector<Exact>& y) {
  const std::vector<T> b = values_of(vector);
  long double difference = 0;
  long double size = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    difference += std::norm(Exact(b[i]) - y[i]);
    size += std::norm(Exact(b[i]));
  }
  return difference == 0 ? 0 : static_cast<double>(std::sqrt(difference / size));
}

template <class T>
double true_residual(const Entries<T>& entries, const Vector<T>& x, const Vector<T>& b) {
  return relative_distance(b, reference_product(entries, b.size(), x));
}

/// Each element within `tolerance` of the expected one, relative to that.
template <class T>
void expect_near(const Vector<T>& x, const std::vector<T>& expected, double tolerance = 1e-7) {
  const std::vector<T> values = values_of(x);
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_LE(std::abs(values[i] - expected[i]), tolerance * std::abs(expected[i]))
        << "element " << i << " is " << values[i] << ", not " << expected[i];
  }
}

/// Calls `test(T{})` for each scalar type.
template <class Test>
void for_each_scalar(const Test& test) {
  const auto run = [&](auto zero, const char* type) {
    SCOPED_TRACE(type);
    test(zero);
  };
  run(float{}, "float");
  run(double{}, "double");
  run(std::complex<float>{}, "complex float");
  run(std::complex<double>{}, "complex double");
}

/// Solves systems on the device under test.
class WithSystems : public WithMatrices {
 protected:
  template <class T = double>
  [[nodiscard]] Vector<T> vector(const std::vector<T>& values) const {
    return Vector<T>(values, place(), context());
  }
  template <class T = double>
  [[nodiscard]] Vector<T> random_vector(Index size, std::uint64_t seed = 1) const {
    return gallery::random_vector<T>(size, seed, place(), context());
  }

  /// The solution, or the last iterate with the report of a failure.
  template <class M, class T = typename M::Value>
  [[nodiscard]] Solution<T> attempt(const M& matrix, const Vector<T>& b,
                                    const Options& options = {}) const {
    try {
      return solve(matrix, b, here(options));
    } catch (const NotSolved& failure) {
      return {failure.x<T>(), failure.report()};
    }
  }

  /// Calls `test(options)` for `auto` and each of `methods`, with and without Jacobi.
  template <class Test>
  static void for_each_recipe(const Test& test, const std::vector<Method>& methods = {
                                                    all_methods.begin(), all_methods.end()}) {
    const auto run = [&](Method method, Preconditioner::Kind preconditioner) {
      SCOPED_TRACE(std::string(name(method)) + " with " + std::string(name(preconditioner)));
      test(Options{.method = method, .preconditioner = preconditioner});
    };
    run(Method::automatic, Preconditioner::automatic);
    for (const Method method : methods) {
      run(method, Preconditioner::none);
      run(method, Preconditioner::jacobi);
    }
  }
};

}  // namespace spillway::test
