#include "direct/eigen.hpp"
// After it:
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "direct/factorisation.hpp"
#include "parallel/number.hpp"

namespace spillway::detail {
namespace {

// Stands in for a zero on the diagonal of a saddle point, which then can be factorised in any
// order (Vanderbei, 1995). At √ε it disturbs A as much as the rounding that it causes.
constexpr double saddle_pivot = 1e-8;

template <class W>
class Ldlt
    : public Factorisation<W>,
      private Eigen::SimplicialLDLT<EigenMatrix<W>, Eigen::Upper, Eigen::NaturalOrdering<int>> {
 public:
  Ldlt() { this->m_analysisIsOk = false; }

  /// Returns false at a pivot of zero.
  bool factorise(const EigenMatrix<W>& upper, double shift) {
    analyse(upper);
    this->setShift(shift);
    this->template factorize_preordered<true>(upper);
    return this->m_info == Eigen::Success && this->m_diag.allFinite();
  }

  /// Ties the last unknown of each connected part to zero, which leaves a solution of a floating
  /// matrix exact. A shift would blur every eigenvalue below it.
  bool factorise_grounded(EigenMatrix<W>& upper, double tie) {
    analyse(upper);
    std::vector<std::pair<W*, W>> untied;
    for (Index row = 0; row < upper.rows(); ++row) {
      if (this->m_parent[row] >= 0) continue;
      W& diagonal = upper.valuePtr()[upper.outerIndexPtr()[row + 1] - 1];
      untied.emplace_back(&diagonal, std::exchange(diagonal, diagonal + tie));
    }
    const bool exists = factorise(upper, 0);
    for (const auto& [diagonal, value] : untied) *diagonal = value;
    return exists;
  }

  [[nodiscard]] double least_pivot() const { return this->m_diag.real().cwiseAbs().minCoeff(); }
  [[nodiscard]] bool is_definite() const {
    return this->m_diag.real().minCoeff() > 0 || this->m_diag.real().maxCoeff() < 0;
  }

  void solve(std::span<W> x) const override {
    EigenVector<W> vector(x.data(), std::ssize(x));
    this->matrixL().solveInPlace(vector);
    vector.array() /= this->m_diag.real().array();
    this->matrixU().solveInPlace(vector);
  }

 private:
  void analyse(const EigenMatrix<W>& upper) {
    if (!this->m_analysisIsOk) this->analyzePattern_preordered(upper, true);
  }
};

template <class W>
class NormalEquations final : public Ldlt<W> {
 public:
  explicit NormalEquations(const HostRows<W>& matrix)
      : adjoint_(shifted(matrix, 0).adjoint()), product_(matrix.size()) {}

  [[nodiscard]] const EigenMatrix<W>& adjoint() const { return adjoint_; }

  void solve(std::span<W> x) const override {
    EigenVector<W> vector(x.data(), std::ssize(x));
    product_.noalias() = adjoint_ * vector;
    vector = product_;
    Ldlt<W>::solve(x);
  }

 private:
  EigenMatrix<W> adjoint_;
  mutable Eigen::Matrix<W, Eigen::Dynamic, 1> product_;
};

// Column j of the upper triangle mirrors row j of the lower. Each ends with its diagonal entry.
template <class W>
EigenMatrix<W> upper_triangle(const HostRows<W>& matrix) {
  Index count = matrix.size();
  for (int row = 0; row < matrix.size(); ++row) {
    count += std::ranges::count_if(matrix.row(row), [=](int column) { return column < row; });
  }
  EigenMatrix<W> upper(matrix.size(), matrix.size());
  upper.resizeNonZeros(count);
  int next = 0;
  const auto add = [&](int row, W value) {
    upper.innerIndexPtr()[next] = row;
    upper.valuePtr()[next++] = Eigen::numext::conj(value);
  };
  for (int row = 0; row < matrix.size(); ++row) {
    double diagonal = 0;
    for (int entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      const int column = matrix.columns[entry];
      if (column < row) add(column, matrix.values[entry]);
      if (column == row) diagonal = std::real(matrix.values[entry]);
    }
    add(row, diagonal);
    upper.outerIndexPtr()[row + 1] = next;
  }
  return upper;
}

// Stand-in pivots hide a redundant constraint. Refining the solution of A v = 0 wears away all of v
// but its part in the null space.
template <class W>
bool finds_null_vector(const HostRows<W>& matrix, const Ldlt<W>& ldlt, double least_pivot) {
  constexpr int most_steps = 4;
  Eigen::Matrix<W, Eigen::Dynamic, 1> v(matrix.size());
  for (Index i = 0; i < v.size(); ++i) v[i] = 0x1p-63 * static_cast<double>(mix_bits(i)) - 1;
  Eigen::Matrix<W, Eigen::Dynamic, 1> product = eigen_view(matrix) * v;
  for (int step = 0; step < most_steps; ++step) {
    ldlt.solve({product.data(), static_cast<std::size_t>(product.size())});
    v -= product;
    if (!(v.norm() > 1e-3)) return false;
    product.noalias() = eigen_view(matrix) * v;
    if (product.norm() < least_pivot * v.norm()) return true;
  }
  return false;
}

}  // namespace

template <class W>
Factorised<W> factorise_ldlt(const HostRows<W>& matrix, const Resolution& resolution) {
  EigenMatrix<W> upper = upper_triangle(matrix);
  const auto diagonal = [&](int row) -> W& {
    return upper.valuePtr()[upper.outerIndexPtr()[row + 1] - 1];
  };
  double trace = 0;
  for (int row = 0; row < matrix.size(); ++row) trace += std::real(diagonal(row));
  const double sign = trace < 0 ? -1 : 1;
  bool is_saddle = false;
  for (int row = 0; row < matrix.size(); ++row) {
    if (std::abs(std::real(diagonal(row))) >= saddle_pivot) continue;
    diagonal(row) = matrix.row(row).empty() ? sign : -sign * saddle_pivot;
    is_saddle = true;
  }

  auto ldlt = std::make_unique<Ldlt<W>>();
  if (!resolution.is_known_singular && ldlt->factorise(upper, 0)) {
    const double least = resolution.least_pivot;
    if (ldlt->least_pivot() >= std::min(least, is_saddle ? saddle_pivot / 16 : 1)) {
      const bool is_singular = is_saddle && finds_null_vector(matrix, *ldlt, least);
      return {std::move(ldlt), is_singular};
    }
    if (ldlt->is_definite()) return {std::move(ldlt), true};
  }
  // A small pivot that remains is a further null vector, such as a rotation.
  if (resolution.floats && ldlt->factorise_grounded(upper, sign) && ldlt->is_definite() &&
      ldlt->least_pivot() >= std::sqrt(resolution.least_pivot)) {
    return {std::move(ldlt), true};
  }
  // Without pivoting, a tiny pivot shows that A is singular only if it is semidefinite.
  if (ldlt->factorise(upper, sign * resolution.shift) && ldlt->is_definite()) {
    return {std::move(ldlt), true};
  }
  return {};
}

template <class W>
Factorised<W> factorise_normal_equations(const HostRows<W>& matrix, const Resolution& resolution) {
  auto normal = std::make_unique<NormalEquations<W>>(matrix);
  // Eigen reads only the upper triangle of the product.
  const EigenMatrix<W> product = normal->adjoint() * shifted(matrix, 0);
  const double largest = std::max(1.0, product.diagonal().real().maxCoeff());
  if (!normal->factorise(product,
                         largest * resolution.shift * resolution.shift + largest * 1e-14)) {
    return {};
  }
  return {std::move(normal)};
}

#define SPILLWAY_INSTANTIATE(W)                                                 \
  template Factorised<W> factorise_ldlt(const HostRows<W>&, const Resolution&); \
  template Factorised<W> factorise_normal_equations(const HostRows<W>&, const Resolution&);
SPILLWAY_INSTANTIATE(double)
SPILLWAY_INSTANTIATE(std::complex<double>)

}  // namespace spillway::detail
