#pragma once

#include "multigrid/varying_level.hpp"
#include "parallel/executor.hpp"

// Jacobi by whole lines along one axis. It smooths across them however strong or weak the couplings
// along them are, so that axis is never halved. A periodic line is cut at its ends.
namespace spillway::detail {

/// Fills the level's `inverse` with one over the pivots of its lines, or 0 for a pivot of 0.
void factor_lines(Runtime& runtime, Place place, const VaryingLevel& level, int axis);

/// u = weight·T⁻¹r, added to what u holds if `adds`, where T is the level's matrix within its
/// lines. `spare` may be r.
void solve_lines(Executor& executor, const VaryingLevel& level, int axis, float weight,
                 const float* r, float* spare, float* u, bool adds);

}  // namespace spillway::detail
