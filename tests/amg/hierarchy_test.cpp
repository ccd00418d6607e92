#include "amg/amg.hpp"
#include "amg/cycle_matrix.hpp"
#include "amg/problems.hpp"
#include "support/inverse_alone.hpp"

namespace spillway::test {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class AmgLevels : public WithAmg {
 protected:
  [[nodiscard]] InverseAlone<double> cycle_for(const Matrix<double>& A) const {
    return {A, context(), place(),
            [](auto& layout, const auto& placed) { return detail::make_amg(layout, placed, {}); }};
  }

  [[nodiscard]] static Csr<double> hidden(const Stencil<double>& A) {
    return csr_of(A.rows(), A.rows(), shuffled(entries_of(A), A.rows()));
  }

  [[nodiscard]] Report solve_with(Solver<double>& solver, const Stencil<double>& A) const {
    const Vector<double> b = random_vector(A.rows());
    Vector<double> x(A.rows(), place(), context());
    Report report = solver.solve(b, x);
    EXPECT_LE(true_residual(shuffled(entries_of(A), A.rows()), x, b), 1.001e-8);
    return report;
  }
};
SPILLWAY_ON_EVERY_DEVICE(AmgLevels);

constexpr Faces walls{};

TEST_P(AmgLevels, MakeASymmetricAndPositiveCycleForEitherSign) {
  const Grid grid{17, 15, 14};
  for (const Stencil<double>& A : {Transport{grid, walls, chequered(4, 100)}.stencil(),
                                   star(grid, walls, {1, 9, 1}, 0.0, -3.0)}) {
    InverseAlone<double> inverse = cycle_for(hidden(A));
    const std::vector<double> u = values_of(random_vector(grid.cells(), 1));
    const std::vector<double> v = values_of(random_vector(grid.cells(), 2));
    ASSERT_GT(dot(u, inverse(u)), 0);
    EXPECT_NEAR(dot(u, inverse(v)), dot(v, inverse(u)), 1e-5 * dot(u, inverse(u)));
  }
}

TEST_P(AmgLevels, GiveTheSameBitsEveryTimeAndOnAnyThreads) {
  const Matrix<double> A = gallery::make("scrambled7:52");
  const std::vector<double> r = values_of(random_vector(A.rows()));
  const std::vector<double> first = cycle_for(A)(r);
  EXPECT_TRUE(cycle_for(A)(r) == first);
  if (place() != on_host) return;
  for (const int threads : {1, 3}) {
    const Context team({.threads = threads});
    InverseAlone<double> other(A, team, on_host, [](auto& layout, const auto& placed) {
      return detail::make_amg(layout, placed, {});
    });
    EXPECT_TRUE(other(r) == first);
  }
}

// That is how a matrix of more than 2³¹ entries is held.
TEST_P(AmgLevels, MayBeCutIntoBands) {
  const Matrix<double> A = gallery::jump7(20, 21, 20);
  const std::vector<double> r = values_of(random_vector(A.rows()));
  const std::vector<double> whole = cycle_for(A)(r);
  const Index usual = std::exchange(detail::CycleMatrix::most_entries_in_band, 9000);
  const std::vector<double> banded = cycle_for(A)(r);
  detail::CycleMatrix::most_entries_in_band = usual;
  for (std::size_t row = 0; row < r.size(); ++row) ASSERT_NEAR(banded[row], whole[row], 1e-4);
}

// These call for a gain, for scaled coarse matrices, and for new ones.
TEST_P(AmgLevels, FollowNewValues) {
  const auto with = [&](double contrast, double factor, double shift) {
    return Transport{.grid = {60, 50, 1},
                     .conductivity = chequered(9, contrast),
                     .stretch = {factor, factor, 1},
                     .shift = shift}
        .stencil();
  };
  Solver solver(hidden(with(10, 1, 0)),
                here({.preconditioner = Preconditioner::amg, .vectors = place()}));
  const Index fresh = solve_with(solver, with(10, 1, 0)).iterations;
  for (const Stencil<double>& A :
       {with(13, 1, 0), with(10, 1e6, 0), with(18, 1, 0), with(18, 1, 0.1), with(10, -1, 0)}) {
    solver.update(hidden(A));
    const Report report = solve_with(solver, A);
    EXPECT_LE(report.iterations, fresh + 3);
    EXPECT_EQ(report.attempts.size(), 1);
  }
}

// Time steps, and coefficients that change gently, keep the coarse matrices and scale them.
TEST_P(AmgLevels, AreRescaledAgainAndAgainWithoutDrifting) {
  const auto with = [&](double swell, double shift, Faces faces) {
    const auto conductivity = [=](const auto& cell) {
      return 1 + swell * (1 + std::sin(static_cast<double>(cell[0] + 2 * cell[1]) / 20));
    };
    return Transport{
        .grid = {70, 60, 1}, .faces = faces, .conductivity = conductivity, .shift = shift}
        .stencil();
  };
  for (const Faces faces : {walls, all_faces(Boundary::neumann)}) {
    Solver solver(hidden(with(0.01, 1e-4, faces)),
                  here({.preconditioner = Preconditioner::amg, .vectors = place()}));
    const Index fresh = solve_with(solver, with(0.01, 1e-4, faces)).iterations;
    for (const auto& [swell, shift] :
         {std::pair{1.5, 1e-4}, {0.01, 0.1}, {1.0, 30.0}, {0.01, 3e-5}}) {
      solver.update(hidden(with(swell, shift, faces)));
      const Report report = solve_with(solver, with(swell, shift, faces));
      EXPECT_LE(report.iterations, fresh + 3) << swell << " " << shift;
      EXPECT_EQ(report.attempts.size(), 1);
    }
    solver.update(hidden(with(0.01, 1e-4, faces)));
    EXPECT_EQ(solve_with(solver, with(0.01, 1e-4, faces)).iterations, fresh);
  }
}

// Its first matrix is a constant stencil and its second is not, so their other buffers differ.
TEST_P(AmgLevels, OutliveAChangeOfPlan) {
  const Grid grid{200, 200, 1};
  Solver solver(to_csr(star(grid, walls, {1e4, 1e3, 0}), place(), context()),
                here({.preconditioner = Preconditioner::amg, .vectors = place()}));
  const Vector<double> b = random_vector(grid.cells());
  Vector<double> x(grid.cells(), place(), context());
  (void)solver.solve(b, x);
  const Transport turned{.grid = grid, .conductivity = chequered(9, 2), .stretch = {1, 1e4, 1}};
  solver.update(to_csr(turned.stencil(), place(), context()));
  x.fill(0);
  EXPECT_THAT(solver.solve(b, x).message, testing::HasSubstr("last matrix's levels"));
}

TEST_P(AmgLevels, GetRoomForThinLayersAndDoWithoutItUnderABudget) {
  const Csr<double> A = hidden(gallery::anisotropic7(50, 50, 50)).to(place(), context());
  const Vector<double> b = random_vector(A.rows());
  const Report roomy = attempt(A, b, with_amg()).report;
  EXPECT_EQ(roomy.status, Status::converged);
  EXPECT_LE(roomy.iterations, 18);

  Options tight = with_amg();
  const Index usual = place() == on_gpu ? roomy.memory.gpu_bytes : roomy.memory.host_bytes;
  (place() == on_gpu ? tight.gpu_memory : tight.host_memory) = usual - 1;
  tight.context = context();
  const Report report = solve(A, b, tight).report;
  EXPECT_EQ(report.status, Status::converged);
  EXPECT_EQ(report.device, roomy.device);
}

TEST_P(AmgLevels, AreNotJudgedByASolveFromAGoodGuess) {
  const Csr<double> A = hidden(star({70, 70, 1}, walls, {1, 1, 0}));
  Solver solver(
      A, here({.tolerance = 1e-13, .preconditioner = Preconditioner::amg, .vectors = place()}));
  const Vector<double> b = random_vector(A.rows());
  Vector<double> x = attempt(A, b, {.tolerance = 1e-11}).x;
  ASSERT_LE(solver.solve(b, x).iterations, 3);
  solver.update(A);
  x.fill(0);
  EXPECT_EQ(solver.solve(b, x).attempts.size(), 1);
}

TEST_P(AmgLevels, ServeASingularFlowInEitherDirection) {
  for (const double speed : {0.1, -0.1}) {
    Entries<double> entries;
    for (Index cell = 0; cell < 4900; ++cell) {
      for (const Index step : {1, 70}) {
        if (cell / step % 70 == 0) continue;
        join(entries, cell, cell - step);
        const auto [to, from] =
            speed > 0 ? std::pair(cell, cell - step) : std::pair(cell - step, cell);
        entries[{to, from}] -= std::abs(speed);
        entries[{to, to}] += std::abs(speed);
      }
    }
    EXPECT_LE(iterations_for(entries), 12) << speed;
  }
}

TEST_P(AmgLevels, LeaveTheCallersCountOfIterationsItsMeaning) {
  const auto along = [&](double x, double y) { return star({90, 90, 1}, walls, {x, y, 0}); };
  for (const bool fixed : {false, true}) {
    Solver solver(hidden(along(1e4, 1)), here({.max_iterations = 44,
                                               .preconditioner = Preconditioner::amg,
                                               .fixed_iterations = fixed,
                                               .vectors = place()}));
    solver.update(hidden(along(1, 1e4)));
    EXPECT_EQ(solve_with(solver, along(1, 1e4)).attempts.size(), fixed ? 1 : 2);
  }
}

TEST_P(AmgLevels, AreMadeAfreshWhenTheOldOnesNoLongerServe) {
  const Grid grid{200, 200, 1};
  const auto along = [&](double x, double y) { return star(grid, walls, {x, y, 0}); };
  Solver solver(hidden(along(1e4, 1)),
                here({.preconditioner = Preconditioner::amg, .vectors = place()}));
  const Index fresh = solve_with(solver, along(1e4, 1)).iterations;
  solver.update(hidden(along(1, 1e4)));
  const Report report = solve_with(solver, along(1, 1e4));
  EXPECT_EQ(report.attempts.size(), 2) << report;
  EXPECT_LE(report.attempts.back().iterations, fresh + 4);
}

}  // namespace
}  // namespace spillway::test
