#pragma once

#include "matrix/collapse.hpp"
#include "matrix/summed_entries.hpp"
#include "matrix/views.hpp"

namespace spillway::detail {

template <class Rows>
struct StoredWeights {
  Rows rows;

  template <class Term>
  SPILLWAY_KERNEL auto operator()(const Term& /*term*/, Index row, Index column) const {
    return entry_at(rows, row, column);
  }
};

/// Calls `function(pattern, weight)` for a matrix that is or equals `stencil`, as `collapse` takes
/// them.
template <Scalar T, class Function>
auto visit_weights(const Matrix<T>& matrix, const StencilOutline<T>& stencil,
                   const Function& function) {
  if (const auto* given = std::get_if<Stencil<T>>(&matrix.form())) {
    return function(upright(rows_of(*given)), OwnWeights{});
  }
  return visit_rows(std::get<Csr<T>>(matrix.form()), [&]<class Rows>(const Rows& stored) {
    return function(upright(pattern_of(stencil)), StoredWeights<Rows>{stored});
  });
}

}  // namespace spillway::detail
