#include "multigrid/problems.hpp"
#include "runtime/runtime.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

class MultigridChoice : public WithGrids {};
SPILLWAY_ON_EVERY_DEVICE(MultigridChoice);

TEST_P(MultigridChoice, FindsTheGridInCsr) {
  for (const Stencil<double>& A : {gallery::poisson7(21, 19, 17), gallery::jump7(25, 23, 9),
                                   gallery::poisson9(60, 47), gallery::convection7(13, 21, 17),
                                   gallery::neumann7(70, 60, 2), gallery::neumann7(2, 5, 900)}) {
    const Vector<double> b = balanced_vector(A.rows());
    const auto [x, report] = attempt(to_csr(A, place(), context()), b);
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid);
    EXPECT_EQ(report.iterations, iterations_for(A));
    EXPECT_LE(stencil_residual(A, x, b), 1e-8);
  }
}

TEST_P(MultigridChoice, KeepsAConstantStencilMatrixFree) {
  const Plan planned = plan(gallery::poisson7(2500, 2000, 20),
                            here({.gpu_memory = "6GB", .host_memory = "6GB", .vectors = place()}));
  EXPECT_EQ(planned.preconditioner, Preconditioner::multigrid);
  EXPECT_LE(planned.memory.gpu_bytes + planned.memory.host_bytes, 5'000'000'000);
}

TEST_P(MultigridChoice, HandsOverAnIndefiniteMatrixSoon) {
  for (const double shift : {-0.9, -3.1}) {
    const Stencil<double> A = star({20, 19, 18}, all_faces(Boundary::dirichlet), {1, 1, 1}, shift);
    const Vector<double> b(A.rows(), 1.0, place(), context());
    const auto [x, report] = attempt(A, b);
    const Report plain = attempt(A, b, {.preconditioner = Preconditioner::none}).report;
    EXPECT_EQ(report.status, Status::converged);
    EXPECT_LE(stencil_residual(A, x, b), 1e-8);
    EXPECT_EQ(report.preconditioner, Preconditioner::none);
    EXPECT_THAT(report.message, HasSubstr("with multigrid"));
    EXPECT_LE(report.iterations, plain.iterations + 30) << report;
  }
}

TEST_P(MultigridChoice, KeepsTheCycleWhereFewEigenvaluesAreNegative) {
  const Stencil<double> A = star({30, 29, 28}, all_faces(Boundary::dirichlet), {1, 1, 1}, -0.04);
  EXPECT_LE(iterations_for(A), 40);
}

TEST_P(MultigridChoice, PassesOverMatricesThatAreNotDiffusion) {
  const Stencil<double> mass = star({20, 20, 1}, all_faces(Boundary::dirichlet), {-1, -1, 0}, 12.0);
  EXPECT_EQ(plan(mass, here()).preconditioner, Preconditioner::none);
  EXPECT_LE(iterations_for(mass, {.preconditioner = Preconditioner::multigrid}), 20);
}

TEST_P(MultigridChoice, PassesOverAHermitianMatrixWithPhases) {
  using Z = std::complex<double>;
  const Z turn = std::polar(1.0, 0.5);
  const Stencil<Z> A({30, 30, 1}, {{-1, 0, 0, -std::conj(turn)},
                                   {1, 0, 0, -turn},
                                   {0, -1, 0, -1},
                                   {0, 1, 0, -1},
                                   {0, 0, 0, 4}});
  EXPECT_EQ(plan(A, here()).preconditioner, Preconditioner::none);
}

TEST_P(MultigridChoice, GivesWayToAPlainMethodWhereMemoryIsShort) {
  const auto A = gallery::poisson7(30, 30, 30);
  const Memory lean =
      plan(A, here({.preconditioner = Preconditioner::none, .vectors = place()})).memory;
  Options options{.gpu_memory = lean.gpu_bytes, .host_memory = lean.host_bytes, .vectors = place()};
  const Plan planned = plan(A, here(options));
  EXPECT_TRUE(planned.fits);
  EXPECT_THAT(planned.message, HasSubstr("no room for multigrid"));
  EXPECT_EQ(attempt(A, random_vector(A.rows()), options).report.status, Status::converged);
  options.preconditioner = Preconditioner::multigrid;
  EXPECT_FALSE(plan(A, here(options)).fits);
}

TEST_P(MultigridChoice, CanBeForcedOnTheSmallestMatrices) {
  const Options forced{.preconditioner = Preconditioner::multigrid};
  expect_near(attempt(dense({{4, -1, 0}, {-1, 4, -1}, {0, -1, 4}}), vector({2, 4, 10}), forced).x,
              {1, 2, 3});
  expect_near(attempt(dense({{4, 1}, {1, 3}}), vector({6, 7}), forced).x, {1, 2});
  expect_near(attempt(dense({{2, 0}, {0, 8}}), vector({6, 4}), forced).x, {3, 0.5});
  expect_near(attempt(dense({{-4.0}}), vector({2.0}), forced).x, {-0.5});
  EXPECT_EQ(attempt(dense({}), vector({}), forced).report.status, Status::converged);
}

TEST_P(MultigridChoice, SaysWhyItCannotBeForced) {
  const Options forced = here({.preconditioner = Preconditioner::multigrid});
  EXPECT_THAT([&] { (void)plan(gallery::scrambled7(17, 17, 17), forced); },
              throws_with<BadInput>("needs a matrix on a grid"));
  EXPECT_THAT([&] { (void)plan(dense({{2, 0, 1}, {0, 2, 1}, {1, 1, 0}}), forced); },
              throws_with<BadInput>("row 2"));
  EXPECT_THAT([&] { (void)plan(dense({{0, 0, 0}, {0, 2, 1}, {0, 1, 0}}), forced); },
              throws_with<BadInput>("row 2"));
  EXPECT_THAT([&] { (void)plan(dense({{1e40, -1}, {-1, 2}}), forced); },
              throws_with<BadInput>("single precision"));
}

TEST_P(MultigridChoice, KeepsItsMemoryAcrossSolvesAndNewValues) {
  const Grid grid{26, 23, 21};
  const auto problem = [&](double contrast) {
    return Transport{.grid = grid, .conductivity = chequered(7, contrast)}.stencil();
  };
  Solver solver(problem(10), here({.vectors = place()}));
  detail::Backend& memory = context().runtime().backend(place());
  for (const double contrast : {10.0, 1e4, 1e-3}) {
    const Stencil<double> A = problem(contrast);
    const Index fresh = iterations_for(A);
    const Vector<double> b = balanced_vector(grid.cells());
    Vector<double> x(grid.cells(), place(), context());
    solver.update(A);
    const Index held = memory.live_bytes();
    memory.reset_peak();
    EXPECT_EQ(solver.solve(b, x).iterations, fresh);
    EXPECT_EQ(memory.peak_bytes(), held);
    EXPECT_LE(stencil_residual(A, x, b), 1e-8);
  }
}

}  // namespace
}  // namespace spillway::test
