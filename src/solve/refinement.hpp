#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "runtime/stopwatch.hpp"
#include "solve/accuracy.hpp"
#include "solve/engine.hpp"
#include "solve/verdict.hpp"

namespace spillway::detail {

/// Drives one method until the true residual passes, or it is clear that it will not.
///
/// A method's own residual is only a guide. Each time it reaches its target, the correction is
/// added to x and b − A x is computed afresh. If the two still agree, the method goes on towards a
/// lower target. If not, it starts again from the true residual: iterative refinement.
template <Scalar T>
class Refinement {
 public:
  /// Iterations, history and residuals go into `report`, after those of earlier methods.
  /// `affords` says whether this method may go on after so many iterations of its own.
  Refinement(Engine<T>& engine, const Options& options, Report& report, Stopwatch stopwatch,
             bool has_successor, std::function<bool(Index)> affords);

  /// x and b must be loaded, and `matrix` and `b` be what the engine was loaded from.
  Verdict run(const Matrix<T>& matrix, View<const T> b, bool x_is_zero);

 private:
  static constexpr double epsilon = epsilon_of<T>;

  /// One start of the method, with its resumptions.
  struct Cycle {
    Stop stop = Stop::running;
    /// How far it moved x, relative to x.
    double change = 0;
    /// Whether it was a small step that solved the system, but for the rounding of x. Empty if that
    /// was not tried, which leaves the method able to resume.
    std::optional<bool> confirmed{};
  };

  /// The least residual and changes of x so far, and the cycles since one of them fell.
  struct Headway {
    double best = 0;
    double least_change = 1;
    double least_direct_change = std::numeric_limits<double>::infinity();
    int stalls = 0;
  };

  void take_guess();
  Verdict refine();
  void note_progress(const Cycle& cycle, Headway& progress) const;
  [[nodiscard]] std::optional<Verdict> find_contradiction() const;
  [[nodiscard]] std::optional<Verdict> find_unreachable_sign() const;
  void weigh_parts();
  /// The iterations within which a plain method should halve a residual that can be removed.
  [[nodiscard]] Index plain_window() const {
    return 50 + 4 * static_cast<Index>(std::sqrt(engine_.outline().rows));
  }
  [[nodiscard]] bool has_stalled() const;
  [[nodiscard]] bool may_look_for_source() const;
  [[nodiscard]] std::optional<Verdict> look_for_source(std::uint32_t& number);
  [[nodiscard]] std::optional<Verdict> judge(const Cycle& cycle, int stalls) const;
  [[nodiscard]] bool looks_singular(const Cycle& cycle) const;
  [[nodiscard]] Verdict give_up(const Cycle& cycle) const;
  [[nodiscard]] Verdict lack_factors() const;
  Cycle run_cycle(std::uint32_t number);
  [[nodiscard]] Control control_for(double norm, std::uint32_t number) const;
  Stop run_method(double scale);
  void add_correction(Cycle& cycle, const Norms& source, double scale);
  [[nodiscard]] bool confirms(double scale, double doubt) const;
  void verify();
  [[nodiscard]] bool is_misapplied() const;
  [[nodiscard]] bool is_direct() const { return engine_.factors() != nullptr; }
  /// Exact factors of a system that has solutions, where GMRES has failed: it fitted the rounding
  /// of A's products. Plain refinement does not.
  [[nodiscard]] bool takes_single_steps() const {
    return is_direct() && is_solvable_ && engine_.recipe().rung == Rung::quick;
  }
  [[nodiscard]] bool is_on_trial() const { return has_successor_ && engine_.recipe().trial; }
  /// The norm that the method's running residual stands for.
  [[nodiscard]] double watched(const Norms& norms) const {
    return engine_.balanced() ? norms.scaled : norms.plain;
  }
  [[nodiscard]] double excess() const { return accuracy_.excess(residual_); }

  Engine<T>& engine_;
  Iterate<T>& iterate_;
  const Options& options_;
  Report& report_;
  Stopwatch stopwatch_;
  bool has_successor_;
  std::function<bool(Index)> affords_;
  Index earlier_iterations_;
  bool is_overdrawn_ = false;
  /// On the report's count of iterations.
  Index limit_;

  Accuracy accuracy_;
  Norms residual_;
  double x_norm_ = 0;
  bool has_looked_for_source_ = false;

  const Matrix<T>* matrix_ = nullptr;
  View<const T> b_;
  bool has_weighed_parts_ = false;
  /// Set if b does not sum to zero over a floating part.
  std::optional<Verdict> imbalance_;
  /// Whether weighing the parts has shown that there is a solution.
  bool is_solvable_ = false;
};

}  // namespace spillway::detail
