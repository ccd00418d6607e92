#pragma once

#include "krylov/control.hpp"

// What the two forms of conjugate gradients share.
namespace spillway::detail {

struct CgState : Control {
  /// r·z, p·Ap, and the step along p that the correction has yet to take.
  double rho = 0;
  double curvature = 0;
  double alpha = 0;
  double beta = 0;
  /// The step that it has yet to take along the direction before. Where that is not kept, it is
  /// (p − r)/β until r changes, and this is the step over β.
  double overdue = 0;

  SPILLWAY_KERNEL void set_rho(double next) {
    beta = rho == 0 ? 0 : next / rho;
    rho = next;
  }

  SPILLWAY_KERNEL void set_curvature(double next) {
    alpha = rho / next;
    if (!std::isfinite(alpha) || alpha == 0) {
      halt(Stop::breakdown);
    } else if (has_successor && curvature != 0 && (next < 0) != (curvature < 0)) {
      halt(Stop::indefinite);
    }
    if (halted != 0) alpha = 0;
    curvature = next;
  }

  /// The same for z + turn·p, from z·Az and p·Az, while `curvature` is still p·Ap.
  SPILLWAY_KERNEL void expand_curvature(double z_z, double p_z, double turn) {
    set_curvature(z_z + turn * (2 * p_z + turn * curvature));
  }
};

/// d += α p; p = z + β p
template <class V>
struct Turn {
  using State = CgState;
  Part<V> alpha{};
  Part<V> beta{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    alpha = static_cast<Part<V>>(state.alpha);
    beta = static_cast<Part<V>>(state.beta);
    return true;
  }
  SPILLWAY_KERNEL void operator()(V z, V& p, V& d) const {
    d += alpha * p;
    p = z + beta * p;
  }
};

/// α = ρ / p·Ap
template <class V>
struct Curve {
  using State = CgState;
  struct Totals {
    double curvature;
  };

  SPILLWAY_KERNEL Totals operator()(Applied<V> p) const { return {real_dot(p.x, p.product)}; }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) {
    state.set_curvature(totals.curvature);
  }
};

}  // namespace spillway::detail
