#include <limits>

#include "matrix/entries.hpp"

namespace spillway::test {
namespace {

class Conversions : public WithMatrices {
 protected:
  template <class T>
  void expect_entries(const Csr<T>& csr, const Entries<T>& expected) const {
    EXPECT_EQ(csr.place(), place());
    EXPECT_EQ(csr.offsets().width(), 4);
    EXPECT_TRUE(has_rising_columns(csr, context()));
    EXPECT_TRUE(entries_of(csr, context()) == expected);
  }

  [[nodiscard]] Diagonals<double> diagonals_of(Index size, const Entries<double>& entries) const {
    std::map<Index, std::vector<double>> by_offset;
    for (const auto& [at, value] : entries) {
      by_offset.try_emplace(at.second - at.first, size).first->second[at.first] = value;
    }
    std::vector<Index> offsets;
    std::vector<double> values;
    for (const auto& [offset, diagonal] : by_offset) {
      offsets.push_back(offset);
      for (Index row = 0; row < size; ++row) {
        values.push_back(row + offset >= 0 && row + offset < size ? diagonal[row] : NAN);
      }
    }
    return {size, size, offsets, placed(Elements<double>(values))};
  }
};
SPILLWAY_ON_EVERY_DEVICE(Conversions);

TEST(Coo, AddsRepeatsInInputOrderWithAnyThreads) {
  std::mt19937 random(3);
  std::vector<int> rows;
  std::vector<Index> columns;
  std::vector<float> values;
  Entries<float> expected;
  for (int entry = 0; entry < 70000; ++entry) {
    rows.push_back(entry % 5 == 0 ? 17 : static_cast<int>(random() % 20000));
    columns.push_back(static_cast<Index>(random() % 90));
    values.push_back(std::uniform_real_distribution<float>(-1, 1)(random));
    expected[{rows.back(), columns.back()}] += values.back();
  }
  for (const int threads : {1, 3}) {
    const Csr<float> csr = to_csr(Coo<float>{20003, 90, rows, columns, values},
                                  Context(ContextOptions{.threads = threads}));
    EXPECT_TRUE(has_rising_columns(csr));
    EXPECT_TRUE(entries_of(csr) == expected);
  }
}

TEST(Coo, NamesWhatIsWrong) {
  const auto refuses = [](const auto& matrix, const char* text) {
    EXPECT_THAT([&] { to_csr(matrix); }, throws_with<BadInput>(text));
  };
  refuses(Coo<double>{2, 2, {0, 2}, {0, 1}, {1, 1}}, "entry 1 is in row 2, column 1, outside");
  refuses(Coo<double>{2, 2, {0, 1}, {-1, 1}, {1, 1}}, "entry 0 is in row 0, column -1, outside");
  refuses(Coo<double>{2, 2, {0}, {0, 1}, {1, 1}}, "1 row indices, 2 column indices and 2 values");
  refuses(Coo<double>{-1, 2, {}, {}, {}}, "cannot be -1 by 2");
  refuses(Csc<double>{2, 2, {0, 9, 1}, {0}, {1}}, "column 0 ends at offset 9");
  refuses(Csc<double>{2, 2, {0, 1}, {0}, {1}}, "one more offset than its 2 columns");
  refuses(Csc<double>{2, 2, {0, 0, 1}, {5}, {1}}, "row 5, column 1, outside");
  refuses(Diagonals<double>{2, 2, {0, 1}, {1, 1, 1}}, "2 diagonals need 2 values each");
  EXPECT_THROW(to_csr(Coo<double>{Index{1} << 50, 1, {}, {}, {}}), DoesNotFit);
}

TEST(Coo, WidensIndicesOnlyWhenItMust) {
  const Coo<double> wide{1, 3000000000, {0}, std::vector<Index>{2147483653}, {5}};
  EXPECT_EQ(to_csr(wide).column_indices()[0], 2147483653);
  EXPECT_EQ(to_csr(Coo<double>{}).nonzeros(), 0);
  EXPECT_EQ(to_csr(Coo<double>{3, 0, {}, {}, {}}).offsets()[3], 0);
}

TEST_P(Conversions, ConvertCooAndCscWhereTheyLie) {
  const Entries<double> expected{{{0, 1}, 1}, {{0, 2}, 2}, {{2, 0}, 3}};
  const auto coo = [&](const Indices& rows, const Indices& columns,
                       const Elements<double>& values) {
    return to_csr(Coo<double>{4, 3, placed(rows), placed(columns), placed(values)}, context());
  };
  expect_entries(coo({0, 0, 2}, {1, 2, 0}, {1, 2, 3}), expected);
  expect_entries(coo({2, 0, 0}, {0, 2, 1}, {3, 2, 1}), expected);
  expect_entries(coo({0, 0, 2, 2}, {1, 2, 0, 0}, {1, 2, 1, 2}), expected);
  expect_entries(to_csr(Csc<double>{4, 3, placed(Indices{0, 2, 3, 4}), placed(Indices{2, 2, 0, 0}),
                                    placed(Elements<double>{1, 2, 1, 2})},
                        context()),
                 expected);
}

TEST_P(Conversions, WriteOutRandomStencils) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto stencil = random_stencil<std::complex<float>>(random, random_grid(random), 30);
    expect_entries(to_csr(stencil, place(), context()), entries_of(stencil));
  }
  expect_entries(to_csr(gallery::poisson7(0, 3, 3), place(), context()), {});
  EXPECT_THROW(to_csr(gallery::poisson7(60000, 60000, 60000), place(), context()), DoesNotFit);
}

TEST_P(Conversions, AddRepeatedDiagonalsAndSkipPadding) {
  const Diagonals<double> diagonals{2,
                                    3,
                                    {2, -1, std::numeric_limits<Index>::max(), 2},
                                    placed(Elements<double>{1, NAN, NAN, 4, NAN, NAN, 2, NAN})};
  expect_entries(std::get<Csr<double>>(Matrix<double>(diagonals, context()).form()),
                 {{{0, 2}, 3}, {{1, 0}, 4}});
}

TEST_P(Conversions, ShareVaryingDiagonalsAndCollapseConstantOnes) {
  Entries<double> entries = entries_of(gallery::poisson5(12, 11));
  entries[{50, 51}] = 9;
  const Diagonals<double> diagonals = diagonals_of(132, entries);
  const auto stencil = std::get<Stencil<double>>(Matrix<double>(diagonals, context()).form());
  EXPECT_EQ(stencil.grid(), (Grid{12, 11}));
  EXPECT_EQ(std::get<double>(stencil.points()[2].weight), 4);
  EXPECT_EQ(std::get<Elements<double>>(stencil.points()[3].weight).data(),
            diagonals.values.data() + 3 * 132);
  EXPECT_TRUE(entries_of(stencil, context()) == entries);
}

TEST_P(Conversions, KeepEveryEntryOfRandomDiagonals) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Grid grid = random_grid(random);
    Entries<double> entries = entries_of(random_stencil<double>(random, grid, seed % 2 * 30));
    if (seed % 3 == 0) entries[{random() % grid.cells(), random() % grid.cells()}] += 1;
    const Matrix<double> matrix(diagonals_of(grid.cells(), entries), context());
    const auto* csr = std::get_if<Csr<double>>(&matrix.form());
    EXPECT_TRUE(without_zeros(csr ? entries_of(*csr, context())
                                  : entries_of(std::get<Stencil<double>>(matrix.form()),
                                               context())) == entries);
  }
}

}  // namespace
}  // namespace spillway::test
