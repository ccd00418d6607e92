// A matrix and a preconditioner that are only functions. The matrix has rows (−1, 2, −1).
#include <iostream>
#include <spillway/spillway.hpp>

namespace sw = spillway;

namespace {

constexpr sw::Index n = 100;

void second_difference(sw::View<const double> x, sw::View<double> y) {
  for (sw::Index i = 0; i < n; ++i) {
    y[i] = 2 * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0);
  }
}

// Symmetric Gauss–Seidel: a sweep down, then a sweep up.
void sweep(sw::View<const double> r, sw::View<double> z) {
  z[0] = r[0] / 2;
  for (sw::Index i = 1; i < n; ++i) z[i] = (r[i] + z[i - 1]) / 2;
  for (sw::Index i = n - 2; i >= 0; --i) z[i] += z[i + 1] / 2;
}

}  // namespace

int main() try {
  const sw::Operator<double> A{.size = n, .apply = second_difference, .hermitian = true};
  const sw::Operator<double> M{.size = n, .apply = sweep, .hermitian = true};
  const sw::Vector<double> b(n, 1.0);

  const auto [x, report] = sw::solve(A, b, {.tolerance = 1e-10, .preconditioner = M});
  std::cout << report << "\nx[49] = " << x[49] << '\n';  // x[i] = (i + 1)(n − i)/2
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
