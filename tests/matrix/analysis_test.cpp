#include <limits>

#include "matrix/column_sums.hpp"
#include "matrix/entries.hpp"
#include "matrix/views.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;

class Analysis : public WithMatrices {
 protected:
  void expect_refusal(const Csr<double>& matrix, const std::string& text) const {
    EXPECT_THAT([&] { (void)outline_of(matrix); }, throws_with<BadInput>(text));
    EXPECT_THAT([&] { detail::check_pattern(context().runtime(), placed(matrix)); },
                throws_with<BadInput>(text));
  }
  template <class T>
  [[nodiscard]] bool is_hermitian(Index size, const Entries<T>& entries) const {
    return outline_of(csr_of(size, size, entries)).hermitian;
  }
};
SPILLWAY_ON_EVERY_DEVICE(Analysis);

// Symmetric and without a grid.
template <class T>
Entries<T> random_graph(Index size) {
  std::mt19937 random(1);
  Entries<T> entries;
  for (Index row = 0; row < size; ++row) {
    for (int link = 0; link < 2; ++link) {
      const auto column = static_cast<Index>(random() % size);
      entries[{column, row}] = conjugate_of(entries[{row, column}] = random_weight<T>(random));
    }
    entries[{row, row}] = 500;
  }
  return entries;
}

TEST_P(Analysis, NamesMalformedOffsets) {
  const auto with = [](Indices offsets) {
    return Csr<double>(3, 3, std::move(offsets), {0, 1, 2}, {1, 1, 1});
  };
  expect_refusal(with({1, 1, 2, 3}), "the first row offset is 1");
  expect_refusal(with({0, 2, 1, 3}), "row 1 starts at offset 2 and ends at 1");
  expect_refusal(with({0, -5, 1, 3}), "row 0 starts at offset 0 and ends at -5");
  expect_refusal(with({0, 2000000000, 2, 3}), "row 0 ends at offset 2000000000");
  expect_refusal(with({0, 1, 2, 2}), "the last row offset is 2, but there are 3 entries");
  expect_refusal({0, 3, {0}, {1}, {1}}, "the last row offset is 0, but there are 1 entries");
}

TEST_P(Analysis, NamesAColumnOutsideTheMatrix) {
  expect_refusal({3, 3, {0, 1, 1, 3}, {0, 3, 2}, {1, 1, 1}}, "entry 1, in row 2, has column 3,");
  for (const auto& model : {gallery::poisson7(9, 9, 9), gallery::neumann7(9, 9, 9)}) {
    for (const Index row : {1, 200}) {
      for (const double value : {0, 1}) {
        Entries<double> entries = entries_of(model);
        entries[{row, std::numeric_limits<Index>::min()}] = value;
        expect_refusal(csr_of<Index>(729, 729, entries), "in row " + std::to_string(row));
      }
    }
  }
}

TEST_P(Analysis, NamesAnEntryThatIsNotFinite) {
  for (const double bad : {NAN, INFINITY}) {
    for (const Index row : {200, 364}) {
      Entries<double> entries = entries_of(gallery::poisson7(9, 9, 9));
      entries[{row, row + 1}] = bad;
      EXPECT_THAT([&] { (void)outline_of(csr_of(729, 729, entries)); },
                  throws_with<BadInput>("column " + std::to_string(row + 1)));
    }
    EXPECT_THAT([&] { (void)outline_of(Stencil<double>({9}, {{1, 0, 0, bad}})); },
                throws_with<BadInput>("point (1, 0, 0)"));
    EXPECT_THAT(
        [&] { (void)outline_of(Stencil<double>({3}, {{1, 0, 0, Elements<double>{1, bad, 1}}})); },
        throws_with<BadInput>("row 1, column 2"));
  }
}

TEST_P(Analysis, AcceptsEmptyAndRectangularMatrices) {
  EXPECT_TRUE(outline_of(Csr<double>()).hermitian);
  EXPECT_FALSE(outline_of(Csr<double>()).rows_sum_to_zero);
  EXPECT_EQ(outline_of(gallery::jump7(4, 0, 4)).rows, 0);
  const auto wide = outline_of(Csr<double>(2, 3, {0, 1, 1}, {0}, {-7}));
  EXPECT_FALSE(wide.hermitian);
  EXPECT_EQ(wide.first_zero_row, 1);
  EXPECT_EQ(wide.least_row_scale, 7);
}

TEST_P(Analysis, AddsRepeatedColumns) {
  const auto outline = outline_of(Csr<double>(3, 3, {0, 3, 6, 9}, {0, 1, 0, 0, 1, 0, 2, 0, 2},
                                              {1, 1, 3, 99, 4, -98, 5, 0, -5}));
  EXPECT_TRUE(outline.exactly_hermitian);
  EXPECT_EQ(outline.least_row_scale, 4);
  EXPECT_EQ(outline.greatest_row_scale, 4);
  EXPECT_EQ(outline.first_zero_row, 2);
}

TEST_P(Analysis, ReadsAVeryLongUnsortedRow) {
  constexpr int length = 200000;
  std::vector<int> columns(length);
  for (int at = 0; at < length; ++at) columns[at] = at * 7 % (length / 2);
  const Csr<double> csr(1, length, {0, length}, columns, std::vector<double>(length, 1.5));
  // A GPU thread has no room to sort such a row.
  EXPECT_EQ(outline_of(csr).greatest_row_scale, GetParam() == "gpu" ? 1.5 : 3);
  EXPECT_DOUBLE_EQ(inspect(placed(csr), context()).frobenius_norm, 3 * std::sqrt(length / 2));
}

TEST_P(Analysis, ToleratesRoundingButNotOneAsymmetricEntry) {
  for (const double scale : {1e-200, 1.0, 1e200}) {
    std::mt19937 random(2);
    Entries<double> entries = random_graph<double>(1500);
    for (auto& [at, value] : entries)
      value *= scale * (1 + 2e-16 * static_cast<double>(random() % 5));
    entries[{7, 900}] += 1e-14 * scale;
    entries[{0, 0}] = 1e30 * scale;
    EXPECT_TRUE(is_hermitian(1500, entries));
    entries.lower_bound({1400, 0})->second *= 1 + 1e-6;
    EXPECT_FALSE(is_hermitian(1500, entries));
  }
}

TEST_P(Analysis, ToleratesRoundingInFloat) {
  Entries<float> entries = random_graph<float>(1000);
  for (auto& [at, value] : entries)
    value = at.first < at.second ? std::nextafter(value, 0.F) : value;
  EXPECT_TRUE(is_hermitian(1000, entries));
  entries.lower_bound({900, 0})->second *= 1.01F;
  EXPECT_FALSE(is_hermitian(1000, entries));
}

TEST_P(Analysis, TellsHermitianFromSymmetric) {
  const auto of = [&](Complex diagonal, Complex lower) {
    return outline_of(Csr<Complex>(2, 2, {0, 2, 4}, {0, 1, 0, 1}, {diagonal, {0, 1}, lower, 3}));
  };
  EXPECT_TRUE(of(2, {-0.0, -1}).exactly_hermitian);
  EXPECT_FALSE(of(2, {0, -1}).exactly_symmetric);
  EXPECT_TRUE(of(2, {0, 1}).exactly_symmetric);
  EXPECT_FALSE(of(2, {0, 1}).hermitian);
  EXPECT_FALSE(of({2, 1}, {0, -1}).hermitian);
  EXPECT_FALSE(of({2, 1}, {0, -1}).diagonal_of_one_sign);
  EXPECT_TRUE(of({2, 1e-16}, {1e-16, -1}).hermitian);
  EXPECT_TRUE(outline_of(csr_of(300, 300, random_graph<Complex>(300), 1)).exactly_hermitian);
}

TEST_P(Analysis, DescribesTheDiagonal) {
  const auto of = [&](double first, double second) {
    return outline_of(Csr<double>(2, 2, {0, 1, 2}, {0, 1}, {first, second}));
  };
  EXPECT_TRUE(of(-2, -2).uniform_diagonal);
  EXPECT_FALSE(of(2, 3).uniform_diagonal);
  EXPECT_TRUE(of(-2, -1e-300).diagonal_of_one_sign);
  EXPECT_FALSE(of(2, -1).diagonal_of_one_sign);
  EXPECT_FALSE(of(2, 0).diagonal_of_one_sign);
}

TEST_P(Analysis, SeesTheConstantsInTheNullSpace) {
  const auto of = [&](Elements<double> values) {
    return outline_of(Csr<double>(2, 2, {0, 2, 4}, {0, 1, 0, 1}, std::move(values)));
  };
  EXPECT_TRUE(outline_of(gallery::neumann7(9, 8, 7)).columns_sum_to_zero);
  EXPECT_TRUE(of({0.1 + 0.2, -0.3, -0.3, 0.3}).columns_sum_to_zero);
  EXPECT_TRUE(of({1, -1, -2, 2}).rows_sum_to_zero);
  EXPECT_FALSE(of({1, -1, -2, 2}).columns_sum_to_zero);
  EXPECT_FALSE(of({1 + 1e-14, -1, -1, 1}).rows_sum_to_zero);
  EXPECT_FALSE(of({1e-300, 1e-300, 1e-300, 1e-300}).rows_sum_to_zero);
  EXPECT_FALSE(of({1.7e308, -1e308, -1e308, 1.7e308}).rows_sum_to_zero);
}

TEST(ColumnSums, AgreeWithTheEntriesOfRandomStencils) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto stencil = random_stencil<double>(random, random_grid(random), seed % 2 * 30);
    std::vector<double> sums(stencil.rows());
    for (const auto& [at, value] : entries_of(stencil)) sums[at.second] += value;
    const auto rows = detail::upright(detail::rows_of(stencil));
    for (Index column = 0; column < stencil.rows(); ++column) {
      ASSERT_EQ(detail::sum_column(rows, column, detail::OwnWeights{}).sum, sums[column]);
    }
  }
}

TEST_P(Analysis, AgreesWithTheEntriesOfRandomStencils) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto stencil = random_stencil<double>(random, random_grid(random), seed % 2 * 30);
    const Entries<double> entries = entries_of(stencil);
    std::vector<double> largest(stencil.rows());
    double sum = 0;
    double squares = 0;
    for (const auto& [at, value] : entries) {
      largest[at.first] = std::max(largest[at.first], value);
      sum += value;
      squares += value * value;
    }
    EXPECT_EQ(outline_of(stencil).least_row_scale, std::ranges::min(largest));
    EXPECT_EQ(outline_of(stencil).greatest_row_scale, std::ranges::max(largest));
    const Inspection found = inspect(placed(stencil), context());
    EXPECT_EQ(found.nonzeros, std::ssize(entries));
    EXPECT_EQ(found.sum, sum);
    EXPECT_DOUBLE_EQ(found.frobenius_norm, std::sqrt(squares));
  }
}

TEST_P(Analysis, TakesNoGpuMemory) {
  const Matrix<double> matrix = to_csr(gallery::jump7(30, 5, 4), place(), context());
  detail::Backend& backend = context().runtime().backend(place());
  backend.reset_peak();
  EXPECT_TRUE(detail::analyse(context().runtime(), matrix).stencil);
  EXPECT_EQ(backend.peak_bytes(), backend.live_bytes());
}

TEST_P(Analysis, InspectsWithoutOverflowOrLostDigits) {
  const auto of = [&](Elements<double> values) {
    return inspect(placed(Csr<double>(1, 3, {0, 3}, {0, 1, 2}, std::move(values))), context());
  };
  EXPECT_DOUBLE_EQ(of({3e200, 0, -4e200}).frobenius_norm, 5e200);
  EXPECT_DOUBLE_EQ(of({3e-200, 0, -4e-200}).frobenius_norm, 5e-200);
  EXPECT_EQ(of({1e20, 1, -1e20}).sum, 1);
  EXPECT_EQ(of({1e308, 1e308, -1e308}).sum, 1e308);
  EXPECT_EQ(of({0, 0, 0}).frobenius_norm, 0);
}

TEST_P(Analysis, InspectsMoreColumnsThan32BitsCount) {
  const Coo<double> wide{1, 3000000000, {0}, std::vector<Index>{2147483653}, {-2}};
  const Inspection found = inspect(placed(to_csr(wide)), context());
  EXPECT_EQ(found.columns, 3000000000);
  EXPECT_EQ(found.frobenius_norm, 2);
  EXPECT_EQ(found.structure, "general sparse");
}

TEST(ConstantStencil, IsInspectedAtAnySize) {
  const Inspection found = inspect(gallery::poisson7(1500, 1500, 1500));
  constexpr Index cells = 3375000000;
  constexpr Index boundary_faces = Index{6} * 1500 * 1500;
  EXPECT_EQ(found.rows, cells);
  EXPECT_EQ(found.nonzeros, 7 * cells - boundary_faces);
  EXPECT_EQ(found.sum, boundary_faces);
  EXPECT_DOUBLE_EQ(found.frobenius_norm, std::sqrt(42 * cells - boundary_faces));
  EXPECT_TRUE(found.symmetric);
  EXPECT_EQ(found.structure, "constant 7-point stencil on a 1500x1500x1500 grid");
}

TEST(ConstantStencil, NamesItsFirstZeroRow) {
  const Matrix<double> shift = Stencil<double>({10, 2000, 30}, {{0, 1, 0, 1.0}});
  EXPECT_EQ(detail::analyse(Context().runtime(), shift).first_zero_row, 19990);
}

TEST(UserOperator, IsTakenAtItsWord) {
  const auto of = [](const Matrix<double>& user) {
    return detail::analyse(Context().runtime(), user);
  };
  const auto apply = [](View<const double>, View<double>) {};
  EXPECT_TRUE(of(Operator<double>{3, apply, on_host, true}).hermitian);
  EXPECT_THAT([&] { of(Operator<double>{3}); }, throws_with<BadInput>("no apply"));
  EXPECT_THAT([&] { of(Operator<double>{-3, apply}); }, throws_with<BadInput>("size -3"));
  EXPECT_THAT([&] { inspect(Operator<double>{3, apply}); }, throws_with<BadInput>("unknown"));
}

}  // namespace
}  // namespace spillway::test
