#include "multigrid/problems.hpp"

namespace spillway::test {
namespace {

Faces closed() { return all_faces(Boundary::neumann); }

Transport slanted_flow(const Grid& grid, double speed, double shift) {
  const Flow flow = [=](const Point&) { return std::array{speed, -speed / 3, speed / 7}; };
  return {.grid = grid, .faces = closed(), .flow = flow, .shift = shift};
}

class WalledFlows : public WithGrids {
 protected:
  // NOLINTNEXTLINE(*-nodiscard): most callers want only its checks
  Report expect_quick(const Entries<double>& entries, const std::vector<double>& b,
                      Index most_iterations) const {
    const auto [x, report] = attempt(csr_of(std::ssize(b), std::ssize(b), entries), vector(b));
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid) << report;
    EXPECT_LE(report.iterations, most_iterations);
    EXPECT_LE(true_residual(entries, x, vector(b)), 1.001e-8);
    return report;
  }
};
SPILLWAY_ON_EVERY_DEVICE(WalledFlows);

TEST_P(WalledFlows, MayEnterThroughANeumannFace) {
  for (const double speed : {0.3, 10.0}) {
    for (const Grid grid : {Grid{160, 131, 1}, Grid{23, 32, 19}}) {
      SCOPED_TRACE(label(grid) + " at " + std::to_string(speed));
      EXPECT_LE(iterations_for(slanted_flow(grid, speed, 1e-4).stencil()), 16);
      Faces faces = closed();
      faces[2] = faces[3] = Boundary::dirichlet;
      EXPECT_LE(iterations_for(Stencil<double>(grid,
                                               {{-1, 0, 0, -1 - speed},
                                                {1, 0, 0, -1},
                                                {0, -1, 0, -1},
                                                {0, 1, 0, -1},
                                                {0, 0, -1, -1},
                                                {0, 0, 1, -1},
                                                {0, 0, 0, 6 + speed}},
                                               faces)),
                8);
    }
  }
}

TEST_P(WalledFlows, MayPileUpInConservativeForm) {
  for (const double speed : {0.3, 10.0}) {
    for (const Grid grid : {Grid{130, 97, 1}, Grid{23, 26, 19}}) {
      SCOPED_TRACE(label(grid) + " at " + std::to_string(speed));
      expect_quick(transposed(slanted_flow(grid, speed, 1e-3).stencil()),
                   std::vector(grid.cells(), 1.0), 16);
    }
  }
}

// Levels of this size run their legs in one pass.
TEST_P(WalledFlows, MayPileUpOnALargeGrid) {
  if (GetParam() == "simulated") return;
  const Grid grid{90, 80, 76};
  std::vector<double> diagonal(grid.cells(), 8.001);
  for (Index first = 0; first < grid.cells(); first += grid.nx) {
    diagonal[first] -= 1;
    diagonal[first + grid.nx - 1] -= 3;
  }
  std::vector<StencilPoint<double>> points{
      {-1, 0, 0, -3.0}, {1, 0, 0, -1.0}, {0, 0, 0, Vector<double>(diagonal)}};
  for (const int step : {-1, 1})
    points.insert(points.end(), {{0, step, 0, -1.0}, {0, 0, step, -1.0}});
  EXPECT_LE(iterations_for(Stencil<double>(grid, points)), 10);
}

TEST_P(WalledFlows, MayPileUpAmongJumpsAndFixedValues) {
  Transport problem = slanted_flow({90, 71, 1}, 2, 1e-3);
  problem.conductivity = chequered(16, 100);
  Entries<double> entries = transposed(problem.stencil());
  const Index fixed = 40 + 90 * 30;
  std::erase_if(entries, [&](const auto& entry) { return entry.first.first == fixed; });
  entries[{fixed, fixed}] = 1;
  expect_quick(entries, std::vector(problem.grid.cells(), 1.0), 20);
}

TEST_P(WalledFlows, MayPileUpOnAStretchedGrid) {
  Transport problem = slanted_flow({80, 64, 1}, 0.5, 1e-3);
  problem.shape = [](const Point& at, int axis, int step) {
    return axis == 0 ? 1 : std::pow(10.0, static_cast<double>(2 * at[1] + step) / 32 - 1);
  };
  expect_quick(transposed(problem.stencil()), std::vector(problem.grid.cells(), 1.0), 20);
}

TEST_P(WalledFlows, ConserveWhatTheyCarry) {
  const Grid grid{61, 48, 1};
  const Entries<double> entries = transposed(slanted_flow(grid, 3, 0).stencil());
  std::vector<double> b = reachable(entries, grid.cells());
  EXPECT_FALSE(expect_quick(entries, b, 12).unique);
  b[100] += 1;
  const Report report = attempt(csr_of(grid.cells(), grid.cells(), entries), vector(b)).report;
  EXPECT_EQ(report.status, Status::singular);
  EXPECT_EQ(report.iterations, 0);
}

TEST_P(WalledFlows, MayGatherInSeveralPlaces) {
  const Flow flow = [](const Point& at) {
    return std::array{std::sin(0.0628 * static_cast<double>(at[0])),
                      std::sin(0.0785 * static_cast<double>(at[1])), 0.0};
  };
  const Transport problem{.grid = {100, 80, 1}, .faces = closed(), .flow = flow};
  const Entries<double> entries = transposed(problem.stencil());
  expect_quick(entries, reachable(entries, problem.grid.cells()), 12);
}

// Its rows sum to zero, yet A maps a ramp to a constant.
TEST_P(WalledFlows, AreNotCalledSingularWhereTheirEndsExtrapolate) {
  const Grid grid{16, 16, 1};
  const Flow flow = [](const Point&) { return std::array{4.0, 0.0, 0.0}; };
  Entries<double> entries =
      without_zeros(entries_of(Transport{.grid = grid, .faces = closed(), .flow = flow}.stencil()));
  for (Index first = 0; first < grid.cells(); first += grid.nx) {
    const Index last = first + grid.nx - 1;
    entries[{first, first}] -= 5;
    entries[{first, first + 1}] = 4;
    entries[{last, last}] -= 1;
    entries[{last, last - 1}] = -4;
  }
  const Vector<double> b = vector(std::vector(grid.cells(), 1.0));
  const auto [x, report] = attempt(csr_of(grid.cells(), grid.cells(), entries), b);
  EXPECT_EQ(report.status, Status::converged) << report;
  EXPECT_LE(true_residual(entries, x, b), 1.001e-8);
}

TEST_P(WalledFlows, ReportASourceThatTheyCannotBalance) {
  const Grid grid{64, 51, 1};
  for (const double speed : {0.05, 1.0, 10.0}) {
    SCOPED_TRACE(speed);
    const Stencil<double> A = slanted_flow(grid, speed, 0).stencil();
    const Report at_once = attempt(A, vector(std::vector(grid.cells(), 1.0))).report;
    EXPECT_EQ(at_once.status, Status::singular);
    EXPECT_EQ(at_once.iterations, 0);

    std::vector<double> b = reachable(entries_of(A), grid.cells());
    expect_quick(without_zeros(entries_of(A)), b, 14);
    for (double& value : b) value += 0.125;
    EXPECT_EQ(attempt(A, vector(b)).report.status, Status::singular);
    const Report report = attempt(A, vector(b), {.method = Method::bicgstab}).report;
    EXPECT_EQ(report.status, Status::singular);
    EXPECT_LE(report.iterations, 100);
    EXPECT_NE(report.message.find("about 0.125 "), std::string::npos) << report;
  }
}

TEST_P(WalledFlows, ReportItInEveryScalarTypeAndWithAnyMethod) {
  for_each_scalar([&]<class T>(T) {
    T factor = -2;
    if constexpr (is_complex<T>) factor = {3, 4};
    const auto times = [&](Real<T> weight) { return factor * weight; };
    const Stencil<T> A({20, 17, 1},
                       {{-1, 0, 0, times(-1.25)},
                        {1, 0, 0, times(-1)},
                        {0, -1, 0, times(-1)},
                        {0, 1, 0, times(-1)},
                        {0, 0, 0, times(4.25)}},
                       closed());
    std::vector<T> b = values_of(balanced_vector<T>(A.rows()));
    for (T& value : b) value += Real<T>(0.25);
    for_each_recipe(
        [&](const Options& options) {
          const Report report = attempt(A, vector(b), options).report;
          EXPECT_EQ(report.status, Status::singular) << report;
        },
        {Method::bicgstab, Method::gmres});
  });
}

}  // namespace
}  // namespace spillway::test
