#pragma once

#include "krylov/inverse.hpp"
#include "matrix/product.hpp"

namespace spillway::detail {

template <class V>
struct DiagonalStream {
  using Value = Applied<V>;
  const V* diagonal;
  ProductStream<V> vectors;

  [[nodiscard]] SPILLWAY_KERNEL Value get(Index row) const {
    const V x = load(vectors.x + row);
    return {x, load(diagonal + row) * x};
  }
  SPILLWAY_KERNEL void put(Index row, Value value) const {
    store(vectors.kept + row, value.product);
  }
};

template <Scalar T>
struct DiagonalProduct {
  const SplitVector<T>* diagonal;
  Product<T> vectors;

  [[nodiscard]] DiagonalStream<Number<T>> on(std::size_t segment) const {
    return {numbers((*diagonal)[segment].origin()), vectors.on(segment)};
  }
};

/// Sets z = M⁻¹ r and runs `step` with both, as an `Applied`: in one pass where M is diagonal.
template <Scalar T, class Step>
void map_preconditioned(const Inverse<T>& inverse, const Step& step, const SplitVector<T>& r,
                        const SplitVector<T>& z) {
  if (inverse.diagonal().empty()) {
    inverse.apply(r, z);
    map(inverse.executor(), step, product(r, z));
  } else {
    map(inverse.executor(), step, DiagonalProduct<T>{&inverse.diagonal(), product(r, z)});
  }
}

}  // namespace spillway::detail
