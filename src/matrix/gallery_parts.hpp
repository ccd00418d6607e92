#pragma once

#include "spillway/stencil.hpp"

namespace spillway::detail {

/// The side of the cubes in `jump7`, and the length of the runs that `scrambled7` permutes.
inline constexpr Index jump_period = 21;
inline constexpr Index scrambled_run = 4096;

/// x − (nx − 1)/2 for each cell.
template <Scalar T>
[[nodiscard]] Vector<T> centred_x(const Grid& grid, Place place, const Context& context);

}  // namespace spillway::detail
