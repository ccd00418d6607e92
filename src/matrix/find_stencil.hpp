#pragma once

#include <optional>

#include "matrix/analysis.hpp"

namespace spillway::detail {

/// The stencil that a square matrix equals entry for entry, with constant and per-cell points in
/// rising order of (dz, dy, dx). `Rows` is `DiagonalRows`, or `CsrRows` with checked offsets.
/// Finding one proves every column inside the matrix and every constant finite.
template <Scalar T, class Rows>
[[nodiscard]] std::optional<StencilOutline<T>> find_stencil(Runtime& runtime, Place place,
                                                            Index size, const Rows& rows);

}  // namespace spillway::detail
