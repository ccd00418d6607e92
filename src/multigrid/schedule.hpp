#pragma once

#include <array>
#include <vector>

#include "matrix/analysis.hpp"
#include "multigrid/smoothing.hpp"
#include "parallel/rows.hpp"

namespace spillway::detail {

/// The least diagonal of a level of one cell, as a share of the level's before. A matrix that is
/// nearly singular would otherwise magnify the rounding of the residual's mean past all the rest.
inline constexpr float least_last_diagonal = 1e-5F;

/// One level of a hierarchy. The next keeps the odd cells of each axis that it halves.
struct LevelShape {
  /// Without Neumann faces: a level's own weights describe its walls.
  Lattice lattice;
  /// All false on the coarsest level.
  std::array<bool, 3> halves{};
  Smoothing smoothing;
};

using LevelShapes = std::vector<LevelShape>;

/// The lattice with one axis halved.
[[nodiscard]] Lattice halved(Lattice lattice, int axis);

/// Chooses the levels from what analysis found, finest first, so that memory can be planned.
[[nodiscard]] LevelShapes schedule_levels(const Lattice& finest, const Couplings& couplings,
                                          bool is_constant);

}  // namespace spillway::detail
