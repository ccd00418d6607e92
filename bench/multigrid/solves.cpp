// Times whole warm solves with default options, by the wall clock: allocation, set-up, iterations,
// the final check and freeing the work space.
//
//   bench_solves cpu|gpu [SYSTEM[,WORD…]]…
//
// A system is a gallery name, one of amg/generators.hpp, or a Matrix Market file.
//
// A word is `float`, `complex`, `random` (the right-hand side), `csr` (hand the matrix over as CSR,
// where the solve runs), `host` (b and x lie in ordinary host memory), `reuse` (time a further
// solve from zero with one Solver), `jacobi`, `amg` or `ilu` (the preconditioner), `coordinates`
// (pass those of a mesh), `update` (add a line that compares Solver::update with a fresh set-up,
// for the matrix as CSR) or `tol=1e-6`. The tolerance is otherwise 1e-9 for poisson7 in double
// precision, and the library's default for the rest.
//
// The columns from `setup` on describe the median run. A pass is the time to read or to write one
// vector, at the rate of a large copy. The exit status is 1 if any solve failed.
#include <fmt/core.h>

#include "amg/problem.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

constexpr std::string_view columns =
    "{:<36} {:>5} {:<8} {:<14} {:<18} {:>8} {:>9} {:>9} {:>9} {:>9} {:>10} {:>9} {:>6}\n";

struct Run {
  double seconds = 0;
  Report report;

  bool operator<(const Run& other) const { return seconds < other.seconds; }
};

// A vector where the case wants it. `host` means a std::vector, since a Vector's huge pages are
// quicker to pin and to copy than most programs' memory.
template <Scalar T>
class CallersVector {
 public:
  CallersVector(const Case& job, Vector<T> values) {
    if (job.has("host")) {
      view_ = ordinary_ = std::vector<T>(values.begin(), values.end());
    } else {
      view_ = (own_ = std::move(values)).view();
    }
  }

  [[nodiscard]] View<T> view() const { return view_; }

 private:
  std::vector<T> ordinary_;
  Vector<T> own_;
  View<T> view_;
};

template <class Solve>
Run timed(const Solve& solve) {
  Run run;
  run.seconds = seconds_of([&] { run.report = report_of(solve); });
  return run;
}

template <Scalar T>
std::vector<Run> time_solves(const Case& job, const Matrix<T>& A, View<const T> b,
                             const Options& options) {
  constexpr int fewest_runs = 5;
  constexpr double seconds = 0.5;
  if (!job.has("reuse")) {
    const auto whole_solve = [&] {
      Solution<T> solution;  // The caller keeps x, so it is freed after the clock stops.
      return timed([&] { return (solution = solve(A, b, options)).report; });
    };
    return samples_of(whole_solve, fewest_runs, seconds);
  }
  Solver solver(A, options);
  const Vector<T> zero(b.size(), b.place());
  const CallersVector<T> x(job, zero);
  const auto further_solve = [&] {
    copy(zero, x.view());
    return timed([&] { return solver.solve(b, x.view()); });
  };
  return samples_of(further_solve, fewest_runs, seconds);
}

// Each tie changes by up to `spread` times, smoothly along the rows, and each row keeps its sum.
template <Scalar T>
Csr<T> with_other_ties(const Csr<T>& placed, double spread) {
  const Csr<T> A = placed.to(on_host);
  const auto factor = [&](Index row) {
    return 1 + (spread - 1) *
                   (1 + std::sin(20.0 * static_cast<double>(row) / static_cast<double>(A.rows()))) /
                   2;
  };
  Vector<T> values(A.values());
  for (Index row = 0; row < A.rows(); ++row) {
    Index diagonal = 0;
    T added{};
    for (Index entry = A.offsets()[row]; entry < A.offsets()[row + 1]; ++entry) {
      const Index column = A.column_indices()[entry];
      if (column == row) diagonal = entry;
      const T change = values[entry] * static_cast<Real<T>>((factor(row) + factor(column)) / 2 - 1);
      values[entry] += change;
      added += change;
    }
    values[diagonal] -= added;
  }
  return {A.rows(), A.columns(), placed.offsets(), placed.column_indices(),
          values.to(placed.place())};
}

// Set-up times come from the report of the next solve, which also shows that the set-up is sound.
template <Scalar T>
bool compare_update(const Case& job, const Csr<T>& A, View<const T> b, const Options& options) {
  bool solved = true;
  Index iterations = 0;
  const auto setup_seconds = [&](Solver<T>& solver) {
    Vector<T> x(b.size(), b.place());
    const Report report = report_of([&] { return solver.solve(b, x); });
    solved = solved && report.succeeded();
    iterations = report.iterations;
    return report.setup_seconds;
  };
  std::optional<Solver<T>> solver;
  const double fresh = median_of([&] { return setup_seconds(solver.emplace(A, options)); });
  for (const double spread : {1.25, 4.0}) {
    const Csr<T> changed = with_other_ties(A, spread);
    const double update = median_of([&] {
      solver->update(A);
      (void)setup_seconds(*solver);
      solver->update(changed);
      return setup_seconds(*solver);
    });
    fmt::print(
        "{:<36} fresh set-up {:.6f} s; ties up to {} times: update {:.6f} s, ratio {:.2f}, {} "
        "iterations\n",
        job.label(), fresh, spread, update, update / fresh, iterations);
  }
  return solved;
}

Options options_of(const Case& job, Place device, Place vectors) {
  Options options{.tolerance = job.number("tol"), .device = device_at(device), .vectors = vectors};
  if (!options.tolerance && job.system().starts_with("poisson7:") && !job.has("float")) {
    options.tolerance = 1e-9;
  }
  for (const auto kind : {Preconditioner::jacobi, Preconditioner::amg, Preconditioner::ilu}) {
    if (job.has(std::string(name(kind)))) options.preconditioner = kind;
  }
  return options;
}

// Prints the case's line, and says whether it was solved.
template <Scalar T>
bool run(const Case& job, Place device, double bytes_a_second) {
  const Place place = job.has("host") ? on_host : device;
  const Problem<T> problem = problem_of<T>(job, device);
  const Matrix<T>& A = problem.A;
  const CallersVector<T> b(job, problem.b.to(place));
  Options options = options_of(job, device, place);
  if (job.has("coordinates")) {
    if (problem.coordinates.empty()) throw BadInput(job.system() + " has no coordinates.");
    options.nodes.coordinates = Vector<double>(problem.coordinates, device);
  }

  const std::vector<Run> runs = time_solves<T>(job, A, b.view(), options);
  const auto& [seconds, report] = runs[runs.size() / 2];
  const double seconds_an_unknown = seconds / static_cast<double>(A.rows());
  const auto fixed = [](double value, int decimals) {
    return fmt::format("{:.{}f}", value, decimals);
  };
  fmt::print(columns, job.label(), report.iterations, name(report.method),
             name(report.preconditioner), name(report.status),
             fmt::format("{:.1e}", report.relative_residual), fixed(runs.front().seconds, 6),
             fixed(seconds, 6), fixed(report.setup_seconds, 6), fixed(report.solve_seconds, 6),
             fixed(seconds_an_unknown * 1e9, 3), peak_memory(report, device),
             fixed(seconds_an_unknown * bytes_a_second / sizeof(T), 0));
  (void)std::fflush(stdout);
  if (job.has("update") && !compare_update<T>(job, as_csr(A, device), b.view(), options))
    return false;
  return std::ranges::all_of(runs, [](const Run& each) { return each.report.succeeded(); });
}

std::vector<std::string> usual_cases(Place device) {
  std::vector<std::string> cases{device == on_gpu ? "poisson7:2500x2000x20" : "poisson7:128",
                                 "poisson7:256",
                                 "poisson7:256,csr",
                                 "poisson7:100",
                                 "jump7:192",
                                 "convection7:192",
                                 "poisson7:251x317x97,random"};
  if (device == on_gpu) cases.emplace_back("poisson7:2500x2000x20,host");
  return cases;
}

int run_all(std::vector<std::string> arguments) {
  const Place device = take_device(arguments);
  std::vector<Case> jobs;
  for (const std::string& text : arguments.empty() ? usual_cases(device) : arguments) {
    jobs.push_back({text,
                    {"float", "complex", "random", "csr", "host", "reuse", "jacobi", "amg", "ilu",
                     "coordinates", "update", "tol="}});
  }
  const double rate = copy_rate(device);
  fmt::print("{} threads; the {} copies {:.1f} GB/s\n", Context().threads(), name(device),
             rate / 1e9);
  fmt::print(columns, "case", "its", "method", "preconditioner", "status", "residual", "best, s",
             "median, s", "setup, s", "solve, s", "ns/unknown", "memory", "passes");
  int status = 0;
  for (const Case& job : jobs) {
    if (!with_scalar(job, [&]<class T>(T) { return run<T>(job, device, rate); })) status = 1;
  }
  return status;
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) try {
  return spillway::bench::run_all({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
