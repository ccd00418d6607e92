#pragma once

#include <algorithm>
#include <array>

#include "multigrid/fused_legs.hpp"
#include "parallel/cuda_launch.cuh"
#include "parallel/streaming.hpp"

// A block keeps its tile of each product in registers. Neighbours in x come by shuffles, and in y
// through shared memory.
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

/// What a march needs of one plane.
struct alignas(16) PlaneFacts {
  float down;
  float centre;
  float up;
  /// The plane that stands for it.
  int stand_in;
  /// Its weights in the transfer, towards the coarse planes below and above, or its own.
  float lower;
  float upper;
  /// The coarse plane to read ahead.
  int coarse_stand_in;
};

/// The facts of a stack's planes, worked out once and kept in shared memory.
struct PlaneTable {
  static constexpr int before = 6;
  static constexpr int after = 8;

  /// Sets entry i to `facts(z)`, for the planes round a stack that starts at `first_z`.
  template <class Facts>
  __device__ const PlaneFacts* fill(int first_z, int depth, const Facts& facts) {
    for (int i = static_cast<int>(threadIdx.x); i < before + depth + after; i += blockDim.x) {
      entries[i] = facts(first_z - before + i);
    }
    __syncthreads();
    return entries + before - first_z;
  }

  PlaneFacts entries[before + Stacks::deepest + after];
};

/// A level's matrix at a thread's cells.
template <class Shape>
class TileMatrix {
 public:
  using Plane = typename Shape::Plane;
  using At = TilePosition<Shape>;
  /// The first and last rows of each warp's patch, for its neighbours.
  using Edges = float2[Shape::flat ? 1 : Shape::warps][2][warp_size];

  /// One product of the chain, (A − shift) v.
  struct Product {
    Plane v{};
    /// All of the product in v's plane, but for the neighbours above.
    Plane partial{};
  };

  /// A barrier must come before its first use.
  __device__ TileMatrix(const UniformLevel& level, const At& at) {
    const Lattice& lattice = level.grids.fine;
    for_patch<1, Shape::width>(
        [&](int, int i) { x_[i] = level.A.rows[0][station_at(lattice, 0, at.x + i)]; });
    if (Shape::flat || At::lane() >= Shape::height) return;
    y()[At::lane()] = level.A.rows[1][station_at(lattice, 1, at.y + At::lane())];
  }

  /// Takes v in `plane`, and returns the product in the plane before.
  __device__ static Plane advance(Product& product, const Plane& v, const PlaneFacts* plane,
                                  Edges& edges) {
    const float up = plane[-1].up;
    const float down = plane->down;
    Plane finished;
    for_patch<Shape::height, Shape::width>([&](int j, int i) {
      finished[j][i] = product.partial[j][i] + up * v[j][i];
      product.partial[j][i] = down * product.v[j][i];
    });
    product.v = v;
    if constexpr (!Shape::flat) {
      edges[At::warp()][0][At::lane()] = {v.front()[0], v.front()[1]};
      edges[At::warp()][1][At::lane()] = {v.back()[0], v.back()[1]};
    }
    return finished;
  }

  /// Adds the terms within the plane. A barrier must come between `advance` and this.
  __device__ void add_plane(Product& product, float centre, const Edges& edges) const {
    constexpr int last = Shape::width - 1;
    constexpr int top = Shape::height - 1;
    const Plane& v = product.v;
    float2 south{};
    float2 north{};
    if constexpr (!Shape::flat) {
      south = edges[max(At::warp() - 1, 0)][1][At::lane()];
      north = edges[min(At::warp() + 1, Shape::warps - 1)][0][At::lane()];
    }
#pragma unroll
    for (int j = 0; j < Shape::height; ++j) {
      const float west = __shfl_up_sync(whole_warp, v[j][last], 1);
      const float east = __shfl_down_sync(whole_warp, v[j][0], 1);
#pragma unroll
      for (int i = 0; i < Shape::width; ++i) {
        float& sum = product.partial[j][i];
        sum += (x_[i].centre + centre) * v[j][i];
        if constexpr (!Shape::flat) {
          sum += y()[j].centre * v[j][i];
          sum += y()[j].down * (j > 0 ? v[max(j - 1, 0)][i] : (i == 0 ? south.x : south.y));
          sum += y()[j].up * (j < top ? v[min(j + 1, top)][i] : (i == 0 ? north.x : north.y));
        }
        sum += x_[i].down * (i > 0 ? v[j][max(i - 1, 0)] : west);
        sum += x_[i].up * (i < last ? v[j][min(i + 1, last)] : east);
      }
    }
  }

  /// Facts of plane z that both legs need. A flat grid's y is a shift, and counts here.
  __device__ static PlaneFacts facts(const UniformLevel& level, int z) {
    const UniformMatrix::Row& row = level.A.rows[2][station_at(level.grids.fine, 2, z)];
    const float shift = Shape::flat ? level.A.rows[1][Station::last].centre : 0;
    return {row.down, row.centre + shift, row.up, stand_in(level.grids.fine, 2, z), 0, 0, 0};
  }

 private:
  // A warp shares its rows, so they need not take registers.
  __device__ static UniformMatrix::Row* y() {
    __shared__ alignas(16) UniformMatrix::Row rows[Shape::warps][Shape::height];
    return rows[At::warp()];
  }

  UniformMatrix::Row x_[Shape::width];
};

}  // namespace spillway::detail::gpu
