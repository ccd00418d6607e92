#include "spillway/solve.hpp"

#include <fmt/core.h>

#include "runtime/prefault.hpp"
#include "runtime/stopwatch.hpp"
#include "solve/session.hpp"

namespace spillway {
namespace {

// What a `Solver` is taken to be made for.
constexpr int usual_solves = 20;

bool is_failure(const Report& report, const Options& options) {
  const bool ran_its_course = options.fixed_iterations && report.status == Status::not_converged;
  return !report.succeeded() && !ran_its_course;
}

template <Scalar T>
detail::Job<T> job_with_vectors(Place place, int existing, int solves) {
  detail::Job<T> job;
  job.vectors = place;
  job.vectors_existing = existing;
  job.solves = solves;
  return job;
}

// An x on the host gets its pages while the GPU works, not while the answer comes back.
template <Scalar T>
Report solve_into(detail::Session<T>& session, View<const T> b, View<T> x, bool from_zero) {
  const Index host_bytes = x.place() == on_host ? x.size() * Index{sizeof(T)} : 0;
  const detail::PrefaultWhileWaiting pages(session.options().context.threads(), x.data(),
                                           host_bytes);
  return session.solve(b, x, from_zero);
}

}  // namespace

NotSolved::NotSolved(Report report)
    : Error(fmt::format("{}: {} The relative residual is {:.3g}.", name(report.status),
                        report.message, report.relative_residual)),
      report_(std::make_shared<const Report>(std::move(report))) {}

template <Scalar T>
Solution<T> detail::solve(const Matrix<T>& matrix, View<const T> b, const Options& options) {
  if (matrix.rows() == matrix.columns() && b.size() != matrix.rows()) {
    throw BadInput(
        fmt::format("the matrix has {} rows, but b has {} elements.", matrix.rows(), b.size()));
  }
  Session<T> session(matrix, options, job_with_vectors<T>(b.place(), 1, 1));
  const Stopwatch stopwatch;
  Vector<T> x(Unset{}, b.size(), b.place(), session.options().context);
  const double allocation_seconds = stopwatch.seconds();
  Report report = solve_into<T>(session, b, x, true);
  report.setup_seconds += allocation_seconds;
  if (!is_failure(report, options)) return {std::move(x), std::move(report)};
  NotSolved failure(std::move(report));
  failure.keep(std::move(x));
  throw NotSolved(failure);
}

template <Scalar T>
Solver<T>::Solver(const Options& options, const Matrix<T>& matrix)
    : session_(std::make_unique<detail::Session<T>>(
          matrix, options,
          job_with_vectors<T>(options.vectors.value_or(matrix.place().value_or(on_host)), 2,
                              usual_solves))) {
  session_->set_up();
}

template <Scalar T>
Solver<T>::Solver(Solver&&) noexcept = default;
template <Scalar T>
Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <Scalar T>
Solver<T>::~Solver() = default;

template <Scalar T>
Report Solver<T>::solve(View<const T> b, View<T> x) {
  Report report = solve_into(*session_, b, x, false);
  if (is_failure(report, session_->options())) throw NotSolved(std::move(report));
  return report;
}

template <Scalar T>
void Solver<T>::replace(const Matrix<T>& matrix) {
  session_->replace(matrix);
  session_->set_up();
}

template <Scalar T>
const Plan& Solver<T>::plan() const {
  return session_->plan();
}

template <Scalar T>
const Context& Solver<T>::context() const {
  return session_->options().context;
}

#define SPILLWAY_INSTANTIATE(T) \
  template class Solver<T>;     \
  template Solution<T> detail::solve(const Matrix<T>&, View<const T>, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
