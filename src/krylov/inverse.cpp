#include "krylov/inverse.hpp"

#include <cmath>

#include "krylov/precondition.hpp"
#include "matrix/row_summary.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

template <class Rows>
struct InvertDiagonal {
  using V = typename Rows::Value;

  Rows rows;
  DiagonalKind kind;
  /// The least share of its row's largest entry that a diagonal entry must have to be used.
  double least_share;
  double uniform;
  V* inverse;

  SPILLWAY_KERNEL void operator()(Index row) const {
    V value = from_parts<V>(uniform, 0);
    if (kind != DiagonalKind::uniform) {
      const auto summary = summarise_row(rows, row);
      const double size = magnitude(summary.diagonal);
      Wide<V> divisor = kind == DiagonalKind::positive ? size : summary.diagonal;
      if (kind == DiagonalKind::by_row || size <= least_share * summary.largest) {
        divisor = summary.largest;
      }
      const auto reciprocal = static_cast<V>(Wide<V>(1) / divisor);
      if (is_finite(reciprocal)) value = reciprocal;
    }
    store(inverse + row, value);
  }
};

template <Scalar T>
class DiagonalInverse final : public Inverse<T> {
 public:
  DiagonalInverse(Layout& layout, const PlacedMatrix<T>& matrix, DiagonalKind kind)
      : Inverse<T>(matrix.executor(),
                   layout.vector<T>(kind < DiagonalKind::uniform ? "inverse diagonal" : "scaling",
                                    matrix.executor().partition())),
        matrix_(matrix),
        kind_(kind) {}

  void set_up() override {
    const Outline<T>& outline = matrix_.outline();
    const int most = std::numeric_limits<Part<T>>::max_exponent - 2;
    const double uniform =
        std::ldexp(1.0, -std::clamp(std::ilogb(outline.greatest_row_scale), -most, most));
    // A definite matrix's diagonal is its right scale, however small. Another's may be an accident.
    const bool seems_definite = outline.hermitian && outline.diagonal_of_one_sign;
    const double least_share = seems_definite ? std::sqrt(epsilon_of<T>) : 1e-3;
    for (std::size_t segment = 0; segment < this->diagonal().size(); ++segment) {
      const Buffer<T>& part = this->diagonal()[segment];
      std::visit(
          [&]<class Rows>(const Rows& rows) {
            for_each(
                this->executor().runtime(), part.place(), part.range(),
                InvertDiagonal<Rows>{rows, kind_, least_share, uniform, numbers(part.origin())});
          },
          matrix_.entries(segment));
    }
  }

  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override {
    map(this->executor(), KeepProduct{}, DiagonalProduct<T>{&this->diagonal(), product(r, z)});
  }

 private:
  const PlacedMatrix<T>& matrix_;
  DiagonalKind kind_;
};

template <Scalar T>
class UsersInverse final : public Inverse<T> {
 public:
  UsersInverse(Executor& executor, Operator<T> user)
      : Inverse<T>(executor), user_(std::move(user)) {}

  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override {
    apply_user(this->executor(), user_, r, z);
  }

 private:
  Operator<T> user_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Inverse<T>> make_diagonal_inverse(Layout& layout, const PlacedMatrix<T>& matrix,
                                                  DiagonalKind kind) {
  return std::make_unique<DiagonalInverse<T>>(layout, matrix, kind);
}

template <Scalar T>
std::unique_ptr<Inverse<T>> make_users_inverse(Executor& executor, Operator<T> user) {
  return std::make_unique<UsersInverse<T>>(executor, std::move(user));
}

#define SPILLWAY_INSTANTIATE(T)                                                               \
  template std::unique_ptr<Inverse<T>> make_diagonal_inverse(Layout&, const PlacedMatrix<T>&, \
                                                             DiagonalKind);                   \
  template std::unique_ptr<Inverse<T>> make_users_inverse(Executor&, Operator<T>);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
