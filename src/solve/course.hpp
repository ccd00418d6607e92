#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "direct/estimate.hpp"
#include "solve/planner.hpp"
#include "solve/verdict.hpp"

namespace spillway::detail {

/// The way through one matrix's recipes: which comes next, and for how long it may iterate.
///
/// While the direct solver is still to come, iterations share a ration of what it would cost. A
/// recipe that would overdraw that is set aside, and gets its turn only if the factors fail.
template <Scalar T>
class Course {
 public:
  /// `source` is called only if the factors must be estimated. `options` are resolved.
  Course(const Job<T>& job, std::function<Matrix<T>()> source, const Options& options);

  /// Takes over what still holds of an earlier matrix's.
  void inherit(const Course& earlier) { estimate_.inherit(earlier.estimate_); }

  /// Starts again, with the first recipe that is worth trying and fits. If none fits, it is the
  /// plan of the leanest that was looked at.
  [[nodiscard]] Planned<T> first(const Job<T>& job, const Options& options);
  /// The plan that follows a `verdict` with a fault, if there is one. `iterations` are the last
  /// recipe's own. It adds to `passed_over` the recipes that could not be tried.
  [[nodiscard]] std::optional<Planned<T>> next(const Job<T>& job, const Options& options,
                                               const Planned<T>& last, const Verdict& verdict,
                                               Index iterations, std::string& passed_over);

  /// Each right-hand side gets a fresh ration.
  void begin_solve() { spent_ = 0; }
  /// Whether the ration covers so many iterations of this plan.
  [[nodiscard]] bool affords(const Planned<T>& planned, Index iterations);
  [[nodiscard]] bool has_successor(const Planned<T>& planned);
  /// Whether any recipe has been given up since `first`.
  [[nodiscard]] bool has_moved_on() const { return has_moved_on_; }

 private:
  enum class Turn : std::uint8_t { waiting, set_aside, over };

  [[nodiscard]] std::optional<Planned<T>> candidate(const Job<T>& job, const Options& options);
  [[nodiscard]] double seconds_of(const Planned<T>& planned, Index iterations) const;
  [[nodiscard]] bool is_direct(std::size_t index) const {
    return recipes_[index].method == Method::direct;
  }
  void end_turns(const std::function<bool(const Recipe&)>& applies);

  Outline<T> outline_;
  std::vector<Recipe> recipes_;
  std::vector<Turn> turns_;
  FillEstimate<T> estimate_;
  int solves_;
  bool is_held_on_gpu_;
  double spent_ = 0;
  bool has_moved_on_ = false;
};

}  // namespace spillway::detail
