#include "spillway/solve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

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

void check_columns(Index rows, Index columns, Index size, const char* label) {
  if (columns < 0 || columns > Columns::most) {
    throw BadInput(
        fmt::format("there are {} columns; there must be from 0 to {}.", columns, Columns::most));
  }
  if (rows == 0 ? size != 0 : (size % rows != 0 || size / rows != columns)) {
    throw BadInput(
        fmt::format("{} has {} elements, which is not {} columns of the matrix's {} rows.", label,
                    size, columns, rows));
  }
}

// A column that is left out has no residual, and its x is zero unless the caller gave one.
template <Scalar T>
Report left_out(const detail::Session<T>& session, Status status, std::string message, View<T> x,
                bool from_zero) {
  if (from_zero) {
    detail::Runtime& runtime = session.options().context.runtime();
    runtime.zero(x.data(), x.place(), x.size() * Index{sizeof(T)});
    runtime.wait(x.place());
  }
  Report report;
  report.status = status;
  report.relative_residual = report.scaled_residual = std::numeric_limits<double>::quiet_NaN();
  report.method = session.plan().method;
  report.preconditioner = session.plan().preconditioner;
  report.device = session.plan().device;
  report.message = std::move(message);
  return report;
}

template <Scalar T>
std::vector<Report> solve_columns(detail::Session<T>& session, View<const T> b, View<T> x,
                                  Index columns, bool from_zero) {
  session.check_places(b, x);
  std::vector<Report> reports;
  for (Index column = 0; column < columns; ++column) {
    const Index rows = b.size() / columns;
    const View<const T> one_b(b.data() + column * rows, rows, b.place());
    const View<T> one_x(x.data() + column * rows, rows, x.place());
    if (column > 0 && reports.back().status == Status::cancelled) {
      reports.push_back(
          left_out(session, Status::cancelled, "the caller asked to stop.", one_x, from_zero));
      continue;
    }
    try {
      reports.push_back(solve_into(session, one_b, one_x, from_zero));
    } catch (const BadInput& fault) {
      reports.push_back(left_out(session, Status::bad_input, fault.what(), one_x, from_zero));
    }
  }
  return reports;
}

std::size_t first_failure(const std::vector<Report>& reports, const Options& options) {
  const auto failed = [&](const Report& report) { return is_failure(report, options); };
  return std::ranges::find_if(reports, failed) - reports.begin();
}

std::string describe_failure(const Report& report) {
  std::string text = fmt::format("{}: {}", name(report.status), report.message);
  if (std::isnan(report.relative_residual)) return text;
  return fmt::format("{} The relative residual is {:.3g}.", text, report.relative_residual);
}

}  // namespace

NotSolved::NotSolved(Report report) : Error(describe_failure(report)) {
  std::vector<Report> one;
  one.push_back(std::move(report));
  reports_ = std::make_shared<const std::vector<Report>>(std::move(one));
}

NotSolved::NotSolved(std::vector<Report> reports, std::size_t failed)
    : Error(fmt::format("{} of {} right-hand sides were solved. Column {} (counted from 0) is {}",
                        std::ranges::count_if(reports, &Report::succeeded), reports.size(), failed,
                        describe_failure(reports.at(failed)))),
      reports_(std::make_shared<const std::vector<Report>>(std::move(reports))),
      failed_(failed) {}

template <Scalar T>
Solutions<T> detail::solve(const Matrix<T>& matrix, View<const T> b, Index columns,
                           const Options& options) {
  if (matrix.rows() == matrix.columns()) check_columns(matrix.rows(), columns, b.size(), "b");
  const auto solves = static_cast<int>(std::clamp<Index>(columns, 1, Columns::most));
  Job<T> job = job_with_vectors<T>(b.place(), 1, solves);
  job.columns = std::max<Index>(columns, 1);
  Session<T> session(matrix, options, std::move(job));
  Vector<T> x(Unset{}, b.size(), b.place(), session.options().context);
  std::vector<Report> reports = solve_columns<T>(session, b, x, columns, true);
  const std::size_t failed = first_failure(reports, options);
  if (failed == reports.size()) return {std::move(x), std::move(reports)};
  NotSolved failure(std::move(reports), failed);
  failure.keep(std::move(x));
  throw NotSolved(failure);
}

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
std::vector<Report> Solver<T>::solve(View<const T> b, View<T> x, Columns columns) {
  check_columns(session_->rows(), columns.count, b.size(), "b");
  check_columns(session_->rows(), columns.count, x.size(), "x");
  std::vector<Report> reports = solve_columns(*session_, b, x, columns.count, false);
  const std::size_t failed = first_failure(reports, session_->options());
  if (failed < reports.size()) throw NotSolved(std::move(reports), failed);
  return reports;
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

#define SPILLWAY_INSTANTIATE(T)                                                                \
  template class Solver<T>;                                                                    \
  template Solutions<T> detail::solve(const Matrix<T>&, View<const T>, Index, const Options&); \
  template Solution<T> detail::solve(const Matrix<T>&, View<const T>, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
