#pragma once

#include <type_traits>
#include <utility>

#include "parallel/rows.hpp"
#include "spillway/matrix.hpp"

// From the public matrices to the kernels' views of them.
namespace spillway::detail {

/// Terms come in the order of the stencil's points.
template <Scalar T>
[[nodiscard]] StencilRows<Number<T>> rows_of(const Stencil<T>& stencil);

/// Throws `BadInput` for a negative extent or more than 2⁴⁸ cells.
void check_grid(const Grid& grid);

/// Calls `function` with the `CsrRows` of whichever index width the matrix has.
template <Scalar T, class Function>
decltype(auto) visit_rows(const Csr<T>& csr, Function&& function) {
  return csr.offsets().visit([&]<class I>(const Elements<I>& offsets) {
    return function(CsrRows<Number<T>, I>{offsets.data(),
                                          csr.column_indices().template as<I>().data(),
                                          numbers(csr.values().data())});
  });
}

/// Calls `function` with the `CsrRows` or `StencilRows` of a matrix whose entries are known.
template <Scalar T, class Function>
decltype(auto) visit_rows(const Matrix<T>& matrix, Function&& function) {
  if (const auto* csr = std::get_if<Csr<T>>(&matrix.form())) return visit_rows(*csr, function);
  return function(rows_of(std::get<Stencil<T>>(matrix.form())));
}

}  // namespace spillway::detail
