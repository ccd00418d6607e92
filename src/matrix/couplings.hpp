#pragma once

#include "matrix/analysis.hpp"

namespace spillway::detail {

/// Looks at a sample of rows of `matrix`, which is or equals `stencil`. Its entries must be finite.
template <Scalar T>
[[nodiscard]] Couplings find_couplings(Runtime& runtime, const Matrix<T>& matrix,
                                       const StencilOutline<T>& stencil, bool hermitian);

}  // namespace spillway::detail
