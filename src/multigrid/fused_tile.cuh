#pragma once

#include <algorithm>
#include <array>

#include "multigrid/uniform_level.hpp"
#include "parallel/cuda_launch.cuh"
#include "parallel/streaming.hpp"

// A block marches a tile of the plane along z, and keeps a chain of products in registers, each one
// plane behind the last. Neighbours in x come by shuffles, and in y through shared memory. Each
// product spoils one more cell round the tile's edge, so tiles overlap.
//
// Cells outside the grid hold copies of cells inside. The rows beside them give them no weight, so
// nothing needs a mask but the stores.
namespace spillway::detail::gpu {

template <int rows, int columns>
using Patch = std::array<std::array<float, columns>, rows>;

/// Calls `visit(row, column)` for each cell of a patch.
template <int rows, int columns, class Visit>
__device__ __forceinline__ void for_patch(const Visit& visit) {
#pragma unroll
  for (int j = 0; j < rows; ++j) {
#pragma unroll
    for (int i = 0; i < columns; ++i) visit(j, i);
  }
}

/// A flat grid has no y, and there each warp has a tile to itself.
template <bool is_flat>
struct TileShape {
  static constexpr bool flat = is_flat;
  /// A thread's cells. The first is even in x and y.
  static constexpr int width = flat ? 4 : 2;
  static constexpr int height = flat ? 1 : 4;
  /// The cells before a tile's own, and its own.
  static constexpr int margin = 4;
  static constexpr int own_width = warp_size * width - 2 * margin;
  static constexpr int own_height = flat ? 1 : warps_in_block * height - 6;
  using Plane = Patch<height, width>;

  __host__ __device__ static Index tiles_across(const Lattice& lattice) {
    return divide_up(lattice.extent[0], own_width * (flat ? warps_in_block : 1));
  }
  /// A tile owns the rows from the last of its margin on.
  static Index tiles_in_plane(const Lattice& lattice) {
    return tiles_across(lattice) * (flat ? 1 : divide_up(lattice.extent[1] + 1, own_height));
  }
};

/// How a grid is cut into tiles and stacks of planes.
struct Stacks {
  unsigned tiles_across;
  unsigned tiles_in_plane;
  unsigned count;
  /// Even.
  int depth;
};

/// The cell that stands for a coordinate, which may lie outside the grid.
__device__ __forceinline__ int stand_in(const Lattice& lattice, int axis, int at) {
  const auto extent = static_cast<int>(lattice.extent[axis]);
  if (lattice.wraps(axis)) at += at < 0 ? extent : (at >= extent ? -extent : 0);
  return min(max(at, 0), extent - 1);
}

__device__ __forceinline__ int station_at(const Lattice& lattice, int axis, int at) {
  const int inside = stand_in(lattice, axis, at);
  if (inside == static_cast<int>(lattice.extent[axis]) - 1) return Station::last;
  return min(inside, Station::inner);
}

/// Reads the same patch of any plane of a grid.
template <int rows, int columns>
class PatchReader {
 public:
  __device__ PatchReader(const Lattice& lattice, int x, int y) {
    const auto nx = static_cast<int>(lattice.extent[0]);
    in_pairs_ = columns % 2 == 0 && nx % 2 == 0;
#pragma unroll
    for (int j = 0; j < rows; ++j) lines_[j] = stand_in(lattice, 1, y + j) * nx;
#pragma unroll
    for (int i = 0; i < columns; ++i)
      columns_[i] = stand_in(lattice, 0, x + i) & (in_pairs_ ? ~1 : ~0);
  }

  __device__ Patch<rows, columns> read(const float* plane) const {
    Patch<rows, columns> patch;
    if (in_pairs_) {
      for_patch<rows, columns / 2>([&](int j, int i) {
        const Complex<float> pair = load_in_line(
            reinterpret_cast<const Complex<float>*>(plane + (lines_[j] + columns_[2 * i])));
        patch[j][2 * i] = pair.re;
        patch[j][2 * i + 1] = pair.im;
      });
    } else {
      for_patch<rows, columns>(
          [&](int j, int i) { patch[j][i] = load_in_line(plane + (lines_[j] + columns_[i])); });
    }
    return patch;
  }

  /// Each lane takes one sector of the warp's cells.
  __device__ void prefetch_from(const float* plane) const {
    int line = lines_[0];
#pragma unroll
    for (int j = 1; j < rows; ++j) line = threadIdx.x % rows == j ? lines_[j] : line;
    prefetch(plane + (line + columns_[0]));
  }

  /// Writes the cells whose bits are set in `own`.
  __device__ void write(float* plane, const Patch<rows, columns>& patch, unsigned own) const {
    const auto owns = [&](int j, int i) { return ((own >> (j * columns + i)) & 1U) != 0; };
    if (in_pairs_) {
      for_patch<rows, columns / 2>([&](int j, int i) {
        auto* pair = reinterpret_cast<float2*>(plane + (lines_[j] + columns_[2 * i]));
        if (owns(j, 2 * i)) *pair = {patch[j][2 * i], patch[j][2 * i + 1]};
      });
    } else {
      for_patch<rows, columns>([&](int j, int i) {
        if (owns(j, i)) plane[lines_[j] + columns_[i]] = patch[j][i];
      });
    }
  }

 private:
  bool in_pairs_;
  int lines_[rows];
  int columns_[columns];
};

/// A thread's place in its tile.
template <class Shape>
struct TilePosition {
  __device__ TilePosition(const Stacks& stacks, unsigned tile) {
    const unsigned stack = tile / stacks.tiles_in_plane;
    const unsigned in_plane = tile - stack * stacks.tiles_in_plane;
    const unsigned band = in_plane / stacks.tiles_across;
    const unsigned across = in_plane - band * stacks.tiles_across;
    x = (Shape::flat ? across * warps_in_block + warp() : across) * Shape::own_width +
        lane() * Shape::width - Shape::margin;
    y = Shape::flat ? 0 : band * Shape::own_height + warp() * Shape::height - Shape::margin;
    z = stack * stacks.depth;
  }

  __device__ static int lane() { return threadIdx.x % warp_size; }
  __device__ static int warp() { return threadIdx.x / warp_size; }

  /// Bit j·width + i is set if the thread's cell (i, j) is the tile's own, and inside the grid.
  [[nodiscard]] __device__ unsigned own_cells(const Lattice& lattice) const {
    const int column = lane() * Shape::width - Shape::margin;
    unsigned own = 0;
    for_patch<Shape::height, Shape::width>([&](int j, int i) {
      const int row = Shape::flat ? 0 : warp() * Shape::height + j - (Shape::margin - 1);
      const bool in_tile =
          column >= 0 && column < Shape::own_width && row >= 0 && row < Shape::own_height;
      const bool in_grid = x + i < lattice.extent[0] && y + j >= 0 && y + j < lattice.extent[1];
      own |= (in_tile && in_grid ? 1U : 0U) << (j * Shape::width + i);
    });
    return own;
  }

  int x, y, z;
};

/// The first and last rows of each warp's patches, for its neighbours. Two planes take turns, so
/// that one barrier a plane is enough.
template <int products>
struct Edges {
  float2 rows[2][products][warps_in_block][2][warp_size];
};

/// A level's matrix at a thread's cells.
template <class Shape>
class TileMatrix {
 public:
  using Plane = typename Shape::Plane;
  using Row = UniformMatrix::Row;

  /// One product of the chain, (A − shift) v.
  struct Product {
    Plane v{};
    /// All of the product in v's plane, but for the neighbours above.
    Plane partial{};
  };

  __device__ TileMatrix(const UniformLevel& level, const TilePosition<Shape>& at) : level_(level) {
    const Lattice& lattice = level.grids.fine;
#pragma unroll
    for (int i = 0; i < Shape::width; ++i)
      x_[i] = level.A.rows[0][station_at(lattice, 0, at.x + i)];
#pragma unroll
    for (int j = 0; j < Shape::height; ++j)
      y_[j] = level.A.rows[1][station_at(lattice, 1, at.y + j)];
  }

  [[nodiscard]] __device__ const Row& along_z(int z) const {
    return level_.A.rows[2][station_at(level_.grids.fine, 2, z)];
  }

  /// Takes plane z of v, and returns the product in the plane before.
  __device__ Plane advance(Product& product, const Plane& v, int z) const {
    const float up = along_z(z - 1).up;
    const float down = along_z(z).down;
    Plane finished;
    for_patch<Shape::height, Shape::width>([&](int j, int i) {
      finished[j][i] = product.partial[j][i] + up * v[j][i];
      product.partial[j][i] = down * product.v[j][i];
    });
    product.v = v;
    return finished;
  }

  using Edge = float2[warps_in_block][2][warp_size];

  __device__ static void publish(const Product& product, Edge& edge) {
    if constexpr (!Shape::flat) {
      using At = TilePosition<Shape>;
      edge[At::warp()][0][At::lane()] = {product.v.front()[0], product.v.front()[1]};
      edge[At::warp()][1][At::lane()] = {product.v.back()[0], product.v.back()[1]};
    }
  }

  /// Adds the terms within plane z. A barrier must come between `publish` and this.
  __device__ void add_plane(Product& product, int z, float shift, const Edge& edge) const {
    using At = TilePosition<Shape>;
    constexpr int last = Shape::width - 1;
    const Plane& v = product.v;
    const float centre = along_z(z).centre - shift;
#pragma unroll
    for (int j = 0; j < Shape::height; ++j) {
      const float west = __shfl_up_sync(whole_warp, v[j][last], 1);
      const float east = __shfl_down_sync(whole_warp, v[j][0], 1);
#pragma unroll
      for (int i = 0; i < Shape::width; ++i) {
        float& sum = product.partial[j][i];
        sum += (x_[i].centre + y_[j].centre + centre) * v[j][i];
        sum += x_[i].down * (i > 0 ? v[j][max(i - 1, 0)] : west);
        sum += x_[i].up * (i < last ? v[j][min(i + 1, last)] : east);
      }
    }
    if constexpr (!Shape::flat) {
      constexpr int top = Shape::height - 1;
      const float2 south = edge[max(At::warp() - 1, 0)][1][At::lane()];
      const float2 north = edge[min(At::warp() + 1, warps_in_block - 1)][0][At::lane()];
      for_patch<Shape::height, Shape::width>([&](int j, int i) {
        float& sum = product.partial[j][i];
        sum += y_[j].down * (j > 0 ? v[max(j - 1, 0)][i] : (i == 0 ? south.x : south.y));
        sum += y_[j].up * (j < top ? v[min(j + 1, top)][i] : (i == 0 ? north.x : north.y));
      });
    }
  }

 private:
  const UniformLevel& level_;
  Row x_[Shape::width];
  Row y_[Shape::height];
};

}  // namespace spillway::detail::gpu
