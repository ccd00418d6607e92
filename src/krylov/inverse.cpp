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

}  // namespace

template <Scalar T>
void Inverse<T>::set_up() const {
  const int most = std::numeric_limits<Part<T>>::max_exponent - 2;
  const double uniform =
      std::ldexp(1.0, -std::clamp(std::ilogb(matrix_.outline().greatest_row_scale), -most, most));
  // A definite matrix's diagonal is its right scale, however small. Another's may be an accident.
  const bool seems_definite = matrix_.outline().hermitian && matrix_.outline().diagonal_of_one_sign;
  const double least_share = seems_definite ? std::sqrt(epsilon_of<T>) : 1e-3;
  for (std::size_t segment = 0; segment < diagonal_.size(); ++segment) {
    const Buffer<T>& part = diagonal_[segment];
    std::visit(
        [&]<class Rows>(const Rows& rows) {
          for_each(executor().runtime(), part.place(), part.range(),
                   InvertDiagonal<Rows>{rows, kind_, least_share, uniform, numbers(part.origin())});
        },
        matrix_.entries(segment));
  }
}

template <Scalar T>
void Inverse<T>::apply(const SplitVector<T>& r, const SplitVector<T>& z) const {
  if (user_) {
    apply_user(executor(), *user_, r, z);
  } else {
    map(executor(), KeepProduct{}, DiagonalProduct<T>{&diagonal_, product(r, z)});
  }
}

#define SPILLWAY_INSTANTIATE(T) template class Inverse<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
