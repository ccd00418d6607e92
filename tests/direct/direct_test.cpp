#include <numeric>

#include "direct/factorisation.hpp"
#include "runtime/runtime.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

enum class Kind : std::uint8_t { definite, indefinite, saddle, general, permuted };

// Regular and well conditioned, whatever the kind.
template <class T>
Entries<T> system_of(Kind kind, Index rows, unsigned seed) {
  Entries<T> entries = random_system<T>(rows, kind < Kind::general, seed);
  if (kind == Kind::indefinite) {
    for (Index row = 0; row < rows; row += 2) entries[{row, row}] *= -1;
  }
  if (kind == Kind::saddle) {
    const Index constraints = rows / 3;
    entries = random_system<T>(rows - constraints, true, seed);
    for (Index k = 0; k < constraints; ++k)
      entries[{rows - 1 - k, k}] = entries[{k, rows - 1 - k}] = 7;
  }
  if (kind != Kind::permuted) return entries;
  Entries<T> turned;
  for (const auto& [at, value] : entries) turned[{(at.first + 1 + seed) % rows, at.second}] = value;
  return turned;
}

class Direct : public WithSystems {
 protected:
  template <class M, class T = typename M::Value>
  [[nodiscard]] Solution<T> factorised(const M& matrix, const Vector<T>& b,
                                       Options options = {}) const {
    options.method = Method::direct;
    return attempt(matrix, b, options);
  }
};
SPILLWAY_ON_EVERY_DEVICE(Direct);

TEST_P(Direct, SolvesEveryKindOfMatrixInEveryScalarTypeAtOnce) {
  for_each_scalar([&]<class T>(T) {
    for (unsigned seed = 0; seed < 30; ++seed) {
      const Index rows = 1 + 5 * seed;
      const auto entries = system_of<T>(static_cast<Kind>(seed % 5), rows, seed);
      const Vector<T> b = random_vector<T>(rows, seed);
      const auto [x, report] =
          factorised(csr_of(rows, rows, entries, seed).to(place(), context()), b);
      EXPECT_EQ(report.status, Status::converged) << seed << report;
      EXPECT_EQ(report.method, Method::direct);
      EXPECT_TRUE(report.unique) << seed;
      EXPECT_LE(report.iterations, 2) << seed << report;
      EXPECT_LE(true_residual(entries, x, b), sizeof(Real<T>) == sizeof(float) ? 1e-5 : 1e-8);
    }
  });
}

TEST_P(Direct, TakesStencilsWideIndicesAndRepeatedColumns) {
  for (const Stencil<double>& A :
       {gallery::poisson27(5, 6, 4), gallery::convection7(7, 5, 6), gallery::jump7(25, 4, 3)}) {
    const Vector<double> b = random_vector(A.rows());
    EXPECT_LE(true_residual(entries_of(A), factorised(A.to(place(), context()), b).x, b), 1e-12);
  }
  const Csr<double> repeated(2, 2, std::vector<std::int64_t>{0, 3, 6},
                             std::vector<std::int64_t>{0, 1, 0, 0, 1, 1}, {1, 1, 3, 2, 1, 2});
  expect_near<double>(factorised(repeated, vector({6, 8})).x, {1, 2}, 1e-14);
}

TEST_P(Direct, IgnoresTheScalesOfRowsAndColumns) {
  std::mt19937 random(8);
  const auto scale = [&] { return std::pow(10.0, static_cast<int>(random() % 81) - 40); };
  for (unsigned seed = 0; seed < 20; ++seed) {
    constexpr Index rows = 40;
    const auto kind = static_cast<Kind>(seed % 5);
    std::vector<double> left(rows);
    std::vector<double> right(rows);
    for (Index i = 0; i < rows; ++i) {
      left[i] = scale();
      right[i] = kind < Kind::general ? left[i] : scale();
    }
    auto entries = system_of<double>(kind, rows, seed);
    std::vector<double> b(rows);
    std::vector<double> expected(rows);
    for (auto& [at, value] : entries) {
      b[at.first] += value * left[at.first];
      value *= left[at.first] * right[at.second];
      expected[at.second] = 1 / right[at.second];
    }
    const auto [x, report] = factorised(csr_of(rows, rows, entries), vector(b));
    EXPECT_TRUE(report.succeeded()) << seed << report;
    EXPECT_LE(true_residual(entries, x, vector(b)), 1e-8) << seed;
  }
}

TEST_P(Direct, SolvesASingularSystemThatHasSolutionsAndNoOther) {
  for_each_scalar([&]<class T>(T) {
    std::mt19937 random(4);
    for (unsigned seed = 0; seed < 25; ++seed) {
      // The last row repeats another, and so does the last column. Their entries are whole numbers.
      const Index last = 3 + 2 * seed;
      const auto twin = static_cast<Index>(random() % last);
      Entries<T> entries;
      for (const auto& [at, value] : system_of<double>(static_cast<Kind>(seed % 5), last, seed)) {
        for (const Index row : {at.first, at.first == twin ? last : at.first}) {
          for (const Index column : {at.second, at.second == twin ? last : at.second}) {
            entries[{row, column}] = static_cast<Real<T>>(std::round(value));
          }
        }
      }
      const auto A = csr_of(last + 1, last + 1, entries);
      std::vector<T> b = values_of(random_vector<T>(last + 1, seed));
      b[last] = b[twin];
      const auto [x, report] = factorised(A, vector(b));
      EXPECT_EQ(report.status, Status::converged) << seed << report;
      EXPECT_FALSE(report.unique) << seed;
      EXPECT_LE(true_residual(entries, x, vector(b)), 1e-5) << seed;

      b[last] += 1;
      EXPECT_EQ(factorised(A, vector(b)).report.status, Status::singular) << seed;
    }
  });
}

TEST_P(Direct, SolvesASingularSystemThatNoShiftOfTheDiagonalCanMend) {
  const auto A = dense({{0, 1, 0}, {0, 0, 2}, {0, 0, 0}});
  const auto [x, report] = factorised(A, vector({3, 4, 0}));
  EXPECT_EQ(report.status, Status::converged) << report;
  EXPECT_FALSE(report.unique);
  EXPECT_LE(true_residual(entries_of(A), x, vector({3, 4, 0})), 1e-8);
}

TEST_P(Direct, CallsAMatrixSingularThatOnlyRoundingMakesRegular) {
  const auto expect_singular = [&]<class T>(T tenth) {
    const auto A = dense<T>({{tenth, 2 * tenth, 3 * tenth},
                             {4 * tenth, 5 * tenth, 7 * tenth},
                             {5 * tenth, 7 * tenth, 10 * tenth}});
    const Report report = factorised(A, vector<T>({1, 1, 1})).report;
    EXPECT_EQ(report.status, Status::singular) << report;
  };
  expect_singular(0.1);
  expect_singular(0.1F);
}

TEST_P(Direct, GivesAnAccurateXWhereTheResidualCannotReachTheTolerance) {
  // With b = 1, xᵢ = (i + 1)(n − i)/2, and rounding leaves a residual of about ε n²/8.
  constexpr Index rows = 3000;
  auto entries = laplacian<float>(rows);
  for (auto& [at, value] : entries) value *= 3;
  std::vector<float> expected(rows);
  for (Index i = 0; i < rows; ++i) expected[i] = static_cast<float>((i + 1) * (rows - i)) / 6;
  const auto [x, report] = factorised(csr_of(rows, rows, entries), vector(std::vector(rows, 1.0F)));
  EXPECT_EQ(report.status, Status::at_precision_limit) << report;
  expect_near(x, expected, 1e-6);
}

TEST_P(Direct, PivotsWhereTheDiagonalWillNotDo) {
  const auto [x, report] = factorised(dense({{1, 1, 0}, {1, 1, 1}, {0, 1, 1}}), vector({3, 6, 5}));
  expect_near<double>(x, {1, 2, 3});
  ASSERT_EQ(report.attempts.size(), 2);
  EXPECT_EQ(report.attempts.front().outcome, "met a pivot of zero");
  EXPECT_TRUE(report.unique);
}

TEST_P(Direct, StatesACeilingAndRefusesABudgetUnderIt) {
  const auto A = gallery::convection7(12, 11, 10);
  Options options = here({.method = Method::direct});
  const Memory needs = plan(A, options).memory;
  EXPECT_THAT(needs.items,
              testing::Contains(testing::Field(&MemoryItem::name, "factors, at most")));
  const Vector<double> b(A.rows(), 1.0, on_host, context());
  options.host_memory = needs.host_bytes;
  EXPECT_EQ(solve(A, b, options).report.memory.host_bytes, needs.host_bytes);
  for (const Index budget : {needs.host_bytes - 1, needs.host_bytes / 10}) {
    options.host_memory = budget;
    EXPECT_FALSE(plan(A, options).fits);
    EXPECT_THAT([&] { solve(A, b, options); }, throws_with<DoesNotFit>("--host-memory"));
  }
}

TEST_P(Direct, TakesNewValuesOnTheSamePatternOrAnother) {
  Solver solver(csr_of(60, 60, system_of<double>(Kind::definite, 60, 1)),
                here({.method = Method::direct}));
  const Vector<double> b = random_vector(60);
  for (const auto& [kind, seed] : {std::pair{Kind::indefinite, 1U}, std::pair{Kind::definite, 2U},
                                   std::pair{Kind::permuted, 2U}}) {
    const auto entries = system_of<double>(kind, 60, seed);
    solver.update(csr_of(60, 60, entries));
    Vector<double> x(60, place(), context());
    EXPECT_EQ(solver.solve(b, x).iterations, 1);
    EXPECT_LE(true_residual(entries, x, b), 1e-12);
  }
}

TEST(Lu, StopsAtItsCeiling) {
  const Matrix<double> A = gallery::convection7(8, 8, 8);
  const auto rows = detail::gather_rows(A, 0);
  detail::Elimination elimination;
  elimination.factoring = detail::Factoring::column_lu;
  elimination.fill.entries = 1000;
  for (const double bytes : {3e5, 3e6}) {
    elimination.factor_bytes = bytes;
    const auto result = detail::factorise_lu(rows, elimination, {1e-15, 1e-12, false});
    EXPECT_EQ(result.outgrew, bytes < 1e6);
    EXPECT_EQ(result.factors == nullptr, result.outgrew);
  }
}

TEST(DirectSolver, NamesWhatItCannotBeUsedWith) {
  const Operator<double> identity{1, [](View<const double> x, View<double> y) { copy(x, y); }};
  const Vector<double> b{1};
  for (const Options& options :
       {Options{.method = Method::direct}, Options{.preconditioner = Preconditioner::amg},
        Options{.preconditioner = Preconditioner::ilu}}) {
    EXPECT_THAT([&] { solve(identity, b, options); },
                throws_with<BadInput>("needs the matrix's entries"));
  }
  const Options both{.method = Method::direct, .preconditioner = Preconditioner::jacobi};
  EXPECT_THAT([&] { solve(dense({{2}}), b, both); }, throws_with<BadInput>("no preconditioner"));
  EXPECT_THAT(gallery::plan("poisson7:1500", {.method = Method::direct}).message,
              HasSubstr("2^31"));
}

}  // namespace
}  // namespace spillway::test
