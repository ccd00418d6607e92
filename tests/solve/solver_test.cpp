#include <future>
#include <sstream>

#include "runtime/runtime.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

class Solvers : public WithSystems {};
SPILLWAY_ON_EVERY_DEVICE(Solvers);

TEST_P(Solvers, AllocateNothingInASolve) {
  const auto A = gallery::scrambled7(17, 17, 17, place(), context());
  const auto entries = entries_of(A, context());
  for (const Method method : all_methods) {
    Solver solver(A, here({.tolerance = 1e-3, .method = method}));
    const Vector<double> b = random_vector(A.rows());
    Vector<double> x(A.rows(), place(), context());
    detail::Backend& memory = context().runtime().backend(place());
    memory.reset_peak();
    const Index before = memory.live_bytes();
    const Report first = solver.solve(b, x);
    EXPECT_EQ(memory.peak_bytes(), before);
    EXPECT_GT(first.setup_seconds, 0);

    const Report second = solver.solve(b, x);
    EXPECT_EQ(second.iterations, 0);
    EXPECT_EQ(second.setup_seconds, 0);
    EXPECT_LE(true_residual(entries, x, b), 1e-3);
  }
}

TEST_P(Solvers, TakeVectorsFromEitherPlace) {
  Solver solver(gallery::poisson7(1, 1, 2), here());
  for (const Place where : {place(), on_host, place()}) {
    Vector<double> x(2, where, context());
    solver.solve(Vector<double>(2, 5.0, where, context()), x);
    expect_near<double>(x, {1, 1});
  }
}

TEST_P(Solvers, UpdateTakesNewValuesAndKeepsTheOldOnesIfTheyAreBad) {
  Solver solver(dense({{2, 1}, {1, 2}}), here({.preconditioner = Preconditioner::jacobi}));
  Vector<double> x = vector({0, 0});
  solver.update(dense({{4, 2}, {0, 3}}));
  EXPECT_THROW(solver.update(dense({{NAN, 1}, {1, 2}})), BadInput);
  EXPECT_THAT([&] { solver.update(dense({{1}})); }, throws_with<BadInput>("made for 2 rows"));
  solver.solve(vector({8, 6}), x);
  expect_near<double>(x, {1, 2});
  EXPECT_EQ(solver.plan().method, Method::gmres);
}

TEST_P(Solvers, RefuseBadVectorsWithoutTouchingX) {
  Solver solver(dense({{2, 1}, {1, 2}}), here());
  Vector<double> x = vector({5, 6});
  EXPECT_THAT([&] { solver.solve(x, x); }, throws_with<BadInput>("overlap"));
  EXPECT_THAT([&] { solver.solve(vector({1}), x); }, throws_with<BadInput>("b has 1"));
  EXPECT_THAT([&] { solver.solve(vector({1, NAN}), x); }, throws_with<BadInput>("of b"));
  expect_near<double>(x, {5, 6}, 0);
  x = vector({NAN, 0});
  EXPECT_THAT([&] { solver.solve(vector({1, 1}), x); }, throws_with<BadInput>("starting x"));
}

TEST_P(Solvers, TheCallbackSeesProgressAndCanCancel) {
  const auto A = gallery::poisson5(120, 120);
  const Vector<double> b = random_vector(A.rows());
  for (const Method method : all_methods) {
    std::vector<Index> seen;
    Options options{.method = method, .preconditioner = Preconditioner::none};
    options.progress = [&](const Progress& progress) {
      seen.push_back(progress.iterations);
      return progress.iterations < 10;
    };
    const auto [x, report] = attempt(A, b, options);
    EXPECT_EQ(report.status, Status::cancelled);
    EXPECT_TRUE(std::ranges::is_sorted(seen));
    EXPECT_LT(report.iterations, 50);
    EXPECT_NEAR(report.history.back(), true_residual(entries_of(A), x, b), 1e-9);
  }
}

TEST_P(Solvers, SurviveAnExceptionFromTheCallback) {
  bool throws = true;
  Options options = here();
  options.progress = [&](const Progress&) {
    return throws ? throw std::domain_error("mine") : true;
  };
  const auto A = gallery::poisson5(30, 30);
  Solver solver(A, options);
  const Vector<double> b = random_vector(A.rows());
  Vector<double> x(A.rows(), place(), context());
  EXPECT_THROW(solver.solve(b, x), std::domain_error);
  throws = false;
  solver.solve(b, x);
  EXPECT_LE(true_residual(entries_of(A), x, b), 1e-8);
}

TEST_P(Solvers, FixedIterationsRunPastTheToleranceAndDoNotThrow) {
  const auto A = gallery::poisson5(40, 40);
  for (const Method method : all_methods) {
    const auto run = [&](double tolerance) {
      return solve(A, random_vector(A.rows()),
                   here({.tolerance = tolerance,
                         .max_iterations = 37,
                         .method = method,
                         .preconditioner = Preconditioner::none,
                         .fixed_iterations = true}))
          .report;
    };
    EXPECT_EQ(run(0.5).iterations, 37);
    EXPECT_EQ(run(0.5).status, Status::converged);
    EXPECT_EQ(run(1e-12).status, Status::not_converged);
  }
}

TEST_P(Solvers, AnAbsoluteToleranceIsEnough) {
  const auto A = gallery::poisson5(40, 40);
  const Vector<double> b(A.rows(), 1.0, place(), context());
  const auto [x, report] = solve(A, b, here({.tolerance = 0, .absolute_tolerance = 0.04}));
  EXPECT_EQ(report.status, Status::converged);
  EXPECT_THAT(true_residual(entries_of(A), x, b),
              testing::AllOf(testing::Le(1e-3), testing::Gt(1e-4)));
}

TEST_P(Solvers, StagnationEndsASolveLongBeforeTheLimit) {
  // Restarted GMRES makes no progress at all on a cyclic shift.
  Entries<double> shift;
  for (Index i = 0; i < 1000; ++i) shift[{i, (i + 1) % 1000}] = 1;
  std::vector<double> b(1000);
  b[0] = 1;
  const Report report =
      attempt(csr_of(1000, 1000, shift), vector(b),
              {.method = Method::gmres, .preconditioner = Preconditioner::none, .restart = 4})
          .report;
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_THAT(report.message, HasSubstr("stagnated"));
  EXPECT_LT(report.iterations, 1500);
}

TEST_P(Solvers, RunSideBySideOnSeparateThreads) {
  const auto A = gallery::poisson7(16, 15, 14);
  const auto run = [&](std::uint64_t seed) {
    return values_of(attempt(A, random_vector(A.rows(), seed)).x);
  };
  std::array<std::future<std::vector<double>>, 4> results;
  for (std::uint64_t seed = 0; seed < 4; ++seed)
    results[seed] = std::async(std::launch::async, run, seed);
  for (std::uint64_t seed = 0; seed < 4; ++seed) EXPECT_TRUE(results[seed].get() == run(seed));
}

TEST_P(Solvers, NeverClaimMoreThanTheyReachOnRandomSystems) {
  std::mt19937 random(11);
  for (unsigned trial = 0; trial < 60; ++trial) {
    const auto rows = static_cast<Index>(1 + random() % 25);
    auto entries = random_system<double>(rows, trial % 2 == 0, trial);
    // Weak diagonals and wild row scales make many of them hard, and some hopeless.
    const double weakening = std::pow(0.1, random() % 3);
    for (auto& [at, value] : entries) {
      if (at.first == at.second) value *= weakening;
      if (trial % 3 == 0) value *= std::pow(1e3, at.first % 5);
    }
    const Vector<double> b = random_vector(rows, trial);
    const auto [x, report] = attempt(csr_of(rows, rows, entries, trial), b);
    const double residual = true_residual(entries, x, b);
    EXPECT_TRUE(report.status != Status::converged || residual <= 1.001e-8) << trial << report;
    EXPECT_TRUE(report.succeeded() || weakening < 1) << trial << report;
    double largest_term = 0;
    const std::vector<double> values = values_of(x);
    for (const auto& [at, value] : entries)
      largest_term = std::max(largest_term, std::abs(value * values[at.second]));
    // The reference has only long double's 64 bits.
    EXPECT_NEAR(report.relative_residual, residual, 0.02 * residual + 1e-10 + 1e-18 * largest_term)
        << trial;
  }
}

TEST(Solve, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Matrix<double> grid = gallery::poisson7(190, 180, 3);
  for (const auto& A : {grid, Matrix<double>(gallery::poisson7(41, 37, 60)),
                        Matrix<double>(gallery::jump7(30, 29, 31)),
                        Matrix<double>(gallery::scrambled7(33, 31, 29))}) {
    for (const Method method : all_methods) {
      const auto run = [&](int threads) {
        return values_of(solve(A, gallery::random_vector(A.rows()),
                               {.max_iterations = 10,
                                .method = method,
                                .device = Device::cpu,
                                .fixed_iterations = true,
                                .context = Context({.threads = threads})})
                             .x);
      };
      EXPECT_TRUE(run(1) == run(3)) << name(method);
    }
  }
}

TEST(Solve, AcceptsEveryKindOfMatrix) {
  const Vector<double> b{5, 5};
  expect_near<double>(solve(Coo<double>{2, 2, {0, 1, 0}, {0, 1, 1}, {3, 5, 2}}, b).x, {1, 1});
  expect_near<double>(solve(Csc<double>{2, 2, {0, 1, 3}, {0, 0, 1}, {3, 2, 5}}, b).x, {1, 1});
  expect_near<double>(solve(Diagonals<double>{2, 2, {0, 1}, {3, 5, 2, NAN}}, b).x, {1, 1});
}

TEST(Solve, AcceptsArraysOfTheKindsThatPeopleHold) {
  const Csr<double> A(2, 2, std::vector<std::size_t>{0, 1, 2}, std::vector<std::int64_t>{0, 1},
                      {2, 4});
  const std::vector<double> b{2, 4};
  expect_near<double>(solve(A, std::span(b)).x, {1, 1});
  expect_near<double>(A * b, {4, 16});
  EXPECT_EQ(inspect(Csr<double>(1, 3'000'000'000, {0, 1}, {2'147'483'653}, {7})).sum, 7);
}

TEST(Solve, SaysWhenAFallbackHadNoRoom) {
  Entries<double> shift;
  for (Index i = 0; i < 100; ++i) shift[{i, (i + 1) % 100}] = i % 2 == 0 ? 1 : -1;
  const auto A = csr_of(100, 100, shift);
  Options options{.preconditioner = Preconditioner::none, .device = Device::cpu};
  options.host_memory = plan(A, options).memory.host_bytes;
  EXPECT_THAT([&] { solve(A, gallery::random_vector(100), options); },
              throws_with<NotSolved>("no room to try gmres"));
}

TEST(Solve, NamesOptionsThatMakeNoSense) {
  const auto with = [](const Options& options) {
    return [=] { solve(dense({{2}}), Vector<double>{1}, options); };
  };
  const auto identity = [](View<const double> x, View<double> y) { copy(x, y); };
  EXPECT_THAT(with({.tolerance = -1}), throws_with<BadInput>("tolerance is -1"));
  EXPECT_THAT(with({.absolute_tolerance = NAN}), throws_with<BadInput>("absolute tolerance"));
  EXPECT_THAT(with({.max_iterations = -1}), throws_with<BadInput>("iteration limit"));
  EXPECT_THAT(with({.restart = 0}), throws_with<BadInput>("restart"));
  EXPECT_THAT(with({.fixed_iterations = true}), throws_with<BadInput>("max_iterations"));
  EXPECT_THAT(with({.preconditioner = Operator<double>{3, identity}}),
              throws_with<BadInput>("size 3"));
  EXPECT_THAT(with({.preconditioner = Operator<float>{}}), throws_with<BadInput>("scalar type"));
  EXPECT_THAT(with({.preconditioner = Operator<double>{1, identity}, .device = Device::gpu}),
              throws_with<BadInput>("works on the host"));
  EXPECT_THAT(with({.device = "gpu:99"}), throws_with<DeviceFault>("no GPU can be used"));
}

TEST(Report, ReadsWell) {
  std::ostringstream text;
  for (const auto kind : {Preconditioner::none, Preconditioner::automatic}) {
    text << solve(dense({{2}}), Vector<double>{1}, {.preconditioner = kind, .device = Device::cpu})
                .report;
  }
  EXPECT_THAT(text.str(), HasSubstr("1 iteration of the tridiagonal solver on the CPU"));
  EXPECT_THAT(text.str(),
              HasSubstr("converged after 1 iteration of cg, no preconditioner, on the CPU"));
}

}  // namespace
}  // namespace spillway::test
