#pragma once

#include <memory>

#include "krylov/inverse.hpp"

namespace spillway::detail {

/// ILU(0) of a matrix whose entries are known, on one segment. If A is Hermitian, M is Hermitian
/// positive definite wherever A's diagonal is of one sign or `method` needs that.
template <Scalar T>
[[nodiscard]] std::unique_ptr<Inverse<T>> make_ilu(Layout& layout, const PlacedMatrix<T>& matrix,
                                                   Method method);

}  // namespace spillway::detail
