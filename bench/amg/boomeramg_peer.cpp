// Times one of hypre's Krylov methods with a BoomerAMG cycle, on any system that bench_solves
// takes. compare_with_boomeramg.py runs it beside Spillway.
//
//   mpiexec -n RANKS bench_boomeramg SYSTEM[,WORD…]…
//
// `settings` below names the words that pass a number to BoomerAMG. `systems` tells it the unknowns
// a node, and `rotations=V` gives it the rigid rotations to interpolate, by its variant V. The
// method is CG, or `gmres` (restarted after 30) or `bicgstab`, for up to `iterations=1000` to
// `tol=1e-8`. A complex system is solved as a real one of twice the size. There are `runs=3` timed
// solves after one to warm up; `once` times a single solve, in this rank's CPU seconds.
//
// It prints a line for each case: the iterations, the true relative residual, and the best and the
// median seconds of set-up plus solve. Assembly, checking x and freeing the solver are not timed.
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>

#include <ctime>
#include <numeric>

#include "amg/problem.hpp"
#include "support/hypre.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

struct Setting {
  std::string word;
  std::function<void(HYPRE_Solver, double)> set;

  template <class Number>
  Setting(const char* name, HYPRE_Int (*setter)(HYPRE_Solver, Number))
      : word(name),
        set([=](HYPRE_Solver cycle, double value) { setter(cycle, static_cast<Number>(value)); }) {}
};

template <int leg>
HYPRE_Int set_relaxation(HYPRE_Solver cycle, HYPRE_Int kind) {
  return HYPRE_BoomerAMGSetCycleRelaxType(cycle, kind, leg);
}

std::vector<Setting> settings() {
  return {{"coarsen", HYPRE_BoomerAMGSetCoarsenType},
          {"strength", HYPRE_BoomerAMGSetStrongThreshold},
          {"row_sum", HYPRE_BoomerAMGSetMaxRowSum},
          {"levels", HYPRE_BoomerAMGSetMaxLevels},
          {"interp", HYPRE_BoomerAMGSetInterpType},
          {"keep", HYPRE_BoomerAMGSetPMaxElmts},
          {"truncate", HYPRE_BoomerAMGSetTruncFactor},
          {"aggressive", HYPRE_BoomerAMGSetAggNumLevels},
          {"paths", HYPRE_BoomerAMGSetNumPaths},
          {"aggressive_interp", HYPRE_BoomerAMGSetAggInterpType},
          {"aggressive_keep", HYPRE_BoomerAMGSetAggPMaxElmts},
          {"relax", HYPRE_BoomerAMGSetRelaxType},
          {"coarsest_relax", set_relaxation<3>},
          {"down", set_relaxation<1>},
          {"up", set_relaxation<2>},
          {"order", HYPRE_BoomerAMGSetRelaxOrder},
          {"weight", HYPRE_BoomerAMGSetRelaxWt},
          {"sweeps", HYPRE_BoomerAMGSetNumSweeps},
          {"nodal", HYPRE_BoomerAMGSetNodal},
          {"nodal_diagonal", HYPRE_BoomerAMGSetNodalDiag},
          {"rotations", HYPRE_BoomerAMGSetInterpVecVariant},
          {"rotations_keep", HYPRE_BoomerAMGSetInterpVecQMax},
          {"keep_transpose", HYPRE_BoomerAMGSetKeepTranspose},
          {"two_products", HYPRE_BoomerAMGSetRAP2}};
}

struct Krylov {
  decltype(&HYPRE_ParCSRPCGCreate) create;
  decltype(&HYPRE_ParCSRPCGSetTol) set_tolerance;
  decltype(&HYPRE_ParCSRPCGSetMaxIter) set_iterations;
  decltype(&HYPRE_ParCSRPCGSetPrecond) set_preconditioner;
  HYPRE_PtrToParSolverFcn set_up;
  HYPRE_PtrToParSolverFcn solve;
  decltype(&HYPRE_ParCSRPCGGetNumIterations) get_iterations;
  decltype(&HYPRE_ParCSRPCGDestroy) destroy;
};

#define KRYLOV(Name)                                                                          \
  Krylov {                                                                                    \
    HYPRE_ParCSR##Name##Create, HYPRE_ParCSR##Name##SetTol, HYPRE_ParCSR##Name##SetMaxIter,   \
        HYPRE_ParCSR##Name##SetPrecond, HYPRE_ParCSR##Name##Setup, HYPRE_ParCSR##Name##Solve, \
        HYPRE_ParCSR##Name##GetNumIterations, HYPRE_ParCSR##Name##Destroy                     \
  }

Krylov method_of(const Case& job) {
  if (job.has("gmres")) return KRYLOV(GMRES);
  return job.has("bicgstab") ? KRYLOV(BiCGSTAB) : KRYLOV(PCG);
}

// Each entry becomes a block of 2 × 2.
Problem<double> as_real(const Problem<std::complex<double>>& problem) {
  const auto A = as_csr(problem.A, on_host);
  std::vector<int> offsets{0};
  std::vector<int> columns;
  std::vector<double> values;
  Vector<double> b(2 * A.rows());
  for (Index row = 0; row < b.size(); ++row) {
    const std::complex<double> turn = row % 2 == 0 ? 1 : std::complex<double>(0, -1);
    for (Index entry = A.offsets()[row / 2]; entry < A.offsets()[row / 2 + 1]; ++entry) {
      const auto column = static_cast<int>(2 * A.column_indices()[entry]);
      const std::complex<double> value = turn * A.values()[entry];
      columns.insert(columns.end(), {column, column + 1});
      values.insert(values.end(), {value.real(), -value.imag()});
    }
    offsets.push_back(static_cast<int>(columns.size()));
    b[row] = (turn * problem.b[row / 2]).real();
  }
  return {Csr<double>(b.size(), b.size(), offsets, columns, values), b, {}, 2};
}

// This rank's share of A, b and x.
class HypreSystem {
 public:
  explicit HypreSystem(Problem<double> problem)
      : problem_(std::move(problem)), rows_(first_row(rank() + 1) - first_row(rank())) {
    std::iota(rows_.begin(), rows_.end(), first_row(rank()));
    if (rows_.empty()) throw BadInput("the system is too small for so many ranks.");
    assemble(as_csr(problem_.A, on_host));
    b_ = add_vector([&](int row) { return problem_.b[row]; });
    x_ = add_vector([](int) { return 0.0; });
    if (problem_.unknowns_a_node != 3) return;
    for (int axis = 0; axis < 3; ++axis) {
      rotations_.push_back(add_vector([&](int row) {
        const double* point = &problem_.coordinates[row - row % 3];
        if (row % 3 == axis) return 0.0;
        return row % 3 == (axis + 1) % 3 ? -point[(axis + 2) % 3] : point[(axis + 1) % 3];
      }));
    }
  }
  HypreSystem(const HypreSystem&) = delete;
  HypreSystem& operator=(const HypreSystem&) = delete;
  ~HypreSystem() {
    for (HYPRE_IJVector vector : vectors_) HYPRE_IJVectorDestroy(vector);
    HYPRE_IJMatrixDestroy(matrix_);
  }

  /// The seconds and the iterations of a solve from zero.
  std::pair<double, int> solve(const Case& job) {
    HYPRE_ParVectorSetConstantValues(x_, 0);
    const Krylov method = method_of(job);
    HYPRE_Solver solver = nullptr;
    HYPRE_Solver cycle = nullptr;
    MPI_Barrier(MPI_COMM_WORLD);
    const std::clock_t start = std::clock();
    const double seconds = seconds_of([&] {
      cycle = make_cycle(job);
      method.create(MPI_COMM_WORLD, &solver);
      if (job.has("gmres")) HYPRE_ParCSRGMRESSetKDim(solver, 30);
      if (method.create == HYPRE_ParCSRPCGCreate) HYPRE_ParCSRPCGSetTwoNorm(solver, 1);
      method.set_tolerance(solver, job.number("tol").value_or(1e-8));
      method.set_iterations(solver, static_cast<int>(job.number("iterations").value_or(1000)));
      method.set_preconditioner(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, cycle);
      method.set_up(solver, A_, b_, x_);
      method.solve(solver, A_, b_, x_);
      MPI_Barrier(MPI_COMM_WORLD);
    });
    const double cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    int iterations = 0;
    method.get_iterations(solver, &iterations);
    method.destroy(solver);
    HYPRE_BoomerAMGDestroy(cycle);
    HYPRE_ClearAllErrors();
    return {job.has("once") ? cpu_seconds : seconds, iterations};
  }

  /// Of the last x. Every rank must call it.
  double residual() {
    Vector<double> x(problem_.b.size());
    HYPRE_ParVectorGetValues(x_, static_cast<int>(rows_.size()), rows_.data(), &x[rows_.front()]);
    MPI_Allreduce(MPI_IN_PLACE, x.data(), static_cast<int>(x.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    return relative_residual(problem_.A, x, problem_.b);
  }

 private:
  [[nodiscard]] int first_row(int owner) const {
    const Index width = problem_.unknowns_a_node;
    return static_cast<int>(problem_.b.size() / width * owner / ranks() * width);
  }

  void assemble(const Csr<double>& A) {
    if (A.offsets().width() != 4) throw BadInput("this peer takes fewer than 2³¹ entries.");
    const int* offsets = A.offsets().as<int>().data();
    std::vector<int> lengths;
    lengths.reserve(rows_.size());
    for (const int row : rows_) lengths.push_back(offsets[row + 1] - offsets[row]);
    const int first = offsets[rows_.front()];
    HYPRE_IJMatrixCreate(MPI_COMM_WORLD, rows_.front(), rows_.back(), rows_.front(), rows_.back(),
                         &matrix_);
    HYPRE_IJMatrixSetObjectType(matrix_, HYPRE_PARCSR);
    HYPRE_IJMatrixSetRowSizes(matrix_, lengths.data());
    HYPRE_IJMatrixInitialize(matrix_);
    HYPRE_IJMatrixSetValues(matrix_, static_cast<int>(rows_.size()), lengths.data(), rows_.data(),
                            A.column_indices().as<int>().data() + first, A.values().data() + first);
    HYPRE_IJMatrixAssemble(matrix_);
    void* object = nullptr;
    HYPRE_IJMatrixGetObject(matrix_, &object);
    A_ = static_cast<HYPRE_ParCSRMatrix>(object);
  }

  HYPRE_ParVector add_vector(const std::function<double(int)>& value_of) {
    std::vector<double> values(rows_.size());
    std::ranges::transform(rows_, values.begin(), value_of);
    HYPRE_IJVector& vector = vectors_.emplace_back();
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, rows_.front(), rows_.back(), &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    HYPRE_IJVectorSetValues(vector, static_cast<int>(rows_.size()), rows_.data(), values.data());
    HYPRE_IJVectorAssemble(vector);
    void* object = nullptr;
    HYPRE_IJVectorGetObject(vector, &object);
    return static_cast<HYPRE_ParVector>(object);
  }

  HYPRE_Solver make_cycle(const Case& job) {
    HYPRE_Solver cycle = nullptr;
    HYPRE_BoomerAMGCreate(&cycle);
    HYPRE_BoomerAMGSetMaxIter(cycle, 1);
    HYPRE_BoomerAMGSetTol(cycle, 0);
    for (const auto& [word, set] : settings()) {
      if (const auto value = job.number(word)) set(cycle, *value);
    }
    if (job.has("systems")) HYPRE_BoomerAMGSetNumFunctions(cycle, problem_.unknowns_a_node);
    if (job.number("rotations")) {
      if (rotations_.empty()) throw BadInput("only elasticity has rotations.");
      HYPRE_BoomerAMGSetInterpVectors(cycle, 3, rotations_.data());
    }
    return cycle;
  }

  Problem<double> problem_;
  std::vector<int> rows_;
  HYPRE_IJMatrix matrix_ = nullptr;
  std::vector<HYPRE_IJVector> vectors_;
  HYPRE_ParCSRMatrix A_ = nullptr;
  HYPRE_ParVector b_ = nullptr;
  HYPRE_ParVector x_ = nullptr;
  std::vector<HYPRE_ParVector> rotations_;
};

Problem<double> real_problem_of(const Case& job) {
  return std::filesystem::exists(job.system()) && holds_complex(job.system())
             ? as_real(read_problem<std::complex<double>>(job.system(), on_host))
             : problem_of<double>(job, on_host);
}

void run(const std::vector<std::string>& cases) {
  if (cases.empty()) throw BadInput("usage: mpiexec -n RANKS bench_boomeramg SYSTEM[,WORD…]…");
  std::vector<std::string> words{
      "systems", "gmres", "bicgstab", "iterations=", "tol=", "runs=", "once"};
  for (const Setting& setting : settings()) words.push_back(setting.word + "=");
  std::optional<HypreSystem> system;
  std::string assembled;
  for (const std::string& text : cases) {
    const Case job(text, words);
    if (std::exchange(assembled, job.system()) != job.system()) {
      system.emplace(real_problem_of(job));
    }
    const auto solve = [&] { return system->solve(job); };
    // A fixed count, since all ranks must agree on it.
    const int count = std::max(1, static_cast<int>(job.number("runs").value_or(3)));
    const auto runs = job.has("once") ? std::vector{solve()} : samples_of(solve, count, 0);
    const double residual = system->residual();
    if (rank() == 0) print_runs(runs, residual);
  }
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) {
  return spillway::bench::run_with_hypre(count, arguments, spillway::bench::run);
}
