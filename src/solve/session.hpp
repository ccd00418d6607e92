#pragma once

#include <optional>

#include "runtime/stopwatch.hpp"
#include "solve/course.hpp"
#include "spillway/report.hpp"

namespace spillway::detail {

/// What a `Solver` is: a matrix, the recipes for it, and the engine of the one in use.
template <Scalar T>
class Session {
 public:
  /// Analyses and plans, and throws `DoesNotFit` before anything is allocated. `job` says where
  /// the vectors lie; its outline is filled in here.
  Session(const Matrix<T>& matrix, const Options& options, Job<T> job);

  /// Allocates and loads the planned engine, if that is still to do.
  void set_up();
  void replace(const Matrix<T>& matrix);
  /// Returns the report whatever its status. With `from_zero`, x is only written.
  Report solve(View<const T> b, View<T> x, bool from_zero);

  /// Throws `BadInput` unless b and x lie apart, in one place that can be used.
  void check_places(View<const T> b, View<T> x) const;

  [[nodiscard]] Index rows() const { return matrix_.rows(); }
  [[nodiscard]] const Plan& plan() const { return planned_.plan; }
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  /// `job`, told of the memory that the engine in use will give back.
  [[nodiscard]] Job<T> after_release(Job<T> job) const;
  void adopt(Planned<T> planned);
  /// Runs the planned engine, and adds its attempt to the report.
  Verdict attempt(View<const T> b, View<T> x, bool from_zero, Report& report, Stopwatch stopwatch);
  /// The iterations that a preconditioner made for an earlier matrix may take.
  [[nodiscard]] Index inherited_patience() const;
  /// Whether the preconditioner was partly made for an earlier matrix.
  [[nodiscard]] bool is_stale() const { return has_new_values_ && planned_.engine->is_inherited(); }
  void note_wear(Index iterations, const Verdict& verdict, const Report& report);
  /// Makes a new engine for the same recipe.
  void plan_again(const Options& options);
  void check_vectors(View<const T> b, View<T> x) const;

  Options asked_;
  Options options_;
  Matrix<T> matrix_;
  Job<T> job_;
  std::optional<Course<T>> course_;

  Planned<T> planned_;
  /// The last engine's memory, until the next one is set up.
  Remains<T> spent_;
  /// The iterations of the last solve with a fresh preconditioner, and whether one with an
  /// inherited preconditioner has since taken far more.
  Index fresh_iterations_ = 20;
  bool is_worn_ = false;
  /// Since the last set-up that inherited nothing.
  bool has_new_values_ = false;
  Index stale_iterations_ = 0;
  bool is_set_up_ = false;
  /// A recipe that solved the last system is kept; after a failure the first gets another turn.
  bool last_solve_failed_ = false;
  bool seen_singular_ = false;
  double unreported_seconds_ = 0;
};

}  // namespace spillway::detail
