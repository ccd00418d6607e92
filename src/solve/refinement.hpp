#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

#include "solve/engine.hpp"
#include "spillway/report.hpp"

namespace spillway::detail {

using Clock = std::chrono::steady_clock;

[[nodiscard]] inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Drives one method until the true residual passes, or it is clear that it will not.
///
/// A method's own residual is only a guide. Each time it reaches its target, the correction is
/// added to x and b − A x is computed afresh. If the two still agree, the method goes on towards a
/// lower target. If not, it starts again from the true residual: iterative refinement.
template <Scalar T>
class Refinement {
 public:
  /// Iterations, history and residuals go into `report`, after those of earlier methods.
  Refinement(Engine<T>& engine, const Options& options, Report& report, Clock::time_point start,
             bool has_successor);

  /// Sets the report's status. Returns what went wrong if another method might do better, and null
  /// if the status is final. x and b must be loaded.
  const char* run(bool x_is_zero);

 private:
  static constexpr double epsilon = epsilon_of<T>;

  /// One start of the method, with its resumptions.
  struct Cycle {
    Stop stop = Stop::running;
    /// How far it moved x, relative to x.
    double change = 0;
  };

  [[nodiscard]] bool is_plainly_singular();
  Cycle run_cycle(std::uint32_t number);
  [[nodiscard]] Control control_for(double norm, double reduction, std::uint32_t number) const;
  Stop run_method(double scale);
  [[nodiscard]] double add_correction(Stop stop, double scale, double starting_norm);
  void verify();
  const char* give_up(Stop stop);
  void conclude(Status status, std::string message = {});

  /// By what factor the residual misses the tolerances; at most 1 if it meets them.
  [[nodiscard]] double excess() const;
  [[nodiscard]] Norms rounding() const;
  [[nodiscard]] bool at_rounding_level() const;

  Engine<T>& engine_;
  Iterate<T>& iterate_;
  const Options& options_;
  Report& report_;
  Clock::time_point start_;
  bool has_successor_;
  double tolerance_;
  Index limit_;

  Norms b_;
  Norms residual_;
  double x_norm_ = 0;
};

}  // namespace spillway::detail
