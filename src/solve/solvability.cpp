// The part of `Refinement` that decides whether a system has no solution.
#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "solve/floating_parts.hpp"
#include "solve/refinement.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
Verdict unreachable_source(std::complex<double> source) {
  std::string amount = fmt::format("{:.4g}", source.real());
  if (is_complex<T>) amount += fmt::format("{:+.4g}i", source.imag());
  return {
      Status::singular,
      fmt::format(
          "each row of the matrix sums to zero, to within rounding, and b has a part "
          "that no x can cancel, so there is no solution. That part is about {} in each element.",
          amount)};
}

}  // namespace

// Zero rows, and the constants as a null space, show at once whether b can be reached.
template <Scalar T>
std::optional<Verdict> Refinement<T>::find_contradiction() const {
  const Outline<T>& outline = engine_.outline();
  const Norms& b = accuracy_.b;
  // A zero row has no scale of its own, and must not hide behind a huge one.
  const auto conflict = iterate_.find_conflict(b.plain);
  if (conflict &&
      accuracy_.excess({conflict->norm, conflict->norm / outline.least_row_scale, {}}) > 1) {
    return Verdict{Status::singular,
                   fmt::format("row {} (counted from 0) of the matrix is zero, but that element of "
                               "b is not, so there is no solution.",
                               conflict->first_row)};
  }
  const double unreachable = std::abs(b.mean) * std::sqrt(static_cast<double>(outline.rows));
  if (outline.columns_sum_to_zero && unreachable > 4 * epsilon * b.plain &&
      accuracy_.excess({unreachable, 0, {}}) > 1) {
    return Verdict{
        Status::singular,
        fmt::format("each column of the matrix sums to zero, to within rounding, but b does not, "
                    "so there is no solution: the relative residual cannot fall below {:.2g}. "
                    "Subtract b's mean.",
                    unreachable / b.plain)};
  }
  return find_unreachable_sign();
}

// A generator's rows cancel under some weights, none negative. So no x can change the weighted
// mean of the residual, and one that is of one sign stays at least as large as its least element.
template <Scalar T>
std::optional<Verdict> Refinement<T>::find_unreachable_sign() const {
  const Outline<T>& outline = engine_.outline();
  if (!outline.is_generator || !outline.diagonal_of_one_sign || outline.columns_sum_to_zero ||
      !std::isfinite(residual_.plain))
    return std::nullopt;
  const double least =
      iterate_.least_of_one_sign(x_norm_ == 0, 1) - accuracy_.residual_noise(x_norm_).plain;
  if (!(least > 0 && accuracy_.excess({least, 0, {}}) > 1)) return std::nullopt;
  return Verdict{Status::singular,
                 "each row of the matrix sums to zero, to within rounding, and b has a part of one "
                 "sign that no x can cancel, so there is no solution."};
}

// Whether the latest iterations have failed to halve the residual of the one before them.
template <Scalar T>
bool Refinement<T>::has_stalled() const {
  const Index window = engine_.recipe().is_lean() ? plain_window() : 20;
  const auto& history = report_.history;
  return report_.iterations - earlier_iterations_ > window &&
         !(history.back() < history[history.size() - 1 - window] / 2);
}

// This reads the matrix on the host, so it waits until a method is in trouble.
template <Scalar T>
void Refinement<T>::weigh_parts() {
  const Outline<T>& outline = engine_.outline();
  // A constant stencil floats as a whole or not at all.
  const bool is_constant = outline.stencil && outline.stencil->varying_points() == 0;
  if (std::exchange(has_weighed_parts_, true) || options_.fixed_iterations ||
      outline.storage == Storage::user || !outline.hermitian ||
      !(outline.rows_sum_to_zero || (outline.diagonal_dominates && !is_constant))) {
    return;
  }
  const Index room = options_.host_memory
                         ? options_.host_memory->bytes() - engine_.memory().host_bytes
                         : options_.context.runtime().host().free_bytes();
  const double b_norm = accuracy_.b.plain;
  if (b_norm == 0 || imbalance_bytes(outline, b_.place()) > room) return;

  const Imbalance found = find_imbalance(*matrix_, b_, b_norm, options_.context);
  if (found.norm <= 4 * epsilon * b_norm || accuracy_.excess({found.norm, 0, {}}) <= 1) {
    // A graph's Laplacian has no null vectors but its parts' constants.
    is_solvable_ = outline.is_generator;
    return;
  }
  imbalance_ = Verdict{
      Status::singular,
      fmt::format(
          "row {} (counted from 0) is in a connected part of {} rows that each sum to zero, "
          "to within rounding, but b does not sum to zero there, so there is no solution: "
          "the relative residual cannot fall below {:.2g}. Subtract b's mean in each such "
          "part.",
          found.first_row, found.rows, found.norm / b_norm)};
}

template <Scalar T>
bool Refinement<T>::may_look_for_source() const {
  const Outline<T>& outline = engine_.outline();

  return outline.has_unknown_range() && outline.is_generator && !has_looked_for_source_ &&
         !is_misapplied() && !options_.fixed_iterations && report_.iterations < limit_ &&
         excess() > 1 && !accuracy_.at_rounding_level(residual_, x_norm_);
}

// For a generator no A x is a constant, so A x + μ·1 = b has solutions, and μ is the source
// that keeps b out of reach.
template <Scalar T>
std::optional<Verdict> Refinement<T>::look_for_source(std::uint32_t& number) {
  has_looked_for_source_ = true;
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds && report_.iterations < limit_; ++round) {
    engine_.matrix().set_centred(true);
    const Cycle cycle = run_cycle(++number);
    engine_.matrix().set_centred(false);
    if (excess() <= 1 || cycle.stop == Stop::cancelled) return judge(cycle, 0);
    if (accuracy_.at_rounding_level(residual_, x_norm_)) break;
    const std::complex<double> source = residual_.mean;
    const double size = std::abs(source);
    if (size > 0 && iterate_.least_of_one_sign(x_norm_ == 0, source / size) > size / 2) {
      return unreachable_source<T>(source);
    }
    if (cycle.stop != Stop::reached) break;
  }
  return std::nullopt;
}

template <Scalar T>
bool Refinement<T>::looks_singular(const Cycle& cycle) const {
  if (is_solvable_ || report_.method == Method::tridiagonal) return false;
  // With partial pivoting, refinement fails only if A's inverse is lost in rounding. A run that
  // solved the system, but for the range of x, shows no such thing.
  if (is_direct()) {
    const bool overflows = cycle.stop == Stop::reached && std::isinf(cycle.change);
    return !overflows &&
           (engine_.factors()->seem_singular() || engine_.recipe().rung != Rung::quick);
  }
  // Rows of very different scales, or a preconditioner, can look singular when A is not.
  if (is_misapplied() || engine_.outline().has_unlike_rows()) return false;
  if (cycle.stop == Stop::singular && report_.preconditioner == Preconditioner::none) return true;
  // x has grown until A maps it to little but rounding.
  return !has_successor_ && accuracy_.doubt(x_norm_, residual_) > 0.01 &&
         accuracy_.doubt(x_norm_, accuracy_.b) > 0.01;
}

#define SPILLWAY_INSTANTIATE(T)                                                   \
  template std::optional<Verdict> Refinement<T>::find_contradiction() const;      \
  template std::optional<Verdict> Refinement<T>::find_unreachable_sign() const;   \
  template bool Refinement<T>::has_stalled() const;                               \
  template void Refinement<T>::weigh_parts();                                     \
  template bool Refinement<T>::may_look_for_source() const;                       \
  template std::optional<Verdict> Refinement<T>::look_for_source(std::uint32_t&); \
  template bool Refinement<T>::looks_singular(const Cycle&) const;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
