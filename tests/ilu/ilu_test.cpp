#include "ilu/ilu.hpp"

#include <numeric>

#include "support/inverse_alone.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;

// The textbook's ILU(0) in the caller's order, and its two substitutions.
template <class T>
std::vector<Exact> reference_ilu(const Entries<T>& entries, const std::vector<T>& r) {
  std::vector<std::map<Index, Exact>> rows(r.size());
  for (const auto& [at, value] : entries) rows[at.first][at.second] = value;
  std::vector<Exact> z(r.begin(), r.end());
  for (Index i = 0; i < std::ssize(r); ++i) {
    for (auto& [k, multiple] : rows[i]) {
      if (k >= i) break;
      multiple /= rows[k][k];
      z[i] -= multiple * z[k];
      for (const auto& [j, value] : rows[k]) {
        if (j > k && rows[i].contains(j)) rows[i][j] -= multiple * value;
      }
    }
  }
  for (Index i = std::ssize(r) - 1; i >= 0; --i) {
    for (const auto& [j, value] : rows[i]) z[i] -= j > i ? value * z[j] : 0;
    z[i] /= rows[i][i];
  }
  return z;
}

// Row i moves to place `37 i + 1`, modulo the number of rows.
template <class T>
Entries<T> with_rows_shuffled(const Entries<T>& entries, Index rows) {
  Entries<T> shuffled;
  for (const auto& [at, value] : entries) shuffled[{(37 * at.first + 1) % rows, at.second}] = value;
  return shuffled;
}

// A Laplacian whose unknowns are tied in pairs by multipliers, which come first.
Entries<double> saddle_point(Index pairs) {
  Entries<double> entries;
  for (const auto& [at, value] : random_system<double>(2 * pairs, true, 3)) {
    entries[{pairs + at.first, pairs + at.second}] = value;
  }
  for (Index i = 0; i < 2 * pairs; ++i) {
    entries[{i / 2, pairs + i}] = entries[{pairs + i, i / 2}] = i % 2 == 0 ? 1 : -2;
  }
  return entries;
}

// Kershaw's matrix is positive definite, but its last pivot without fill is negative.
Csr<double> kershaw() {
  return dense({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
}

class Ilu : public WithSystems {
 protected:
  template <class M, class T = typename M::Value>
  [[nodiscard]] InverseAlone<T> inverse_of(const M& A, Method method = Method::gmres) const {
    return {placed(A), context(), place(),
            [&](auto& layout, auto& matrix) { return detail::make_ilu(layout, matrix, method); }};
  }

  template <class M, class T>
  void expect_textbook_factors(const M& A, const Entries<T>& entries) const {
    const std::vector<T> r = values_of(random_vector<T>(A.rows()));
    EXPECT_LT(relative_distance(Vector<T>(inverse_of(A)(r)), reference_ilu(entries, r)),
              100 * std::numeric_limits<Real<T>>::epsilon());
  }

  // By a Cholesky factorisation of all of M⁻¹.
  template <class T>
  void expect_positive_definite(const Csr<T>& A, Method method) const {
    const Index n = A.rows();
    auto inverse = inverse_of(A, method);
    std::vector<std::vector<T>> Z(n, std::vector<T>(n));
    for (Index i = 0; i < n; ++i) {
      Z[i][i] = 1;
      Z[i] = inverse(Z[i]);
    }
    for (Index k = 0; k < n; ++k) {
      ASSERT_GT(std::real(Z[k][k]), 0) << "pivot " << k;
      for (Index i = k + 1; i < n; ++i) {
        ASSERT_LE(std::abs(Z[i][k] - conjugate_of(Z[k][i])),
                  1e-10 * std::sqrt(std::abs(Z[i][i] * Z[k][k])));
        for (Index j = k + 1; j < n; ++j) Z[i][j] -= Z[i][k] * Z[k][j] / Z[k][k];
      }
    }
  }

  template <class T>
  [[nodiscard]] Index iterations_for(const Entries<T>& entries, Index rows,
                                     Options options = {}) const {
    if (options.preconditioner.kind() == Preconditioner::automatic) {
      options.preconditioner = Preconditioner::ilu;
    }
    const Vector<T> b = random_vector<T>(rows);
    const auto [x, report] = attempt(placed(csr_of(rows, rows, entries)), b, options);
    EXPECT_EQ(report.status, Status::converged) << report.message;
    EXPECT_EQ(report.preconditioner, options.preconditioner.kind());
    EXPECT_LT(true_residual(entries, x, b), sizeof(Real<T>) == 4 ? 2e-5 : 2e-8);
    return report.iterations;
  }
};
SPILLWAY_ON_EVERY_DEVICE(Ilu);

TEST_P(Ilu, HasTheTextbooksFactorsForEveryScalar) {
  for_each_scalar([&]<class T>(T) {
    for (const bool hermitian : {false, true}) {
      const Entries<T> entries = random_system<T>(300, hermitian, 1);
      expect_textbook_factors(csr_of(300, 300, entries), entries);
    }
  });
}

TEST_P(Ilu, AddsRepeatedEntriesInAnyOrderAndKeepsStoredZeros) {
  const Entries<double> entries = random_system<double>(200, false, 2);
  const Csr<double> narrow = csr_of<std::int32_t>(200, 200, entries, 5);
  const Csr<double> wide = csr_of<std::int64_t>(200, 200, entries, 6);
  expect_textbook_factors(narrow, entries_of(narrow));
  expect_textbook_factors(wide, entries_of(wide));
}

TEST_P(Ilu, HasTheTextbooksFactorsForStencils) {
  for (const Stencil<double>& A : {gallery::convection7(9, 8, 7), gallery::poisson27(5, 6, 4),
                                   gallery::jump7(25, 4, 3), gallery::tridiagonal(60)}) {
    expect_textbook_factors(A, entries_of(A));
  }
  const Stencil<double> folded({2, 5, 1},
                               {{0, 0, 0, 9.0}, {1, 0, 0, -1.0}, {-1, 0, 0, -2.0}, {0, 1, 0, -3.0}},
                               all_faces(Boundary::periodic));
  expect_textbook_factors(folded, entries_of(folded));
}

// Rows of each of these lengths are shared among a different number of the GPU's threads.
TEST_P(Ilu, HasTheTextbooksFactorsForRowsOfAnyLength) {
  std::mt19937 random(4);
  for (const Index side : {7, 15, 30, 60}) {
    Entries<Complex> entries;
    for (Index i = 0; i < 3 * side; ++i) {
      for (Index j = i % 3; j < 3 * side; j += 3) {
        if (random() % 8 != 0) entries[{i, j}] = random_weight<Complex>(random);
      }
      entries[{i, i}] = 50.0 * static_cast<double>(side);
    }
    expect_textbook_factors(csr_of(3 * side, 3 * side, entries), entries);
  }
}

TEST_P(Ilu, IsExactForAnArrowWhoseLongRowComesFirst) {
  const Index rows = 3000;
  std::mt19937 random(5);
  Entries<Complex> entries{{{0, 0}, 1e6}};
  for (Index i = 1; i < rows; ++i) {
    entries[{0, i}] = random_weight<Complex>(random);
    entries[{i, 0}] = random_weight<Complex>(random);
    entries[{i, i}] = 200.0 + random_weight<Complex>(random);
  }
  const Vector<Complex> r = random_vector<Complex>(rows);
  const Vector<Complex> z(inverse_of(csr_of(rows, rows, entries, 7))(values_of(r)));
  EXPECT_LT(true_residual(entries, z, r), 1e-12);
}

TEST_P(Ilu, SolvesAGraphWhoseHubsAreNeighbours) {
  const Index rows = 1500;
  Entries<double> entries = random_system<double>(rows, true, 6);
  for (const Index hub : {0, 700, 1499}) {
    for (Index i = 0; i < rows; ++i) {
      if (i == hub) continue;
      entries[{i, hub}] = entries[{hub, i}] -= 1;
      entries[{i, i}] += 1;
      entries[{hub, hub}] += 1;
    }
  }
  EXPECT_LT(iterations_for(entries, rows, {.method = Method::cg}),
            iterations_for(entries, rows, {.preconditioner = Preconditioner::jacobi}) * 2 / 3);
}

TEST_P(Ilu, IsPositiveDefiniteWhereCgAndMinresNeedThat) {
  expect_positive_definite(kershaw(), Method::cg);
  expect_positive_definite(csr_of(45, 45, saddle_point(15)), Method::minres);
  // The zeros that these gain have no mirror images.
  Entries<Complex> entries = random_system<Complex>(40, true, 7);
  expect_positive_definite(csr_of(40, 40, entries, 8), Method::cg);
  for (auto& [at, value] : entries) value = -value;
  expect_positive_definite(csr_of(40, 40, entries, 9), Method::cg);
}

TEST_P(Ilu, DefersTheZeroDiagonalsOfASaddlePoint) {
  EXPECT_LT(iterations_for(saddle_point(200), 600, {.method = Method::minres}), 70);
}

TEST_P(Ilu, PermutesLargeEntriesOntoTheDiagonal) {
  for_each_scalar([&]<class T>(T) {
    const Entries<T> entries = with_rows_shuffled(random_system<T>(400, false, 8), 400);
    EXPECT_LE(iterations_for(entries, 400), 25);
  });
}

TEST_P(Ilu, IsUnmovedByTheScalesOfRowsAndColumns) {
  const Index rows = 100;
  const Entries<double> entries = with_rows_shuffled(random_system<double>(rows, false, 9), rows);
  const auto scale = [](Index i) { return std::ldexp(1.0, static_cast<int>(i * 71 % 201) - 100); };
  Entries<double> scaled = entries;
  for (auto& [at, value] : scaled) value *= scale(at.first) * scale(at.second + 3);
  std::vector<double> r = values_of(random_vector(rows));
  std::vector<double> expected = inverse_of(csr_of(rows, rows, entries))(r);
  for (Index i = 0; i < rows; ++i) {
    r[i] *= scale(i);
    expected[i] /= scale(i + 3);
  }
  expect_near(Vector<double>(inverse_of(csr_of(rows, rows, scaled))(r)), expected, 1e-9);
}

// Both have hundreds of wavefronts. The band's entries span a whole round of stages.
TEST_P(Ilu, StaysStrongWhereWavefrontsShareStages) {
  const Index rows = 1000;
  Entries<double> band = laplacian(rows);
  Entries<double> flow = laplacian(rows);
  for (Index i = 0; i < rows; ++i) {
    flow[{i, i}] += 10;
    if (i > 0) flow[{i, i - 1}] -= 10;
    band[{i, i}] += 0.002;
    if (i >= 64) band[{i, i - 64}] = band[{i - 64, i}] = -0.001;
  }
  for (const Entries<double>& entries : {band, flow}) {
    EXPECT_LT(iterations_for(entries, rows), 60);
  }
}

TEST_P(Ilu, IsFiniteForSingularAndWildMatrices) {
  std::mt19937 random(10);
  for (int trial = 0; trial < 120; ++trial) {
    const Index rows = 1 + trial % 40;
    const int spread = trial % 3 * 25;
    Entries<float> entries;
    for (Index count = trial % 5 * rows; count > 0; --count) {
      const std::pair<Index, Index> at{random() % rows, random() % rows};
      entries[at] = std::ldexp(random() % 2 == 0 ? 1.0F : -1.0F,
                               static_cast<int>(random() % (spread + 1)) - spread / 2);
      if (trial % 2 == 0) entries[{at.second, at.first}] = entries[at];
    }
    for (const Method method : {Method::minres, Method::gmres}) {
      auto inverse = inverse_of(csr_of(rows, rows, entries), method);
      for (const float z : inverse(values_of(random_vector<float>(rows)))) {
        ASSERT_TRUE(std::isfinite(z)) << "trial " << trial;
      }
    }
  }
}

TEST_P(Ilu, ReplacesTheZeroPivotOfAFreeChain) {
  Entries<double> entries = laplacian(50);
  entries[{0, 0}] = entries[{49, 49}] = 1;
  std::vector<double> b(50);
  std::iota(b.begin(), b.end(), -24.5);
  const auto [x, report] =
      attempt(placed(csr_of(50, 50, entries)), vector(b), {.preconditioner = Preconditioner::ilu});
  EXPECT_LE(report.iterations, 2);
  EXPECT_LT(true_residual(entries, x, vector(b)), 1e-8);
}

TEST_P(Ilu, ShiftsFactorsWhoseSubstitutionsWouldExplode) {
  // Central differences of a strong flow.
  const Stencil<double> A(
      {30, 30, 1},
      {{0, 0, 0, 4.0}, {1, 0, 0, -11.0}, {-1, 0, 0, 9.0}, {0, 1, 0, 9.0}, {0, -1, 0, -11.0}});
  const Entries<double> entries = entries_of(A);
  const std::vector<double> r = values_of(random_vector(A.rows()));
  ASSERT_GT(std::abs(reference_ilu(entries, r)[A.rows() / 2]), 1e4);
  EXPECT_LT(true_residual(entries, Vector<double>(inverse_of(A)(r)), Vector<double>(r)), 100);
}

TEST_P(Ilu, GivesTheSameBitsWithAnyNumberOfThreads) {
  const Stencil<double> A = gallery::poisson27(60, 60, 20);
  const std::vector<double> r = values_of(random_vector(A.rows()));
  const auto with = [&](int threads) {
    const Context context({.threads = threads});
    return InverseAlone<double>(A, context, on_host, [](auto& layout, auto& matrix) {
      return detail::make_ilu(layout, matrix, Method::cg);
    })(r);
  };
  const std::vector<double> z = inverse_of(A)(r);
  const std::vector<double> alone = with(1);
  EXPECT_TRUE(z == inverse_of(A)(r));
  EXPECT_TRUE(alone == with(3));
  EXPECT_LT(relative_distance(Vector<double>(z), {alone.begin(), alone.end()}), 1e-13);
}

TEST_P(Ilu, IsRenewedByUpdate) {
  const Entries<double> first = random_system<double>(100, false, 11);
  const Entries<double> second = with_rows_shuffled(random_system<double>(100, false, 12), 100);
  Solver solver(placed(csr_of(100, 100, first)), here({.preconditioner = Preconditioner::ilu}));
  const Vector<double> b = random_vector(100);
  for (const Entries<double>& entries : {first, second, first}) {
    solver.update(placed(csr_of(100, 100, entries)));
    Vector<double> x(100, place(), context());
    EXPECT_LE(solver.solve(b, x).iterations, 25);
    EXPECT_LT(true_residual(entries, x, b), 2e-8);
  }
}

}  // namespace
}  // namespace spillway::test
