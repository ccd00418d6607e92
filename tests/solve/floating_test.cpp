// Laplacians with parts that nothing holds in place.
#include "amg/problems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

// Two square grids, of which the second always floats.
Entries<double> two_grids(Index side, bool first_floats) {
  Entries<double> entries;
  for (Index cell = 0; cell < 2 * side * side; ++cell) {
    if (cell % side > 0) join(entries, cell, cell - 1);
    if (cell / side % side > 0) join(entries, cell, cell - side);
  }
  if (!first_floats) entries[{0, 0}] += 1;
  return entries;
}

class Floating : public WithAmg {
 protected:
  /// Random, with the given mean in its first half and the opposite in its second.
  template <class T = double>
  [[nodiscard]] Vector<T> tilted_vector(Index rows, double mean) const {
    std::vector<T> b = values_of(random_vector<T>(rows));
    for (const auto half : {std::span(b).first(rows / 2), std::span(b).last(rows / 2)}) {
      const double own =
          std::accumulate(half.begin(), half.end(), 0.0) / static_cast<double>(half.size());
      for (T& value : half) value = static_cast<T>(value - own + mean);
      mean = -mean;
    }
    return vector(b);
  }
};
SPILLWAY_ON_EVERY_DEVICE(Floating);

TEST_P(Floating, NamesAPartOverWhichBDoesNotSumToZero) {
  const Vector<double> b = tilted_vector(1800, 0.01);
  for (const bool first_floats : {true, false}) {
    const auto A = csr_of(1800, 1800, two_grids(30, first_floats));
    for (const auto kind : {Preconditioner::automatic, Preconditioner::none, Preconditioner::jacobi,
                            Preconditioner::multigrid, Preconditioner::amg, Preconditioner::ilu}) {
      const Report report = attempt(A, b, {.preconditioner = kind}).report;
      EXPECT_EQ(report.status, Status::singular) << report;
      EXPECT_THAT(report.message, HasSubstr("part of 900 rows"));
      EXPECT_THAT(report.message, HasSubstr(first_floats ? "row " : "row 900 "));
      EXPECT_EQ(report.attempts.size(), 1) << report;
      EXPECT_LE(report.iterations, 500) << report;
    }
  }
}

TEST_P(Floating, SolvesWhereBSumsToZeroOverEachPart) {
  const Vector<double> b = tilted_vector(1800, 0);
  for (const bool first_floats : {true, false}) {
    const Entries<double> entries = two_grids(30, first_floats);
    // The short restart stalls, so that the parts are weighed.
    for (const Options& options :
         {Options{.method = Method::direct}, Options{.tolerance = 1e-3,
                                                     .method = Method::gmres,
                                                     .preconditioner = Preconditioner::none,
                                                     .restart = 2}}) {
      const auto [x, report] = attempt(csr_of(1800, 1800, entries), b, options);
      EXPECT_EQ(report.status, Status::converged) << report;
      EXPECT_LE(true_residual(entries, x, b), options.tolerance.value_or(1e-8));
    }
  }
}

TEST_P(Floating, FactorisesALongPathInSinglePrecision) {
  const Index rows = 60'000;
  Entries<float> entries = laplacian<float>(rows);
  entries[{0, 0}] = entries[{rows - 1, rows - 1}] = 1;
  const Vector<float> b = tilted_vector<float>(rows, 0);
  const auto [x, report] = attempt(csr_of(rows, rows, entries), b, {.method = Method::direct});
  EXPECT_EQ(report.status, Status::at_precision_limit) << report;

  // The flow along each edge is the sum of b before it.
  const std::vector<float> sources = values_of(b);
  const double mean = std::accumulate(sources.begin(), sources.end(), 0.0) / rows;
  std::vector<Exact> exact(rows);
  long double flow = 0;
  for (Index row = 1; row < rows; ++row) {
    flow += sources[row - 1] - mean;
    exact[row] = exact[row - 1] - flow;
  }
  const Exact level = std::accumulate(exact.begin(), exact.end(), Exact{}) / Exact(rows);
  for (Exact& value : exact) value -= level;
  EXPECT_LE(relative_distance(x, exact), 1e-5);
}

}  // namespace
}  // namespace spillway::test
