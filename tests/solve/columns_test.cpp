// Several right-hand sides in one call.
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

std::vector<Status> statuses(const std::vector<Report>& reports) {
  std::vector<Status> found(reports.size());
  std::ranges::transform(reports, found.begin(), &Report::status);
  return found;
}

class SeveralColumns : public WithSystems {};
SPILLWAY_ON_EVERY_DEVICE(SeveralColumns);

TEST_P(SeveralColumns, ShareOneSetUp) {
  const auto A = gallery::convection7(9, 8, 11);
  const std::vector<double> b = values_of(random_vector(3 * A.rows()));
  for (const Method method : {Method::automatic, Method::direct, Method::gmres}) {
    const auto [x, reports] = solve(A, vector(b), Columns(3), here({.method = method}));
    ASSERT_EQ(reports.size(), 3);
    for (Index k = 0; k < 3; ++k) {
      const auto column = [&](const std::vector<double>& all) {
        return vector(std::vector(all.begin() + k * A.rows(), all.begin() + (k + 1) * A.rows()));
      };
      EXPECT_LE(true_residual(entries_of(A), column(values_of(x)), column(b)), 1e-8);
      EXPECT_EQ(reports[k].setup_seconds > 0, k == 0);
    }
  }
}

TEST_P(SeveralColumns, AreNotLostWithOneThatFails) {
  const auto A = dense({{1, -1}, {-1, 1}});
  try {
    solve(A, vector({1, -1, 1, 0, NAN, 0, 4, -4}), Columns(4), here());
    ADD_FAILURE() << "nothing was thrown";
  } catch (const NotSolved& failure) {
    EXPECT_THAT(statuses(failure.reports()),
                testing::ElementsAre(Status::converged, Status::singular, Status::bad_input,
                                     Status::converged));
    EXPECT_EQ(failure.report().status, Status::singular);
    EXPECT_THAT(failure.what(), HasSubstr("2 of 4 right-hand sides were solved. Column 1 "));
    expect_near<double>(failure.x(), {0.5, -0.5, 0, 0, 0, 0, 2, -2});
  }
}

TEST_P(SeveralColumns, StartFromTheirOwnGuesses) {
  Solver solver(dense({{2, 1}, {1, 3}}), here());
  Vector<double> x = vector({1, 2, 0, 0});
  const std::vector<Report> reports = solver.solve(vector({4, 7, 3, 4}), x, Columns(2));
  EXPECT_EQ(reports.at(0).iterations, 0);
  expect_near<double>(x, {1, 2, 1, 1});
}

TEST_P(SeveralColumns, AllStopWhenOneIsCancelled) {
  int calls = 0;
  Options options = here({.method = Method::cg, .preconditioner = Preconditioner::none});
  options.progress = [&](const Progress& /*progress*/) { return ++calls < 0; };
  EXPECT_THAT(
      [&] { solve(gallery::poisson5(30, 30), random_vector(90'000), Columns(100), options); },
      throws_with<NotSolved>("0 of 100"));
  EXPECT_LE(calls, 2);
}

TEST_P(SeveralColumns, MustMatchTheMatrixAndCountAgainstTheBudget) {
  const auto A = dense({{2, 1}, {1, 3}});
  EXPECT_THAT([&] { solve(A, vector({1, 2, 3}), Columns(2), here()); },
              throws_with<BadInput>("3 elements, which is not 2 columns"));
  EXPECT_THAT([&] { solve(A, vector({}), Columns(-1), here()); }, throws_with<BadInput>("-1"));
  EXPECT_TRUE(solve(A, vector({}), Columns(0), here()).reports.empty());
  Vector<double> x = vector({1, 2, 3, 4});
  EXPECT_THAT([&] { Solver(A, here()).solve(x, x, Columns(2)); }, throws_with<BadInput>("overlap"));
  const Options tight = here({.gpu_memory = "1MB", .host_memory = "1MB"});
  EXPECT_THROW(solve(A, random_vector(100'000), Columns(50'000), tight), DoesNotFit);
}

}  // namespace
}  // namespace spillway::test
