#pragma once

#include "multigrid/fused_product.cuh"

// Restriction and interpolation inside a march. Planes come in order, and `odd` says of which kind.
namespace spillway::detail::gpu {

/// A tile, whether its level's lines are of even length, and the axes that the level halves.
template <class Shape, bool even, bool x, bool y, bool z>
struct Leg : Shape {
  using Place = PatchPlace<Shape::height, Shape::width, even>;
  static constexpr bool halves_x = x;
  static constexpr bool halves_y = y;
  static constexpr bool halves_z = z;
  /// The coarse cells that stand on a thread's.
  static constexpr int coarse_width = x ? Shape::width / 2 : Shape::width;
  static constexpr int coarse_height = y ? Shape::height / 2 : Shape::height;
};

template <class L>
class TileRestriction {
 public:
  using Plane = typename L::Plane;

  __device__ TileRestriction(const UniformLevel& level, const TilePosition<L>& at)
      : width_(static_cast<int>(level.grids.coarse.extent[0])),
        stride_(static_cast<int>(level.grids.coarse.stride(2))),
        first_z_(at.z),
        own_(at.own_cells(level.grids.fine)) {
    const int x = L::halves_x ? at.x >> 1 : at.x;
    const int y = L::halves_y ? at.y >> 1 : at.y;
    corner_ = level.coarse_f + (y * width_ + x);
    for_patch<1, L::coarse_width>([&](int, int i) { x_[i] = taps(level, 0, x + i); });
    for_patch<L::coarse_height, 1>([&](int j, int) { y_[j] = taps(level, 1, y + j); });
  }

  __device__ static void note(const UniformLevel& level, int z, float scale, PlaneFacts& facts) {
    const bool is_kept = !L::halves_z || (z & 1) != 0;
    const Taps& above = taps(level, 2, L::halves_z ? z >> 1 : z);
    facts.lower = scale * (is_kept ? above.centre : taps(level, 2, (z >> 1) - 1).upper);
    facts.upper = scale * above.lower;
  }

  template <bool odd>
  __device__ void take(const Plane& residual, int z, const PlaneFacts& facts) {
    for_patch<L::height, L::width>([&](int j, int i) {
      sum_[j][i] = facts.lower * residual[j][i] + (L::halves_z ? sum_[j][i] : 0);
    });
    if (!L::halves_z) {
      if (z >= first_z_) store_plane<odd>(z);
    } else if (!odd) {
      if (z > first_z_) store_plane<odd>((z >> 1) - 1);
      for_patch<L::height, L::width>(
          [&](int j, int i) { sum_[j][i] = facts.upper * residual[j][i]; });
    }
  }

 private:
  __device__ static const Taps& taps(const UniformLevel& level, int axis, int at) {
    return level.weights.restriction[axis][station_at(level.grids.coarse, axis, at)];
  }
  __device__ static float collect(const Taps& taps, float lower, float centre, float upper) {
    return taps.lower * lower + taps.centre * centre + taps.upper * upper;
  }

  template <bool odd>
  __device__ void store_plane(int z) const {
    Patch<L::height + 1, L::coarse_width> lines{};
    for_patch<L::height, L::coarse_width>([&](int j, int i) {
      if constexpr (L::halves_x) {
        const float next = i + 1 < L::coarse_width ? sum_[j][(2 * i + 2) % L::width]
                                                   : __shfl_down_sync(whole_warp, sum_[j][0], 1);
        lines[j][i] = collect(x_[i], sum_[j][2 * i], sum_[j][2 * i + 1], next);
      } else {
        lines[j][i] = sum_[j][i];
      }
    });
    if constexpr (L::halves_y) {
      __shared__ float first_lines[L::coarse_width][L::threads];
      for_patch<1, L::coarse_width>([&](int, int i) { first_lines[i][threadIdx.x] = lines[0][i]; });
      __syncthreads();
      for_patch<1, L::coarse_width>([&](int, int i) {
        lines[L::height][i] = first_lines[i][(threadIdx.x + warp_size) % L::threads];
      });
    }
    float* corner = corner_ + Index{z} * stride_;
    for_patch<L::coarse_height, L::coarse_width>([&](int j, int i) {
      const int row = L::halves_y ? 2 * j + 1 : j;
      const int column = L::halves_x ? 2 * i + 1 : i;
      float value = lines[row][i];
      if constexpr (L::halves_y)
        value = collect(y_[j], lines[row - 1][i], value, lines[row + 1][i]);
      if (((own_ >> (row * L::width + column)) & 1U) != 0) (corner + j * width_)[i] = value;
    });
  }

  int width_, stride_, first_z_;
  unsigned own_;
  float* corner_;
  Taps x_[L::coarse_width];
  Taps y_[L::coarse_height];
  Plane sum_{};
};

template <class L>
class TileInterpolation {
 public:
  /// Where y is halved, a thread's first row also takes from the coarse row before.
  static constexpr int rows = L::coarse_height + (L::halves_y ? 1 : 0);
  using Coarse = Patch<rows, L::coarse_width>;

  __device__ TileInterpolation(const UniformLevel& level, const TilePosition<L>& at)
      : coarse_(level.coarse_u),
        stride_(static_cast<int>(level.grids.coarse.stride(2))),
        place_(level.grids.coarse, L::halves_x ? at.x >> 1 : at.x,
               L::halves_y ? (at.y >> 1) - 1 : at.y) {
    for_patch<1, L::width / 2>([&](int, int i) { x_[i] = shares(level, 0, at.x + 2 * i); });
    for_patch<L::height / 2, 1>([&](int j, int) { y_[j] = shares(level, 1, at.y + 2 * j); });
  }

  __device__ static void note(const UniformLevel& level, int z, float scale, PlaneFacts& facts) {
    const Shares<float> weights =
        L::halves_z && (z & 1) == 0 ? shares(level, 2, z) : Shares<float>{0, 1};
    facts.lower = scale * weights.from_lower;
    facts.upper = scale * weights.from_upper;
    facts.coarse_stand_in = stand_in(level.grids.coarse, 2, (L::halves_z ? z >> 1 : z) + 1);
  }

  /// Call with the plane before the first, which must be even.
  __device__ void read_ahead(const PlaneFacts& facts) {
    next_ = place_.read(coarse_ + Index{facts.coarse_stand_in} * stride_);
  }

  /// v += scale·P e
  template <bool odd>
  __device__ void add_to(typename L::Plane& v, const PlaneFacts& facts) {
    constexpr bool is_between = L::halves_z && !odd;
    constexpr bool meets_next = !L::halves_z || !odd;
    Coarse plane;
    for_patch<rows, L::coarse_width>([&](int j, int i) {
      plane[j][i] = facts.upper * (meets_next ? next_ : last_)[j][i];
      if (is_between) plane[j][i] += facts.lower * last_[j][i];
    });
    if (meets_next) {
      last_ = next_;
      read_ahead(facts);
    }
#pragma unroll
    for (int j = 0; j < L::height; ++j) {
      std::array<float, L::coarse_width> line = plane[L::halves_y ? j / 2 + 1 : j];
      if (L::halves_y && j % 2 == 0) {
        for_patch<1, L::coarse_width>([&](int, int i) {
          line[i] = y_[j / 2].from_lower * plane[j / 2][i] + y_[j / 2].from_upper * line[i];
        });
      }
      add_line(v[j], line);
    }
  }

 private:
  __device__ static Shares<float> shares(const UniformLevel& level, int axis, int at) {
    return level.weights.interpolation[axis][station_at(level.grids.fine, axis, at)];
  }

  __device__ void add_line(std::array<float, L::width>& v,
                           const std::array<float, L::coarse_width>& line) const {
    float before = L::halves_x ? __shfl_up_sync(whole_warp, line.back(), 1) : 0;
    for_patch<1, L::coarse_width>([&](int, int i) {
      if constexpr (L::halves_x) {
        v[2 * i] += x_[i].from_lower * before;
        v[2 * i] += x_[i].from_upper * line[i];
        v[2 * i + 1] += before = line[i];
      } else {
        v[i] += line[i];
      }
    });
  }

  const float* coarse_;
  int stride_;
  PatchPlace<rows, L::coarse_width, false> place_;
  Coarse last_{};
  Coarse next_;
  Shares<float> x_[L::width / 2];
  Shares<float> y_[(L::height + 1) / 2];
};

}  // namespace spillway::detail::gpu
