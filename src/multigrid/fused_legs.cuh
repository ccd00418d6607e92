#pragma once

#include <limits>

#include "multigrid/fused_tile.cuh"
#include "multigrid/weigh.hpp"
#include "parallel/map.cuh"

// With weights a and b, two steps of smoothing leave the residual S f, where
// S = a b (A − 1/a)(A − 1/b), and the solution x = −a b (A − 1/a − 1/b) f. So the way down is
// R S f, and the way up is x + S (x + P e): two and three products, with x never stored.
namespace spillway::detail::gpu {

template <bool is_flat, bool x, bool y, bool z>
struct Leg : TileShape<is_flat> {
  using Tile = TileShape<is_flat>;
  static constexpr bool halves_x = x;
  static constexpr bool halves_y = y;
  static constexpr bool halves_z = z;
  /// The coarse cells that stand on a thread's.
  static constexpr int coarse_width = x ? Tile::width / 2 : Tile::width;
  static constexpr int coarse_height = y ? Tile::height / 2 : Tile::height;
};

inline constexpr int prefetch_distance = 3;

__device__ __forceinline__ const float* plane_of(const float* vector, const Lattice& lattice,
                                                 int z) {
  return vector + stand_in(lattice, 2, z) * lattice.stride(2);
}

/// Restricts a residual that arrives plane by plane.
template <class L>
class Restriction {
 public:
  using Plane = typename L::Plane;
  using At = TilePosition<L>;

  __device__ Restriction(const UniformLevel& level, const At& at)
      : level_(level),
        x_(L::halves_x ? at.x >> 1 : at.x),
        y_(L::halves_y ? at.y >> 1 : at.y),
        first_z_(L::halves_z ? at.z >> 1 : at.z),
        own_(at.own_cells(level.grids.fine)) {}

  __device__ void take(const Plane& residual, int z, float scale) {
    const auto add = [&](float weight) {
      for_patch<L::height, L::width>(
          [&](int j, int i) { sum_[j][i] += scale * weight * residual[j][i]; });
    };
    const int coarse_z = L::halves_z ? z >> 1 : z;
    if (!L::halves_z || (z & 1) != 0) {
      add(taps(2, coarse_z).centre);
      if (L::halves_z) return;
    } else {
      add(taps(2, coarse_z - 1).upper);
    }
    const int finished = L::halves_z ? coarse_z - 1 : coarse_z;
    if (finished >= first_z_) store_plane(finished);
    sum_ = {};
    if (L::halves_z) add(taps(2, coarse_z).lower);
  }

 private:
  [[nodiscard]] __device__ const Taps& taps(int axis, int at) const {
    return level_.weights.restriction[axis][station_at(level_.grids.coarse, axis, at)];
  }

  __device__ void store_plane(int z) const {
    Patch<L::height + 1, L::coarse_width> lines{};
    for_patch<L::height, L::coarse_width>([&](int j, int i) {
      if constexpr (L::halves_x) {
        const Taps& weights = taps(0, x_ + i);
        const float next = i + 1 < L::coarse_width ? sum_[j][(2 * i + 2) % L::width]
                                                   : __shfl_down_sync(whole_warp, sum_[j][0], 1);
        lines[j][i] = weights.lower * sum_[j][2 * i] + weights.centre * sum_[j][2 * i + 1] +
                      weights.upper * next;
      } else {
        lines[j][i] = sum_[j][i];
      }
    });
    if constexpr (L::halves_y) {
      __shared__ float first_lines[L::coarse_width][block_size];
      for_patch<1, L::coarse_width>([&](int, int i) { first_lines[i][threadIdx.x] = lines[0][i]; });
      __syncthreads();
      for_patch<1, L::coarse_width>([&](int, int i) {
        lines[L::height][i] = first_lines[i][(threadIdx.x + warp_size) % block_size];
      });
    }
    const Lattice& coarse = level_.grids.coarse;
    float* plane = level_.coarse_f + z * coarse.stride(2);
    for_patch<L::coarse_height, L::coarse_width>([&](int j, int i) {
      const int row = L::halves_y ? 2 * j + 1 : j;
      const int column = L::halves_x ? 2 * i + 1 : i;
      float value = lines[row][i];
      if constexpr (L::halves_y) {
        const Taps& weights = taps(1, y_ + j);
        value = weights.lower * lines[row - 1][i] + weights.centre * value +
                weights.upper * lines[row + 1][i];
      }
      if (((own_ >> (row * L::width + column)) & 1U) != 0) {
        plane[(y_ + j) * static_cast<int>(coarse.extent[0]) + x_ + i] = value;
      }
    });
  }

  const UniformLevel& level_;
  int x_, y_, first_z_;
  unsigned own_;
  Plane sum_{};
};

/// Interpolates the coarse solution, plane by plane.
template <class L>
class Interpolation {
 public:
  /// Where y is halved, a thread's first row also takes from the coarse row before.
  static constexpr int rows = L::coarse_height + (L::halves_y ? 1 : 0);
  using Coarse = Patch<rows, L::coarse_width>;

  __device__ Interpolation(const UniformLevel& level, const TilePosition<L>& at, int first_z)
      : level_(level),
        reader_(level.grids.coarse, L::halves_x ? at.x >> 1 : at.x,
                L::halves_y ? (at.y >> 1) - 1 : at.y),
        next_(read(L::halves_z ? (first_z + 1) >> 1 : first_z)) {
    for_patch<1, L::width / 2>([&](int, int i) { x_[i] = shares(0, at.x + 2 * i); });
    for_patch<L::height / 2, 1>([&](int j, int) { y_[j] = shares(1, at.y + 2 * j); });
  }

  /// v += scale·P e in plane z. Planes come in order.
  __device__ void add_to(typename L::Plane& v, int z, float scale) {
    Coarse plane;
    if (L::halves_z && (z & 1) != 0) {
      for_patch<rows, L::coarse_width>([&](int j, int i) { plane[j][i] = scale * last_[j][i]; });
    } else {
      const Shares<float> in_z = L::halves_z ? shares(2, z) : Shares<float>{0, 1};
      for_patch<rows, L::coarse_width>([&](int j, int i) {
        plane[j][i] = scale * in_z.from_upper * next_[j][i];
        if (L::halves_z) plane[j][i] += scale * in_z.from_lower * last_[j][i];
      });
      last_ = next_;
      next_ = read((L::halves_z ? z >> 1 : z) + 1);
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
  [[nodiscard]] __device__ Shares<float> shares(int axis, int at) const {
    return level_.weights.interpolation[axis][station_at(level_.grids.fine, axis, at)];
  }
  [[nodiscard]] __device__ Coarse read(int z) const {
    return reader_.read(plane_of(level_.coarse_u, level_.grids.coarse, z));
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

  const UniformLevel& level_;
  PatchReader<rows, L::coarse_width> reader_;
  Coarse last_{};
  Coarse next_;
  Shares<float> x_[L::width / 2];
  Shares<float> y_[(L::height + 1) / 2];
};

template <class L>
__global__ void __launch_bounds__(block_size, L::flat ? 3 : 2)
    descent_kernel(const Launch launch, const Stacks stacks,
                   const __grid_constant__ UniformLevel level, const float* f) {
  __shared__ Edges<2> edges;
  const Lattice& lattice = level.grids.fine;
  const TilePosition<L> at(stacks, blockIdx.x);
  const TileMatrix<L> A(level, at);
  const PatchReader<L::height, L::width> reader(lattice, at.x, at.y);
  Restriction<L> restriction(level, at);
  const float a = level.smoothing.weights[0];
  const float b = level.smoothing.weights[1];
  const auto planes = static_cast<int>(level.grids.coarse.extent[2]) * (L::halves_z ? 2 : 1);
  const int first = at.z > 0 || lattice.wraps(2) ? at.z - 2 : 0;
  const int last = min(at.z + stacks.depth, planes) + (L::halves_z ? 2 : 1);
  follow_previous_kernel();
  if (!launch.begins()) return;

  typename TileMatrix<L>::Product one, two;
  auto next = reader.read(plane_of(f, lattice, first));
#pragma unroll 2
  for (int z = first; z <= last; ++z) {
    const auto residual = A.advance(two, A.advance(one, next, z), z - 1);
    next = reader.read(plane_of(f, lattice, min(z + 1, last)));
    reader.prefetch_from(plane_of(f, lattice, min(z + prefetch_distance, last)));
    auto& edge = edges.rows[z & 1];
    A.publish(one, edge[0]);
    A.publish(two, edge[1]);
    if (!L::flat) __syncthreads();
    A.add_plane(one, z, 1 / a, edge[0]);
    A.add_plane(two, z - 1, 1 / b, edge[1]);
    restriction.take(residual, z - 2, a * b);
  }
}

template <class L>
__global__ void __launch_bounds__(block_size, L::flat ? 3 : 2)
    ascent_kernel(const Launch launch, const Stacks stacks,
                  const __grid_constant__ UniformLevel level, const float* f, float* u,
                  const bool weighs) {
  __shared__ Edges<3> edges;
  const Lattice& lattice = level.grids.fine;
  const TilePosition<L> at(stacks, blockIdx.x);
  const TileMatrix<L> A(level, at);
  const PatchReader<L::height, L::width> reader(lattice, at.x, at.y);
  const unsigned own = at.own_cells(lattice);
  const float first_shift = 1 / level.smoothing.weights[0];
  const float second_shift = 1 / level.smoothing.weights[1];
  const float shifts = first_shift * second_shift;
  const float scale = -1 / (shifts * shifts);
  const int first = at.z > 0 || lattice.wraps(2) ? at.z - 3 : 0;
  const int last = min(at.z + stacks.depth, static_cast<int>(lattice.extent[2])) + 2;
  follow_previous_kernel();
  if (!launch.begins()) return;

  Interpolation<L> interpolation(level, at, first - 1);
  typename TileMatrix<L>::Product one, two, three;
  typename L::Plane smoothed{};
  Sums<WeighResidual> sums{};
  auto next = reader.read(plane_of(f, lattice, first));
#pragma unroll 2
  for (int z = first; z <= last; ++z) {
    const auto x = A.advance(one, next, z);
    next = reader.read(plane_of(f, lattice, min(z + 1, last)));
    reader.prefetch_from(plane_of(f, lattice, min(z + prefetch_distance, last)));
    auto corrected = x;
    interpolation.add_to(corrected, z - 1, -shifts);
    auto result = A.advance(three, A.advance(two, corrected, z - 1), z - 2);
    for_patch<L::height, L::width>([&](int j, int i) {
      three.partial[j][i] += shifts * smoothed[j][i];
      result[j][i] *= scale;
    });
    smoothed = x;
    auto& edge = edges.rows[z & 1];
    A.publish(one, edge[0]);
    A.publish(two, edge[1]);
    A.publish(three, edge[2]);

    if (z - 3 >= at.z) {
      const Index plane = (z - 3) * lattice.stride(2);
      reader.write(u + plane, result, own);
      if (weighs) {
        const auto source = reader.read(f + plane);
        float sum = 0;
        for_patch<L::height, L::width>([&](int j, int i) {
          if (((own >> (j * L::width + i)) & 1U) != 0) sum += source[j][i] * result[j][i];
        });
        sums[0] += sum;
      }
    }
    if (!L::flat) __syncthreads();
    A.add_plane(one, z, first_shift + second_shift, edge[0]);
    A.add_plane(two, z - 1, first_shift, edge[1]);
    A.add_plane(three, z - 2, second_shift, edge[2]);
  }
  if (weighs) end_step(launch, WeighResidual{}, sums);
}

inline bool can_fuse(const UniformLevel& level) {
  const Lattice& lattice = level.grids.fine;
  if (level.coarse_f == nullptr || level.smoothing.steps != 2 || lattice.extent[2] == 1)
    return false;
  for (int axis = 0; axis < 3; ++axis) {
    // A cell's parity must hold across the seam, and a tile's margin must wrap only once.
    const Index extent = lattice.extent[axis];
    if (lattice.wraps(axis) && (extent % 2 != 0 || extent < 8)) return false;
  }
  constexpr Index most_coordinates = std::numeric_limits<int>::max() / 2;
  if (lattice.stride(2) > most_coordinates || lattice.extent[2] > most_coordinates) return false;
  // Where tiles would be mostly empty, separate kernels are quicker, unless launches dominate.
  const bool flat = lattice.extent[1] == 1;
  const Index covered = flat ? TileShape<true>::tiles_in_plane(lattice) * block_size * 4
                             : TileShape<false>::tiles_in_plane(lattice) * block_size * 8;
  return covered <= 6 * lattice.stride(2) || covered * lattice.extent[2] <= Index{1} << 21;
}

/// Short stacks pay for the planes at their ends, and long ones leave the last wave half empty.
template <class L>
Stacks cut_into_stacks(const Lattice& lattice, Index planes, Index resident, Index most_blocks) {
  constexpr Index most_waves = 8;
  constexpr Index end_planes = 7;
  const Index tiles = L::tiles_in_plane(lattice);
  Index best = planes + planes % 2;
  const auto cost = [&](Index depth) {
    return divide_up(tiles * divide_up(planes, depth), resident) * (depth + end_planes);
  };
  for (Index waves = 1; waves <= most_waves; ++waves) {
    const Index stacks = std::max<Index>(1, std::min(waves * resident, most_blocks) / tiles);
    const Index depth = 2 * divide_up(planes, 2 * stacks);
    if (cost(depth) < cost(best)) best = depth;
  }
  return {static_cast<unsigned>(L::tiles_across(lattice)), static_cast<unsigned>(tiles),
          static_cast<unsigned>(tiles * divide_up(planes, best)), static_cast<int>(best)};
}

/// Calls `run(Leg<…>{})` for the level's shape.
template <bool... chosen, class Run>
void with_leg(const std::array<bool, 4>& choices, const Run& run) {
  constexpr std::size_t count = sizeof...(chosen);
  if constexpr (count < 4) {
    choices[count] ? with_leg<chosen..., true>(choices, run)
                   : with_leg<chosen..., false>(choices, run);
  } else {
    using L = Leg<chosen...>;
    if constexpr (L::halves_y ? !L::flat : L::halves_x || L::halves_z) run(L{});
  }
}

inline std::array<bool, 4> leg_of(const Halving& grids) {
  return {grids.fine.extent[1] == 1, grids.halves<0>(), grids.halves<1>(), grids.halves<2>()};
}

template <auto kernel, class L, class... Rest>
void launch_leg(GpuBackend& card, const Launch& launch, const UniformLevel& level, Index planes,
                const Rest&... rest) {
  const Stacks stacks = cut_into_stacks<L>(level.grids.fine, planes, resident_blocks<kernel>(card),
                                           launch.most_blocks * most_sums);
  gpu::launch<kernel>(card, stacks.count, launch, stacks, level, rest...);
}

inline void launch_descent(GpuBackend& card, const Launch& launch, const UniformLevel& level,
                           const float* f) {
  with_leg(leg_of(level.grids), [&]<class L>(L /*leg*/) {
    launch_leg<descent_kernel<L>, L>(card, launch, level,
                                     level.grids.coarse.extent[2] * (L::halves_z ? 2 : 1), f);
  });
}

inline void launch_ascent(GpuBackend& card, const Launch& launch, const UniformLevel& level,
                          const float* f, float* u, bool weighs) {
  with_leg(leg_of(level.grids), [&]<class L>(L /*leg*/) {
    launch_leg<ascent_kernel<L>, L>(card, launch, level, level.grids.fine.extent[2], f, u, weighs);
  });
}

}  // namespace spillway::detail::gpu
