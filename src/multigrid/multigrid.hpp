#pragma once

#include <memory>

#include "krylov/inverse.hpp"

namespace spillway::detail {

/// Geometric multigrid, for a matrix whose outline has a stencil and whose rows lie in one place.
/// It is positive definite for a Hermitian matrix of either sign.
template <Scalar T>
[[nodiscard]] std::unique_ptr<Inverse<T>> make_multigrid(Layout& layout,
                                                         const PlacedMatrix<T>& matrix);

}  // namespace spillway::detail
