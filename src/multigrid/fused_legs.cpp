#include "multigrid/fused_legs.hpp"

#include <algorithm>

namespace spillway::detail {

bool can_fuse(const UniformLevel& level) {
  const Lattice& lattice = level.grids.fine;
  if (level.coarse_f == nullptr || level.smoothing.steps != 2 || lattice.extent[2] == 1)
    return false;
  for (int axis = 0; axis < 3; ++axis) {
    // A cell's parity must hold across the seam, and a tile's margin must wrap only once.
    const Index extent = lattice.extent[axis];
    if (lattice.wraps(axis) && (extent % 2 != 0 || extent < 8)) return false;
  }
  // Coordinates, and the bytes within a plane, are counted in 32 bits.
  constexpr Index longest = Index{1} << 29;
  return lattice.stride(2) <= longest && lattice.extent[2] <= longest;
}

Index stack_depth(Index tiles, Index planes, Index workers, Index deepest) {
  constexpr Index most_waves = 8;
  constexpr Index end_planes = 7;
  const auto depth_of = [&](Index stacks) { return 2 * divide_up(planes, 2 * stacks); };
  const auto cost = [&](Index depth) {
    return divide_up(tiles * divide_up(planes, depth), workers) * (depth + end_planes);
  };
  Index best = depth_of(divide_up(planes, deepest));
  for (Index waves = 1; waves <= most_waves; ++waves) {
    const Index depth = depth_of(std::max<Index>(1, waves * workers / tiles));
    if (depth <= deepest && cost(depth) < cost(best)) best = depth;
  }
  return best;
}

}  // namespace spillway::detail
