#include "matrix/column_sums.hpp"

#include "matrix/stencil_weights.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

template <class V, class Weight>
struct CountUnbalancedColumns {
  using Totals = Count;
  StencilRows<V> stencil;
  Weight weight;

  SPILLWAY_KERNEL void operator()(Index column, Count& unbalanced) const {
    const CollapsedRow<V> sums = sum_column(stencil, column, weight);
    if (sums.has_excess()) ++unbalanced.count;
  }
};

}  // namespace

template <Scalar T>
bool columns_sum_to_zero(Runtime& runtime, const Matrix<T>& matrix,
                         const StencilOutline<T>& stencil) {
  using V = Number<T>;
  return visit_weights(
      matrix, stencil, [&]<class Weight>(const StencilRows<V>& pattern, const Weight& weight) {
        return reduce(runtime, matrix.place().value_or(on_host), {0, matrix.rows()},
                      CountUnbalancedColumns<V, Weight>{pattern, weight})
                   .count == 0;
      });
}

#define SPILLWAY_INSTANTIATE(T) \
  template bool columns_sum_to_zero(Runtime&, const Matrix<T>&, const StencilOutline<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
