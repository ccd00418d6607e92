#pragma once

#include "amg/cycle_matrix.hpp"
#include "amg/row_facts.hpp"

namespace spillway::detail {

/// A level of up to this many rows is inverted.
inline constexpr Index most_dense_rows = 96;

/// The inverse of a small matrix in `units`, which is kept. An unknown whose pivot is rounding,
/// beside its element of `sizes`, is held at zero.
[[nodiscard]] CycleMatrix invert_densely(Workshop& shop, const SparseRows& matrix,
                                         const Units& units, const float* sizes);

}  // namespace spillway::detail
