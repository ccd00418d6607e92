#include "multigrid/fused_kernels.cuh"

namespace spillway::detail::gpu {
namespace {

using FlatTile = TileShape<1, 4, 8, 2>;
using Tile = TileShape<4, 2, 8, 2>;
/// With more registers for each thread.
using RoomyTile = TileShape<4, 2, 6, 2>;

template <class L>
Stacks cut_into_stacks(const Lattice& lattice, Index planes, Index resident) {
  const Index tiles = L::tiles_in_plane(lattice);
  const Index depth = stack_depth(tiles, planes, resident, Stacks::deepest);
  return {static_cast<unsigned>(L::tiles_across(lattice)), static_cast<unsigned>(tiles),
          static_cast<unsigned>(tiles * divide_up(planes, depth)), static_cast<int>(depth)};
}

template <auto kernel, class L, class... Rest>
void launch_leg(GpuBackend& card, const Launch& launch, const UniformLevel& level, Index planes,
                const Rest&... rest) {
  const Stacks stacks =
      cut_into_stacks<L>(level.grids.fine, planes, resident_blocks<kernel, L::threads>(card));
  gpu::launch<kernel, L::threads>(card, stacks.count, launch, stacks, level, rest...);
}

/// Calls `run(std::bool_constant…)` with the values of `choices`.
template <class Run, class... Chosen>
void with_constants(const std::array<bool, 5>& choices, const Run& run, Chosen... chosen) {
  if constexpr (sizeof...(chosen) == 5) {
    run(chosen...);
  } else if (choices[sizeof...(chosen)]) {
    with_constants(choices, run, chosen..., std::true_type{});
  } else {
    with_constants(choices, run, chosen..., std::false_type{});
  }
}

/// Calls `run(Leg<…>{})` for the level's shape.
template <bool ascends, class Run>
void with_leg(const Halving& grids, const Run& run) {
  const Cell& extent = grids.fine.extent;
  with_constants(
      {extent[1] == 1, extent[0] % 2 == 0, grids.halves<0>(), grids.halves<1>(), grids.halves<2>()},
      [&]<class Flat, class Even, class X, class Y, class Z>(Flat, Even, X, Y, Z) {
        constexpr bool is_lean = X::value && Y::value;
        using Deep = std::conditional_t<!ascends || is_lean, Tile, RoomyTile>;
        using Shape = std::conditional_t<Flat::value, FlatTile, Deep>;
        if constexpr (Y::value ? !Flat::value : X::value || Z::value) {
          run(Leg<Shape, Even::value, X::value, Y::value, Z::value>{});
        }
      });
}

}  // namespace

// Each block has a partial sum. Stacks that are cut short come to a few waves of blocks at most.
bool can_weigh(const UniformLevel& level, Index room) {
  const Lattice& lattice = level.grids.fine;
  const Index tiles = lattice.extent[1] == 1 ? FlatTile::tiles_in_plane(lattice)
                                             : RoomyTile::tiles_in_plane(lattice);
  constexpr Index several_waves = 16384;
  return std::min(tiles * divide_up(lattice.extent[2], 2),
                  tiles * divide_up(lattice.extent[2], Stacks::deepest) + several_waves) <= room;
}

bool fusing_pays(const UniformLevel& level) {
  const Lattice& lattice = level.grids.fine;
  const auto cells_covered = [&]<class Shape>(Shape) {
    return Shape::tiles_in_plane(lattice) * Shape::threads * Shape::height * Shape::width;
  };
  const Index covered = lattice.extent[1] == 1 ? cells_covered(FlatTile{}) : cells_covered(Tile{});
  const bool launches_dominate = covered * lattice.extent[2] <= Index{1} << 21;
  return covered <= 6 * lattice.stride(2) || launches_dominate;
}

void descend_fused(GpuBackend& card, const Launch& launch, const UniformLevel& level,
                   const float* f) {
  with_leg<false>(level.grids, [&]<class L>(L) {
    const Index kept = level.grids.coarse.extent[2] * (L::halves_z ? 2 : 1);
    launch_leg<descent_kernel<L>, L>(card, launch, level, kept, DescentChain(level.smoothing), f);
  });
}

void ascend_fused(GpuBackend& card, const Launch& launch, const UniformLevel& level, const float* f,
                  float* u, bool weighs) {
  with_leg<true>(level.grids, [&]<class L>(L) {
    launch_leg<ascent_kernel<L>, L>(card, launch, level, level.grids.fine.extent[2],
                                    AscentChain(level.smoothing), f, u, weighs);
  });
}

}  // namespace spillway::detail::gpu
