#pragma once

#include <array>
#include <cstdint>

#include "parallel/step.hpp"

namespace spillway::detail {

/// Why a run of iterations ended.
enum class Stop : std::uint8_t {
  running,
  /// The running residual is at its target.
  reached,
  limit,
  stagnated,
  /// A division by zero lay ahead, or the residual grew past all use.
  breakdown,
  /// CG met curvature of both signs.
  indefinite,
  /// A maps a vector of the search space to rounding noise.
  singular,
  /// GMRES has filled its basis.
  restart,
  cancelled,
};

/// The stopping test. Every method's scalars start with it, and it runs where they lie.
struct Control : Haltable {
  /// Residuals are kept in a ring, which the host reads before it wraps.
  static constexpr int history_length = 32;

  /// Since the method started.
  Index iterations = 0;
  Index limit = 0;
  double residual = 0;
  double target = 0;
  double ceiling = 0;
  /// The residual must fall to `progress` times its last milestone within `patience` iterations.
  double progress = 0;
  Index patience = 0;
  double milestone = 0;
  Index milestone_iteration = 0;
  /// Whether another method is waiting, so that CG should give way to an indefinite matrix.
  bool has_successor = false;
  /// Differs for each start within a solve.
  std::uint32_t seed = 0;
  /// r·M⁻¹r, where a `FloatCycle` leaves it.
  double weight = 0;
  std::array<double, history_length> history{};

  [[nodiscard]] SPILLWAY_KERNEL Stop stop() const { return static_cast<Stop>(halted); }
  SPILLWAY_KERNEL void halt(Stop reason) { halted = static_cast<int>(reason); }

  /// Ends an iteration, with the running residual's norm.
  SPILLWAY_KERNEL void record(double norm) {
    const Index done = iterations + 1;
    if (norm <= milestone * progress) {
      milestone = norm;
      milestone_iteration = done;
    }

    if (norm <= target) {
      halt(Stop::reached);
    } else if (!(norm <= ceiling)) {
      halt(Stop::breakdown);
    } else if (done >= limit) {
      halt(Stop::limit);
    } else if (done - milestone_iteration > patience) {
      halt(Stop::stagnated);
    }
    history[iterations % history_length] = norm;
    residual = norm;
    iterations = done;
  }
};

}  // namespace spillway::detail
