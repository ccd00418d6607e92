#include <numeric>

#include "support/systems.hpp"

namespace spillway::test {
namespace {

class Methods : public WithSystems {
 protected:
  template <class M, class T = typename M::Value>
  void expect_solved(const M& matrix, const Entries<T>& entries, const Options& options) const {
    const Vector<T> b = random_vector<T>(Matrix<T>(matrix).rows());
    const auto [x, report] = attempt(matrix, b, options);
    const double residual = true_residual(entries, x, b);
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_LE(residual, sizeof(Real<T>) == sizeof(float) ? 1e-5 : 1e-8);
    EXPECT_NEAR(report.relative_residual, residual, 0.01 * residual + 1e-14);
    EXPECT_EQ(std::ssize(report.history), report.iterations + 1);
    EXPECT_EQ(x.place(), place());
  }

  template <class M, class T = typename M::Value>
  [[nodiscard]] Operator<T> operator_of(const M& matrix, bool hermitian) const {
    return {.size = matrix.rows(),
            .apply = [A = placed(matrix), here = context()](View<const T> x,
                                                            View<T> y) { multiply(A, x, y, here); },
            .place = place(),
            .hermitian = hermitian};
  }
};
SPILLWAY_ON_EVERY_DEVICE(Methods);

TEST_P(Methods, SolveHermitianCsr) {
  for_each_scalar([&]<class T>(T) {
    const auto entries = random_system<T>(700, true, 1);
    const auto narrow = placed(csr_of(700, 700, entries));
    const auto wide = csr_of<std::int64_t>(700, 700, entries, 1);
    for_each_recipe([&](const Options& options) {
      expect_solved(narrow, entries, options);
      expect_solved(wide, entries, options);
    });
  });
}

TEST_P(Methods, SolveNonsymmetricSystems) {
  for_each_scalar([&]<class T>(T) {
    const auto entries = random_system<T>(500, false, 2);
    const auto convection = gallery::convection7<T>(11, 9, 7);
    const auto convection_entries = entries_of(convection);
    for_each_recipe(
        [&](const Options& options) {
          expect_solved(csr_of(500, 500, entries), entries, options);
          expect_solved(convection, convection_entries, options);
        },
        {Method::bicgstab, Method::gmres});
  });
}

TEST_P(Methods, SolveStencilsOfEveryShape) {
  for_each_scalar([&]<class T>(T) {
    for (const auto& stencil : {gallery::poisson7<T>(13, 10, 6), gallery::poisson5<T>(23, 18),
                                gallery::poisson27<T>(7, 6, 5), gallery::poisson7<T>(1, 9, 11)}) {
      const auto entries = entries_of(stencil);
      for_each_recipe([&](const Options& options) { expect_solved(stencil, entries, options); });
    }
  });
}

TEST_P(Methods, SolvePerCellStencilsGivenEitherWay) {
  const auto stencil = gallery::jump7(25, 6, 5);
  const auto entries = entries_of(stencil);
  for (const Method method : all_methods) {
    expect_solved(stencil, entries, {.method = method});
    expect_solved(placed(stencil), entries, {.method = method});
    expect_solved(to_csr(stencil), entries, {.method = method});
    expect_solved(placed(to_csr(stencil)), entries, {.method = method});
  }
}

TEST_P(Methods, SolveWithAFewVeryLongRows) {
  auto entries = laplacian(5000);
  for (Index i = 0; i < 5000; ++i) entries[{i, i}] = 3;
  for (Index i = 2; i < 5000; ++i) entries[{0, i}] = entries[{i, 0}] = 1e-4;
  for_each_recipe([&](const Options& options) {
    expect_solved(csr_of(5000, 5000, entries), entries, options);
  });
}

TEST_P(Methods, MinresSolvesIndefiniteSystemsAndAutoFindsThat) {
  auto points = gallery::poisson5(1, 1).points();
  for (auto& point : points) {
    if (point.dx == 0 && point.dy == 0) point.weight = 3.3;
  }
  const Stencil<double> helmholtz({20, 17}, points);
  expect_solved(helmholtz, entries_of(helmholtz), {.method = Method::minres});
  const Report report =
      attempt(helmholtz, random_vector(340), {.preconditioner = Preconditioner::none}).report;
  EXPECT_EQ(report.status, Status::converged);
  EXPECT_EQ(report.method, Method::minres);
  EXPECT_THAT(report.message, testing::HasSubstr("cg found the matrix indefinite"));
}

TEST_P(Methods, CgSolvesNegativeDefiniteSystems) {
  auto entries = random_system<double>(300, true, 3);
  for (auto& entry : entries) entry.second = -entry.second;
  const Report report = attempt(csr_of(300, 300, entries), random_vector(300),
                                {.preconditioner = Preconditioner::jacobi})
                            .report;
  EXPECT_EQ(report.status, Status::converged);
  EXPECT_EQ(report.method, Method::cg);
}

TEST_P(Methods, EndInAsManyIterationsAsThereAreEigenvalues) {
  Entries<double> entries;
  for (Index i = 0; i < 600; ++i) entries[{i, i}] = static_cast<double>(1 + i % 5);
  for (const Method method : all_methods) {
    const Options options{.method = method, .preconditioner = Preconditioner::none};
    EXPECT_EQ(attempt(csr_of(600, 600, entries), random_vector(600), options).report.iterations, 5)
        << name(method);
  }
}

TEST_P(Methods, CgTakesTheTextbooksStepsWhetherItStoresOrRecomputes) {
  const auto A = gallery::poisson7(12, 11, 10);
  const auto entries = entries_of(A);
  const Vector<double> b = random_vector(A.rows());
  std::vector<double> r = values_of(b);
  std::vector<double> p = r;
  const auto dot = [](const auto& u, const auto& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  const double first = dot(r, r);
  std::vector<double> expected{1};
  for (double rho = first; expected.size() <= 20;) {
    std::vector<double> q(r.size());
    for (const auto& [at, value] : entries) q[at.first] += value * p[at.second];
    const double alpha = rho / dot(p, q);
    for (std::size_t i = 0; i < r.size(); ++i) r[i] -= alpha * q[i];
    const double beta = dot(r, r) / rho;
    for (std::size_t i = 0; i < r.size(); ++i) p[i] = r[i] + beta * p[i];
    rho *= beta;
    expected.push_back(std::sqrt(rho / first));
  }
  const Options options{.max_iterations = 20,
                        .method = Method::cg,
                        .preconditioner = Preconditioner::none,
                        .fixed_iterations = true};
  const auto matches = testing::Pointwise(testing::DoubleNear(1e-12), expected);
  EXPECT_THAT(solve(A, b, here(options)).report.history, matches);
  EXPECT_THAT(solve(operator_of(A, true), b, here(options)).report.history, matches);
}

TEST_P(Methods, XMatchesTheRunningResidualAfterAnyNumberOfIterations) {
  const auto A = gallery::poisson7(9, 8, 7);
  const auto entries = entries_of(A);
  const Vector<double> b = random_vector(A.rows());
  for_each_recipe([&](Options options) {
    options.fixed_iterations = true;
    options.restart = 4;
    for (Index count = 0; count < 9; ++count) {
      options.max_iterations = count;
      const auto [x, report] = attempt(A, b, options);
      EXPECT_NEAR(true_residual(entries, x, b), report.history.at(count), 1e-12) << count;
    }
  });
}

TEST_P(Methods, FullGmresAndMinresAgreeOnASymmetricMatrix) {
  const auto A = gallery::poisson9(15, 14);
  const auto history = [&](Method method) {
    const Options options{.max_iterations = 20,
                          .method = method,
                          .preconditioner = Preconditioner::none,
                          .fixed_iterations = true};
    return solve(A, random_vector(A.rows()), here(options)).report.history;
  };
  EXPECT_THAT(history(Method::gmres),
              testing::Pointwise(testing::DoubleNear(1e-10), history(Method::minres)));
}

TEST_P(Methods, GmresConvergesWithAnyRestart) {
  using T = std::complex<double>;
  const auto entries = random_system<T>(200, false, 4);
  for (const int restart : {1, 2, 7, 8, 9, 17, 1000}) {
    expect_solved(csr_of(200, 200, entries), entries,
                  {.method = Method::gmres, .restart = restart});
  }
}

TEST_P(Methods, TakeTheUsersOperatorAndPreconditioner) {
  for_each_scalar([&]<class T>(T) {
    const auto entries = random_system<T>(400, true, 5);
    Entries<T> inverse;
    for (Index i = 0; i < 400; ++i) inverse[{i, i}] = T(1) / entries.at({i, i});
    const auto A = csr_of(400, 400, entries);
    const Preconditioner jacobi = operator_of(csr_of(400, 400, inverse), true);
    for (const Method method : all_methods) {
      SCOPED_TRACE(name(method));
      expect_solved(operator_of(A, true), entries, {.method = method});
      expect_solved(operator_of(A, true), entries, {.method = method, .preconditioner = jacobi});
      expect_solved(A, entries, {.method = method, .preconditioner = jacobi, .restart = 5});
    }
  });
}

TEST_P(Methods, GmresAllowsAPreconditionerThatChanges) {
  const auto A = gallery::convection7(9, 8, 7);
  const auto inner_solve = [&](View<const double> r, View<double> z) {
    // Calls queued past the last iteration may hold anything.
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(values_of(Vector<double>(r, on_host, context())), finite)) return;
    const Options inner{.max_iterations = 3, .method = Method::gmres, .fixed_iterations = true};
    copy(attempt(A, Vector<double>(r, place(), context()), inner).x, z, context());
  };
  const Options options{.method = Method::gmres,
                        .preconditioner = Operator<double>{A.rows(), inner_solve, place()}};
  expect_solved(A, entries_of(A), options);
  EXPECT_LT(attempt(A, random_vector(A.rows()), options).report.iterations, 20);
}

}  // namespace
}  // namespace spillway::test
