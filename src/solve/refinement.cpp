#include "solve/refinement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "krylov/loop.hpp"

namespace spillway::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Refinement that moves x by less than this has found nothing but rounding.
constexpr double settled_change = 0.01;
// Starts in a row that may fail to halve the residual.
constexpr int most_stalls = 3;

// A power of two, so that scaling changes no digit.
double scale_to_unit(double norm) {
  return std::ldexp(1.0, -std::clamp(std::ilogb(norm), -1000, 1000));
}

template <Scalar T>
double entries_in_row(const Outline<T>& outline) {
  if (outline.stencil) return static_cast<double>(outline.stencil->points.size());
  return static_cast<double>(outline.entries) / static_cast<double>(outline.rows);
}

}  // namespace

template <Scalar T>
Refinement<T>::Refinement(Engine<T>& engine, const Options& options, Report& report,
                          Stopwatch stopwatch, bool has_successor,
                          std::function<bool(Index)> affords)
    : engine_(engine),
      iterate_(engine.iterate()),
      options_(options),
      report_(report),
      stopwatch_(stopwatch),
      has_successor_(has_successor),
      affords_(std::move(affords)),
      earlier_iterations_(report.iterations),
      limit_(options.max_iterations.value_or(report.iterations +
                                             std::max<Index>(1000, 10 * engine.outline().rows))),
      accuracy_{.tolerance = options.tolerance.value_or(0),
                .absolute_tolerance = options.absolute_tolerance,
                .epsilon = epsilon,
                .scaled_matrix_norm = std::sqrt(std::max(1.0, entries_in_row(engine.outline()))),
                .matrix_scale = iterate_.matrix_scale(),
                .b = iterate_.measure_b()} {}

template <Scalar T>
Verdict Refinement<T>::run(const Matrix<T>& matrix, View<const T> b, bool x_is_zero) {
  matrix_ = &matrix;
  b_ = b;
  if (x_is_zero) {
    verify();
  } else {
    take_guess();
  }
  if (report_.history.empty()) report_.history.push_back(report_.relative_residual);
  engine_.matrix().set_centred(false);
  if (const auto verdict = find_contradiction()) return *verdict;
  const bool must_iterate = options_.fixed_iterations && limit_ > 0 && residual_.plain > 0;
  if (const auto verdict = judge({}, 0); verdict && !must_iterate) return *verdict;
  if (is_direct() && !engine_.factors()->exist()) return lack_factors();
  return refine();
}

template <Scalar T>
Verdict Refinement<T>::refine() {
  Headway progress{.best = accuracy_.worse_relative(residual_)};
  for (std::uint32_t number = 0;; ++number) {
    const bool took_single_steps = takes_single_steps();
    const Cycle cycle = run_cycle(number);
    const bool has_failed =
        cycle.stop != Stop::reached || !(accuracy_.worse_relative(residual_) < progress.best / 2);
    const bool has_met_rounding = !is_direct() && cycle.stop == Stop::reached &&
                                  accuracy_.at_rounding_level(residual_, x_norm_);
    if (has_failed && !has_met_rounding && excess() > 1 &&
        (cycle.stop != Stop::cancelled || is_overdrawn_))
      weigh_parts();
    if (imbalance_) return *imbalance_;
    if (has_failed && cycle.stop != Stop::cancelled && may_look_for_source()) {
      if (const auto verdict = look_for_source(number)) return *verdict;
      if (excess() > 1 && report_.iterations < limit_) continue;
    }
    note_progress(cycle, progress);
    if (takes_single_steps() && !took_single_steps) progress.stalls = 0;
    if (const auto verdict = judge(cycle, progress.stalls)) return *verdict;
  }
}

template <Scalar T>
void Refinement<T>::note_progress(const Cycle& cycle, Headway& progress) const {
  auto& [best, least_change, least_direct_change, stalls] = progress;
  const double distance = accuracy_.worse_relative(residual_);
  stalls = distance < best / 2 ? 0 : stalls + 1;
  best = std::min(best, distance);
  // x can go on improving after its residual has sunk into the noise.
  if (cycle.stop == Stop::reached && cycle.change < least_change / 8) {
    least_change = cycle.change;
    stalls = std::min(stalls, 1);
  } else if (is_direct() && (cycle.stop == Stop::stagnated || is_solvable_) &&
             cycle.change > epsilon && cycle.change < least_direct_change / 2 &&
             accuracy_.at_rounding_level(residual_, x_norm_)) {
    // The rounding of a large, smooth correction held this run up. The next one's is smaller.
    least_direct_change = cycle.change;
    stalls = 0;
  }
}

// A guess must not stand in the way. Its own rounding can, where it is huge.
template <Scalar T>
void Refinement<T>::take_guess() {
  const Norms guess = iterate_.measure_x();
  x_norm_ = guess.plain;
  const bool is_noisy = accuracy_.excess(accuracy_.product_noise(x_norm_)) > 0.1;
  if (is_noisy && engine_.outline().rows_sum_to_zero) {
    iterate_.clear_correction();
    x_norm_ = iterate_.correct(1, guess.mean);
  }
  verify();
  // Factors gain nothing from what a method that failed has left.
  const bool is_leftover = is_direct() && !report_.attempts.empty() && excess() > 1;
  if (is_noisy && (is_leftover || !(accuracy_.worse_relative(residual_) < 0.99))) {
    iterate_.clear_x();
    x_norm_ = 0;
    verify();
  }
}

// Empty if another cycle is worth running.
template <Scalar T>
std::optional<Verdict> Refinement<T>::judge(const Cycle& cycle, int stalls) const {
  if (excess() <= 1) return Verdict{};
  if (is_overdrawn_) {
    return Verdict{Status::not_converged, "", "was too slow", Retry::if_factors_fail};
  }
  if (cycle.stop == Stop::cancelled) return Verdict{Status::cancelled, "the caller asked to stop."};
  // In double, factors can solve a matrix that only its rounding to float has made regular.
  const bool is_noise = is_direct() && engine_.factors()->seem_singular() && !is_solvable_ &&
                        report_.relative_residual > 0.1;
  if (cycle.confirmed.value_or(false) && stalls > 0 && !is_noise &&
      accuracy_.at_rounding_level(residual_, x_norm_)) {
    return Verdict{Status::at_precision_limit,
                   "the tolerance is below what this precision can reach; x is as accurate as a "
                   "direct solver's would be."};
  }
  const bool at_limit = report_.iterations >= limit_;
  const bool is_hopeless = cycle.stop == Stop::stagnated || cycle.stop == Stop::singular;
  if (!at_limit && cycle.stop != Stop::indefinite && stalls < (is_hopeless ? 1 : most_stalls)) {
    return std::nullopt;
  }
  if (const auto verdict = find_unreachable_sign()) return verdict;
  const bool at_callers_limit = at_limit && options_.max_iterations;
  if (!at_callers_limit && looks_singular(cycle)) {
    return Verdict{
        Status::singular,
        "the matrix is singular to working precision, and no solution stands out from the noise.",
        "found the matrix singular"};
  }
  if (!at_limit) return give_up(cycle);
  return Verdict{Status::not_converged,
                 fmt::format("the limit of {} iterations came first.", limit_),
                 at_callers_limit ? nullptr : "ran out of iterations"};
}

template <Scalar T>
bool Refinement<T>::is_misapplied() const {
  return !engine_.outline().hermitian &&
         (report_.method == Method::cg || report_.method == Method::minres);
}

template <Scalar T>
Verdict Refinement<T>::give_up(const Cycle& cycle) const {
  const char* fault = "stagnated";
  if (cycle.stop == Stop::breakdown) fault = "broke down";
  if (cycle.stop == Stop::indefinite) fault = "found the matrix indefinite";
  const char* hint = "";
  if (report_.preconditioner == Preconditioner::Kind::user) {
    hint = "; check that the preconditioner is finite and regular";
  }
  if (is_misapplied()) hint = "; it needs a symmetric or Hermitian matrix";
  const bool met_zero_pivot = report_.method == Method::tridiagonal && cycle.stop == Stop::singular;
  if (met_zero_pivot) fault = "found the matrix singular";
  const bool is_breakdown =
      (cycle.stop == Stop::breakdown || met_zero_pivot) && options_.method != Method::automatic;
  return {is_breakdown ? Status::breakdown : Status::not_converged,
          fmt::format("{} {} at iteration {}{}.", name(report_.method), fault, report_.iterations,
                      hint),
          fault, Retry::never, met_zero_pivot};
}

template <Scalar T>
Verdict Refinement<T>::lack_factors() const {
  if (engine_.factors()->outgrew()) {
    return {Status::not_converged, "the factors outgrew their ceiling.", "outgrew its ceiling",
            Retry::with_more_room};
  }
  return {Status::not_converged, "the factorisation met a pivot of zero.", "met a pivot of zero"};
}

template <Scalar T>
typename Refinement<T>::Cycle Refinement<T>::run_cycle(std::uint32_t number) {
  Krylov<T>& method = engine_.method();
  const Norms source = x_norm_ == 0 ? accuracy_.b : iterate_.drop_noise();
  if (source.plain == 0) return {Stop::reached, 0, true};
  const double scale = scale_to_unit(watched(source));
  const double norm =
      iterate_.seed(method.starting_residual(), x_norm_ == 0, scale,
                    engine_.outline().columns_sum_to_zero ? source.mean : std::complex<double>());
  if (norm == 0) return {Stop::reached, 0, accuracy_.shows_solution(residual_, residual_)};

  if (method.adds_to_correction()) iterate_.clear_correction();
  method.start(control_for(norm, number));
  auto& control = engine_.executor().template state<Control>();
  Cycle cycle;
  while (true) {
    cycle.stop = run_method(scale);
    if (is_direct() && cycle.stop != Stop::reached && cycle.stop != Stop::cancelled) weigh_parts();
    add_correction(cycle, source, scale);
    verify();
    // Only the rows of small scale may still be failing. Going on keeps what the method has learnt.
    const double next_target = 0.7 * control.residual / excess();
    const bool agrees = watched(residual_) * scale < 1.5 * control.residual;
    if (cycle.stop != Stop::reached || cycle.confirmed.has_value() || excess() <= 1 || !agrees ||
        takes_single_steps() || next_target < 4 * epsilon * norm || report_.iterations >= limit_) {
      return cycle;
    }
    iterate_.clear_correction();
    control.target = next_target;
    control.halt(Stop::running);
    method.resume();
  }
}

template <Scalar T>
Control Refinement<T>::control_for(double norm, std::uint32_t number) const {
  Control control;
  control.limit = limit_ - report_.iterations;
  control.residual = control.milestone = norm;
  // A later start aims well past the tolerance, so that it is also the last.
  const double reduction = number == 0 ? 0.99 / excess() : std::min(0.5 / excess(), 0.1);
  control.target = norm * std::max(reduction, 4 * epsilon);
  control.ceiling = norm / std::min(epsilon, 1e-10);
  control.has_successor = has_successor_ && options_.method == Method::automatic;
  control.seed = static_cast<std::uint32_t>(mix_bits(number));

  // GMRES and MINRES never go up, so any steady fall is progress. The other two wander, and may
  // show nothing for several times n iterations; BiCGSTAB gets that long only if it is the last
  // hope.
  const Index rows = engine_.outline().rows;
  const bool is_monotone = report_.method == Method::gmres || report_.method == Method::minres;
  const bool is_patient = report_.method == Method::cg || (!is_monotone && !control.has_successor);
  control.progress = is_monotone ? 0.95 : 0.5;
  control.patience = std::min<Index>(1000, 20 + 4 * rows) +
                     (is_patient ? 4 * rows : 4 * static_cast<Index>(std::sqrt(rows)));
  if (is_direct()) {
    // Good factors gain many digits in a step. The last rung has only GMRES to make up for its
    // shift.
    const bool is_last = engine_.recipe().rung == Rung::least_squares;
    control.progress = is_last ? 0.5 : 0.1;
    control.patience = is_last ? 24 : 6;
    if (takes_single_steps()) control.target = 0.7 * norm;
  } else if (is_on_trial()) {
    control.progress = engine_.recipe().trial->progress;
    control.patience = engine_.recipe().trial->patience;
  } else if (!control.has_successor) {
    control.patience = std::max(control.patience, options_.max_iterations.value_or(0) / 4);
  }
  if (engine_.matrix().centred()) control.target = norm * std::sqrt(epsilon);
  // A method that is slow here is most likely up against a b that has no solution.
  if (may_look_for_source()) {
    const bool is_multigrid = report_.preconditioner == Preconditioner::multigrid;
    control.patience = std::min(control.patience, is_multigrid ? 10 : plain_window());
  }
  if (options_.fixed_iterations) {
    control.target = norm * epsilon * epsilon;  // below this, single precision soon underflows
    control.patience = limit_;
  }
  return control;
}

template <Scalar T>
Stop Refinement<T>::run_method(double scale) {
  Index noted = engine_.executor().template state<Control>().iterations;
  bool cancelled = false;
  const auto watch = [&](const Control& control) {
    for (; noted < control.iterations; ++noted, ++report_.iterations) {
      const double norm = control.history[noted % Control::history_length];
      report_.history.push_back(std::isfinite(norm) ? norm / scale / watched(accuracy_.b)
                                                    : report_.history.back());
    }
    cancelled =
        cancelled ||
        (options_.progress &&
         !options_.progress({report_.iterations, report_.history.back(), stopwatch_.seconds()}));
    // A run that has gained two thirds of its digits is worth half as long again.
    const Index own = report_.iterations - earlier_iterations_;
    const bool is_near = std::pow(control.residual, 1.5) < control.target;
    if (control.stop() != Stop::reached && !affords_(is_near ? 2 * own / 3 : own))
      is_overdrawn_ = true;
    if (cancelled) is_overdrawn_ = false;
    if (!cancelled && control.stop() == Stop::running && has_stalled()) weigh_parts();
    return !cancelled && !is_overdrawn_ && !imbalance_;
  };
  return iterate_until_halted(engine_.executor(), engine_.method(), engine_.longest_burst(),
                              std::cref(watch));
}

// A correction is left out if it is not finite, or if its run fell short and made matters worse. A
// run that was merely cut off may be a little worse, as CG's often is.
template <Scalar T>
void Refinement<T>::add_correction(Cycle& cycle, const Norms& source, double scale) {
  const Norms correction = iterate_.measure_correction();
  const double size = correction.plain / scale;
  const double doubt = accuracy_.doubt(size, source);
  // Where a solution is known to exist, factors do not make a vast correction out of nothing.
  const bool is_trusted = is_direct() && is_solvable_;
  const double growth =
      engine_.executor().template state<Control>().residual / scale / watched(source);
  const bool was_cut_off = cycle.stop == Stop::limit || cycle.stop == Stop::cancelled;
  const double allowed_growth = was_cut_off ? 1 / std::sqrt(epsilon) : 1;
  // A failed trial leaves every mode in the residual, where a smooth b has few. That costs the next
  // method more than a small gain saves it.
  const bool is_in_the_way = is_on_trial() && !was_cut_off && !(growth < 1e-4);
  const bool does_harm =
      cycle.stop != Stop::reached &&
      (is_in_the_way || !(growth <= allowed_growth && (is_trusted || doubt <= allowed_growth)));
  // A residual that stays small beside a vast correction has found the null space.
  if (does_harm && !was_cut_off && growth <= 1 && doubt > 1) cycle.stop = Stop::singular;
  // Pivots that are rounding can make x so vast that b is lost even in twice the precision.
  const bool hides_b =
      is_direct() && engine_.factors()->seem_singular() &&
      epsilon * accuracy_.doubt(size, accuracy_.b) > std::max(accuracy_.tolerance, 1e-10);
  if (hides_b) cycle.stop = Stop::singular;
  if (does_harm || hides_b || !(size + x_norm_ < std::numeric_limits<Real<T>>::max())) {
    cycle.change = infinity;
    return;
  }
  if (cycle.stop == Stop::reached && cycle.change + size / x_norm_ < settled_change &&
      accuracy_.at_rounding_level(residual_, x_norm_)) {
    cycle.confirmed = confirms(scale, doubt);
  }
  x_norm_ = iterate_.correct(
      1 / scale, engine_.outline().rows_sum_to_zero ? correction.mean : std::complex<double>());
  cycle.change += ratio(size, x_norm_);
}

template <Scalar T>
bool Refinement<T>::confirms(double scale, double doubt) const {
  if (engine_.outline().storage == Storage::user) {
    // Without entries there is no exact residual, so only a clear case passes.
    return doubt < std::sqrt(epsilon) && report_.relative_residual < 0.1;
  }
  return accuracy_.shows_solution(
      iterate_.try_correction(1 / scale, engine_.method().starting_residual()), residual_);
}

template <Scalar T>
void Refinement<T>::verify() {
  residual_ = accuracy_.b;
  if (x_norm_ > 0) {
    // The quick residual will do where its own rounding can change neither the verdict nor the
    // figure.
    const double margin = accuracy_.excess(accuracy_.residual_noise(x_norm_));
    const bool exactly = !(margin < 0.25);
    residual_ = iterate_.find_residual(exactly);
    if (!exactly && (std::abs(excess() - 1) < margin || margin > std::max(0.01, excess() / 4)))
      residual_ = iterate_.find_residual(true);
  }
  if (std::isnan(residual_.plain)) {
    if (engine_.outline().storage == Storage::user) {
      throw BadInput("the operator gives NaN or infinity for a finite x.");
    }
    residual_ = {infinity, infinity, {}};
  }
  const Norms shares = accuracy_.relative(residual_);
  report_.relative_residual = shares.plain;
  report_.scaled_residual = shares.scaled;
}

#define SPILLWAY_INSTANTIATE(T) template class Refinement<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
