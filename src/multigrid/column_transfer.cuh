#pragma once

#include <cstdint>

#include "multigrid/column_tile.cuh"

// What the two column legs do before and after their products. For each plane a march calls
// `fetch`, then `start` a step later, and `prepare` and `finish` two steps after that. `Facts` are
// what a block's threads share about a plane.
namespace spillway::detail::gpu {

/// Starts from the first step from zero, and ends in the restriction.
template <class Level>
class Descent {
 public:
  /// The last coarse cell of a tile collects from one cell past its end.
  static constexpr int overreach = 1;
  static constexpr int first_step = 1;

  __device__ Descent(const Level& level, LevelVectors v, const Column& column)
      : level_(level), v_(v), column_(column) {
    const Lattice& coarse = level.grids.coarse;
    x_ = coarse_cell<0>(column.x.at);
    y_ = coarse_cell<1>(column.y.at);
    stores_ = column.is_own && is_kept<0>(column.x.at) && is_kept<1>(column.y.at);
    in_y_step_ = y_ * static_cast<int>(level.grids.fine.extent[0]) + column.x.at;
    in_x_step_ = y_ * static_cast<int>(coarse.extent[0]) + x_;
  }

  /// For the plane whose residual is found. It completes the coarse plane on the one before.
  struct alignas(16) Facts {
    /// Where the coarse plane starts after each step of the restriction.
    std::array<int, 3> starts;
    std::uint8_t station;
    bool is_own, completes, is_past_end;
  };
  [[nodiscard]] __device__ Facts facts(int plane) const {
    const auto& [fine, coarse] = level_.grids;
    const int z = coarse_cell<2>(max(plane - 1, 0));
    return {
        {z * static_cast<int>(coarse.stride(2)),
         z * static_cast<int>(fine.extent[0] * coarse.extent[1]),
         z * static_cast<int>(fine.stride(2))},
        static_cast<std::uint8_t>(station<2>(z)),
        plane >= column_.first && plane<column_.last, plane> column_.first && is_kept<2>(plane - 1),
        plane >= fine.extent[2] && !fine.wraps(2)};
  }

  __device__ static void begin(const Facts& /*first*/) {}
  __device__ void fetch(const Facts& /*plane*/, int row) {
    f_ = v_.f[row];
    inverse_ = level_.A.inverse_diagonal(row);
  }
  [[nodiscard]] __device__ float start() const {
    return level_.smoothing.weights[0] * inverse_ * f_;
  }

  /// Loads what `finish` will need.
  __device__ void prepare(const Facts& plane) {
    taps_ = {};  // which frees their registers between two uses
    if (!plane.completes) return;
    const auto& weights = level_.weights;
    taps_ = {weights.template taps<0>(station<0>(x_), plane.starts[0] + in_x_step_),
             weights.template taps<1>(station<1>(y_), plane.starts[1] + in_y_step_),
             weights.template taps<2>(plane.station, plane.starts[2] + column_.in_plane())};
  }

  template <class Matrix>
  __device__ void finish(const Facts& plane, int row, const Matrix& A, const Site& site, float f,
                         const float* u) {
    if (column_.is_own && plane.is_own) v_.spare[row] = *u;
    float next = 0;
    Residual<const Matrix&>{A, &f, u, &next}(site);
    if (plane.completes) {
      const float sum = collect_in_plane<0>(collect_in_plane<1>(
          collect(taps_[2], earlier_, latest_, plane.is_past_end ? latest_ : next)));
      if (stores_) level_.coarse_f[plane.starts[0] + in_x_step_] = sum;
    }
    earlier_ = latest_;
    latest_ = next;
  }

 private:
  template <int axis>
  [[nodiscard]] __device__ bool is_kept(int at) const {
    return !level_.grids.template halves<axis>() || (at & 1) != 0;
  }
  template <int axis>
  [[nodiscard]] __device__ int coarse_cell(int at) const {
    return min(level_.grids.template halves<axis>() ? at >> 1 : at,
               static_cast<int>(level_.grids.coarse.extent[axis]) - 1);
  }
  template <int axis>
  [[nodiscard]] __device__ int station(int coarse_cell) const {
    return Station::of(coarse_cell, static_cast<int>(level_.grids.coarse.extent[axis]));
  }

  __device__ static float collect(const Taps& taps, float lower, float centre, float upper) {
    return taps.lower * lower + taps.centre * centre + taps.upper * upper;
  }
  template <int axis>
  [[nodiscard]] __device__ float collect_in_plane(float value) const {
    constexpr int slot = Column::slots - 1 - axis;
    column_.share(slot, value);
    __syncthreads();
    return collect(taps_[axis], column_.before<axis>(slot), value, column_.after<axis>(slot));
  }

  const Level& level_;
  LevelVectors v_;
  const Column& column_;
  int x_, y_;
  int in_y_step_, in_x_step_;
  bool stores_;
  float f_, inverse_;
  std::array<Taps, 3> taps_;
  /// The residuals of the last two planes.
  float earlier_ = 0, latest_ = 0;
};

/// Starts from the smoothed solution plus the interpolated one, and ends in the level's solution.
template <class Level>
class Ascent {
 public:
  static constexpr int overreach = 0;
  static constexpr int first_step = 0;

  __device__ Ascent(const Level& level, LevelVectors v, const Column& column)
      : level_(level),
        v_(v),
        column_(column),
        x_(level.grids.template parents<0>(column.x.at)),
        y_(level.grids.template parents<1>(column.y.at)) {}

  struct alignas(16) Facts {
    int lower, upper, station;
    float is_lower, takes_lower, takes_upper;
    /// Whether the upper coarse plane is one that the plane before did not need.
    bool advances;
    bool is_own;
  };
  [[nodiscard]] __device__ Facts facts(int plane) const {
    const Halving& grids = level_.grids;
    const Parents from = grids.parents<2>(stand_in(grids.fine, 2, plane));
    return {static_cast<int>(from.lower),
            static_cast<int>(from.upper),
            from.station,
            from.is_lower,
            from.takes_lower,
            from.takes_upper,
            from.is_lower == 0 || !grids.halves<2>(),
            plane >= column_.first};
  }

  __device__ void begin(const Facts& first) { upper_ = spread(first.lower); }
  __device__ void fetch(const Facts& plane, int row) {
    u_ = v_.spare[row];
    const auto stride = static_cast<int>(level_.grids.fine.stride(2));
    const Shares<float> shares = shares_of<2>(
        {plane.lower, plane.upper, plane.station, plane.is_lower, plane.takes_lower,
         plane.takes_upper},
        plane.lower * stride + column_.in_plane(), plane.upper * stride + column_.in_plane());
    const float before = upper_;
    if (plane.advances) upper_ = spread(plane.upper);
    correction_ = blend(shares, plane.lower == plane.upper ? upper_ : before, upper_);
  }
  [[nodiscard]] __device__ float start() const { return u_ + correction_; }
  __device__ static void prepare(const Facts& /*plane*/) {}

  template <class Matrix>
  __device__ void finish(const Facts& plane, int row, const Matrix& A, const Site& site, float f,
                         const float* u) {
    float next = 0;
    Relax<const Matrix&>{A, level_.smoothing.weights[1], &f, u, &next}(site);
    if (!column_.is_own || !plane.is_own) return;
    v_.u[row] = next;
    weight += f * next;
  }

  /// The column's part of f·u.
  float weight = 0;

 private:
  template <int axis>
  [[nodiscard]] __device__ Shares<float> shares_of(const Parents& from, int lower,
                                                   int upper) const {
    return from.shares(level_.weights.template shares<axis>(from.station, lower, upper),
                       level_.weights.template whole<axis>(lower, upper));
  }
  __device__ static float blend(const Shares<float>& shares, float lower, float upper) {
    return shares.from_lower * lower + shares.from_upper * upper;
  }

  /// A coarse plane, interpolated to this column.
  [[nodiscard]] __device__ float spread(int z) const {
    const auto& [fine, coarse] = level_.grids;
    const auto along_x = [&](int line) {
      const int start = line * static_cast<int>(level_.grids.coarse.extent[0]);
      const int lower = start + static_cast<int>(x_.lower);
      const int upper = start + static_cast<int>(x_.upper);
      return blend(shares_of<0>(x_, lower, upper), level_.coarse_u[lower], level_.coarse_u[upper]);
    };
    const int lower = z * static_cast<int>(coarse.extent[1]) + static_cast<int>(y_.lower);
    const int upper = z * static_cast<int>(coarse.extent[1]) + static_cast<int>(y_.upper);
    const auto nx = static_cast<int>(fine.extent[0]);
    return blend(shares_of<1>(y_, lower * nx + column_.x.at, upper * nx + column_.x.at),
                 along_x(lower), along_x(upper));
  }

  const Level& level_;
  LevelVectors v_;
  const Column& column_;
  Parents x_, y_;
  float u_, correction_;
  /// The latest coarse plane at this column.
  float upper_;
};

}  // namespace spillway::detail::gpu
