// Kinds of fault that users have reported against other solvers.
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

template <class T = double>
Csr<T> small_matrix(T scale = 1) {
  const T four = 4 * scale;
  return dense<T>({{four, -scale, 0}, {-scale, four, -scale}, {0, -scale, four}});
}

class HardCases : public WithSystems {
 protected:
  /// With the direct solver too.
  template <class Test>
  static void for_each_recipe(const Test& test) {
    WithSystems::for_each_recipe(test);
    SCOPED_TRACE("direct");
    test(Options{.method = Method::direct});
  }

  template <class T>
  void expect_solution(const Csr<T>& A, const std::vector<T>& b, const std::vector<T>& expected,
                       const Options& options, double tolerance = 1e-7) const {
    const auto [x, report] = attempt(A, vector(b), options);
    EXPECT_EQ(report.status, Status::converged) << report;
    expect_near(x, expected, tolerance);
  }

  template <class T>
  void expect_scale_ignored(T b_scale, T matrix_scale) const {
    const T s = b_scale / matrix_scale;
    for_each_recipe([&](const Options& options) {
      const auto plain = attempt(small_matrix<T>(), vector<T>({2, 4, 10}), options);
      const auto [x, report] =
          attempt(small_matrix<T>(matrix_scale),
                  vector<T>({2 * b_scale, 4 * b_scale, 10 * b_scale}), options);
      EXPECT_EQ(report.status, Status::converged) << report;
      EXPECT_EQ(report.iterations, plain.report.iterations);
      expect_near<T>(x, {s, 2 * s, 3 * s}, 1e-4);
    });
  }
};
SPILLWAY_ON_EVERY_DEVICE(HardCases);

TEST_P(HardCases, AnUnreachableToleranceReportsTheTrueResidual) {
  for_each_recipe([&](Options options) {
    options.tolerance = 1e-12;
    const auto b = vector<float>({1, 0, 0});
    const auto [x, report] = attempt(small_matrix<float>(), b, options);
    EXPECT_EQ(report.status, Status::at_precision_limit) << report;
    expect_near<float>(x, {15.0F / 56, 1.0F / 14, 1.0F / 56}, 1e-6);
    EXPECT_NEAR(report.relative_residual, true_residual(entries_of(small_matrix<float>()), x, b),
                1e-14);

    options.tolerance = 0;
    EXPECT_EQ(attempt(small_matrix(), vector({1, 0, 0}), options).report.status,
              Status::at_precision_limit);
  });
}

TEST_P(HardCases, ATinyEigenvalueIsNotMistakenForConvergence) {
  const auto A = dense({{1, 0, 0, 0}, {0, 2, 0, 0}, {0, 0, 4, 0}, {0, 0, 0, 1e-10}});
  for_each_recipe([&](const Options& options) {
    expect_solution<double>(A, {1, 1, 1, 1}, {1, 0.5, 0.25, 1e10}, options, 1e-6);
  });
}

TEST_P(HardCases, APenaltyRowDoesNotHideTheOthers) {
  auto entries = laplacian(50);
  entries[{0, 0}] = 1e30;
  for (const double wall : {1.0, 0.3}) {
    std::vector<double> b(50);
    b[0] = wall * 1e30;
    std::vector<double> expected(50);
    for (int i = 0; i < 50; ++i) expected[i] = wall * (1 - i / 50.0);
    for_each_recipe([&](const Options& options) {
      expect_solution(csr_of(50, 50, entries), b, expected, options, 1e-4);
    });
  }
}

TEST_P(HardCases, AWholeRowOfHugeEntriesDoesNotHideTheOthers) {
  auto entries = laplacian(25);
  entries[{0, 0}] = 2e30;
  entries[{0, 1}] = -1e30;
  std::vector<double> b(25);
  b.front() = 1e30;
  b.back() = 1;
  for (const Method method : {Method::automatic, Method::bicgstab, Method::gmres}) {
    for (const auto preconditioner : {Preconditioner::automatic, Preconditioner::none}) {
      expect_solution(csr_of(25, 25, entries), b, std::vector<double>(25, 1),
                      {.method = method, .preconditioner = preconditioner}, 1e-5);
    }
  }
}

TEST_P(HardCases, TheIterationLimitIsAFailureThatKeepsX) {
  const Options options{
      .max_iterations = 1, .method = Method::cg, .preconditioner = Preconditioner::none};
  const auto A = csr_of(5, 5, laplacian(5));
  EXPECT_THROW(solve(A, vector({1, 0, 0, 0, 0}), here(options)), NotSolved);
  const auto [x, report] = attempt(A, vector({1, 0, 0, 0, 0}), options);
  EXPECT_EQ(report.status, Status::not_converged);
  EXPECT_DOUBLE_EQ(report.relative_residual, 0.5);
  expect_near<double>(x, {0.5, 0, 0, 0, 0});
}

TEST_P(HardCases, AZeroRightHandSideGivesZeroFromAnyGuess) {
  for_each_recipe([&](const Options& options) {
    for (auto x : {vector({0, 0, 0}), vector({5, 6, 7})}) {
      const Report report = Solver(small_matrix(), here(options)).solve(vector({0, 0, 0}), x);
      EXPECT_EQ(report.status, Status::converged);
      EXPECT_EQ(report.relative_residual, 0);
      EXPECT_EQ(report.scaled_residual, 0);
      EXPECT_THAT(report.history, testing::ElementsAre(0));
      expect_near<double>(x, {0, 0, 0});
    }
  });
}

TEST_P(HardCases, AnExactGuessTakesNoIterationAndAWildOneDoesNoHarm) {
  for_each_recipe([&](const Options& options) {
    Solver solver(small_matrix(), here(options));
    auto x = vector({1, 2, 3});
    EXPECT_EQ(solver.solve(vector({2, 4, 10}), x).iterations, 0);
    for (const double wild : {1e12, 1e308}) {
      x = vector({wild, -wild, wild});
      solver.solve(vector({2, 4, 10}), x);
      expect_near<double>(x, {1, 2, 3});
    }
  });
}

TEST_P(HardCases, TheScaleOfTheSystemChangesNothing) {
  for (const float scale : {1e25F, 1e-25F}) {
    expect_scale_ignored<float>(scale, 1);
    expect_scale_ignored<float>(1, scale);
  }
  for (const double scale : {1e-30, 1e250, 1e-250}) {
    expect_scale_ignored<double>(scale, 1);
    expect_scale_ignored<double>(1, scale);
    expect_scale_ignored<double>(scale, scale);
  }
}

TEST_P(HardCases, AnAnswerReachedInMidStepIsKept) {
  for_each_recipe([&](const Options& options) {
    expect_solution<double>(dense({{2, 0, 0}, {0, 2, 0}, {0, 0, 2}}), {2, 6, -4}, {1, 3, -2},
                            options);
  });
}

TEST_P(HardCases, ASkewMatrixIsSolvedOrBreaksDownWithAFiniteX) {
  const auto A = dense({{0, 2}, {-2, 0}});
  WithSystems::for_each_recipe(
      [&](const Options& options) { expect_solution<double>(A, {2, 4}, {-2, 1}, options); },
      {Method::bicgstab, Method::gmres});
  const auto [x, report] = attempt(A, vector({2, 4}), {.method = Method::cg});
  EXPECT_EQ(report.status, Status::breakdown);
  EXPECT_THAT(report.message, HasSubstr("needs a symmetric"));
  expect_near<double>(x, {0, 0});
}

TEST_P(HardCases, AMissingDiagonalEntryIsNoObstacle) {
  for_each_recipe([&](const Options& options) {
    expect_solution<double>(dense({{2, 0, 1}, {0, 2, 1}, {1, 1, 0}}), {5, 7, 3}, {1, 2, 3},
                            options);
  });
}

TEST_P(HardCases, PureNeumannGivesTheSolutionOfZeroMeanOrIsSingular) {
  const auto A = dense({{1, -1, 0, 0}, {-1, 2, -1, 0}, {0, -1, 2, -1}, {0, 0, -1, 1}});
  for_each_recipe([&](const Options& options) {
    expect_solution<double>(A, {1, 0, 0, -1}, {1.5, 0.5, -0.5, -1.5}, options);
    EXPECT_FALSE(attempt(A, vector({1, 0, 0, -1}), options).report.unique);
    EXPECT_EQ(attempt(A, vector({1, 0, 0, 0}), options).report.status, Status::singular);
  });
  for_each_scalar([&]<class T>(T) {
    const auto b = gallery::right_hand_side<T>("neumann7:14x9x8", place(), context());
    const Report report = attempt(gallery::neumann7<T>(14, 9, 8), b).report;
    EXPECT_TRUE(report.succeeded()) << report;
    EXPECT_FALSE(report.unique);
  });
}

TEST_P(HardCases, OtherSingularSystemsAreSolvedOrCalledSingular) {
  for (const auto& A : {dense({{1, 2}, {2, 4}}), dense({{1, 3}, {2, 6}})}) {
    EXPECT_EQ(attempt(A, vector({1, 2})).report.status, Status::converged);
    const Report report = attempt(A, vector({1, 0})).report;
    EXPECT_EQ(report.status, Status::singular) << report;
    EXPECT_EQ(attempt(A, vector({1, 0}), {.method = Method::gmres}).report.status,
              Status::singular);
  }
  const auto A = dense({{2, 0, 0}, {0, 0, 0}, {0, 0, 4}});
  const Report report = attempt(A, vector({2, 1, 4})).report;
  EXPECT_EQ(report.status, Status::singular);
  EXPECT_THAT(report.message, HasSubstr("row 1 "));
  expect_solution<double>(A, {2, 0, 4}, {1, 0, 1}, {});
  EXPECT_EQ(attempt(dense({{0}}), vector({1})).report.status, Status::singular);
}

TEST_P(HardCases, AVastXNeverPassesForASolutionOfAnInconsistentSystem) {
  for_each_scalar([&]<class T>(T) {
    std::mt19937 random(5);
    for (int trial = 0; trial < 40; ++trial) {
      // A = u·uᵀ + v·vᵀ, and b has a part along u × v.
      std::array<int, 3> u{};
      std::array<int, 3> v{};
      for (int i = 0; i < 3; ++i) {
        u[i] = static_cast<int>(random() % 7) - 3;
        v[i] = static_cast<int>(random() % 7) - 3;
      }
      std::vector<std::vector<T>> rows(3);
      int along = 0;
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) rows[i].emplace_back(u[i] * u[j] + v[i] * v[j]);
        along += (3 + i) * (u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]);
      }
      if (along == 0) continue;
      const Report report = attempt(dense<T>(rows), vector<T>({3, 4, 5})).report;
      EXPECT_EQ(report.status, Status::singular) << trial << report;
    }
  });
  const auto fooling = dense<float>({{13, -6, 5}, {-6, 9, 6}, {5, 6, 13}});
  EXPECT_EQ(attempt(fooling, vector<float>({3, 5, 4})).report.status, Status::singular);
  const auto hidden = dense({{1e30, 0, 0}, {0, 0, 0}, {0, 0, 2}});
  EXPECT_EQ(attempt(hidden, vector({1e30, 1, 1})).report.status, Status::singular);
}

TEST_P(HardCases, AHugeGuessInTheNullSpaceDoesNotHideTheSolution) {
  const auto A = dense({{1, -1, 0, 0}, {-1, 2, -1, 0}, {0, -1, 2, -1}, {0, 0, -1, 1}});
  Vector<double> x(4, 1e17, place(), context());
  EXPECT_EQ(Solver(A, here()).solve(vector({1, 0, 0, -1}), x).status, Status::converged);
  expect_near<double>(x, {1.5, 0.5, -0.5, -1.5});
}

TEST_P(HardCases, ATinyDiagonalEntryDoesNotMakeARegularMatrixSingular) {
  for (const double tiny : {1e-17, -1e-17}) {
    for_each_recipe([&](const Options& options) {
      expect_solution<double>(dense({{2, 0, 1}, {0, 2, 1}, {1, 1, tiny}}), {5, 7, 3}, {1, 2, 3},
                              options);
    });
  }
}

TEST_P(HardCases, AutoGoesOnToGmresWhereBicgstabWanders) {
  Entries<double> skew;
  for (Index i = 1; i < 40; ++i) {
    skew[{i - 1, i}] = 2;
    skew[{i, i - 1}] = -2;
  }
  const Report report =
      attempt(csr_of(40, 40, skew), random_vector(40), {.preconditioner = Preconditioner::none})
          .report;
  EXPECT_EQ(report.status, Status::converged) << report;
}

TEST_P(HardCases, ALongPlateauIsNotStagnation) {
  const Stencil<double> line({3000}, {{-1, 0, 0, -1}, {0, 0, 0, 2}, {1, 0, 0, -1}});
  for (const Method method : {Method::cg, Method::bicgstab, Method::minres}) {
    const Report report = attempt(line, Vector<double>(3000, 1.0, place(), context()),
                                  {.tolerance = 1e-6, .method = method})
                              .report;
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_LT(report.iterations, 2500) << report;
  }
}

TEST_P(HardCases, UnsortedAndRepeatedColumnsMeanWhatTheyShould) {
  const std::vector<int> columns{1, 0, 2, 0, 1, 2, 1};
  const std::vector<double> values{-1, 4, -1, -1, 4, 4, -1};
  const Csr<double> unsorted(3, 3, {0, 2, 5, 7}, View<const int>(columns),
                             View<const double>(values));
  const Csr<double> repeated(2, 2, {0, 3, 6}, {0, 1, 0, 0, 1, 1}, {1, 1, 3, 1, 1, 2});
  for_each_recipe([&](const Options& options) {
    expect_solution<double>(unsorted, {2, 4, 10}, {1, 2, 3}, options);
    expect_solution<double>(repeated, {6, 7}, {1, 2}, options);
  });
  EXPECT_THAT(columns, testing::ElementsAre(1, 0, 2, 0, 1, 2, 1));
  EXPECT_THAT(values, testing::ElementsAre(-1, 4, -1, -1, 4, 4, -1));
}

TEST_P(HardCases, ConjugatesAreOnTheRightSide) {
  using T = std::complex<double>;
  const T i(0, 1);
  for_each_recipe([&](const Options& options) {
    expect_solution<T>(dense<T>({{2, i}, {-i, 3}}), {1, 2.0 * i}, {1, i}, options);
  });
}

TEST_P(HardCases, FloatStopsPromptlyAtItsLimitOnALargeGrid) {
  const auto A = gallery::poisson5<float>(512, 512);
  const Report report = attempt(A, Vector<float>(A.rows(), 1, place(), context())).report;
  EXPECT_EQ(report.status, Status::at_precision_limit) << report;
  EXPECT_LT(report.iterations, 3000);
  EXPECT_LT(report.relative_residual, 0.01);
}

TEST_P(HardCases, TheResidualAtThePrecisionLimitIsTheTrueOne) {
  for_each_scalar([&]<class T>(T) {
    const auto weight = [](double value) { return T(static_cast<Real<T>>(value)); };
    for (const Boundary face : {Boundary::dirichlet, Boundary::neumann, Boundary::periodic}) {
      for (const Grid grid : {Grid{37, 5, 4}, Grid{19, 2, 9}, Grid{1, 23, 21}}) {
        const Stencil<T> A(grid,
                           {{-1, 0, 0, weight(-0.7)},
                            {1, 0, 0, weight(-0.7)},
                            {0, 0, 0, weight(4.23)},
                            {0, -1, 0, weight(-1.1)},
                            {0, 1, 0, weight(-1.1)},
                            {0, 0, -1, weight(-0.3)},
                            {0, 0, 1, weight(-0.3)}},
                           all_faces(face));
        const Vector<T> b = random_vector<T>(A.rows());
        const auto [x, report] = attempt(A, b, {.tolerance = 0});
        const double residual = true_residual(entries_of(A), x, b);
        EXPECT_EQ(report.status, Status::at_precision_limit);
        EXPECT_NEAR(report.relative_residual, residual, 0.01 * residual);
      }
    }
  });
}

TEST_P(HardCases, IdenticalRunsGiveIdenticalBits) {
  const Matrix<double> grid = gallery::poisson5(512, 100);
  for (const auto& A : {grid, Matrix<double>(gallery::scrambled7(31, 29, 23))}) {
    const auto b = random_vector(A.rows());
    WithSystems::for_each_recipe([&](Options options) {
      options.max_iterations = 12;
      const auto first = attempt(A, b, options);
      const auto second = attempt(A, b, options);
      EXPECT_EQ(first.report.history, second.report.history);
      EXPECT_TRUE(values_of(first.x) == values_of(second.x));
    });
  }
}

TEST_P(HardCases, IdenticalFactorisationsGiveIdenticalBits) {
  const auto A = gallery::convection7(11, 10, 9);
  const auto run = [&] {
    return values_of(attempt(A, random_vector(990), {.method = Method::direct}).x);
  };
  EXPECT_TRUE(run() == run());
}

TEST_P(HardCases, ALongLineIsSolvedUnderASmallGpuBudget) {
  const auto A =
      to_csr(Stencil<double>({1'000'000}, {{-1, 0, 0, -1}, {0, 0, 0, 2}, {1, 0, 0, -1}}));
  Vector<double> b(A.rows());
  b[0] = b[A.rows() - 1] = 1;
  Options options{
      .tolerance = 1e-13, .device = Device::automatic, .gpu_memory = "16MB", .context = context()};
  EXPECT_NEAR(solve(A, b, options).x[400'000], 1, 1e-4);
  options.host_memory = "16MB";
  EXPECT_THROW(solve(A, b, options), DoesNotFit);
  expect_near<double>(solve(dense({{2}}), Vector<double>{4}, options).x, {2});
}

TEST_P(HardCases, BadInputIsNamed) {
  const double inf = std::numeric_limits<double>::infinity();
  const auto solving = [&](const Csr<double>& A, const std::vector<double>& b) {
    return [=, this] { solve(A, vector(b), here()); };
  };
  EXPECT_THAT(solving(small_matrix(), {1, NAN, 1}), throws_with<BadInput>("element 1 "));
  EXPECT_THAT(solving(small_matrix(), {1, 1, -inf}), throws_with<BadInput>("element 2 "));
  EXPECT_THAT(solving(dense({{1, 0}, {inf, 1}}), {1, 1}), throws_with<BadInput>("row 1"));
  EXPECT_THAT(solving(small_matrix(), {1, 1}), throws_with<BadInput>("3 rows, but b has 2"));
  EXPECT_THAT(solving(Csr<double>(1, 2, {0, 1}, {0}, {1}), {1}),
              throws_with<BadInput>("1 rows and 2 columns"));
}

TEST_P(HardCases, ASolutionBeyondTheTypesRangeIsAFailureWithAFiniteX) {
  const auto [x, report] = attempt(small_matrix<float>(1e-30F), vector<float>({1e30F, 0, 0}));
  EXPECT_FALSE(report.succeeded());
  for (const float value : values_of(x)) EXPECT_TRUE(std::isfinite(value));
}

TEST_P(HardCases, NothingToDoWorks) {
  for_each_recipe([&](const Options& options) {
    EXPECT_EQ(attempt(Csr<double>(), vector({}), options).report.status, Status::converged);
    EXPECT_EQ(attempt(gallery::poisson7(0, 4, 4), vector({}), options).x.size(), 0);
    expect_solution<double>(dense({{8}}), {4}, {0.5}, options);
    expect_near<double>(attempt(gallery::poisson7(1, 1, 1), vector({3}), options).x, {0.5});
  });
}

}  // namespace
}  // namespace spillway::test
