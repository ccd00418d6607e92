#pragma once

#include <type_traits>

#include "multigrid/fused_transfer.cuh"
#include "multigrid/weigh.hpp"
#include "parallel/map.cuh"

namespace spillway::detail::gpu {

inline constexpr int prefetch_distance = 3;

/// Calls `step(z, whether z is odd)` from `first` to `last`. Planes in pairs let the products
/// change registers, and the edges their place, without a copy.
template <bool starts_odd, class Step>
__device__ __forceinline__ void march_in_pairs(int first, int last, const Step& step) {
#pragma unroll 1
  for (int z = first;; z += 2) {
    step(z, std::bool_constant<starts_odd>{});
    if (z == last) break;
    step(z + 1, std::bool_constant<!starts_odd>{});
    if (z + 1 == last) break;
  }
}

template <class L>
__global__ void __launch_bounds__(L::threads, L::resident)
    descent_kernel(const Launch launch, const Stacks stacks,
                   const __grid_constant__ UniformLevel level, const DescentChain chain,
                   const float* f) {
  using Matrix = TileMatrix<L>;
  __shared__ typename Matrix::Edges edges[2][2];
  __shared__ PlaneTable table;
  const Lattice& lattice = level.grids.fine;
  const TilePosition<L> at(stacks);
  const Matrix A(level, at);
  const typename L::Place place(lattice, at.x, at.y);
  TileRestriction<L> restriction(level, at);
  const auto kept = static_cast<int>(level.grids.coarse.extent[2]) * (L::halves_z ? 2 : 1);
  const int first = at.z > 0 || lattice.wraps(2) ? at.z - 2 : 0;
  const int last = min(at.z + stacks.depth, kept) + (L::halves_z ? 2 : 1);
  const PlaneFacts* planes = table.fill(at.z, stacks.depth, [&](int z) {
    PlaneFacts facts = Matrix::facts(level, min(z, last));
    TileRestriction<L>::note(level, z, chain.scale, facts);
    return facts;
  });
  const auto stride = static_cast<int>(lattice.stride(2));
  const auto f_at = [&](int z) { return f + Index{planes[z].stand_in} * stride; };
  follow_previous_kernel();
  auto next = place.read(f_at(first));
  if (!launch.begins()) return;

  typename Matrix::Product one;
  typename Matrix::Product two;
  march_in_pairs<false>(first, last, [&](int z, auto odd) {
    const auto smoothed = Matrix::advance(one, next, planes + z, edges[odd][0]);
    next = place.read(f_at(z + 1));
    place.prefetch_from(f_at(z + prefetch_distance));
    const auto residual = Matrix::advance(two, smoothed, planes + z - 1, edges[odd][1]);
    restriction.template take<odd>(residual, z - 2, planes[z - 2]);
    if (!L::flat) __syncthreads();
    A.add_plane(one, planes[z].centre - chain.links[0].shift, edges[odd][0]);
    A.add_plane(two, planes[z - 1].centre - chain.links[1].shift, edges[odd][1]);
  });
}

template <class L>
__global__ void __launch_bounds__(L::threads, L::resident)
    ascent_kernel(const Launch launch, const Stacks stacks,
                  const __grid_constant__ UniformLevel level, const AscentChain chain,
                  const float* f, float* u, const bool weighs) {
  using Matrix = TileMatrix<L>;
  __shared__ typename Matrix::Edges edges[2][3];
  __shared__ ParkedPlane<L> earlier[2];
  __shared__ PlaneTable table;
  const Lattice& lattice = level.grids.fine;
  const TilePosition<L> at(stacks);
  const Matrix A(level, at);
  const typename L::Place place(lattice, at.x, at.y);
  TileInterpolation<L> interpolation(level, at);
  const unsigned own = at.own_cells(lattice);

  const int first = at.z > 0 || lattice.wraps(2) ? at.z - 3 : -1;
  const int last = min(at.z + stacks.depth, static_cast<int>(lattice.extent[2])) + 2;
  const PlaneFacts* planes = table.fill(at.z, stacks.depth, [&](int z) {
    PlaneFacts facts = Matrix::facts(level, min(z, last));
    TileInterpolation<L>::note(level, z, chain.correction, facts);
    return facts;
  });
  const auto stride = static_cast<int>(lattice.stride(2));
  const auto start_of = [&](int z) { return Index{planes[z].stand_in} * stride; };
  follow_previous_kernel();
  auto next = place.read(f + start_of(first));
  interpolation.read_ahead(planes[first - 2]);
  if (!launch.begins()) return;

  typename Matrix::Product one;
  typename Matrix::Product two;
  typename Matrix::Product three;
  for (auto& slot : earlier) slot.put({});
  Sums<WeighResidual> sums{};
  march_in_pairs<true>(first, last, [&](int z, auto odd) {
    const auto f_before = one.v;
    auto corrected = Matrix::advance(one, next, planes + z, edges[odd][0]);
    next = place.read(f + start_of(z + 1));
    place.prefetch_from(f + start_of(z + prefetch_distance));
    interpolation.template add_to<!odd>(corrected, planes[z - 1]);
    const auto half_done = Matrix::advance(two, corrected, planes + z - 1, edges[odd][1]);
    auto result = Matrix::advance(three, half_done, planes + z - 2, edges[odd][2]);

    const unsigned finished = z - 3 >= at.z ? own : 0;
    const auto f_finished = earlier[odd].get();
    earlier[odd].put(f_before);
    float weight = 0;
    for_patch<L::height, L::width>([&](int j, int i) {
      two.partial[j][i] += chain.links[1].source * f_before[j][i];
      result[j][i] *= chain.scale;
      if (L::Place::is_set(finished, j, i)) weight += f_finished[j][i] * result[j][i];
    });
    sums[0] += weight;
    place.write(u + start_of(z - 3), result, finished);
    const auto f_third = earlier[!odd].get();
    for_patch<L::height, L::width>(
        [&](int j, int i) { three.partial[j][i] += chain.links[2].source * f_third[j][i]; });

    if (!L::flat) __syncthreads();
    A.add_plane(one, planes[z].centre - chain.links[0].shift, edges[odd][0]);
    A.add_plane(two, planes[z - 1].centre - chain.links[1].shift, edges[odd][1]);
    A.add_plane(three, planes[z - 2].centre - chain.links[2].shift, edges[odd][2]);
  });
  if (weighs) end_step<L::threads>(launch, WeighResidual{}, sums);
}

}  // namespace spillway::detail::gpu
