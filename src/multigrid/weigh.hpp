#pragma once

#include "krylov/control.hpp"

namespace spillway::detail {

/// Leaves r·z in the scalars.
struct WeighResidual {
  using State = Control;
  struct Totals {
    double r_z;
  };

  SPILLWAY_KERNEL Totals operator()(float r, float z) const { return {real_dot(r, z)}; }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) { state.weight = totals.r_z; }
};

}  // namespace spillway::detail
