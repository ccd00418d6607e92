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

std::string label(const Report& report) {
  const auto kind = report.preconditioner;
  if (kind == Preconditioner::none || kind == Preconditioner::Kind::user)
    return std::string(name(report.method));
  return fmt::format("{} with {}", name(report.method), name(kind));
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
  job.outline = analyse_system(matrix, options);
  std::vector<Recipe> recipes = choose_recipes(job.outline, options);
  Planned<T> planned = fitting(plan_for(job, options, recipes, 0));

  adopt(std::move(planned));
  options_ = std::move(options);
  matrix_ = matrix;
  job_ = std::move(job);
  recipes_ = std::move(recipes);
  unreported_seconds_ += stopwatch.seconds();
}

template <Scalar T>
Planned<T> Session<T>::plan_for(Job<T> job, const Options& options,
                                const std::vector<Recipe>& recipes, std::size_t first) const {
  if (is_set_up_) job.released = planned_.plan.memory;
  return make_plan(job, options, recipes, first);
}

template <Scalar T>
void Session<T>::adopt(Planned<T> planned) {
  if (is_set_up_) spent_ = planned_.engine->give_up_memory();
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
    adopt(fitting(plan_for(job_, on_cpu, recipes_, planned_.recipe)));
    planned_.plan.message = shortage.what();
    planned_.engine->set_up(matrix_);
  }
  is_set_up_ = true;
  unreported_seconds_ += stopwatch.seconds();
}

template <Scalar T>
bool Session<T>::move_to_next_recipe(std::string& passed_over) {
  for (std::size_t next = planned_.recipe + 1; next < recipes_.size(); ++next) {
    Planned<T> planned = plan_for(job_, options_, recipes_, next);
    next = planned.recipe;
    if (planned.plan.fits) {
      adopt(std::move(planned));
      return true;
    }
    const Memory& needs = planned.plan.memory;
    passed_over +=
        fmt::format(" There was no room to try {}, which needs {}.", name(planned.plan.method),
                    format_bytes(std::max(needs.gpu_bytes, needs.host_bytes)));
  }
  return false;
}

template <Scalar T>
void Session<T>::check_vectors(View<const T> b, View<T> x) const {
  for (const auto& [vector, label] : {std::pair{b, "b"}, std::pair{View<const T>(x), "x"}}) {
    if (vector.size() != matrix_.rows()) {
      throw BadInput(fmt::format("the matrix has {} rows, but {} has {} elements.", matrix_.rows(),
                                 label, vector.size()));
    }
    check_memory(options_.context.runtime(), vector, label);
  }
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
  if (job_.vectors != b.place() || (last_solve_failed_ && planned_.recipe != 0)) {
    Job<T> job = job_;
    job.vectors = b.place();
    adopt(fitting(plan_for(job, options_, recipes_, 0)));
    job_ = std::move(job);
  }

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
    Engine<T>& engine = *planned_.engine;
    engine.iterate().load(b, x, from_zero);
    const bool has_successor = planned_.recipe + 1 < recipes_.size() && !options_.fixed_iterations;
    Verdict verdict =
        Refinement<T>(engine, options_, report, stopwatch, has_successor).run(from_zero);
    engine.iterate().store(x);
    from_zero = false;
    report.status = verdict.status;
    report.message = std::move(verdict.message);
    report.unique = verdict.status != Status::singular && !job_.outline.rows_sum_to_zero &&
                    !job_.outline.columns_sum_to_zero && !job_.outline.first_zero_row;
    if (verdict.fault == nullptr || !has_successor || !move_to_next_recipe(passed_over)) break;
    handovers +=
        fmt::format("{} {} at iteration {}; ", label(report), verdict.fault, report.iterations);
  }
  if (!handovers.empty() && report.message.empty()) {
    report.message = fmt::format("{} took over.", label(report));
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
