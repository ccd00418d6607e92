#pragma once

#include <algorithm>
#include <array>

#include "multigrid/fused_legs.hpp"
#include "multigrid/held_row.cuh"
#include "parallel/cuda_launch.cuh"

// How the column legs share a grid among blocks and threads, and what a thread keeps of a row.
// Rows are counted in 32 bits.
namespace spillway::detail::gpu {

/// How tiles cover an axis. A tile that spans it needs no margins.
struct Cut {
  /// The cells that two products spoil at each end.
  static constexpr int margin = 2;

  int span;
  int own;
  int count;
};

struct ColumnTiles {
  static constexpr int deepest = 128;

  Cut x;
  Cut y;
  /// The planes that a block finishes.
  int depth;
};

/// A thread's place along x or y.
struct ColumnPlace {
  __device__ ColumnPlace(const Lattice& lattice, int axis, const Cut& cut, int tile, int index) {
    const auto extent = static_cast<int>(lattice.extent[axis]);
    const bool wraps = lattice.wraps(axis);
    const bool spans = cut.span == cut.own;
    const int in_own = spans ? index : index - Cut::margin;
    at = stand_in(lattice, axis, tile * cut.own + in_own);
    is_own = in_own >= 0 && in_own < cut.own && tile * cut.own + in_own < extent;
    const int across = spans && wraps ? extent - 1 : 0;
    down = at > 0 || wraps ? -1 : 0;
    up = at < extent - 1 || wraps ? 1 : 0;
    if (index == 0) down = across;
    if (index == cut.span - 1) up = -across;
  }

  int at;
  bool is_own;
  /// How far along the tile the neighbours are: 0 if there is none.
  int down, up;
};

/// A thread's column of cells, and its part of the block's shared memory.
class Column {
 public:
  /// An odd number keeps the threads of a warp in different banks.
  static constexpr int slots = 9;

  __device__ Column(const Lattice& lattice, const ColumnTiles& tiles, float* shared)
      : Column(lattice, tiles, shared, threadIdx.x % tiles.x.span,
               min(static_cast<int>(threadIdx.x) / tiles.x.span, tiles.y.span - 1)) {}

  __device__ void share(int slot, float value) const { mine_[slot] = value; }
  template <int axis>
  [[nodiscard]] __device__ float before(int slot) const {
    return down_[axis][slot];
  }
  template <int axis>
  [[nodiscard]] __device__ float after(int slot) const {
    return up_[axis][slot];
  }

  [[nodiscard]] __device__ int in_plane() const { return static_cast<int>(site.row); }

  ColumnPlace x, y;
  bool is_own;
  /// The planes that it finishes.
  int first, last;
  /// Its cell in the first plane of the grid.
  Site site;

 private:
  __device__ Column(const Lattice& lattice, const ColumnTiles& tiles, float* shared, int i, int j)
      : x(lattice, 0, tiles.x, blockIdx.x % tiles.x.count, i),
        y(lattice, 1, tiles.y, blockIdx.x / tiles.x.count % tiles.y.count, j),
        is_own(x.is_own && y.is_own && static_cast<int>(threadIdx.x) < tiles.x.span * tiles.y.span),
        first(blockIdx.x / (tiles.x.count * tiles.y.count) * tiles.depth),
        last(min(first + tiles.depth, static_cast<int>(lattice.extent[2]))),
        site(lattice, {x.at, y.at, 0}),
        mine_(shared + threadIdx.x * slots) {
    // The first planes of a march read slots that nothing has filled, and may give them no weight.
    for (int slot = 0; slot < slots; ++slot) share(slot, 0);
    const float* centre = shared + (j * tiles.x.span + i) * slots;
    down_ = {centre + x.down * slots, centre + y.down * tiles.x.span * slots};
    up_ = {centre + x.up * slots, centre + y.up * tiles.x.span * slots};
  }

  float* mine_;
  std::array<const float*, 2> down_, up_;
};

}  // namespace spillway::detail::gpu
