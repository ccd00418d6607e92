#include <tuple>

#include "matrix/entries.hpp"

namespace spillway::test {
namespace {

class Gallery : public WithMatrices {
 protected:
  [[nodiscard]] Entries<double> entries_named(const char* name) const {
    const Matrix<double> matrix = gallery::make(name, place(), context());
    EXPECT_EQ(matrix.place().value_or(place()), place());
    const auto* csr = std::get_if<Csr<double>>(&matrix.form());
    return csr ? entries_of(*csr, context())
               : entries_of(std::get<Stencil<double>>(matrix.form()), context());
  }

  [[nodiscard]] std::vector<double> row_named(const char* name, Index row) const {
    std::vector<double> values;
    for (const auto& [at, value] : entries_named(name)) {
      if (at.first == row) values.push_back(value);
    }
    return values;
  }
};
SPILLWAY_ON_EVERY_DEVICE(Gallery);

Entries<double> jump_reference(const Grid& grid) {
  const auto k = [&](Index cell) {
    const Index cube =
        cell % grid.nx / 21 + cell / grid.nx % grid.ny / 21 + cell / grid.nx / grid.ny / 21;
    return cube % 2 == 1 ? 1000.0 : 1.0;
  };
  Entries<double> entries;
  for (Index row = 0; row < grid.cells(); ++row) {
    for (int face = 0; face < 6; ++face) {
      std::array<int, 3> steps{};
      steps[face / 2] = face % 2 * 2 - 1;
      const Index other = neighbour(grid, all_faces(Boundary::dirichlet), row, steps);
      const double weight = other < 0 ? k(row) : 2 * k(row) * k(other) / (k(row) + k(other));
      entries[{row, row}] += weight;
      if (other >= 0) entries[{row, other}] = -weight;
    }
  }
  return entries;
}

TEST_P(Gallery, HasTheStatedConstantRows) {
  using testing::ElementsAre;
  EXPECT_THAT(row_named("poisson5:3", 4), ElementsAre(-1, -1, 4, -1, -1));
  EXPECT_THAT(row_named("poisson9:3x2", 1), ElementsAre(-1, 8, -1, -1, -1, -1));
  EXPECT_THAT(row_named("poisson7:3", 0), ElementsAre(6, -1, -1, -1));
  EXPECT_THAT(row_named("poisson27:3", 0), ElementsAre(26, -1, -1, -1, -1, -1, -1, -1));
  EXPECT_THAT(row_named("neumann7:3x2x1", 1), ElementsAre(-1, 3, -1, -1));
  EXPECT_THAT(row_named("anisotropic7:3", 13), ElementsAre(-1000, -1, -1, 2004, -1, -1, -1000));
  EXPECT_THAT(row_named("convection7:3", 13), ElementsAre(-1.5, -1.5, -1.5, 7.5, -1, -1, -1));
}

TEST_P(Gallery, MakesJump7AsDefined) {
  EXPECT_TRUE(entries_named("jump7:43x22x1") == jump_reference({43, 22, 1}));
  EXPECT_TRUE(entries_named("jump7:2x23x22") == jump_reference({2, 23, 22}));
}

TEST_P(Gallery, ScramblesOnlyWholeRuns) {
  const auto moved = [](Index at) { return at < 4096 ? 1237 * at % 4096 : at; };
  Entries<double> expected;
  for (const auto& [at, value] : jump_reference({23, 9, 22})) {
    expected[{moved(at.first), moved(at.second)}] = value;
  }
  const Csr<double> csr = gallery::scrambled7(23, 9, 22, place(), context());
  EXPECT_TRUE(has_rising_columns(csr, context()));
  EXPECT_EQ(csr.offsets().width(), 4);
  EXPECT_TRUE(entries_of(csr, context()) == expected);
}

TEST_P(Gallery, MakesTheSameTridiagonalEverywhere) {
  const Entries<double> entries = entries_named("tridiagonal:500");
  EXPECT_EQ(entries.size(), 1498);
  EXPECT_TRUE(entries == entries_of(gallery::tridiagonal(500)));
  for (const auto& [at, value] : entries) {
    EXPECT_LT(at.first == at.second ? 2 * std::abs(value - 3.5) : std::abs(value), 1);
  }
}

TEST_P(Gallery, MakesTheSameUniformNumbersEverywhere) {
  const auto numbers = gallery::random_vector<float>(10000, 7, place(), context()).to(on_host);
  EXPECT_TRUE(std::ranges::equal(numbers, gallery::random_vector<float>(10000, 7)));
  EXPECT_FALSE(std::ranges::equal(numbers, gallery::random_vector<float>(10000, 8)));
  std::array<int, 4> quarters{};
  for (const float number : numbers) ++quarters.at(static_cast<int>(2 * number + 2));
  for (const int count : quarters) EXPECT_NEAR(count, 2500, 150);
}

TEST_P(Gallery, MakesTheUsualRightHandSides) {
  const auto named = [&](const char* name) {
    const auto b = gallery::right_hand_side(name, place(), context()).to(on_host);
    return std::vector(b.begin(), b.end());
  };
  EXPECT_THAT(named("poisson5:1x3"), testing::ElementsAre(1, 1, 1));
  EXPECT_THAT(named("neumann7:2x1x2"), testing::ElementsAre(-0.5, 0.5, -0.5, 0.5));
}

TEST(GalleryNames, SayWhatIsWrong) {
  const auto refuses = [](const char* name, const char* text) {
    EXPECT_THAT([&] { gallery::make(name); }, throws_with<BadInput>(text));
  };
  refuses("poisson6:4", "its families are poisson5, poisson9,");
  refuses("poisson7", "has no size");
  refuses("poisson7:", "has no size");
  refuses("poisson7:4x4", "has 2 extents");
  refuses("tridiagonal:4x4", "has 2 extents");
  refuses("poisson5:4x", "has \"\" for an extent");
  refuses("poisson5:-4", "has \"-4\" for an extent");
  refuses("poisson5:{}", "has \"{}\" for an extent");
  refuses("poisson7:99999999", "more than 2^48 cells");
  refuses("poisson7:99999999999999999999", "more than 2^48 cells");
  EXPECT_TRUE(gallery::is_name("jump7:junk"));
  EXPECT_FALSE(gallery::is_name("jump7"));
  EXPECT_FALSE(gallery::is_name("jump7.mtx:3"));
}

auto planned_part(const detail::Outline<double>& outline) {
  const auto& stencil = outline.stencil;
  return std::tuple(outline.rows, outline.storage, outline.entries, outline.longest_row,
                    stencil ? stencil->grid : Grid{}, stencil ? stencil->varying_points() : -1,
                    outline.hermitian, outline.diagonal_of_one_sign, outline.uniform_diagonal,
                    outline.columns_sum_to_zero, std::round(outline.least_row_scale),
                    std::round(outline.greatest_row_scale));
}

TEST(GalleryOutline, MatchesTheAnalysisOfTheMatrixItself) {
  const Context context;
  for (const char* name :
       {"poisson9:9", "neumann7:7", "jump7:8", "jump7:22x3x1", "jump7:50x30x3", "scrambled7:9",
        "scrambled7:16", "scrambled7:50x45x2", "tridiagonal:9000", "tridiagonal:0"}) {
    EXPECT_EQ(planned_part(detail::gallery_outline<double>(context.runtime(), name)),
              planned_part(detail::analyse(context.runtime(), gallery::make(name))))
        << name;
  }
}

TEST(GalleryOutline, CountsIn64BitsWithoutMakingTheMatrix) {
  const auto outline = detail::gallery_outline<float>(Context().runtime(), "scrambled7:1500");
  EXPECT_EQ(outline.entries, 23611500000);
  EXPECT_EQ(outline.index_width, 8);
  EXPECT_FALSE(outline.place);
}

}  // namespace
}  // namespace spillway::test
