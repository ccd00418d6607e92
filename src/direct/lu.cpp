#include "direct/eigen.hpp"
// After it:
#include <Eigen/SparseLU>
#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>

#include "direct/factorisation.hpp"

namespace spillway::detail {
namespace {

class Outgrown : public std::exception {};

// Eigen's `NaturalOrdering` leaves the permutation empty, and SparseLU then loses its postorder.
struct KeepOrder {
  template <class Matrix, class Permutation>
  void operator()(const Matrix& matrix, Permutation& permutation) const {
    permutation.setIdentity(matrix.cols());
  }
};

template <class W>
class Lu final : public Factorisation<W>, public Eigen::SparseLU<EigenMatrix<W>, KeepOrder> {
  using Library = Eigen::SparseLU<EigenMatrix<W>, KeepOrder>;

 public:
  Lu(const Elimination& elimination, Index rows)
      : first_length_(static_cast<Index>(elimination.fill.entries) + 4 * rows),
        room_(static_cast<Index>(elimination.factor_bytes)) {
    const bool on_diagonal = elimination.factoring == Factoring::diagonal_lu;
    this->isSymmetric(on_diagonal);
    if (elimination.rung == Rung::quick) this->setPivotThreshold(on_diagonal ? 0.001 : 0.1);
    this->m_perfv.panel_size = panel_width(elimination.fill, rows);
  }

  /// Returns false at a column of zeros. Throws `Outgrown`.
  bool factorise(const EigenMatrix<W>& matrix) {
    this->analyzePattern(matrix);
    this->factorize(matrix);
    EigenMatrix<W>().swap(this->m_mat);
    return this->m_factorizationIsOk;
  }

  [[nodiscard]] double least_pivot() const {
    const auto& store = this->m_glu;
    double least = std::numeric_limits<double>::infinity();
    for (Index column = 0; column < this->m_perm_c.size(); ++column) {
      const Index within_supernode = column - store.xsup(store.supno(column));
      least = std::min(least, std::abs(store.lusup(store.xlusup(column) + within_supernode)));
    }
    return least;
  }

  void solve(std::span<W> x) const override {
    EigenVector<W> vector(x.data(), std::ssize(x));
    work_ = this->rowsPermutation() * vector;
    this->matrixL().solveInPlace(work_);
    this->matrixU().solveInPlace(work_);
    vector = this->colsPermutation().inverse() * work_;
  }

  /// Makes or lengthens one of the four arrays of L and U, within the ceiling.
  template <class Array>
  void grow(Array& array, Index& length, bool is_length_set, bool is_first) {
    constexpr Index width = sizeof(typename Array::Scalar);
    const Index most =
        std::min<Index>(array.size() + room_ / width, std::numeric_limits<int>::max());
    if (!is_length_set) length = is_first ? first_length_ : std::min(most, length + length / 4 + 1);
    if (length > most || length <= array.size()) throw Outgrown();
    room_ -= (length - array.size()) * width;
    array.conservativeResize(length);
  }

 private:
  Index first_length_;
  Index room_;
  mutable Eigen::Matrix<W, Eigen::Dynamic, 1> work_;
};

}  // namespace
}  // namespace spillway::detail

// SparseLU's own way to grow knows no limit, and holds two copies meanwhile.
#define SPILLWAY_KEEP_CEILING(W)                                                             \
  template <>                                                                                \
  template <class Array>                                                                     \
  Eigen::Index Eigen::internal::SparseLUImpl<W, int>::expand(                                \
      Array& vec, Index& length, Index /*nbElts*/, Index keep_prev, Index& num_expansions) { \
    static_cast<spillway::detail::Lu<W>*>(this)->grow(vec, length, keep_prev != 0,           \
                                                      num_expansions == 0);                  \
    return 0;                                                                                \
  }
SPILLWAY_KEEP_CEILING(double)
SPILLWAY_KEEP_CEILING(std::complex<double>)

namespace spillway::detail {

template <class W>
Factorised<W> factorise_lu(const HostRows<W>& matrix, const Elimination& elimination,
                           const Resolution& resolution) {
  try {
    // Single precision's shift hides a long chain's least eigenvalues. Tying one unknown does not.
    if (resolution.floats && elimination.rung == Rung::careful && resolution.shift > 1e-9) {
      auto lu = std::make_unique<Lu<W>>(elimination, matrix.size());
      if (lu->factorise(grounded(matrix)) &&
          lu->least_pivot() >= std::sqrt(resolution.least_pivot)) {
        return {std::move(lu), true};
      }
    }
    for (const double shift : {0.0, resolution.shift}) {
      if (shift == 0 && resolution.is_known_singular) continue;
      auto lu = std::make_unique<Lu<W>>(elimination, matrix.size());
      if (!lu->factorise(shifted(matrix, shift))) continue;
      const bool seems_singular = shift != 0 || lu->least_pivot() < resolution.least_pivot;
      return {std::move(lu), seems_singular};
    }
    return {.factors = nullptr, .seems_singular = true};
  } catch (const Outgrown&) {
    return {.factors = nullptr, .outgrew = true};
  }
}

#define SPILLWAY_INSTANTIATE(W) \
  template Factorised<W> factorise_lu(const HostRows<W>&, const Elimination&, const Resolution&);
SPILLWAY_INSTANTIATE(double)
SPILLWAY_INSTANTIATE(std::complex<double>)

}  // namespace spillway::detail
