#include "amg/problems.hpp"

namespace spillway::test {
namespace {

/// Bars between the neighbours of a jittered lattice, corners included, held at one end.
struct Truss {
  Entries<double> entries;
  std::vector<double> coordinates;

  Truss(const Grid& grid, Index axes) {
    std::mt19937 random(1);
    for (Index row = 0; row < grid.cells() * axes; ++row) {
      const auto along = static_cast<double>(point_of(grid, row / axes)[row % axes]);
      coordinates.push_back(1000 + along + static_cast<double>(random() % 100) / 300);
      if (row / axes % grid.nx == 0) entries[{row, row}] = 5;
    }
    for (Index node = 0; node < grid.cells(); ++node) {
      for (int step = 14; step < 27; ++step) {
        const Index other = neighbour(grid, all_faces(Boundary::dirichlet), node,
                                      {step % 3 - 1, step / 3 % 3 - 1, step / 9 - 1});
        if (other >= 0) add_bar(node * axes, other * axes, axes);
      }
    }
  }

  void add_bar(Index one, Index other, Index axes) {
    const auto span = [&](Index axis) {
      return coordinates[one + axis] - coordinates[other + axis];
    };
    for (Index i = 0; i < axes; ++i) {
      for (Index j = 0; j < axes; ++j) {
        const double stiffness = span(i) * span(j);
        entries[{one + i, one + j}] += stiffness;
        entries[{other + i, other + j}] += stiffness;
        entries[{one + i, other + j}] = entries[{other + i, one + j}] = -stiffness;
      }
    }
  }
};

Options told(Nodes nodes) {
  return {.preconditioner = Preconditioner::amg, .nodes = std::move(nodes)};
}

class AmgWithNodes : public WithAmg {
 protected:
  void expect_refusal(const Truss& truss, const Nodes& nodes, const std::string& text) const {
    const auto rows = std::ssize(truss.coordinates);
    try {
      (void)attempt(csr_of(rows, rows, truss.entries), random_vector(rows), told(nodes));
      ADD_FAILURE() << "no refusal: " << text;
    } catch (const BadInput& error) {
      EXPECT_NE(std::string(error.what()).find(text), std::string::npos) << error.what();
    }
  }
};
SPILLWAY_ON_EVERY_DEVICE(AmgWithNodes);

TEST_P(AmgWithNodes, FindsTheUnknownsANodeAndGainsFromCoordinates) {
  for (const auto& [grid, axes] : {std::pair{Grid{90, 12, 1}, 2}, std::pair{Grid{30, 5, 4}, 3}}) {
    const Truss truss(grid, axes);
    const Index found = iterations_for(truss.entries);
    EXPECT_EQ(iterations_for(truss.entries, told({.unknowns = axes})), found);
    EXPECT_GT(iterations_for(truss.entries, told({.unknowns = 1})), found * 5 / 4);
    const Index with_rotations =
        iterations_for(truss.entries, told({.coordinates = vector(truss.coordinates)}));
    EXPECT_LT(with_rotations, found);
    EXPECT_LE(with_rotations, 28);
  }
}

TEST_P(AmgWithNodes, TakesNearNullVectorsThatDependOnEachOther) {
  const Truss truss({90, 12, 1}, 2);
  const auto rows = std::ssize(truss.coordinates);
  std::vector<double> vectors(4 * rows);
  for (Index row = 0; row < rows; ++row) {
    vectors[row % 2 * rows + row] = 1;
    vectors[2 * rows + row] =
        row % 2 == 0 ? -truss.coordinates[row + 1] : truss.coordinates[row - 1];
    vectors[3 * rows + row] = 2;
  }
  EXPECT_LE(iterations_for(truss.entries, told({.near_null_vectors = vectors})), 28);
}

TEST_P(AmgWithNodes, FollowsTheVectorOfAScaledLaplacian) {
  const Index rows = 3600;
  std::vector<double> scales = values_of(random_vector(rows));
  for (double& scale : scales) scale = std::copysign(1 + std::abs(scale), scale);
  Entries<double> entries = shuffled(entries_of(gallery::poisson5(60, 60)), rows);
  for (auto& [at, value] : entries) value /= scales[at.first] * scales[at.second];
  EXPECT_LE(iterations_for(entries, told({.near_null_vectors = scales})), 18);
  EXPECT_GT(iterations_for(entries), 30);
  for (double& scale : scales) scale *= 1e-30;
  EXPECT_LE(iterations_for(entries, told({.near_null_vectors = scales})), 18);
}

TEST_P(AmgWithNodes, DoesNotMindTheUnitsOfEachUnknown) {
  Truss truss({40, 12, 1}, 2);
  const Index plain = iterations_for(truss.entries);
  for (auto& [at, value] : truss.entries)
    value *= (at.first % 2 == 0 ? 1 : 1e3) * (at.second % 2 == 0 ? 1 : 1e3);
  EXPECT_LE(iterations_for(truss.entries), 2 * plain);
}

TEST_P(AmgWithNodes, SaysWhatIsWrongWithThem) {
  const Truss truss({10, 5, 1}, 2);
  expect_refusal(truss, {.unknowns = 3}, "100 rows cannot have 3 unknowns");
  expect_refusal(truss, {.unknowns = 0}, "cannot have 0 unknowns");
  expect_refusal(truss, {.coordinates = std::vector(99, 1.0)}, "99 coordinates");
  expect_refusal(truss, {.unknowns = 4, .coordinates = truss.coordinates}, "2 or 3 unknowns");
  expect_refusal(truss, {.near_null_vectors = std::vector(150, 1.0)}, "150 elements");
  expect_refusal(truss, {.coordinates = truss.coordinates, .near_null_vectors = truss.coordinates},
                 "not both");
  expect_refusal(truss, {.coordinates = std::vector(100, std::nan(""))}, "NaN");
}

}  // namespace
}  // namespace spillway::test
