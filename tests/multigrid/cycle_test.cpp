#include <numeric>

#include "multigrid/multigrid.hpp"
#include "multigrid/problems.hpp"
#include "multigrid/smoothing.hpp"
#include "support/inverse_alone.hpp"

namespace spillway::test {
namespace {

struct Preconditioning : InverseAlone<double> {
  Preconditioning(const Stencil<double>& A, const Context& context, Place place)
      : InverseAlone(A, context, place, detail::make_multigrid<double>) {}
};

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Stencil<double> per_cell(const Grid& grid, const Faces& faces, std::array<double, 3> couplings,
                         bool flows) {
  Transport problem{.grid = grid,
                    .faces = faces,
                    .conductivity = chequered(5, 30),
                    .stretch = couplings,
                    .shift = 0.01};
  if (flows) problem.flow = [](const Point&) { return std::array{0.5, -0.3, 0.2}; };
  return problem.stencil();
}

class Cycles : public WithGrids {
 protected:
  void expect_as_on_cpu(const Stencil<double>& A) const {
    const std::vector<double> r = values_of(random_vector(A.rows()));
    const std::vector<double> expected = Preconditioning(A, context(), on_host)(r);
    const std::vector<double> z = Preconditioning(A, context(), place())(r);
    double worst = 0;
    double largest = 0;
    for (std::size_t i = 0; i < z.size(); ++i) {
      if (!(std::abs(z[i] - expected[i]) <= worst)) worst = std::abs(z[i] - expected[i]);
      largest = std::max(largest, std::abs(expected[i]));
    }
    EXPECT_LE(worst, 2e-5 * largest);
  }

  // Seeded grids of every kind, most of them large enough to span several tiles of the GPU.
  template <class Test>
  static void for_random_grids(int count, const Test& test) {
    std::mt19937 random(7);
    for (int trial = 0; trial < count; ++trial) {
      const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
      Grid grid{up_to(130), up_to(60), up_to(24)};
      if (trial % 4 == 3) grid = {up_to(1100), up_to(90), 1};
      Faces faces{};
      std::array<double, 3> couplings{};
      for (int axis = 0; axis < 3; ++axis) {
        faces[2 * axis] = static_cast<Boundary>(random() % 3);
        faces[2 * axis + 1] = faces[2 * axis] == Boundary::periodic
                                  ? Boundary::periodic
                                  : static_cast<Boundary>(random() % 2);
        couplings[axis] = random() % 3 == 0 ? 5 : 1;
      }
      SCOPED_TRACE(label(grid) + ", trial " + std::to_string(trial));
      test(grid, faces, couplings);
    }
  }
};
SPILLWAY_ON_EVERY_DEVICE(Cycles);

TEST_P(Cycles, AreSymmetricAndPositive) {
  for_random_grids(10, [&](const Grid& grid, const Faces& faces, std::array<double, 3> couplings) {
    const Transport varying{.grid = grid,
                            .faces = faces,
                            .conductivity = chequered(5, 30),
                            .stretch = couplings,
                            .shift = 0.01};
    const Stencil<double> box(grid, gallery::poisson27(3, 3, 3).points(), faces);
    for (const Stencil<double>& A :
         {star(grid, faces, couplings, 0.01, -3.0), varying.stencil(), box,
          stretched(grid, {couplings[0] - 1, couplings[1] - 1, 0},
                    all_faces(Boundary::dirichlet))}) {
      Preconditioning inverse(A, context(), place());
      const std::vector<double> u = values_of(random_vector(grid.cells(), 1));
      const std::vector<double> v = values_of(random_vector(grid.cells(), 2));
      const std::vector<double> from_u = inverse(u);
      const std::vector<double> from_v = inverse(v);
      ASSERT_GT(dot(u, from_u), 0);
      EXPECT_NEAR(dot(u, from_v), dot(v, from_u), 1e-5 * dot(u, from_u));
    }
  });
}

// The CPU and a real card each fuse in their own way, and the simulated card does not.
TEST_P(Cycles, AgreeWithTheCpu) {
  if (place() == on_host) return;
  for_random_grids(GetParam() == "gpu" ? 300 : 40,
                   [&](const Grid& grid, const Faces& faces, std::array<double, 3> couplings) {
                     expect_as_on_cpu(star(grid, faces, couplings, 0.001));
                   });
}

TEST_P(Cycles, AgreeWithTheCpuOnPerCellWeights) {
  if (place() == on_host) return;
  int trial = 0;
  for_random_grids(GetParam() == "gpu" ? 100 : 12,
                   [&](const Grid& grid, const Faces& faces, std::array<double, 3> couplings) {
                     expect_as_on_cpu(per_cell(grid, faces, couplings, trial++ % 3 == 0));
                   });
}

// Planes that are narrow, flat, and wide enough for several bands of the CPU or tiles of the GPU.
TEST_P(Cycles, AgreeWithTheCpuOnLargeGridsOfEveryShape) {
  if (place() == on_host) return;
  const std::array<Grid, 4> least{{{97, 90, 61}, {5, 5, 21000}, {700, 1, 400}, {11, 250, 100}}};
  int trial = 0;
  for_random_grids(GetParam() == "gpu" ? 24 : 2, [&](const Grid& more, const Faces& faces,
                                                     std::array<double, 3> couplings) {
    const auto [nx, ny, nz] = least[trial % least.size()];
    const Grid grid{nx + more.nx % 6, ny > 1 ? ny + more.ny % 4 : 1, nz + more.nx % 5};
    SCOPED_TRACE(label(grid));
    expect_as_on_cpu(star(grid, faces, couplings, 0.001));
    expect_as_on_cpu(per_cell(grid, faces, couplings, trial++ % 3 == 0));
  });
}

TEST(CyclesOnTheCpu, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const Boundary face : {Boundary::dirichlet, Boundary::periodic}) {
    const Stencil<double> A = per_cell({101, 83, 63}, all_faces(face), {1, 1, 1}, false);
    const std::vector<double> r = values_of(gallery::random_vector<double>(A.rows()));
    const auto on = [&](int threads) {
      return Preconditioning(A, Context({.threads = threads}), on_host)(r);
    };
    const std::vector<double> expected = on(1);
    for (const int threads : {2, 5, 17}) EXPECT_TRUE(on(threads) == expected) << threads;
  }
}

TEST_P(Cycles, SmoothByLinesAsTheCpuDoes) {
  if (place() == on_host) return;
  int axis = 0;
  for_random_grids(GetParam() == "gpu" ? 30 : 3,
                   [&](const Grid& grid, const Faces& faces, auto /*couplings*/) {
                     std::array<double, 3> clustering{};
                     clustering[axis++ % 3] = 3;
                     Faces walls = faces;
                     walls[0] = walls[1] = Boundary::dirichlet;
                     expect_as_on_cpu(stretched(grid, clustering, walls));
                   });
}

TEST(Smoothing, DampsItsIntervalAsChebyshevsBoundSays) {
  for (const int steps : {2, 4, 16}) {
    const double least = 4.0 / (3 * steps * steps);
    const detail::Smoothing smoothing = detail::chebyshev_smoothing(steps, {least, 2, 0});
    const double bound = 1 / std::cosh(steps * std::acosh((2 + least) / (2 - least)));
    for (int at = 0; at <= 1000; ++at) {
      double factor = 1;
      const double eigenvalue = least + (2 - least) * at / 1000;
      for (int step = 0; step < steps; ++step) factor *= 1 - smoothing.weights[step] * eigenvalue;
      EXPECT_LE(std::abs(factor), 1.001 * bound);
    }
  }
}

}  // namespace
}  // namespace spillway::test
