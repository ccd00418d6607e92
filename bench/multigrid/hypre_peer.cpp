// Times hypre's CG with a PFMG cycle, through the Struct interface, on a gallery stencil with
// constant weights and b = 1. compare_with_hypre.py runs it beside Spillway.
//
//   mpiexec -n RANKS bench_hypre SYSTEM[,WORD…]
//
// The words `relax=`, `rap=`, `skip=`, `sweeps=` and `weight=` are PFMG's settings of those names.
// `symmetric` stores half of the matrix, `constant` stores each weight once, and `constant_sides`
// each but the diagonal. There are `runs=5` timed solves to `tol=1e-9`.
//
// It prints the iterations, the true relative residual, and the best and the median seconds of
// set-up plus solve. Assembling the matrix, checking x and freeing the solver are not timed.
#include <HYPRE_struct_ls.h>

#include <array>

#include "support/cases.hpp"
#include "support/hypre.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

using Triple = std::array<int, 3>;

// Both corners belong to it. hypre takes them by pointers that are not const, hence the copies.
struct Box {
  Triple low{};
  Triple high{};

  [[nodiscard]] Triple extents() const {
    return {high[0] - low[0] + 1, high[1] - low[1] + 1, high[2] - low[2] + 1};
  }
  [[nodiscard]] Index cells() const { return Index{extents()[0]} * extents()[1] * extents()[2]; }
};

// Each prime factor of the ranks cuts the axis that is longest so far; the outermost, in a tie.
Box share_of(const Triple& grid, int owner) {
  Triple parts{1, 1, 1};
  for (int left = ranks(), factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) {
      parts[std::ranges::max({2, 1, 0}, {}, [&](int axis) { return grid[axis] / parts[axis]; })] *=
          factor;
    }
  }
  Box box;
  for (int axis = 0; axis < 3; owner /= parts[axis++]) {
    const Index part = owner % parts[axis];
    box.low[axis] = static_cast<int>(grid[axis] * part / parts[axis]);
    box.high[axis] = static_cast<int>(grid[axis] * (part + 1) / parts[axis]) - 1;
  }
  if (box.cells() == 0) throw BadInput("the grid is too small for so many ranks.");
  return box;
}

const Stencil<double>& constant_stencil(const Matrix<double>& A) {
  const auto* stencil = std::get_if<Stencil<double>>(&A.form());
  const auto is_constant = [](const auto& point) {
    return std::holds_alternative<double>(point.weight);
  };
  if (stencil == nullptr || stencil->faces() != all_faces(Boundary::dirichlet) ||
      !std::ranges::all_of(stencil->points(), is_constant) || !std::in_range<int>(A.rows())) {
    throw BadInput(
        "this peer takes constant weights and Dirichlet faces, on fewer than 2³¹ cells.");
  }
  return *stencil;
}

// This rank's share of A, b and x.
class HypreSystem {
 public:
  HypreSystem(const Stencil<double>& A, const Case& job)
      : extents_{static_cast<int>(A.grid().nx), static_cast<int>(A.grid().ny),
                 static_cast<int>(A.grid().nz)},
        box_(share_of(extents_, rank())) {
    HYPRE_StructGridCreate(MPI_COMM_WORLD, 3, &grid_);
    HYPRE_StructGridSetExtents(grid_, box_.low.data(), box_.high.data());
    HYPRE_StructGridAssemble(grid_);
    assemble(A.points(), job);
    for (HYPRE_StructVector* vector : {&b_, &x_}) {
      HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid_, vector);
      HYPRE_StructVectorInitialize(*vector);
      HYPRE_StructVectorAssemble(*vector);
    }
    HYPRE_StructVectorSetConstantValues(b_, 1);
  }
  HypreSystem(const HypreSystem&) = delete;
  HypreSystem& operator=(const HypreSystem&) = delete;
  ~HypreSystem() {
    HYPRE_StructVectorDestroy(x_);
    HYPRE_StructVectorDestroy(b_);
    HYPRE_StructMatrixDestroy(A_);
    HYPRE_StructStencilDestroy(stencil_);
    HYPRE_StructGridDestroy(grid_);
  }

  /// The seconds and the iterations of a solve from zero.
  std::pair<double, int> solve(const Case& job, double tolerance) {
    HYPRE_StructVectorSetConstantValues(x_, 0);
    HYPRE_StructSolver cg = nullptr;
    HYPRE_StructSolver cycle = nullptr;
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = seconds_of([&] {
      cycle = make_cycle(job);
      HYPRE_StructPCGCreate(MPI_COMM_WORLD, &cg);
      HYPRE_StructPCGSetTol(cg, tolerance);
      HYPRE_StructPCGSetTwoNorm(cg, 1);
      HYPRE_StructPCGSetMaxIter(cg, 60);
      HYPRE_StructPCGSetPrecond(cg, HYPRE_StructPFMGSolve, HYPRE_StructPFMGSetup, cycle);
      HYPRE_StructPCGSetup(cg, A_, b_, x_);
      HYPRE_StructPCGSolve(cg, A_, b_, x_);
      MPI_Barrier(MPI_COMM_WORLD);
    });
    int iterations = 0;
    HYPRE_StructPCGGetNumIterations(cg, &iterations);
    HYPRE_StructPCGDestroy(cg);
    HYPRE_StructPFMGDestroy(cycle);
    return {seconds, iterations};
  }

  /// All of x on rank 0, and nothing on the others.
  Vector<double> gather_x() {
    std::vector<double> own(box_.cells());
    HYPRE_StructVectorGetBoxValues(x_, box_.low.data(), box_.high.data(), own.data());
    MPI_Request sent = MPI_REQUEST_NULL;
    MPI_Isend(own.data(), static_cast<int>(own.size()), MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &sent);
    Vector<double> whole(rank() == 0 ? Index{extents_[0]} * extents_[1] * extents_[2] : 0);
    for (int owner = 0; rank() == 0 && owner < ranks(); ++owner) {
      const Box box = share_of(extents_, owner);
      MPI_Datatype part = MPI_DATATYPE_NULL;
      MPI_Type_create_subarray(3, extents_.data(), box.extents().data(), box.low.data(),
                               MPI_ORDER_FORTRAN, MPI_DOUBLE, &part);
      MPI_Type_commit(&part);
      MPI_Recv(whole.data(), 1, part, owner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Type_free(&part);
    }
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    return whole;
  }

 private:
  static Triple step_of(const StencilPoint<double>& point) {
    return {point.dx, point.dy, point.dz};
  }

  static HYPRE_StructSolver make_cycle(const Case& job) {
    HYPRE_StructSolver cycle = nullptr;
    HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &cycle);
    HYPRE_StructPFMGSetMaxIter(cycle, 1);
    HYPRE_StructPFMGSetTol(cycle, 0);
    HYPRE_StructPFMGSetZeroGuess(cycle);
    for (const auto& [word, set] : {std::pair{"relax", &HYPRE_StructPFMGSetRelaxType},
                                    {"rap", &HYPRE_StructPFMGSetRAPType},
                                    {"skip", &HYPRE_StructPFMGSetSkipRelax},
                                    {"sweeps", &HYPRE_StructPFMGSetNumPreRelax},
                                    {"sweeps", &HYPRE_StructPFMGSetNumPostRelax}}) {
      if (const auto value = job.number(word)) set(cycle, static_cast<int>(*value));
    }
    if (const auto weight = job.number("weight")) HYPRE_StructPFMGSetJacobiWeight(cycle, *weight);
    return cycle;
  }

  void assemble(std::vector<StencilPoint<double>> points, const Case& job) {
    if (job.has("symmetric"))
      std::erase_if(points, [](const auto& point) { return step_of(point) > Triple{}; });
    const int count = static_cast<int>(points.size());
    std::vector<int> constants;
    HYPRE_StructStencilCreate(3, count, &stencil_);
    for (int entry = 0; entry < count; ++entry) {
      Triple step = step_of(points[entry]);
      HYPRE_StructStencilSetElement(stencil_, entry, step.data());
      if (job.has("constant") || (job.has("constant_sides") && step != Triple{}))
        constants.push_back(entry);
    }
    HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid_, stencil_, &A_);
    HYPRE_StructMatrixSetSymmetric(A_, job.has("symmetric") ? 1 : 0);
    if (!constants.empty())
      HYPRE_StructMatrixSetConstantEntries(A_, static_cast<int>(constants.size()),
                                           constants.data());
    HYPRE_StructMatrixInitialize(A_);
    for (int entry = 0; entry < count; ++entry) {
      double weight = std::get<double>(points[entry].weight);
      if (std::ranges::binary_search(constants, entry)) {
        HYPRE_StructMatrixSetConstantValues(A_, 1, &entry, &weight);
      } else {
        set_per_cell(entry, step_of(points[entry]), weight);
      }
    }
    HYPRE_StructMatrixAssemble(A_);
  }

  // Cells whose neighbour is outside the grid keep the zero that they start with.
  void set_per_cell(int entry, const Triple& step, double weight) {
    Box inner = box_;
    for (int axis = 0; axis < 3; ++axis) {
      inner.low[axis] = std::max(inner.low[axis], -step[axis]);
      inner.high[axis] = std::min(inner.high[axis], extents_[axis] - 1 - step[axis]);
    }
    std::vector<double> weights(inner.cells(), weight);
    HYPRE_StructMatrixSetBoxValues(A_, inner.low.data(), inner.high.data(), 1, &entry,
                                   weights.data());
  }

  Triple extents_;
  Box box_;
  HYPRE_StructGrid grid_ = nullptr;
  HYPRE_StructStencil stencil_ = nullptr;
  HYPRE_StructMatrix A_ = nullptr;
  HYPRE_StructVector b_ = nullptr;
  HYPRE_StructVector x_ = nullptr;
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 1) throw BadInput("usage: mpiexec -n RANKS bench_hypre SYSTEM[,WORD…]");
  const Case job(arguments[0], {"relax=", "rap=", "skip=", "sweeps=", "weight=", "symmetric",
                                "constant", "constant_sides", "runs=", "tol="});
  const Matrix<double> A = gallery::make(job.system());
  HypreSystem system(constant_stencil(A), job);
  const double tolerance = job.number("tol").value_or(1e-9);
  // A fixed count, since all ranks must agree on it.
  const int count = std::max(1, static_cast<int>(job.number("runs").value_or(5)));
  const auto runs = samples_of([&] { return system.solve(job, tolerance); }, count, 0);
  const Vector<double> x = system.gather_x();
  if (rank() == 0) print_runs(runs, relative_residual(A, x, Vector<double>(x.size(), 1.0)));
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) {
  return spillway::bench::run_with_hypre(count, arguments, spillway::bench::run);
}
