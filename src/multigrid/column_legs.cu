#include <limits>

#include "multigrid/column_kernels.cuh"
#include "multigrid/fused_legs.hpp"
#include "multigrid/grid_legs.hpp"
#include "parallel/cuda_launch.cuh"

namespace spillway::detail::gpu {
namespace {

int threads_of(const ColumnTiles& tiles) {
  return static_cast<int>(divide_up(tiles.x.span * tiles.y.span, warp_size)) * warp_size;
}

Index threads_in_plane(const ColumnTiles& tiles) {
  return Index{tiles.x.count} * tiles.y.count * threads_of(tiles);
}

/// The fewest tiles of at most `room` cells along an axis, or none if there is too little room.
Cut cut_axis(Index extent, int room, int margins) {
  if (extent <= room) return {static_cast<int>(extent), static_cast<int>(extent), 1};
  // Tiles start at even cells, so that a coarse cell's first child is their own.
  const int pairs = (room - margins) / 2;
  if (pairs <= 0) return {};
  const Index count = divide_up(extent, 2 * pairs);
  const auto own = static_cast<int>(2 * divide_up(extent, 2 * count));
  return {own + margins, own, static_cast<int>(count)};
}

/// The tiles that cover a plane with the fewest threads.
ColumnTiles cut_plane(const Lattice& lattice, int overreach) {
  const int margins = 2 * Cut::margin + overreach;
  // Two blocks on a multiprocessor take turns to wait for memory. A flat grid can afford more.
  const int room = resident_threads / (lattice.extent[1] == 1 ? 4 : 2);
  ColumnTiles best{};
  for (int height = 1; height <= room / warp_size; ++height) {
    const Cut x = cut_axis(lattice.extent[0], room / height, margins);
    const ColumnTiles tiles{x, cut_axis(lattice.extent[1], room / x.span, margins), 0};
    if (tiles.y.count == 0) continue;
    if (best.x.count == 0 || threads_in_plane(tiles) < threads_in_plane(best)) best = tiles;
  }
  return best;
}

struct ColumnLaunch {
  ColumnTiles tiles;
  LaunchShape shape;
};

ColumnLaunch lay_out(GpuBackend& card, const Lattice& lattice, int overreach) {
  ColumnTiles tiles = cut_plane(lattice, overreach);
  const int threads = threads_of(tiles);
  const Index in_plane = Index{tiles.x.count} * tiles.y.count;
  const Index resident = Index{card.properties().multiprocessors} * (resident_threads / threads);
  tiles.depth =
      static_cast<int>(stack_depth(in_plane, lattice.extent[2], resident, ColumnTiles::deepest));
  return {tiles,
          {.blocks = in_plane * divide_up(lattice.extent[2], tiles.depth),
           .threads = threads,
           .shared_bytes = threads * Column::slots * sizeof(float)}};
}

}  // namespace

template <class Level>
bool ColumnLegs<Level>::suit(const Level& level) {
  const Lattice& lattice = level.grids.fine;
  // Smaller levels stay in the cache, and would give the blocks too few planes.
  constexpr Index least_rows = Index{1} << 18;
  constexpr Index least_planes = 8;
  constexpr Index most_threads_a_cell = 2;
  return level.coarse_f != nullptr && level.smoothing.steps == 2 && level.rows() > least_rows &&
         level.rows() <= std::numeric_limits<int>::max() && lattice.extent[2] >= least_planes &&
         threads_in_plane(cut_plane(lattice, 1)) <= most_threads_a_cell * lattice.stride(2);
}

template <class Level>
bool ColumnLegs<Level>::can_weigh(GpuBackend& card, const Level& level, Index room) {
  return lay_out(card, level.grids.fine, Ascent<Level>::overreach).shape.blocks <= room;
}

template <class Level>
void ColumnLegs<Level>::descend(GpuBackend& card, const Launch& launch, const Level& level,
                                LevelVectors v) {
  const auto [tiles, shape] = lay_out(card, level.grids.fine, Descent<Level>::overreach);
  launch_shaped<column_descent<Level>, resident_threads>(card, shape, launch, tiles, level, v);
}

template <class Level>
void ColumnLegs<Level>::ascend(GpuBackend& card, const Launch& launch, const Level& level,
                               LevelVectors v, bool weighs) {
  const auto [tiles, shape] = lay_out(card, level.grids.fine, Ascent<Level>::overreach);
  launch_shaped<column_ascent<Level>, resident_threads>(card, shape, launch, tiles, level, v,
                                                        weighs);
}

template struct ColumnLegs<UniformLevel>;
template struct ColumnLegs<VaryingLevel>;

}  // namespace spillway::detail::gpu
