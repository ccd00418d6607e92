#pragma once

#include <string>
#include <variant>

#include "matrix/placed_matrix.hpp"
#include "parallel/sweep.hpp"

// Steps that take A x as an argument, of type `Applied`. An algorithm says only whether it needs a
// product for the first time or again; whether it is stored or recomputed is decided here.
namespace spillway::detail {

/// x, and where A x is kept. `kept` is empty if the matrix recomputes.
template <Scalar T, class Stored = T>
struct Product {
  const SplitVector<Stored>* x;
  const SplitVector<T>* kept;

  [[nodiscard]] ProductStream<Number<T>, Number<Stored>> on(std::size_t segment) const {
    return {numbers((*x)[segment].origin()),
            kept->empty() ? nullptr : numbers((*kept)[segment].origin())};
  }
};

template <Scalar T, class Stored>
Product<T, Stored> product(const SplitVector<Stored>& x, const SplitVector<T>& kept) {
  return {&x, &kept};
}

/// Declares the vector that keeps a product, if the matrix needs one.
template <Scalar T>
SplitVector<T> declare_product(Layout& layout, const PlacedMatrix<T>& matrix,
                               const std::string& name) {
  if (matrix.recomputes()) return {};
  return layout.vector<T>(name, matrix.executor().partition());
}

/// Runs a step in one pass with products, on a matrix that recomputes. Halos must be current.
template <Scalar T, class Step, class... Operands>
auto sweep_star(const PlacedMatrix<T>& matrix, const Step& step, const Operands&... operands) {
  Executor& executor = matrix.executor();
  return executor.run(step, [&](std::size_t segment, const Launch& launch) {
    sweep(executor.runtime(), executor.partition()[segment].place, launch,
          std::get<Star<Number<T>>>(matrix.kernel(segment)), step, operands.on(segment)...);
  });
}

/// The same for any kind of matrix with known entries, and one product.
template <Scalar T, class Step, class... Operands>
void sweep_any(const PlacedMatrix<T>& matrix, const Step& step, const Product<T>& first,
               const Operands&... rest) {
  Executor& executor = matrix.executor();
  executor.exchange_halos(*first.x);
  executor.run(step, [&](std::size_t segment, const Launch& launch) {
    std::visit(
        [&](const auto& rows) {
          sweep(executor.runtime(), executor.partition()[segment].place, launch, rows, step,
                first.on(segment), rest.on(segment)...);
        },
        matrix.kernel(segment));
  });
}

/// Computes a product, and runs `step` with it.
template <Scalar T, class Step, class... Operands>
void map_new_product(const PlacedMatrix<T>& matrix, const Step& step, const Product<T>& first,
                     const Operands&... rest) {
  if (matrix.fuses()) {
    sweep_any(matrix, step, first, rest...);
  } else {
    matrix.apply_for_method(*first.x, *first.kept);
    map(matrix.executor(), step, first, rest...);
  }
}

/// Runs `step` with products that `map_new_product` has computed, of vectors unchanged since.
template <Scalar T, class Step, class... Operands>
void map_known_products(const PlacedMatrix<T>& matrix, const Step& step,
                        const Operands&... operands) {
  if (matrix.recomputes()) {
    sweep_star(matrix, step, operands...);
  } else {
    map(matrix.executor(), step, operands...);
  }
}

}  // namespace spillway::detail
