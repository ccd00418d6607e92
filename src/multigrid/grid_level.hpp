#pragma once

#include "multigrid/relaxation.hpp"
#include "multigrid/smoothing.hpp"
#include "multigrid/transfer.hpp"

namespace spillway::detail {

/// A level on a grid, as v_cycle.hpp wants it.
template <class Matrix, class Weights>
struct GridLevel {
  /// This grid and the next.
  Halving grids;
  Matrix A;
  Weights weights;
  Smoothing smoothing;
  /// The next level's right-hand side and solution. Null on the coarsest level.
  float* coarse_f = nullptr;
  float* coarse_u = nullptr;

  [[nodiscard]] Index rows() const { return grids.fine.cells(); }

  SPILLWAY_EITHER_SIDE
  template <class Team, class Kernel>
  SPILLWAY_KERNEL void for_each_row(const Team& team, const Kernel& kernel) const {
    team.for_each_cell(grids.fine, kernel);
  }

  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void restrict_residual(const Team& team, const float* residual) const {
    if (grids.halves<0>()) {
      team.for_each_cell(grids.coarse, Restrict<typename Team::template Held<Weights>, true>{
                                           grids, weights, residual, coarse_f});
    } else {
      team.for_each_cell(grids.coarse, Restrict<typename Team::template Held<Weights>, false>{
                                           grids, weights, residual, coarse_f});
    }
  }

  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void add_correction(const Team& team, LevelVectors v) const {
    if (grids.halves<0>()) {
      const Interpolate<typename Team::template Held<Weights>, true> kernel{grids, weights,
                                                                            coarse_u, v.u};
      team.for_each_cell(kernel.lattice(), kernel);
    } else {
      const Interpolate<typename Team::template Held<Weights>, false> kernel{grids, weights,
                                                                             coarse_u, v.u};
      team.for_each_cell(kernel.lattice(), kernel);
    }
  }
};

}  // namespace spillway::detail
