#include <cmath>
#include <numbers>

#include "multigrid/problems.hpp"

namespace spillway::test {
namespace {

constexpr Boundary dirichlet = Boundary::dirichlet;
constexpr Boundary neumann = Boundary::neumann;
constexpr Boundary periodic = Boundary::periodic;

constexpr std::array face_sets{all_faces(dirichlet), all_faces(neumann), all_faces(periodic),
                               Faces{neumann, dirichlet, periodic, periodic, dirichlet, neumann}};

class Multigrid : public WithGrids {};
SPILLWAY_ON_EVERY_DEVICE(Multigrid);

TEST_P(Multigrid, SolvesTheGalleryInFewIterations) {
  const auto expect_few = [&](const char* name, const auto& make, Index most) {
    SCOPED_TRACE(name);
    const Index small = iterations_for(make(20));
    const Index large = iterations_for(make(45));
    EXPECT_LE(large, most);
    EXPECT_LE(large, small + 6);
  };
  expect_few("poisson5", [](Index n) { return gallery::poisson5(5 * n, 5 * n); }, 8);
  expect_few("poisson9", [](Index n) { return gallery::poisson9(5 * n, 5 * n); }, 8);
  expect_few("poisson7", [](Index n) { return gallery::poisson7(n, n, n); }, 8);
  expect_few("poisson27", [](Index n) { return gallery::poisson27(n, n, n); }, 8);
  expect_few("neumann7", [](Index n) { return gallery::neumann7(n, n, n); }, 9);
  expect_few("anisotropic7", [](Index n) { return gallery::anisotropic7(n, n, n); }, 8);
  expect_few("convection7", [](Index n) { return gallery::convection7(n, n, n); }, 6);
  expect_few("jump7", [](Index n) { return gallery::jump7(n, n, n); }, 13);
}

TEST_P(Multigrid, TakesAnyExtentsAndFaces) {
  for (const Grid grid :
       {Grid{31, 17, 13}, Grid{33, 32, 2}, Grid{3, 5, 701}, Grid{701, 2, 3}, Grid{1, 97, 65},
        Grid{129, 1, 40}, Grid{64, 67, 1}, Grid{1, 1, 5003}, Grid{2, 2, 2}, Grid{3, 1, 1}}) {
    for (std::size_t faces = 0; faces < face_sets.size(); ++faces) {
      SCOPED_TRACE(label(grid) + " with face set " + std::to_string(faces));
      EXPECT_LE(iterations_for(star(grid, face_sets[faces])), 11);
      EXPECT_LE(iterations_for(Transport{grid, face_sets[faces], chequered(9, 10)}.stencil()), 13);
    }
  }
}

TEST_P(Multigrid, TakesEverySmallExtent) {
  for (Index n = 2; n <= 19; ++n) {
    for (const Faces& faces : face_sets) {
      const Grid grid{n, 21 - n, 2 + n % 5};
      SCOPED_TRACE(label(grid));
      EXPECT_LE(iterations_for(star(grid, faces)), 11);
      EXPECT_LE(iterations_for(Transport{grid, faces, chequered(3, 3)}.stencil()), 11);
    }
  }
}

TEST_P(Multigrid, DoesNotSlowDownAsAFlatGridGrows) {
  for (const Faces& faces : face_sets) {
    const Index small = iterations_for(star({33, 31, 1}, faces, {1, 1, 0}));
    EXPECT_LE(iterations_for(star({513, 383, 1}, faces, {1, 1, 0})), small + 2);
  }
}

TEST_P(Multigrid, FollowsAnisotropyAlongAnyAxes) {
  for (const auto couplings :
       {std::array{1e3, 1.0, 1.0}, std::array{1.0, 1e4, 1.0}, std::array{1.0, 1e3, 1e3},
        std::array{1e2, 1.0, 1e4}, std::array{1.0, 2.0, 3.0}, std::array{1.0, 0.0, 1.0}}) {
    SCOPED_TRACE(testing::PrintToString(couplings));
    const Grid grid{33, 28, 30};
    EXPECT_LE(iterations_for(star(grid, all_faces(dirichlet), couplings)), 12);
    const Transport varying{.grid = grid, .conductivity = chequered(11, 100), .stretch = couplings};
    EXPECT_LE(iterations_for(varying.stencil()), 15);
  }
}

TEST_P(Multigrid, FollowsAGridThatIsStretchedTowardsItsWalls) {
  const auto iterations = [&](const Grid& grid, std::array<double, 3> clustering,
                              const Faces& faces) {
    SCOPED_TRACE(label(grid) + " clustered by " + testing::PrintToString(clustering));
    return iterations_for(stretched(grid, clustering, faces));
  };
  for (const Boundary face : {dirichlet, neumann}) {
    for (const auto clustering :
         {std::array{0.0, 3.0, 0.0}, std::array{4.0, 0.0, 0.0}, std::array{3.0, 3.0, 0.0}}) {
      EXPECT_LE(iterations({45, 50, 1}, clustering, all_faces(face)), 10);
      EXPECT_LE(iterations({311, 290, 1}, clustering, all_faces(face)), 10);
    }
    for (int axis = 0; axis < 3; ++axis) {
      std::array<double, 3> clustering{};
      clustering[axis] = 3;
      Faces channel = all_faces(periodic);
      channel[2 * axis] = channel[2 * axis + 1] = face;
      EXPECT_LE(iterations({36, 32, 40}, clustering, channel), 10);
    }
  }
}

TEST_P(Multigrid, FollowsJumpsOfAnySize) {
  for (const double contrast : {1e-4, 1e2, 1e4}) {
    for (const Grid grid : {Grid{40, 37, 35}, Grid{230, 190, 1}}) {
      SCOPED_TRACE(label(grid) + " with contrast " + std::to_string(contrast));
      const Transport problem{.grid = grid, .conductivity = chequered(13, contrast)};
      EXPECT_LE(iterations_for(problem.stencil(), {.tolerance = 1e-7}), 24);
    }
  }
  const Field ripples = [](const Point& at) {
    const auto [x, y, z] = at;
    return std::exp(4 * std::sin(0.31 * x + 0.17 * y) * std::cos(0.23 * y - 0.29 * z));
  };
  EXPECT_LE(iterations_for(Transport{.grid = {40, 37, 35}, .conductivity = ripples}.stencil()), 14);
}

TEST_P(Multigrid, FollowsConvection) {
  for (const double speed : {0.1, 1.0, 20.0}) {
    SCOPED_TRACE(speed);
    const Flow slanted = [=](const Point&) { return std::array{-speed, speed / 3, speed / 7}; };
    EXPECT_LE(iterations_for(Transport{.grid = {31, 33, 30}, .flow = slanted}.stencil()), 14);
    const Flow vortex = [=](const Point& at) {
      const double x = std::numbers::pi * static_cast<double>(at[0] + 1) / 151;
      const double y = std::numbers::pi * static_cast<double>(at[1] + 1) / 151;
      return std::array{speed * std::sin(x) * std::cos(y), -speed * std::cos(x) * std::sin(y), 0.0};
    };
    EXPECT_LE(iterations_for(Transport{.grid = {150, 150, 1}, .flow = vortex}.stencil()), 25);
    const Stencil<double> constant({150, 170, 1}, {{-1, 0, 0, -1 - speed},
                                                   {1, 0, 0, -1},
                                                   {0, -1, 0, -1},
                                                   {0, 1, 0, -1 - speed / 2},
                                                   {0, 0, 0, 4 + 1.5 * speed}});
    EXPECT_LE(iterations_for(constant), 14);
  }
}

TEST_P(Multigrid, NeedsNoMoreIterationsWithAShift) {
  for (const double shift : {1e-13, 1e-6, 1e-2, 1.0, 1e3}) {
    for (const Boundary face : {dirichlet, neumann}) {
      SCOPED_TRACE(shift);
      const Grid grid{34, 29, 31};
      EXPECT_LE(iterations_for(star(grid, all_faces(face), {1, 1, 1}, shift)), 10);
      const Transport varying{.grid = grid,
                              .faces = all_faces(face),
                              .conductivity = chequered(11, 100),
                              .shift = shift};
      EXPECT_LE(iterations_for(varying.stencil()), 15);
    }
  }
}

// Trilinear finite elements, whose entries along the axes are zero, with a coefficient in each.
Stencil<double> finite_elements(const Grid& grid, const Field& coefficient) {
  const bool flat = grid.nz == 1;
  const std::array entries =
      flat ? std::array{4.0, -1.0, -2.0, 0.0} : std::array{4.0, 0.0, -1.0, -1.0};
  std::vector<StencilPoint<double>> points;
  for (int point = flat ? 9 : 0; point < (flat ? 18 : 27); ++point) {
    const std::array steps{point % 3 - 1, point / 3 % 3 - 1, point / 9 - 1};
    std::vector<double> weights(grid.cells());
    for (Index row = 0; row < grid.cells(); ++row) {
      for (int corner = 0; corner < (flat ? 4 : 8); ++corner) {
        Point element = point_of(grid, row);
        bool is_shared = true;
        for (int axis = 0; axis < 3; ++axis) {
          const int side = (corner >> axis) & 1;
          element[axis] += side;
          is_shared = is_shared && steps[axis] != 1 - 2 * side;
        }
        if (is_shared)
          weights[row] += coefficient(element) * entries[3 - std::ranges::count(steps, 0)];
      }
    }
    points.push_back({steps[0], steps[1], steps[2], Vector<double>(weights)});
  }
  return {grid, points};
}

TEST_P(Multigrid, TakesStencilsWithCorners) {
  for (const Grid grid : {Grid{23, 22, 21}, Grid{130, 121, 1}}) {
    SCOPED_TRACE(label(grid));
    EXPECT_LE(iterations_for(finite_elements(grid, chequered(1, 1))), 10);
    EXPECT_LE(iterations_for(finite_elements(grid, chequered(9, 100))), 20);
    for (const Faces& faces : face_sets) {
      const Stencil<double> box = grid.nz > 1 ? gallery::poisson27(grid.nx, grid.ny, grid.nz)
                                              : gallery::poisson9(grid.nx, grid.ny);
      EXPECT_LE(iterations_for(Stencil<double>(grid, box.points(), faces)), 10);
    }
  }
}

TEST_P(Multigrid, TakesEveryScalarTypeScaleAndSign) {
  for_each_scalar([&]<class T>(T) {
    const bool single = sizeof(Real<T>) == sizeof(float);
    for (const double factor : {1.0, -1.0, single ? 1e20 : 1e50, single ? -1e-20 : -1e-50}) {
      SCOPED_TRACE(factor);
      const auto A =
          star<T>({19, 23, 17}, all_faces(dirichlet), {1, 1, 1}, 0, static_cast<Real<T>>(factor));
      for (const Method method : all_methods) {
        EXPECT_LE(iterations_for(A, {.tolerance = single ? 1e-5 : 1e-8, .method = method}), 9)
            << method;
      }
    }
  });
}

TEST_P(Multigrid, TakesComplexShifts) {
  using Z = std::complex<double>;
  const Grid grid{30, 31, 29};
  for (const double shift : {0.01, 1.0}) {
    EXPECT_LE(iterations_for(star<Z>(grid, all_faces(dirichlet), {1, 1, 1}, {0, shift})), 16);
    // An implicit step of Schrödinger's equation.
    EXPECT_LE(iterations_for(star<Z>(grid, all_faces(periodic), {1, 1, 1}, {0, -shift}, {0, 1})),
              16);
  }
}

TEST_P(Multigrid, TakesFixedValuesInsideTheGrid) {
  // Rows of the identity, or a huge diagonal, pin the cells of a ball.
  const Grid grid{33, 30, 31};
  const auto is_fixed = [&](Index row) {
    const auto [x, y, z] = point_of(grid, row);
    return std::hypot(x - 14, y - 17, z - 12) < 7;
  };
  const Entries<double> open = entries_of(gallery::poisson7(grid.nx, grid.ny, grid.nz));
  for (const double diagonal : {1.0, 1e20}) {
    Entries<double> entries = open;
    for (auto& [at, value] : entries) {
      if (diagonal == 1 && (is_fixed(at.first) || is_fixed(at.second)) && at.first != at.second)
        value = 0;
      if (at.first == at.second && is_fixed(at.first)) value = diagonal;
    }
    const Vector<double> b = random_vector(grid.cells());
    const auto [x, report] = attempt(csr_of(grid.cells(), grid.cells(), without_zeros(entries)), b);
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid);
    EXPECT_LE(report.iterations, 12) << report;
    EXPECT_LE(true_residual(entries, x, b), 1e-8);
  }
}

TEST_P(Multigrid, TakesIdentityRowsOfAnyScaleAndSignAtTheWalls) {
  const Grid grid{90, 85, 1};
  for (const double factor : {1.0, 8100.0, -8100.0, 1e-4}) {
    SCOPED_TRACE(factor);
    Entries<double> entries = entries_of(gallery::poisson5(grid.nx, grid.ny));
    for (auto& [at, value] : entries) {
      const auto [x, y, z] = point_of(grid, at.first);
      const bool is_wall = x == 0 || y == 0 || x == grid.nx - 1 || y == grid.ny - 1;
      value = is_wall ? static_cast<double>(at.first == at.second) : factor * value;
    }
    const Vector<double> b = random_vector(grid.cells());
    const auto [x, report] = attempt(csr_of(grid.cells(), grid.cells(), without_zeros(entries)), b);
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid);
    EXPECT_LE(report.iterations, 12) << report;
    EXPECT_LE(true_residual(entries, x, b), 1e-8);
  }
}

TEST_P(Multigrid, TakesAPressureMatrixWithSolidCells) {
  for (const Grid grid : {Grid{220, 220, 1}, Grid{30, 30, 30}}) {
    const auto is_fluid = [&](Index row) {
      const auto [x, y, z] = point_of(grid, row);
      return std::hypot(x - grid.nx / 2, y - grid.ny / 2, z - grid.nz / 2) < 0.45 * grid.nx;
    };
    Entries<double> entries;
    for (const auto& [at, value] : entries_of(gallery::poisson7(grid.nx, grid.ny, grid.nz))) {
      if (at.first == at.second) entries[at] += is_fluid(at.first) ? 1e-6 : 1;
      if (at.first == at.second || !is_fluid(at.first) || !is_fluid(at.second)) continue;
      entries[at] = value;
      entries[{at.first, at.first}] -= value;
    }
    const Vector<double> b = random_vector(grid.cells());
    const auto [x, report] = attempt(csr_of(grid.cells(), grid.cells(), entries), b);
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid);
    EXPECT_LE(report.iterations, 13) << report;
    EXPECT_LE(true_residual(entries, x, b), 1e-8);
  }
}

TEST_P(Multigrid, FollowsAFlowDownALongDuct) {
  const Faces duct{dirichlet, dirichlet, neumann, neumann, neumann, neumann};
  for (const Grid grid : {Grid{1000, 8, 8}, Grid{1000, 4, 1}}) {
    const Flow flow = [](const Point&) { return std::array{1.0, 0.0, 0.0}; };
    const Stencil<double> varying = Transport{.grid = grid, .faces = duct, .flow = flow}.stencil();
    EXPECT_LE(iterations_for(varying), 10);
    const Stencil<double> constant(grid,
                                   {{-1, 0, 0, -2},
                                    {1, 0, 0, -1},
                                    {0, -1, 0, -1},
                                    {0, 1, 0, -1},
                                    {0, 0, -1, -1},
                                    {0, 0, 1, -1},
                                    {0, 0, 0, 7}},
                                   duct);
    EXPECT_LE(iterations_for(constant), 10);
  }
}

TEST_P(Multigrid, ProjectsOutTheConstantsAndReportsWhatHasNoSolution) {
  const Grid grid{27, 32, 21};
  for (const Boundary face : {neumann, periodic}) {
    for (const Stencil<double>& A :
         {star(grid, all_faces(face)),
          Transport{grid, all_faces(face), chequered(8, 50)}.stencil()}) {
      const auto [x, report] = attempt(A, balanced_vector(grid.cells()));
      EXPECT_EQ(report.status, Status::converged);
      EXPECT_FALSE(report.unique);
      double sum = 0;
      for (const double value : values_of(x)) sum += value;
      EXPECT_LT(std::abs(sum), 1e-8);
      const Vector<double> ones(grid.cells(), 1.0, place(), context());
      EXPECT_EQ(attempt(A, ones).report.status, Status::singular);
    }
  }
}

TEST_P(Multigrid, SolvesASingularSystemWhoseRowsDifferVastly) {
  for (const double contrast : {1e-12, 1e10}) {
    const Field disc = [=](const Point& at) {
      return std::hypot(at[0] - 30, at[1] - 33) < 17 ? contrast : 1.0;
    };
    const Stencil<double> A = Transport{{64, 64, 1}, all_faces(neumann), disc}.stencil();
    const std::vector<double> b = reachable(entries_of(A), A.rows());
    const auto [x, report] = attempt(A, vector(b));
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_LE(report.iterations, 30);
    EXPECT_LE(stencil_residual(A, x, vector(b)), 1e-8);
  }
}

TEST_P(Multigrid, KeepsRoundingOutOfTheNullSpaceInSinglePrecision) {
  const auto b = gallery::right_hand_side<float>("neumann7:100x30x20", place(), context());
  const Report report = attempt(gallery::neumann7<float>(100, 30, 20), b).report;
  EXPECT_TRUE(report.succeeded());
  EXPECT_EQ(report.method, Method::cg) << report;
  EXPECT_LE(report.iterations, 16);
}

TEST_P(Multigrid, SolvesALongLine) {
  const Index rows = 1'000'000;
  const auto [x, report] = attempt(star({rows, 1, 1}, all_faces(dirichlet), {1, 0, 0}),
                                   Vector<double>(rows, 1.0, place(), context()));
  EXPECT_TRUE(report.succeeded()) << report;
  EXPECT_LE(report.iterations, 40);
  const std::vector<double> values = values_of(x);
  for (Index i = 0; i < rows; i += 9973) {
    const double exact = static_cast<double>((i + 1) * (rows - i)) / 2;
    EXPECT_NEAR(values[i], exact, 1e-7 * exact);
  }
}

}  // namespace
}  // namespace spillway::test
