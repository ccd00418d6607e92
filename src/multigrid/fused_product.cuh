#pragma once

#include "multigrid/fused_tile.cuh"

// A block keeps its tile of each product in registers. Neighbours in x come by shuffles, and in y
// through shared memory.
namespace spillway::detail::gpu {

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
    const UniformMatrix::Row& row = level.A.rows[1][station_at(lattice, 1, at.y + At::lane())];
    in_y().down[At::lane()] = row.down;
    in_y().centre[At::lane()] = row.centre;
    in_y().up[At::lane()] = row.up;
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
    const Plane& v = product.v;
#pragma unroll
    for (int j = 0; j < Shape::height; ++j) {
      const float west = __shfl_up_sync(whole_warp, v[j][last], 1);
      const float east = __shfl_down_sync(whole_warp, v[j][0], 1);
      for_patch<1, Shape::width>([&](int, int i) {
        float& sum = product.partial[j][i];
        sum += (x_[i].centre + centre) * v[j][i];
        sum += x_[i].down * (i > 0 ? v[j][max(i - 1, 0)] : west);
        sum += x_[i].up * (i < last ? v[j][min(i + 1, last)] : east);
      });
      if constexpr (!Shape::flat) add_across(product, j, edges);
    }
  }

  /// Facts of plane z that both legs need. A flat grid's y is a shift, and counts here.
  __device__ static PlaneFacts facts(const UniformLevel& level, int z) {
    const UniformMatrix::Row& row = level.A.rows[2][station_at(level.grids.fine, 2, z)];
    const float shift = Shape::flat ? level.A.rows[1][Station::last].centre : 0;
    return {row.down, row.centre + shift, row.up, stand_in(level.grids.fine, 2, z), 0, 0, 0};
  }

 private:
  // A warp shares its weights in y, so they need not take registers.
  __device__ static auto& in_y() {
    struct alignas(16) Weights {
      float down[Shape::height];
      float centre[Shape::height];
      float up[Shape::height];
    };
    __shared__ Weights weights[Shape::warps];
    return weights[At::warp()];
  }

  __device__ static void add_across(Product& product, int j, const Edges& edges) {
    constexpr int top = Shape::height - 1;
    const Plane& v = product.v;
    const auto edge = [&](int warp, int side) {
      const float2 pair = edges[warp][side][At::lane()];
      return std::array{pair.x, pair.y};
    };
    const auto south = j > 0 ? v[max(j - 1, 0)] : edge(max(At::warp() - 1, 0), 1);
    const auto north =
        j < top ? v[min(j + 1, top)] : edge(min(At::warp() + 1, Shape::warps - 1), 0);
    for_patch<1, Shape::width>([&](int, int i) {
      float& sum = product.partial[j][i];
      sum += in_y().centre[j] * v[j][i];
      sum += in_y().down[j] * south[i];
      sum += in_y().up[j] * north[i];
    });
  }

  UniformMatrix::Row x_[Shape::width];
};

}  // namespace spillway::detail::gpu
