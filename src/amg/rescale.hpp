#pragma once

#include "amg/hierarchy.hpp"

namespace spillway::detail {

/// Suits the coarse levels to a finest matrix whose rows now have these `facts`, with no product
/// R A P. Each coarse tie grows as the fine ties round it have, and each coarse row's sum follows
/// those of its fine rows. It returns false if the change is too rough for that; the coarse levels
/// are then of no use.
[[nodiscard]] bool rescale(Workshop& shop, const Units& units, const RowFacts& facts,
                           Hierarchy& hierarchy);

}  // namespace spillway::detail
