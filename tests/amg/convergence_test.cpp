#include "amg/problems.hpp"

namespace spillway::test {
namespace {

class Amg : public WithAmg {};
SPILLWAY_ON_EVERY_DEVICE(Amg);

constexpr Faces walls{};
Faces closed() { return all_faces(Boundary::neumann); }

TEST_P(Amg, SolvesTheGalleryInFewIterations) {
  for (const char* name :
       {"poisson7:33x30x29", "poisson5:190", "poisson27:20", "poisson9:90", "neumann7:30",
        "anisotropic7:30", "convection7:30", "jump7:44", "scrambled7:44"}) {
    SCOPED_TRACE(name);
    const auto b = gallery::right_hand_side(name, place(), context());
    const Report report = attempt(gallery::make(name, place(), context()), b, with_amg()).report;
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_EQ(report.preconditioner, Preconditioner::amg);
    EXPECT_LE(report.iterations, 21);
  }
}

TEST_P(Amg, FollowsJumpsAnisotropyAndFlowWithNoGridInSight) {
  const Grid grid{70, 61, 1};
  EXPECT_LE(iterations_hidden(Transport{grid, walls, chequered(9, 1e6)}.stencil()), 20);
  EXPECT_LE(iterations_hidden(star(grid, walls, {1, 1e3, 0})), 16);
  EXPECT_LE(iterations_hidden(stretched(grid, {3, 2, 0}, walls)), 20);
  for (const double speed : {0.2, 30.0}) {
    const Flow flow = [=](const Point&) { return std::array{speed, -speed / 3, 0.0}; };
    EXPECT_LE(iterations_hidden(Transport{.grid = grid, .flow = flow}.stencil()),
              speed < 1 ? 12 : 34);
  }
}

TEST_P(Amg, TakesEveryScalarTypeScaleAndSign) {
  for_each_scalar([&]<class T>(T) {
    const auto scale = static_cast<Real<T>>(sizeof(Real<T>) == sizeof(float) ? 1e12 : 1e150);
    for (const T factor : {T(1), T(-scale), T(1 / scale)}) {
      EXPECT_LE(iterations_hidden(star<T>({30, 31, 1}, walls, {1, 1, 0}, 0, factor)), 15);
    }
  });
}

TEST_P(Amg, TakesComplexShiftsAndFactors) {
  using Complex = std::complex<double>;
  const Grid grid{50, 51, 1};
  for (const Complex shift : {Complex(0, 0.01), Complex(0, -1), Complex(0.1, 20)}) {
    EXPECT_LE(iterations_hidden(star<Complex>(grid, walls, {1, 1, 0}, shift, {0.6, -0.8})), 16);
  }
}

TEST_P(Amg, TakesUnsortedAndRepeatedColumnsOfEitherWidth) {
  const Index rows = Index{40} * 41;
  const Entries<double> entries = shuffled(entries_of(gallery::poisson5(40, 41)), rows);
  EXPECT_LE(iterations_for(csr_of(rows, rows, entries, 3), entries), 16);
  EXPECT_LE(iterations_for(csr_of<std::int64_t>(rows, rows, entries, 4), entries), 16);
}

TEST_P(Amg, TakesFixedValuesAndPenalties) {
  for (const double fixed : {1.0, 1e25}) {
    Entries<double> entries = entries_of(star({50, 50, 1}, closed(), {1, 1, 0}));
    if (fixed == 1)
      std::erase_if(entries, [](const auto& entry) { return entry.first.first < 50; });
    for (Index row = 0; row < 50; ++row) entries[{row, row}] = fixed;
    EXPECT_LE(iterations_for(shuffled(entries, 2500)), 16);
  }
}

TEST_P(Amg, SolvesASingularGraphOfSeveralParts) {
  Entries<double> entries = entries_of(star({40, 40, 1}, closed(), {0.1, 0.3, 0}));
  // A path, and many small triangles that each end as one coarse node.
  for (Index node = 1600; node < 2199; ++node) join(entries, node, node + 1, 0.7);
  for (Index node = 2200; node < 3100; ++node)
    join(entries, node, node % 3 == 0 ? node - 2 : node + 1, 0.1);
  EXPECT_LE(iterations_for(shuffled(entries, 3100)), 22);
}

TEST_P(Amg, TakesHubs) {
  Entries<double> entries = entries_of(star({70, 70, 1}, walls, {1, 1, 0}));
  for (Index node = 0; node < 4900; ++node)
    join(entries, node, 4900 + node % 2, node % 2 == 0 ? 1e-3 : 0.5);
  EXPECT_LE(iterations_for(entries), 18);
}

TEST_P(Amg, SolvesANetworkWithHeavyTailedDegrees) {
  std::mt19937 random(3);
  Entries<double> entries;
  std::vector<Index> ends{0};
  for (Index node = 1; node < 8000; ++node) {
    const std::size_t known = ends.size();
    for (Index edge = 0; edge <= node % 5; ++edge) {
      const Index other = ends[random() % known];
      join(entries, node, other);
      ends.insert(ends.end(), {node, other});
    }
  }
  EXPECT_LE(iterations_for(entries), 16);
}

TEST_P(Amg, TakesWhatCannotBeCoarsened) {
  for (const Index rows : {1, 2, 5000}) {
    Entries<double> diagonal;
    for (Index row = 0; row < rows; ++row)
      diagonal[{row, row}] = 1 + static_cast<double>(row * row);
    EXPECT_LE(iterations_for(diagonal), 2);
  }
  EXPECT_LE(iterations_hidden(star({40, 40, 1}, walls, {-1, -1, 0}, 9.0)), 12);
}

TEST_P(Amg, SolvesRandomDominantSystems) {
  for_each_scalar([&]<class T>(T) {
    for (unsigned seed = 0; seed < 4; ++seed) {
      EXPECT_LE(iterations_for(random_system<T>(50 + 170 * seed, seed % 2 == 0, seed)), 30);
    }
  });
}

}  // namespace
}  // namespace spillway::test
