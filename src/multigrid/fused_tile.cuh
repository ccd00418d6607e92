#pragma once

#include <algorithm>
#include <array>

#include "multigrid/fused_legs.hpp"
#include "parallel/cuda_launch.cuh"
#include "parallel/streaming.hpp"

// How the fused legs share a grid among blocks and threads.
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

/// A thread has `rows` by `columns` cells, the first even in x and y. With one row the tile is for
/// a flat grid, and each warp has one to itself.
template <int rows, int columns, int warp_count, int resident_count>
struct TileShape {
  static constexpr bool flat = rows == 1;
  static constexpr int height = rows;
  static constexpr int width = columns;
  static constexpr int warps = warp_count;
  static constexpr int threads = warps * warp_size;
  /// The blocks that a multiprocessor should hold.
  static constexpr int resident = resident_count;
  /// The cells before a tile's own, and its own.
  static constexpr int margin = 4;
  static constexpr int own_width = warp_size * width - 2 * margin;
  static constexpr int own_height = flat ? 1 : warps * height - 6;
  using Plane = Patch<height, width>;

  static Index tiles_across(const Lattice& lattice) {
    return divide_up(lattice.extent[0], own_width * (flat ? warps : 1));
  }
  /// A tile owns the rows from the last of its margin on.
  static Index tiles_in_plane(const Lattice& lattice) {
    return tiles_across(lattice) * (flat ? 1 : divide_up(lattice.extent[1] + 1, own_height));
  }
};

/// How a grid is cut into tiles and stacks of planes.
struct Stacks {
  static constexpr int deepest = 128;

  unsigned tiles_across;
  unsigned tiles_in_plane;
  unsigned count;
  /// Even.
  int depth;
};

/// Offsets in bytes take one register each, where the compiler would widen indices to two.
template <class Element>
__device__ __forceinline__ Element* bytes_after(Element* array, unsigned bytes) {
  using Byte = std::conditional_t<std::is_const_v<Element>, const char, char>;
  return reinterpret_cast<Element*>(reinterpret_cast<Byte*>(array) + bytes);
}

/// Reads and writes the same patch of any plane of a grid. Lines of even length go `in_pairs`.
template <int rows, int columns, bool in_pairs>
class PatchPlace {
 public:
  using Values = Patch<rows, columns>;

  __device__ PatchPlace(const Lattice& lattice, int x, int y) {
    const auto line_bytes = static_cast<unsigned>(lattice.extent[0] * sizeof(float));
    const auto column = [&](int i) {
      return stand_in(lattice, 0, x + i) / run * run * unsigned{sizeof(float)};
    };
    for_patch<rows, 1>([&](int j, int) {
      lines_[j] = stand_in(lattice, 1, y + j) * line_bytes + (runs == 1 ? column(0) : 0);
    });
    for_patch<1, runs>([&](int, int i) { columns_[i] = column(run * i); });
    // Each lane takes one sector of the warp's cells.
    prefetched_ =
        stand_in(lattice, 1, y + static_cast<int>(threadIdx.x % rows)) * line_bytes + column(0);
  }

  /// Bit j·columns + i of a mask stands for cell (i, j).
  __device__ static bool is_set(unsigned mask, int j, int i) {
    return ((mask >> (j * columns + i / run * run)) & 1U) != 0;
  }

  __device__ Values read(const float* plane) const {
    Values values;
    for_each_run(plane, ~0U, [&](const float* from, int j, int i) {
      if constexpr (in_pairs) {
        const auto pair = load_in_line(reinterpret_cast<const Complex<float>*>(from));
        values[j][i] = pair.re;
        values[j][i + 1] = pair.im;
      } else {
        values[j][i] = load_in_line(from);
      }
    });
    return values;
  }

  __device__ void write(float* plane, const Values& values, unsigned wanted) const {
    for_each_run(plane, wanted, [&](float* to, int j, int i) {
      if constexpr (in_pairs) {
        *reinterpret_cast<float2*>(to) = {values[j][i], values[j][i + 1]};
      } else {
        *to = values[j][i];
      }
    });
  }

  __device__ void prefetch_from(const float* plane) const {
    prefetch(bytes_after(plane, prefetched_));
  }

 private:
  static constexpr int run = in_pairs ? 2 : 1;
  static constexpr int runs = columns / run;

  template <class Element, class Visit>
  __device__ void for_each_run(Element* plane, unsigned wanted, const Visit& visit) const {
    for_patch<1, runs>([&](int, int i) {
      Element* column = runs == 1 ? plane : bytes_after(plane, columns_[i]);
      for_patch<rows, 1>([&](int j, int) {
        Element* address = rows == 1 && runs > 1 ? column : bytes_after(column, lines_[j]);
        if (is_set(wanted, j, run * i)) visit(address, j, run * i);
      });
    });
  }

  unsigned lines_[rows];
  unsigned columns_[runs];
  unsigned prefetched_;
};

/// Each thread's patch, kept in shared memory to spare registers.
template <class Shape>
struct ParkedPlane {
  using Quads = std::array<float4, Shape::height * Shape::width / 4>;

  __device__ void put(const typename Shape::Plane& plane) {
    const auto mine = __builtin_bit_cast(Quads, plane);
    for_patch<1, Quads{}.size()>([&](int, int i) { quads[i][threadIdx.x] = mine[i]; });
  }
  [[nodiscard]] __device__ typename Shape::Plane get() const {
    Quads mine;
    for_patch<1, Quads{}.size()>([&](int, int i) { mine[i] = quads[i][threadIdx.x]; });
    return __builtin_bit_cast(typename Shape::Plane, mine);
  }

  float4 quads[Quads{}.size()][Shape::threads];
};

/// A thread's place in its tile.
template <class Shape>
struct TilePosition {
  __device__ explicit TilePosition(const Stacks& stacks) {
    const unsigned stack = blockIdx.x / stacks.tiles_in_plane;
    const unsigned in_plane = blockIdx.x - stack * stacks.tiles_in_plane;
    const unsigned band = in_plane / stacks.tiles_across;
    const unsigned across = in_plane - band * stacks.tiles_across;
    x = (Shape::flat ? across * Shape::warps + warp() : across) * Shape::own_width +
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
      const bool in_grid = x + i < static_cast<int>(lattice.extent[0]) && y + j >= 0 &&
                           y + j < static_cast<int>(lattice.extent[1]);
      own |= (in_tile && in_grid ? 1U : 0U) << (j * Shape::width + i);
    });
    asm("" : "+r"(own));  // or the compiler would work each bit out again in every plane
    return own;
  }

  int x, y, z;
};

}  // namespace spillway::detail::gpu
