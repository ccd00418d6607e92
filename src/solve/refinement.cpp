#include "solve/refinement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "krylov/loop.hpp"

namespace spillway::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Refinement that moves x by less than this has found nothing but rounding.
constexpr double settled_change = 0.01;
// Starts in a row that may fail to halve the residual.
constexpr int most_stalls = 3;

double ratio(double value, double goal) { return value == 0 ? 0 : value / goal; }

// A power of two, so that scaling changes no digit.
double scale_to_unit(double norm) {
  return std::ldexp(1.0, -std::clamp(std::ilogb(norm), -1000, 1000));
}

}  // namespace

template <Scalar T>
Refinement<T>::Refinement(Engine<T>& engine, const Options& options, Report& report,
                          Clock::time_point start, bool has_successor)
    : engine_(engine),
      iterate_(engine.iterate()),
      options_(options),
      report_(report),
      start_(start),
      has_successor_(has_successor),
      tolerance_(options.tolerance.value_or(0)),
      limit_(options.max_iterations.value_or(std::max<Index>(1000, 10 * engine.outline().rows))) {}

template <Scalar T>
const char* Refinement<T>::run(bool x_is_zero) {
  b_ = iterate_.measure_b();
  x_norm_ = x_is_zero ? 0 : iterate_.measure_x().plain;
  verify();
  // A guess is dropped if it cannot be improved on in this precision: the answer to b = 0 is 0.
  if (x_norm_ > 0 && !(residual_.plain * epsilon * epsilon < b_.plain)) {
    iterate_.clear_x();
    x_norm_ = 0;
    verify();
  }
  if (report_.history.empty()) report_.history.push_back(report_.relative_residual);
  if (excess() > 1 && is_plainly_singular()) return nullptr;

  double best = infinity;
  int stalls = 0;
  Cycle cycle;
  for (std::uint32_t number = 0;; ++number) {
    const bool must_iterate = options_.fixed_iterations && number == 0 && residual_.plain > 0;
    if (excess() <= 1 && !(must_iterate && limit_ > 0)) {
      conclude(Status::converged);
      return nullptr;
    }
    const double distance = std::max(report_.relative_residual, report_.scaled_residual);
    stalls = distance < best / 2 ? 0 : stalls + 1;
    best = std::min(best, distance);
    if (cycle.stop == Stop::reached && stalls > 0 && at_rounding_level()) {
      if (cycle.change < settled_change) {
        conclude(Status::at_precision_limit,
                 "the tolerance is below what this precision can reach; x is as accurate as a "
                 "direct solver's would be.");
        return nullptr;
      }
      if (stalls >= most_stalls) return give_up(Stop::singular);
    }
    const bool hopeless = cycle.stop == Stop::stagnated || cycle.stop == Stop::singular;
    if (cycle.stop == Stop::cancelled || report_.iterations >= limit_) {
      return give_up(cycle.stop == Stop::cancelled ? Stop::cancelled : Stop::limit);
    }
    if (cycle.stop == Stop::indefinite || stalls >= (hopeless ? 1 : most_stalls)) {
      return give_up(cycle.stop);
    }
    cycle = run_cycle(number);
  }
}

// Zero rows, and the constants as a null space, show at once whether b can be reached.
template <Scalar T>
bool Refinement<T>::is_plainly_singular() {
  const Outline<T>& outline = engine_.outline();
  const double allowed = std::max(tolerance_, options_.absolute_tolerance / b_.plain);
  if (const auto conflict = iterate_.find_conflict(b_.plain);
      conflict && conflict->share > allowed) {
    conclude(Status::singular,
             fmt::format("row {} (counted from 0) of the matrix is zero, but that element of b is "
                         "not, so there is no solution.",
                         conflict->first_row));
    return true;
  }
  const auto rows = static_cast<double>(outline.rows);
  const double unreachable = std::abs(b_.mean) * std::sqrt(rows) / b_.plain;
  if (outline.columns_sum_to_zero && unreachable > std::max(allowed, 4 * epsilon)) {
    conclude(Status::singular,
             fmt::format("each column of the matrix sums to zero but b does not, so there is no "
                         "solution: the relative residual cannot fall below {:.2g}. Subtract b's "
                         "mean.",
                         unreachable));
    return true;
  }
  return false;
}

template <Scalar T>
typename Refinement<T>::Cycle Refinement<T>::run_cycle(std::uint32_t number) {
  Krylov<T>& method = engine_.method();
  // A later start aims well past the tolerance, so that it is also the last.
  const double reduction = number == 0 ? 0.99 / excess() : std::min(0.5 / excess(), 0.1);
  const Norms source = x_norm_ == 0 ? b_ : iterate_.drop_noise();
  if (source.plain == 0) return {Stop::reached, 0};
  const double scale = scale_to_unit(source.plain);
  const double norm =
      iterate_.seed(method.starting_residual(), x_norm_ == 0, scale,
                    engine_.outline().columns_sum_to_zero ? source.mean : std::complex<double>());
  if (norm == 0) return {Stop::reached, 0};

  iterate_.clear_correction();
  method.start(control_for(norm, reduction, number));
  Control& control = engine_.executor().template state<Control>();
  Cycle cycle;
  while (true) {
    cycle.stop = run_method(scale);
    cycle.change += add_correction(cycle.stop, scale, norm);
    verify();
    // Only the rows of small scale may still be failing. Going on keeps what the method has learnt.
    const double next_target = 0.7 * control.residual / excess();
    const bool agrees = residual_.plain * scale < 1.5 * control.residual;
    if (cycle.stop != Stop::reached || excess() <= 1 || !agrees ||
        next_target < 4 * epsilon * norm || report_.iterations >= limit_) {
      return cycle;
    }
    iterate_.clear_correction();
    control.target = next_target;
    control.halt(Stop::running);
    method.resume();
  }
}

template <Scalar T>
Control Refinement<T>::control_for(double norm, double reduction, std::uint32_t number) const {
  const auto rows = static_cast<double>(engine_.outline().rows);
  Control control;
  control.limit = limit_ - report_.iterations;
  control.residual = control.milestone = norm;
  control.target = norm * std::max(reduction, 4 * epsilon);
  control.ceiling = norm / (epsilon * epsilon);
  // CG's error falls even while its residual does not, for up to n iterations.
  control.patience =
      1000 + static_cast<Index>(report_.method == Method::cg ? rows : 4 * std::sqrt(rows));
  control.has_successor = has_successor_;
  control.seed = static_cast<std::uint32_t>(mix_bits(number));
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
      report_.history.push_back(control.history[noted % Control::history_length] / scale /
                                b_.plain);
    }
    cancelled =
        cancelled ||
        (options_.progress &&
         !options_.progress({report_.iterations, report_.history.back(), seconds_since(start_)}));
    return !cancelled;
  };
  return iterate_until_halted(engine_.executor(), engine_.method(), engine_.iteration_bytes(),
                              watch);
}

// Returns the correction's size relative to x. One that is not finite is left out, and so is one
// from a failed run that made matters worse.
template <Scalar T>
double Refinement<T>::add_correction(Stop stop, double scale, double starting_norm) {
  const bool failed = stop != Stop::reached && stop != Stop::limit && stop != Stop::cancelled;
  if (failed && !(engine_.executor().template state<Control>().residual <= starting_norm)) return 0;
  const Norms correction = iterate_.measure_correction();
  const double size = correction.plain / scale;
  if (!(size + x_norm_ < std::numeric_limits<Real<T>>::max())) return infinity;
  x_norm_ = iterate_.correct(
      1 / scale, engine_.outline().rows_sum_to_zero ? correction.mean : std::complex<double>());
  return ratio(size, x_norm_);
}

template <Scalar T>
void Refinement<T>::verify() {
  const auto take = [&](const Norms& residual) {
    residual_ = residual;
    report_.relative_residual = ratio(residual.plain, b_.plain);
    report_.scaled_residual = engine_.outline().storage == Storage::user || !(b_.scaled > 0)
                                  ? report_.relative_residual
                                  : ratio(residual.scaled, b_.scaled);
  };
  if (x_norm_ == 0) {
    take(b_);
    return;
  }
  // The quick residual will do where its own rounding cannot change the verdict.
  const Norms noise = rounding();
  const double doubt = std::max(noise.plain / b_.plain, noise.scaled / b_.scaled) / tolerance_;
  const bool exactly = !(doubt < 0.01);
  take(iterate_.find_residual(exactly));
  if (!exactly && std::abs(excess() - 1) < doubt) take(iterate_.find_residual(true));
}

template <Scalar T>
double Refinement<T>::excess() const {
  if (std::isnan(residual_.plain)) return infinity;
  return std::min(ratio(residual_.plain, options_.absolute_tolerance),
                  ratio(std::max(report_.relative_residual, report_.scaled_residual), tolerance_));
}

// The residual that rounding alone may leave: a few ε·(‖A‖‖x‖ + ‖b‖).
template <Scalar T>
Norms Refinement<T>::rounding() const {
  const Outline<T>& outline = engine_.outline();
  const double entries_in_row =
      outline.stencil ? static_cast<double>(outline.stencil->points.size())
                      : static_cast<double>(outline.entries) / static_cast<double>(outline.rows);
  const double x_share = std::sqrt(std::max(entries_in_row, 1.0)) * x_norm_;
  return {2 * epsilon * (iterate_.matrix_scale() * x_share + b_.plain),
          2 * epsilon * (x_share + b_.scaled),
          {}};
}

template <Scalar T>
bool Refinement<T>::at_rounding_level() const {
  const Norms noise = rounding();
  return residual_.plain <= noise.plain && residual_.scaled <= noise.scaled;
}

template <Scalar T>
const char* Refinement<T>::give_up(Stop stop) {
  const Outline<T>& outline = engine_.outline();
  const auto method = name(report_.method);
  if (stop == Stop::cancelled) {
    conclude(Status::cancelled, "the solve was cancelled.");
    return nullptr;
  }
  if (stop == Stop::limit) {
    conclude(Status::not_converged, fmt::format("the limit of {} iterations came first.", limit_));
    return nullptr;
  }
  // Rows of very different scales can look singular when they are not, and CG and MINRES prove
  // nothing about a matrix that is not Hermitian.
  const bool misapplied =
      !outline.hermitian && (report_.method == Method::cg || report_.method == Method::minres);
  if (stop == Stop::singular && !misapplied &&
      outline.least_row_scale > std::sqrt(epsilon) * outline.greatest_row_scale) {
    conclude(Status::singular,
             "the matrix is singular to working precision, and no solution stands out from the "
             "noise.");
    return nullptr;
  }
  const char* fault = "stagnated";
  if (stop == Stop::breakdown) fault = "broke down";
  if (stop == Stop::indefinite) fault = "found the matrix indefinite";
  const bool forced = options_.method != Method::automatic;
  conclude(stop == Stop::breakdown && forced ? Status::breakdown : Status::not_converged,
           fmt::format("{} {} after {} iterations{}.", method, fault, report_.iterations,
                       misapplied ? "; it needs a symmetric or Hermitian matrix" : ""));
  return fault;
}

template <Scalar T>
void Refinement<T>::conclude(Status status, std::string message) {
  const Outline<T>& outline = engine_.outline();
  report_.status = status;
  report_.message = std::move(message);
  report_.unique =
      status != Status::singular && !outline.rows_sum_to_zero && !outline.first_zero_row;
}

#define SPILLWAY_INSTANTIATE(T) template class Refinement<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
