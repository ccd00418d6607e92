#pragma once

#include <algorithm>
#include <array>

#include "multigrid/uniform_level.hpp"
#include "parallel/step.hpp"
#include "runtime/backend.hpp"

// `descend` and `ascend` on a level of a constant stencil, each in one pass over memory.
//
// With weights a and b, two steps of smoothing leave the residual a b (A − 1/a)(A − 1/b) f, and the
// solution x = −a b (A − 1/a − 1/b) f. So the way down is a chain of two products, and the way up
// one of three: x is found again instead of stored, and two steps follow from x + P e. A tile of
// the plane is marched along z with each product one plane behind the last. Each spoils one more
// cell round the tile's edge, so tiles overlap.
namespace spillway::detail {

/// One link of a chain: (A − shift) v + source·f.
struct ChainLink {
  float shift;
  float source;
};

/// The links leave out constant factors, and `scale` puts them back.
struct DescentChain {
  std::array<ChainLink, 2> links;
  float scale;

  explicit DescentChain(const Smoothing& smoothing) {
    const auto& weights = smoothing.weights;
    links = {{{1 / weights[0], 0}, {1 / weights[1], 0}}};
    scale = weights[0] * weights[1];
  }
};

struct AscentChain {
  std::array<ChainLink, 3> links;
  /// The factor of P e, which joins after the first link.
  float correction;
  float scale;

  explicit AscentChain(const Smoothing& smoothing) {
    const float first = 1 / smoothing.weights[0];
    const float second = 1 / smoothing.weights[1];
    links = {{{first + second, 0}, {first, first * second}, {second, -first * first * second}}};
    correction = -first * second;
    scale = -1 / (correction * correction);
  }
};

/// The cell that stands for a coordinate, which may lie a margin's width outside the grid.
SPILLWAY_KERNEL int stand_in(const Lattice& lattice, int axis, int at) {
  const auto extent = static_cast<int>(lattice.extent[axis]);
  if (lattice.wraps(axis) && at < 0) at += extent;
  if (lattice.wraps(axis) && at >= extent) at -= extent;
  return std::min(std::max(at, 0), extent - 1);
}

SPILLWAY_KERNEL int station_at(const Lattice& lattice, int axis, int at) {
  return Station::of(stand_in(lattice, axis, at), static_cast<int>(lattice.extent[axis]));
}

/// Whether the chains can stand for a level's legs.
[[nodiscard]] bool can_fuse(const UniformLevel& level);

/// The even number of planes in a stack that lets `workers` finish soonest. Short stacks pay for
/// the planes at their ends, and long ones leave the last wave half empty.
[[nodiscard]] Index stack_depth(Index tiles, Index planes, Index workers, Index deepest);

namespace cpu {

void descend_fused(int threads, const UniformLevel& level, const float* f);
void ascend_fused(int threads, const UniformLevel& level, const float* f, float* u);

}  // namespace cpu

// These exist only in a build with CUDA.
namespace gpu {

/// False where tiles would be mostly empty.
[[nodiscard]] bool fusing_pays(const UniformLevel& level);
/// Whether `room` partial sums are enough for `ascend_fused` to weigh.
[[nodiscard]] bool can_weigh(const UniformLevel& level, Index room);
void descend_fused(GpuBackend& card, const Launch& launch, const UniformLevel& level,
                   const float* f);
/// With `weighs` it also runs `WeighResidual`.
void ascend_fused(GpuBackend& card, const Launch& launch, const UniformLevel& level, const float* f,
                  float* u, bool weighs);

}  // namespace gpu
}  // namespace spillway::detail
