#pragma once

#include "multigrid/relaxation.hpp"
#include "parallel/step.hpp"
#include "runtime/backend.hpp"

// The ways in which a real card runs a leg of any `GridLevel` as one launch. They exist only in a
// build with CUDA.
namespace spillway::detail::gpu {

/// Each thread marches a column of cells along z, with every step a plane behind the last.
template <class Level>
struct ColumnLegs {
  [[nodiscard]] static bool suit(const Level& level);
  /// Leaves the smoothed solution in `v.spare`, not in `v.u`.
  static void descend(GpuBackend& card, const Launch& launch, const Level& level, LevelVectors v);
  /// Whether `room` partial sums are enough for `ascend` to weigh.
  [[nodiscard]] static bool can_weigh(GpuBackend& card, const Level& level, Index room);
  /// With `weighs` it also runs `WeighResidual`.
  static void ascend(GpuBackend& card, const Launch& launch, const Level& level, LevelVectors v,
                     bool weighs);
};

/// The plain kernels, with a barrier in the place of each launch.
template <class Level>
struct JointLegs {
  [[nodiscard]] static bool suit(const GpuBackend& card, const Level& level);
  static void descend(GpuBackend& card, const Launch& launch, const Level& level, LevelVectors v);
  static void ascend(GpuBackend& card, const Launch& launch, const Level& level, LevelVectors v);
};

}  // namespace spillway::detail::gpu
