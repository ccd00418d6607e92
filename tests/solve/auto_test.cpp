// What `auto` chooses, and how it moves on.
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

Options on_cpu() { return {.device = Device::cpu}; }

// The five-point Laplacian less `shift`, renumbered so that no grid is found.
Entries<double> hidden_grid(Index side, double shift) {
  const Index rows = side * side;
  Entries<double> entries;
  for (const auto& [at, value] : entries_of(gallery::poisson5(side, side))) {
    entries[{at.first * 7919 % rows, at.second * 7919 % rows}] =
        at.first == at.second ? value - shift : value;
  }
  return entries;
}

Csr<double> diagonal_matrix(Index rows) {
  std::vector<double> values(rows);
  for (Index row = 0; row < rows; ++row) values[row] = static_cast<double>(row % 1000) - 499.5;
  return to_csr(Diagonals<double>{rows, rows, {0}, std::move(values)});
}

TEST(Auto, FactorisesSmallAndNarrowSystemsAtOnce) {
  const Stencil<double> line({2, 50'000}, {{0, -1, 0, -1}, {0, 0, 0, 1.5}, {0, 1, 0, -1.1}});
  EXPECT_EQ(plan(gallery::poisson7(7, 7, 7), on_cpu()).method, Method::direct);
  EXPECT_EQ(plan(line, on_cpu()).method, Method::direct);
  EXPECT_EQ(plan(to_csr(line), on_cpu()).method, Method::direct);
  const Report report = solve(gallery::poisson5(2, 2), Vector<double>(4, 1.0), on_cpu()).report;
  ASSERT_EQ(report.attempts.size(), 1);
  EXPECT_EQ(report.attempts[0].reason, "the system is small");
  EXPECT_EQ(report.attempts[0].outcome, "converged");
}

TEST(Auto, TakesWhatAnalysisSuggestsForALargeSystem) {
  EXPECT_EQ(gallery::plan("poisson7:100", on_cpu()).preconditioner, Preconditioner::multigrid);
  EXPECT_EQ(gallery::plan("scrambled7:100", on_cpu()).preconditioner, Preconditioner::amg);
  EXPECT_EQ(gallery::plan("tridiagonal:1000000", on_cpu()).method, Method::tridiagonal);

  auto entries = random_system<double>(3000, false, 1);
  for (Index row = 0; row < 3000; ++row) entries[{row, row}] *= 2;
  const auto dominant = csr_of(3000, 3000, entries);
  const Report report = solve(dominant, gallery::random_vector(3000), on_cpu()).report;
  EXPECT_EQ(report.preconditioner, Preconditioner::jacobi);
  EXPECT_EQ(report.attempts.size(), 1);
}

// Large enough for iterations to come before factors.
constexpr Index large_side = 230;
constexpr Index large_square = large_side * large_side;

TEST(Auto, TakesAmgForAComplexDiagonalAndAroundEmptyRows) {
  using Z = std::complex<double>;
  const Entries<double> grid = hidden_grid(large_side, -0.001);
  for (const auto& [factor, shift] : {std::pair{Z(1), Z(0, 0.01)}, std::pair{Z(0, 1), Z(0)}}) {
    Entries<Z> entries;
    for (const auto& [at, value] : grid) {
      entries.emplace_hint(entries.end(), at, factor * value + (at.first == at.second ? shift : 0));
    }
    EXPECT_EQ(plan(csr_of(large_square, large_square, entries), on_cpu()).preconditioner,
              Preconditioner::amg);
  }
  EXPECT_EQ(plan(csr_of(large_square + 3, large_square + 3, grid), on_cpu()).preconditioner,
            Preconditioner::amg);
}

void add_bar(Entries<double>& entries, std::array<Index, 2> ends, std::array<double, 2> span) {
  for (Index i = 0; i < 4; ++i) {
    for (Index j = 0; j < 4; ++j) {
      entries[{2 * ends[i / 2] + i % 2, 2 * ends[j / 2] + j % 2}] +=
          (i / 2 == j / 2 ? 1 : -1) * span[i % 2] * span[j % 2];
    }
  }
}

TEST(Auto, TakesAmgForATrussNumberedRowByRow) {
  constexpr Index side = 160;
  constexpr Index rows = 2 * side * side;
  Entries<double> entries;
  for (Index node = 0; node < side * side; ++node) {
    if (node % side == 0) entries[{2 * node, 2 * node}] += 1;
    for (const auto& [dx, dy] : {std::pair{1, 0}, {0, 1}, {1, 1}, {-1, 1}}) {
      const Index x = node % side + dx;
      if (x < 0 || x >= side || node / side + dy >= side) continue;
      add_bar(entries, {node, node + dx + dy * side}, {dx + 0.1, dy + 0.2});
    }
  }
  EXPECT_EQ(plan(csr_of(rows, rows, entries), on_cpu()).preconditioner, Preconditioner::amg);
}

TEST(Auto, TakesAmgFirstWhereTheNodesAreDescribed) {
  Options options = on_cpu();
  options.nodes.unknowns = 2;
  EXPECT_EQ(plan(to_csr(gallery::poisson5(large_side, large_side)), options).preconditioner,
            Preconditioner::amg);
}

TEST(Auto, SolvesADiagonalMatrixOfMillionsOfRowsInOneStep) {
  const Csr<double> A = diagonal_matrix(2'000'000);
  const auto [x, report] = solve(A, Vector<double>(A.rows(), 1.0), on_cpu());
  EXPECT_EQ(report.status, Status::converged);
  EXPECT_LE(report.iterations, 2) << report;
  EXPECT_NEAR(x[1'234'567], 1 / 67.5, 1e-12);
}

TEST(Auto, FactorisesOnceIteratingHasUsedItsRation) {
  const auto entries = hidden_grid(110, 2.01);
  const Vector<double> b = gallery::random_vector(12'100);
  const auto [x, report] = solve(csr_of(12'100, 12'100, entries), b, on_cpu());
  EXPECT_LE(true_residual(entries, x, b), 1e-8);
  ASSERT_GE(report.attempts.size(), 2) << report;
  EXPECT_EQ(report.method, Method::direct);
  EXPECT_LT(report.iterations, 300);
  EXPECT_THAT(report.message, HasSubstr("direct took over"));
  Index iterations = 0;
  for (const Attempt& attempt : report.attempts) iterations += attempt.iterations;
  EXPECT_EQ(iterations, report.iterations);
}

TEST(Auto, IteratesWithoutARationWhereTheFactorsDoNotFit) {
  const auto A = csr_of(1600, 1600, hidden_grid(40, 0.5));
  Options options = on_cpu();
  EXPECT_EQ(solve(A, gallery::random_vector(1600), options).report.method, Method::direct);
  options.host_memory = "500kB";
  const Report report = solve(A, gallery::random_vector(1600), options).report;
  EXPECT_NE(report.method, Method::direct);
  EXPECT_LE(report.memory.host_bytes, 500'000);
}

TEST(Auto, NeverFactorisesIfAMethodOrAPreconditionerIsForced) {
  for (const Options& options :
       {Options{.method = Method::bicgstab}, Options{.preconditioner = Preconditioner::jacobi},
        Options{.max_iterations = 2, .fixed_iterations = true}}) {
    const Report report = solve(dense({{4, 1}, {2, 3}}), Vector<double>{1, 2}, options).report;
    EXPECT_NE(report.method, Method::direct);
  }
}

TEST(Auto, StaysOnAForcedGpuUntilIterationsFail) {
  const Simulation simulation;
  const Options options{.device = Device::gpu, .context = simulation.context};
  EXPECT_NE(solve(gallery::poisson7(5, 5, 5), Vector<double>(125, 1.0), options).report.method,
            Method::direct);

  const auto entries = hidden_grid(60, 3.99);
  const Vector<double> b = gallery::random_vector(3600);
  const auto [x, report] = solve(csr_of(3600, 3600, entries), b, options);
  EXPECT_EQ(report.method, Method::direct) << report;
  EXPECT_LE(true_residual(entries, x, b), 1e-8);
}

TEST(Auto, SaysWhyAmgCannotBeForced) {
  const Options forced{.preconditioner = Preconditioner::amg};
  EXPECT_THAT([&] { (void)plan(dense({{2, 0, 1}, {0, 2, 1}, {1, 1, 0}}), forced); },
              throws_with<BadInput>("row 2"));
  EXPECT_THAT([&] { (void)plan(dense({{1e40, -1}, {-1, 2}}), forced); },
              throws_with<BadInput>("single precision"));
  EXPECT_THAT([&] { (void)gallery::plan("poisson7:1500", forced); },
              throws_with<BadInput>("at most 2147483647 rows"));
}

}  // namespace
}  // namespace spillway::test
