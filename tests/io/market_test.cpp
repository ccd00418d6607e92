#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "io/scratch.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;
using testing::ElementsAre;

std::string general(const std::string& body) { return market("coordinate real general", body); }
std::string symmetric(const std::string& body) { return market("coordinate real symmetric", body); }

class MatrixMarket : public WithFiles<> {
 protected:
  template <class T = double>
  [[nodiscard]] std::vector<T> read(const std::string& text) const {
    return all_entries(read_matrix<T>(file(text)));
  }

  template <class T = double>
  void expect_refusal(const std::string& text, const std::string& message, int threads = 0) const {
    EXPECT_THAT([&] { read_matrix<T>(file(text), Context({.threads = threads})); },
                throws_with<BadInput>(message));
  }
};

TEST_F(MatrixMarket, ReadsLooselyWrittenFiles) {
  EXPECT_THAT(read("  %%MatrixMarket MATRIX Coordinate Real General\r\n% note\r\n\r\n2 2 2\r\n"
                   "1 1 3.\r\n\r\n2 2 -4.5E1\r\n"),
              ElementsAre(3, 0, 0, -45));
  EXPECT_THAT(read("\xEF\xBB\xBF%%MatrixMarket\tmatrix coordinate double general\r1 2 2\r"
                   "\t1\t+1\t.5 % half\r% between\r 01 2 0e10  "),
              ElementsAre(0.5, 0));
}

TEST_F(MatrixMarket, ReadsFortranExponents) {
  EXPECT_THAT(read(general("1 2 2\n1 1 +1.5D+02\n1 2 25d-2\n")), ElementsAre(150, 0.25));
}

TEST_F(MatrixMarket, SortsColumnsAndAddsRepeatedEntries) {
  const auto A = read_matrix(file(general("1 3 3\n1 3 1\n1 1 2\n1 3 4\n")));
  EXPECT_THAT(A.column_indices().as<std::int32_t>(), testing::SizeIs(2));
  EXPECT_EQ(A.column_indices()[0], 0);
  EXPECT_THAT(all_entries(A), ElementsAre(2, 0, 5));
}

TEST_F(MatrixMarket, MirrorsEitherTriangle) {
  EXPECT_EQ(read_matrix(file(symmetric("2 2 3\n1 1 5\n2 1 7\n2 2 9\n"))).nonzeros(), 4);
  EXPECT_THAT(read(symmetric("2 2 3\n1 1 5\n2 1 7\n2 2 9\n")), ElementsAre(5, 7, 7, 9));
  EXPECT_THAT(read(symmetric("2 2 3\n1 1 5\n1 2 7\n2 2 9\n")), ElementsAre(5, 7, 7, 9));
  EXPECT_THAT(read(symmetric("3 3 3\n2 1 1\n2 3 2\n2 1 4\n")),
              ElementsAre(0, 5, 0, 5, 0, 2, 0, 2, 0));
  EXPECT_THAT(read(market("coordinate integer skew-symmetric", "2 2 2\n1 1 0\n1 2 7\n")),
              ElementsAre(0, 7, -7, 0));
  EXPECT_THAT(read<Complex>(market("coordinate complex hermitian", "2 2 2\n1 1 3 0\n2 1 1 2\n")),
              ElementsAre(3, Complex(1, -2), Complex(1, 2), 0));
  EXPECT_THAT(read(market("coordinate pattern symmetric", "2 2 1\n2 1\n")),
              ElementsAre(0, 1, 1, 0));
}

TEST_F(MatrixMarket, ReadsArraysByColumnWithoutTheirZeros) {
  EXPECT_THAT(read(market("array real general", "2 3\n1\n2\n3\n4\n5\n6\n")),
              ElementsAre(1, 3, 5, 2, 4, 6));
  const auto A = read_matrix(file(market("array real symmetric", "3 3\n1\n0\n3\n4\n5\n0\n")));
  EXPECT_THAT(all_entries(A), ElementsAre(1, 0, 3, 0, 4, 5, 3, 5, 0));
  EXPECT_EQ(A.nonzeros(), 6);
  EXPECT_THAT(read(market("array real skew-symmetric", "3 3\n1\n2\n3\n")),
              ElementsAre(0, -1, -2, 1, 0, -3, 2, 3, 0));
}

TEST_F(MatrixMarket, PlacesTheValuesOfALongArray) {
  constexpr int n = 400;
  std::string text = market("array integer skew-symmetric", fmt::format("{0} {0}\n", n));
  std::vector<double> expected(n * n);
  for (int column = 0; column < n; ++column) {
    for (int row = column + 1; row < n; ++row) {
      text += std::to_string(row * n + column) + "\n";
      expected[row * n + column] = row * n + column;
      expected[column * n + row] = -(row * n + column);
    }
  }
  EXPECT_EQ(read(text), expected);
}

TEST_F(MatrixMarket, ReadsEmptyMatrices) {
  EXPECT_EQ(read_matrix(file(general("0 0 0\n"))).rows(), 0);
  EXPECT_THAT(read(general("1 2 0")), ElementsAre(0, 0));
  EXPECT_EQ(read_matrix(file(market("array real general", "0 3\n% none\n"))).columns(), 3);
}

TEST_F(MatrixMarket, KeepsCountsPast32Bits) {
  const auto A = read_matrix(file(general("1 3000000000 1\n1 2147483653 2.5\n")));
  EXPECT_EQ(A.columns(), 3'000'000'000);
  EXPECT_EQ(A.column_indices()[0], 2'147'483'652);
  EXPECT_EQ(A.values()[0], 2.5);
}

TEST_F(MatrixMarket, RoundsToFloatOnce) {
  // Just above halfway between two floats, but exactly halfway once rounded to double.
  EXPECT_THAT(read<float>(general("1 1 1\n1 1 16777217.0000000001\n")), ElementsAre(16777218.0F));
}

TEST_F(MatrixMarket, NamesBothLinesOfAnEntryListedWithItsMirrorImage) {
  expect_refusal(symmetric("3 3 4\n1 1 1\n% note\n1 2 7\n3 1 1\n\n2 1 7\n"),
                 "line 8: entry (2, 1) mirrors entry (1, 2) on line 5");
}

TEST_F(MatrixMarket, NamesTheLineAndCauseOfABadEntry) {
  const std::map<std::string, std::string> causes{
      {"1 5001 1", "column 5001 is outside a matrix of 5000 columns."},
      {"0 1 1", "row 0 is outside the matrix; Matrix Market counts from 1."},
      {"1 -2 1", "column -2 is outside"},
      {"18446744073709551617 1 1", "the row is \"18446744073709551617\", which does not fit"},
      {"1.0 1 1", "the row is \"1.0\", which is not a whole number"},
      {"1 1 1,5", "\"1,5\" is not a number; write a decimal point instead of a decimal comma"},
      {"1 1 +-1", "\"+-1\" is not a number"},
      {"1 1 1e", "\"1e\" is not a number"},
      {"1 1 0x10", "\"0x10\" is not a number"},
      {"1 1.5", "\"1 1.5\" has too few fields"},
      {"1 1 1 1", "\"1 1 1 1\" has too many fields"},
      {"1 1 NaN", "the value is \"NaN\", but values must be finite."},
      {"1 1 -inf", "the value is \"-inf\", but"},
      {"1 1 1e999", "\"1e999\" is too large for double precision"},
      {"1 1 1e-999", "\"1e-999\" is too small for double precision"},
      {"1 1 \x1b[2J{}", R"("\x1b[2J{}" is not a number.)"},
      {"1 1 " + std::string(9999, 'x'), "\"" + std::string(48, 'x') + "...\" is not a number."}};
  for (const auto& [line, cause] : causes) {
    expect_refusal(general("9 5000 2\n1 1 1\n" + line + "\n"), "a.mtx, line 4: " + cause);
  }
}

TEST_F(MatrixMarket, RefusesValuesThatContradictTheBannerOrTheType) {
  expect_refusal(market("coordinate real skew-symmetric", "2 2 2\n2 2 1\nx\n"),
                 "line 3: entry (2, 2) must be 0");
  expect_refusal<Complex>(market("array complex hermitian", "2 2\n1 0\n1 1\n1 1\n"),
                          "line 5: entry (2, 2) must be real");
  expect_refusal(market("coordinate integer general", "1 1 1\n1 1 1.5\n"), "not a whole number");
  expect_refusal(market("coordinate pattern general", "1 1 1\n1 1 2\n"), "too many fields");
  expect_refusal(market("coordinate complex general", "1 1 1\n1 1 2 0\n"), "holds complex numbers");
  expect_refusal<float>(general("1 1 1\n1 1 1e39\n"), "too large for single precision");
  expect_refusal<float>(general("1 1 1\n1 1 1e-46\n"), "too small for single precision");
}

TEST_F(MatrixMarket, RefusesTheWrongNumberOfEntries) {
  expect_refusal(general("2 2 2\n1 1 1\n"),
                 "line 3: the file ends after 1 entry, but line 2 promises 2 entries.");
  expect_refusal(general("2 2 1\n1 1 1\n\n2 2 1\nx\n"), "line 5: there are too many entries");
}

TEST_F(MatrixMarket, RefusesBadHeaders) {
  expect_refusal("", "a.mtx: the file is empty.");
  expect_refusal("1 1 1\n1 1 1\n", "line 1: a Matrix Market file starts with a banner");
  expect_refusal(std::string("\xFF\xFE%\0", 4), "UTF-16");
  expect_refusal(market("coordinate real", "1 1 0\n"), "line 1: the banner has too few words");
  expect_refusal(market("sparse real general", "1 1 0\n"), "format is \"sparse\"");
  expect_refusal(market("array pattern general", "1 1\n"), "a pattern has no values");
  expect_refusal(general("% only\n"), "line 2: the file ends before its size line.");
  expect_refusal(general("2 2\n"), "line 2: the size line must be \"rows columns entries\"");
  expect_refusal(general("-2 2 0\n"), "line 2: the number of rows is -2");
  expect_refusal(symmetric("2 3 0\n"), "line 2: the banner's symmetry needs a square matrix");
}

TEST_F(MatrixMarket, TakesNoMemoryOnAHeadersWord) {
  expect_refusal(general("2 2 1000000000000000\n1 1 1\n"), "line 2: the number of entries is");
  expect_refusal(general("1000000000000000 2 1\n1 1 1\n"), "line 2: the number of rows is");
  expect_refusal(general("2 2 100000000000000\n1 1 1\n"), "ends after 1 entry");
  expect_refusal(general("2000000000 2 1\n1 1 1\n"), "line 2: 2000000000 rows are too many");
  expect_refusal(market("array real general", "9999999 9999999\n1\n"), "ends after 1 entry");
  expect_refusal(market("array real general", "99999999999 99999999999\n1\n"), "more than 2^48");
}

TEST_F(MatrixMarket, RefusesAnEndlessLine) {
  EXPECT_THAT([] { read_matrix("/dev/zero"); },
              throws_with<BadInput>("line 1: the line is longer"));
}

TEST_F(MatrixMarket, SaysWhyAPathCannotBeRead) {
  EXPECT_THAT([&] { read_matrix(path("b.mtx")); }, throws_with<BadInput>("b.mtx: no such file"));
  EXPECT_THAT([&] { read_matrix(folder()); }, throws_with<BadInput>("it is a folder."));
  EXPECT_THAT([&] { read_matrix(file("a/\n", "a.tar")); }, throws_with<BadInput>("unpack it"));
}

TEST_F(MatrixMarket, CountsLinesRightWhereverAWindowCutsACrlf) {
  for (int shift = 0; shift < 7; ++shift) {
    std::string text = general("1 1 40000" + std::string(shift, ' ') + "\r\n");
    for (int i = 1; i < 40000; ++i) text += "1 1 1\r\n";
    expect_refusal(text + "1 2 1\r\n", "line 40002: column 2");
  }
}

TEST_F(MatrixMarket, GivesOneResultAndOneFirstFaultForAnyThreadCount) {
  constexpr int n = 40;
  constexpr int count = 60000;
  std::mt19937 random(1);
  std::vector<double> expected(n * n);
  std::vector<std::string> lines;
  for (int i = 0; i < count; ++i) {
    const auto row = random() % n;
    const auto column = random() % n;
    const double value = static_cast<double>(random()) / 1024;  // Sums of these are exact.
    expected[row * n + column] += value;
    lines.push_back(fmt::format("{} {} {}\n", row + 1, column + 1, value));
    if (random() % 100 == 0) lines.emplace_back("% note\n");
  }
  const auto joined = [&] {
    std::string text = general(fmt::format("{0} {0} {1}\n", n, count));
    for (const auto& line : lines) text += line;
    return text;
  };
  const auto good = file(joined(), "good.mtx");
  for (const int line : {30000, 36000, 59000}) lines[line] = "1 1 x\n";
  for (const int threads : {1, 2, 7}) {
    EXPECT_EQ(all_entries(read_matrix(good, Context({.threads = threads}))), expected);
    expect_refusal(joined(), "line 30003: ", threads);
  }
}

}  // namespace
}  // namespace spillway::test
