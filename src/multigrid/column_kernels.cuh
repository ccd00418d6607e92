#pragma once

#include <type_traits>

#include "multigrid/column_transfer.cuh"
#include "multigrid/weigh.hpp"
#include "parallel/map.cuh"

// A leg of two smoothing steps is a chain of two products. On the way down they are the second step
// and the residual, and on the way up both steps. A thread loads each row once, and meets its
// neighbours in the plane through shared memory.
namespace spillway::detail::gpu {

/// The threads that a multiprocessor has registers for.
inline constexpr int resident_threads = 1024;

extern __shared__ float column_slots[];

/// What all threads of a block would otherwise work out for each plane.
template <class Leg>
struct PlaneNotes {
  struct alignas(16) Place {
    /// Its first row, and the distance to the plane below.
    int start, down;
    int station;
    bool has_below, has_above;
  } place;
  typename Leg::Facts leg;
};

/// Fills the notes, and returns those of the first plane of the march.
template <class Leg>
__device__ const PlaneNotes<Leg>* note_planes(const Leg& leg, const Lattice& lattice,
                                              const Column& column) {
  // The first steps have no plane for their products, and the last one fetches ahead.
  constexpr int lead = 2 * Cut::margin;
  constexpr int trail = Cut::margin + Leg::overreach + 1;
  __shared__ PlaneNotes<Leg> notes[lead + ColumnTiles::deepest + trail];
  for (int at = threadIdx.x; at < lead + column.last - column.first + trail; at += blockDim.x) {
    const int plane = column.first - lead + at;
    const Site site(lattice, {0, 0, stand_in(lattice, 2, plane)});
    notes[at] = {{static_cast<int>(site.row), static_cast<int>(site.down[2]), site.station[2],
                  site.down[2] != 0, site.up[2] != 0},
                 leg.facts(plane)};
  }
  __syncthreads();
  return notes + lead - Cut::margin;
}

/// Runs a leg's chain up a column. Three planes are under way, and take turns in three sets of
/// registers and of slots. Returns false if the launch's guard stopped it.
template <class Leg, class Level>
__device__ __forceinline__ bool march_column(const Launch& launch, Leg& leg, const Level& level,
                                             const float* f, const Column& column) {
  using Matrix = decltype(level.A);
  using Place = typename PlaneNotes<Leg>::Place;
  const PlaneNotes<Leg>* notes = note_planes(leg, level.grids.fine, column);
  const PlaneNotes<Leg>* end =
      notes + column.last - column.first + 2 * Cut::margin + Leg::overreach;
  follow_previous_kernel();
  if (!launch.begins()) return false;

  struct Plane {
    HeldRow<Matrix> row;
    float f;
    /// What each of the two products multiplies.
    float inputs[2];
  };
  Plane ring[3]{};
  const auto site_at = [&](const Place& place) {
    return site_in_star({column.site.station[0], column.site.station[1], place.station});
  };
  const auto star_at = [&](const Place& place, int turn, int link) {
    const int slot = 2 * turn + link;
    const float centre = ring[turn].inputs[link];
    return Star{place.has_below ? ring[(turn + 2) % 3].inputs[link] : centre,
                column.before<1>(slot),
                column.before<0>(slot),
                centre,
                column.after<0>(slot),
                column.after<1>(slot),
                place.has_above ? ring[(turn + 1) % 3].inputs[link] : centre};
  };

  leg.begin(notes->leg);
  leg.fetch(notes->leg, notes->place.start + column.in_plane());
  const auto step = [&](int turn) {
    const int second = (turn + 2) % 3;
    const int third = (turn + 1) % 3;
    Plane& front = ring[turn];
    front.inputs[0] = leg.start();
    // All of a step's loads are issued here, so that it waits for memory only once.
    Plane& middle = ring[second];
    const int row = notes[-1].place.start + column.in_plane();
    middle.row.load(level.A, row,
                    {static_cast<int>(column.site.down[0]), static_cast<int>(column.site.down[1]),
                     notes[-1].place.down},
                    {column.site.up[0] != 0, column.site.up[1] != 0, notes[-1].place.has_above});
    // A row that takes no registers leaves one to load f a step early.
    if (std::is_empty_v<HeldRow<Matrix>>) {
      front.f = f[notes->place.start + column.in_plane()];
    } else {
      middle.f = f[row];
    }
    leg.fetch(notes[1].leg, notes[1].place.start + column.in_plane());
    leg.prepare(notes[-2].leg);
    column.share(2 * turn, front.inputs[0]);

    const Star unsmoothed = star_at(notes[-1].place, second, 0);
    Relax<const Matrix&>{middle.row.matrix(level.A), level.smoothing.weights[Leg::first_step],
                         &middle.f, &unsmoothed[3], &middle.inputs[1]}(site_at(notes[-1].place));
    column.share(2 * second + 1, middle.inputs[1]);

    Plane& back = ring[third];
    const Star smoothed = star_at(notes[-2].place, third, 1);
    leg.finish(notes[-2].leg, notes[-2].place.start + column.in_plane(), back.row.matrix(level.A),
               site_at(notes[-2].place), back.f, &smoothed[3]);
    __syncthreads();
    return ++notes != end;
  };
#pragma unroll 1
  while (step(0) && step(1) && step(2)) {
  }
  return true;
}

template <class Level>
__global__ void __launch_bounds__(resident_threads)
    column_descent(const Launch launch, const ColumnTiles tiles,
                   const __grid_constant__ Level level, const LevelVectors v) {
  const Column column(level.grids.fine, tiles, column_slots);
  Descent<Level> leg(level, v, column);
  march_column(launch, leg, level, v.f, column);
}

template <class Level>
__global__ void __launch_bounds__(resident_threads)
    column_ascent(const Launch launch, const ColumnTiles tiles, const __grid_constant__ Level level,
                  const LevelVectors v, const bool weighs) {
  const Column column(level.grids.fine, tiles, column_slots);
  Ascent<Level> leg(level, v, column);
  if (!march_column(launch, leg, level, v.f, column) || !weighs) return;

  // Blocks come in any size, so the first warp speaks for all.
  column_slots[threadIdx.x] = leg.weight;
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  Sums<WeighResidual> sums{};
  for (unsigned at = threadIdx.x; at < blockDim.x; at += warp_size) sums[0] += column_slots[at];
  end_step<warp_size>(launch, WeighResidual{}, sums);
}

}  // namespace spillway::detail::gpu
