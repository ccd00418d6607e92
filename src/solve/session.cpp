#include "solve/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "memory/checks.hpp"
#include "solve/refinement.hpp"
#include "solve/settings.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
Planned<T> fitting(Planned<T> planned) {
  if (!planned.plan.fits) throw DoesNotFit(planned.plan);
  return planned;
}

std::string label(const Recipe& recipe) {
  if (recipe.rung == Rung::careful) return "direct with partial pivoting";
  if (recipe.rung == Rung::least_squares) return "direct by least squares";
  const auto kind = recipe.preconditioner;
  if (kind == Preconditioner::none || kind == Preconditioner::Kind::user)
    return std::string(name(recipe.method));
  return fmt::format("{} with {}", name(recipe.method), name(kind));
}

// The report holds each place's peak over all the methods that ran, and the largest plan's items.
void note_plan(Report& report, const Plan& plan) {
  Memory& peak = report.memory;
  if (plan.memory.gpu_bytes + plan.memory.host_bytes > peak.gpu_bytes + peak.host_bytes) {
    peak.items = plan.memory.items;
  }
  peak.gpu_bytes = std::max(peak.gpu_bytes, plan.memory.gpu_bytes);
  peak.host_bytes = std::max(peak.host_bytes, plan.memory.host_bytes);
  report.method = plan.method;
  report.preconditioner = plan.preconditioner;
  report.device = plan.device;
}

}  // namespace

template <Scalar T>
Session<T>::Session(const Matrix<T>& matrix, const Options& options, Job<T> job)
    : asked_(options),
      options_(resolve_options(options, &matrix)),
      matrix_(matrix),
      job_(std::move(job)) {
  replace(matrix);
}

template <Scalar T>
void Session<T>::replace(const Matrix<T>& matrix) {
  if (matrix.rows() != matrix_.rows()) {
    throw BadInput(fmt::format("the solver was made for {} rows, but the new matrix has {}.",
                               matrix_.rows(), matrix.rows()));
  }
  asked_.context = options_.context;
  Options options = resolve_options(asked_, &matrix);
  // A plan may be made for a GPU that is not here; a solve may not.
  if (asked_device(options) == Device::gpu) (void)options.context.runtime().gpu();

  const Stopwatch stopwatch;

  Job<T> job = job_;
  analyse_system(matrix, options, job);
  Course<T> course(job, [matrix] { return matrix; }, options);
  if (course_) course.inherit(*course_);
  Planned<T> planned = fitting(course.first(after_release(job), options));

  adopt(std::move(planned));
  options_ = std::move(options);
  matrix_ = matrix;
  job_ = std::move(job);
  course_ = std::move(course);
  seen_singular_ = is_known_singular(job_.outline);
  has_new_values_ = true;
  unreported_seconds_ += stopwatch.seconds();
}

template <Scalar T>
Job<T> Session<T>::after_release(Job<T> job) const {
  if (is_set_up_) job.released = planned_.plan.memory;
  return job;
}

template <Scalar T>
void Session<T>::adopt(Planned<T> planned) {
  if (is_set_up_) spent_ = planned_.engine->give_up();
  // A fixed count of iterations would never show the wear.
  if (std::exchange(is_worn_, false) || options_.fixed_iterations ||
      inherited_patience() <= fresh_iterations_)
    spent_.inverse.reset();
  planned_ = std::move(planned);
  is_set_up_ = false;
}

template <Scalar T>
void Session<T>::set_up() {
  if (is_set_up_) return;
  const Stopwatch stopwatch;
  try {
    planned_.engine->set_up(matrix_, std::move(spent_));
  } catch (const DoesNotFit& shortage) {
    // Another process may have taken the card since the plan was made.
    const bool may_move = asked_device(options_) == Device::automatic;
    if (!may_move || planned_.plan.device != "gpu") throw;
    Options on_cpu = options_;
    on_cpu.device = Device::cpu;
    plan_again(on_cpu);
    planned_.plan.message = shortage.what();
    planned_.engine->set_up(matrix_);
  }
  if (!planned_.engine->is_inherited()) {
    has_new_values_ = false;
    stale_iterations_ = 0;
  }
  is_set_up_ = true;
  unreported_seconds_ += stopwatch.seconds();
}

// It leaves a fresh preconditioner half of the caller's limit.
template <Scalar T>
Index Session<T>::inherited_patience() const {
  const Index usual = 3 * fresh_iterations_ + 10;
  return std::min(usual, options_.max_iterations.value_or(2 * usual) / 2);
}

template <Scalar T>
void Session<T>::note_wear(Index iterations, const Verdict& verdict, const Report& report) {
  // The last matrix may have been the harder one. After so many, a set-up costs next to nothing.
  constexpr Index most_stale_iterations = 400;
  if (is_stale()) {
    stale_iterations_ += iterations;
    is_worn_ = is_worn_ || verdict.fault != nullptr || 2 * iterations > 3 * fresh_iterations_ + 4 ||
               stale_iterations_ > most_stale_iterations;
  } else if (iterations > 0) {
    // A good guess says little about what the next solve will need.
    const bool had_good_guess = report.history.front() < 0.1;
    fresh_iterations_ = std::max(iterations, had_good_guess ? fresh_iterations_ : 0);
  }
}

template <Scalar T>
void Session<T>::plan_again(const Options& options) {
  Planned<T> again = fitting(make_plan(after_release(job_), options, planned_.engine->recipe()));
  again.recipe = planned_.recipe;
  adopt(std::move(again));
}

template <Scalar T>
Verdict Session<T>::attempt(View<const T> b, View<T> x, bool from_zero, Report& report,
                            Stopwatch stopwatch) {
  Engine<T>& engine = *planned_.engine;
  engine.iterate().load(b, x, from_zero);
  const Index earlier_iterations = report.iterations;
  const bool has_successor = course_->has_successor(planned_) && !options_.fixed_iterations;
  const auto affords = [&](Index iterations) {
    return (!is_stale() || iterations <= inherited_patience()) &&
           course_->affords(planned_, iterations);
  };
  Verdict verdict = Refinement<T>(engine, options_, report, stopwatch, has_successor, affords)
                        .run(matrix_, b, from_zero);
  engine.iterate().store(x);
  const Index iterations = report.iterations - earlier_iterations;
  note_wear(iterations, verdict, report);

  if (verdict.met_zero_pivot || (engine.factors() != nullptr && engine.factors()->seem_singular()))
    seen_singular_ = true;
  report.status = verdict.status;
  report.message = verdict.message;
  report.unique = verdict.status != Status::singular && !seen_singular_;
  report.attempts.push_back(
      {report.method, report.preconditioner, report.device, engine.recipe().reason,
       std::string(verdict.fault != nullptr ? verdict.fault : name(verdict.status)), iterations,
       report.relative_residual});
  return verdict;
}

template <Scalar T>
void Session<T>::check_vectors(View<const T> b, View<T> x) const {
  for (const auto& [vector, label] : {std::pair{b, "b"}, std::pair{View<const T>(x), "x"}}) {
    if (vector.size() != matrix_.rows()) {
      throw BadInput(fmt::format("the matrix has {} rows, but {} has {} elements.", matrix_.rows(),
                                 label, vector.size()));
    }
  }
  check_places(b, x);
}

template <Scalar T>
void Session<T>::check_places(View<const T> b, View<T> x) const {
  check_memory(options_.context.runtime(), b, "b");
  check_memory(options_.context.runtime(), View<const T>(x), "x");
  if (b.place() != x.place()) {
    throw BadInput(fmt::format("b is on the {} and x on the {}; they must lie in one place.",
                               name(b.place()), name(x.place())));
  }
  if (overlap<T>(b, x)) throw BadInput("b and x overlap.");
}

template <Scalar T>
Report Session<T>::solve(View<const T> b, View<T> x, bool from_zero) {
  const Stopwatch stopwatch;
  const double setup_before = unreported_seconds_;
  check_vectors(b, x);
  job_.vectors_existing = 2;
  if (job_.vectors != b.place() || (last_solve_failed_ && course_->has_moved_on())) {
    Job<T> job = job_;
    job.vectors = b.place();
    Course<T> course = *course_;
    adopt(fitting(course.first(after_release(job), options_)));
    course_ = std::move(course);
    job_ = std::move(job);
  }
  course_->begin_solve();
  last_solve_failed_ = true;

  Report report;
  report.ranks = options_.context.runtime().communicator().ranks();
  std::string handovers;
  std::string passed_over;
  while (true) {
    set_up();
    note_plan(report, planned_.plan);
    if (matrix_.rows() == 0) {
      report.status = Status::converged;
      break;
    }
    const Verdict verdict = attempt(b, x, std::exchange(from_zero, false), report, stopwatch);
    if (verdict.fault == nullptr || options_.fixed_iterations) break;
    if (is_stale()) {
      handovers +=
          fmt::format("the last matrix's levels gave way at iteration {}; ", report.iterations);
      plan_again(options_);
      continue;
    }
    std::optional<Planned<T>> next = course_->next(after_release(job_), options_, planned_, verdict,
                                                   report.attempts.back().iterations, passed_over);
    if (!next) break;
    handovers += fmt::format("{} {} at iteration {}; ", label(planned_.engine->recipe()),
                             verdict.fault, report.iterations);
    adopt(*std::move(next));
  }
  if (!handovers.empty() && report.message.empty()) {
    report.message = fmt::format("{} took over.", label(planned_.engine->recipe()));
  }
  report.message = handovers + report.message + passed_over;
  last_solve_failed_ = !report.succeeded();
  report.solve_seconds = stopwatch.seconds() - (unreported_seconds_ - setup_before);
  report.setup_seconds = std::exchange(unreported_seconds_, 0);
  return report;
}

#define SPILLWAY_INSTANTIATE(T) template class Session<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
