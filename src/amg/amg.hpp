#pragma once

#include <memory>

#include "krylov/inverse.hpp"
#include "spillway/options.hpp"

namespace spillway::detail {

/// Algebraic multigrid, for a matrix of under 2³¹ rows whose entries are known and whose rows lie
/// in one place. It is positive definite for a definite matrix of either sign. Throws `BadInput` if
/// `nodes` do not suit the matrix. A roomy one has twice the ceiling.
template <Scalar T>
[[nodiscard]] std::unique_ptr<Inverse<T>> make_amg(Layout& layout, const PlacedMatrix<T>& matrix,
                                                   const Nodes& nodes, bool is_roomy = false);

}  // namespace spillway::detail
