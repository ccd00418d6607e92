#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "io/scratch.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;
using testing::ElementsAre;

template <class T>
std::string raw(std::initializer_list<T> values, std::endian order = std::endian::little) {
  std::string bytes;
  for (const T value : values) {
    auto element = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (order != std::endian::native) std::ranges::reverse(element);
    bytes.append(element.data(), element.size());
  }
  return bytes;
}

class VectorFile : public WithFiles<> {
 protected:
  template <class T = double>
  [[nodiscard]] std::vector<T> read(const std::string& bytes) const {
    return elements(read_vector<T>(file(bytes, "b")));
  }

  template <class T = double>
  void expect_refusal(const std::string& bytes, const std::string& message,
                      const std::string& name = "b") const {
    EXPECT_THAT([&] { read_vector<T>(file(bytes, name)); }, throws_with<BadInput>(message));
  }
};

TEST_F(VectorFile, ReadsMatrixMarketRowsAndColumns) {
  EXPECT_THAT(read(market("array real general", "2 1\n1\n2\n")), ElementsAre(1, 2));
  EXPECT_THAT(read(market("array integer general", "1 2\n1\n2\n")), ElementsAre(1, 2));
  EXPECT_THAT(read(market("array real symmetric", "1 1\n4\n")), ElementsAre(4));
  EXPECT_THAT(read(market("coordinate real general", "1 3 2\n1 3 1\n1 3 4\n")),
              ElementsAre(0, 0, 5));
  EXPECT_THAT(read("%%MatrixMarket vector coordinate real general\n3 1\n2 7\n"),
              ElementsAre(0, 7, 0));
  EXPECT_THAT(read<Complex>("%%MatrixMarket vector array complex general\n1\n2 7\n"),
              ElementsAre(Complex(2, 7)));
}

TEST_F(VectorFile, RefusesMatrixMarketThatIsNoVector) {
  expect_refusal(market("array real general", "2 2\n1\n2\n3\n4\n"), "line 2: this is a matrix");
  expect_refusal("2 1\n1\n2\n", "starts with a banner", "b.mtx");
  expect_refusal(market("coordinate real general", "1 1 2\n1 1 1e308\n1 1 1e308\n"),
                 "line 4: the sum of repeated entries is too large");
  EXPECT_THROW(read_vector(file(market("coordinate real general", "99999999999999 1 0\n"))),
               DoesNotFit);
}

TEST_F(VectorFile, ReadsText) {
  EXPECT_THAT(read("# b\n1\n\n% more\n -2.5e0 # why\r\n+3"), ElementsAre(1, -2.5, 3));
  EXPECT_THAT(read<Complex>("1\n2\n"), ElementsAre(1, 2));
  EXPECT_THAT(read<Complex>("1 2\n3\t-4\n"), ElementsAre(Complex(1, 2), Complex(3, -4)));
  EXPECT_THAT(read<Complex>(" (1.0e+00+2.0e-01j)\n (-3+-4j)\n5-6i\n-7j\n8\n"),
              ElementsAre(Complex(1, 0.2), Complex(-3, -4), Complex(5, -6), Complex(0, -7), 8));
}

TEST_F(VectorFile, RefusesTextThatIsNotOneNumberALine) {
  expect_refusal("# nothing\n", "holds no numbers");
  expect_refusal("1\n2,5\n", "line 2: \"2,5\" is not a number; write a decimal point");
  expect_refusal("#N/A\n1\n", "line 1: \"#N/A\" is not a number");
  expect_refusal("#Note!\n1\n#DIV/0!\n", "line 3: \"#DIV/0!\" is not a number");
  expect_refusal("\u22121\n", "write digits, signs and spaces in ASCII");
  expect_refusal("1 2 3\n", "line 1: \"1 2 3\" has too many fields");
  expect_refusal("heat load\n1\n", "line 1: \"heat\" is not a number");
  expect_refusal<Complex>("1 2\n3\n", "line 2: \"3\" has too few fields");
  expect_refusal("1 2\n", "holds complex numbers");
}

TEST_F(VectorFile, ReadsNpyOfEveryVersionOrderTypeAndShape) {
  const std::string doubles = raw({1.5, -2.0});
  for (const char* shape : {"(2,)", "(2, 1)", "(1, 2)", "(2L,)"}) {
    for (const char version : {'\1', '\2', '\3'}) {
      EXPECT_THAT(read(npy("'<f8'", shape, doubles, version)), ElementsAre(1.5, -2));
    }
  }
  EXPECT_THAT(read(npy("'<f8'", "(2, 1)", doubles, 1, "True")), ElementsAre(1.5, -2));
  EXPECT_THAT(read(npy("'>f4'", "(1,)", raw({1.5F}, std::endian::big))), ElementsAre(1.5));
  EXPECT_THAT(read(npy("'>i8'", "(1,)", raw({Index{-3}}, std::endian::big))), ElementsAre(-3));
  EXPECT_THAT(read<float>(npy("'|u1'", "(1,)", "\xFF")), ElementsAre(255));
  EXPECT_THAT(read<Complex>(npy("'<c16'", "(1,)", doubles)), ElementsAre(Complex(1.5, -2)));
  EXPECT_THAT(read<Complex>(npy("'>c8'", "(1,)", raw({1.0F, 2.0F}, std::endian::big))),
              ElementsAre(Complex(1, 2)));
  EXPECT_THAT(read(npy("'<f8'", "(0,)", "")), ElementsAre());
}

TEST_F(VectorFile, RefusesNpyThatIsNoVectorOfNumbers) {
  const std::string one = raw({1.0});
  expect_refusal(npy("'<f8'", "(2, 2)", one), "shape is \"(2,2)\"");
  expect_refusal(npy("'<f8'", "()", one), "shape is \"()\"");
  expect_refusal(npy("'<f2'", "(4,)", one), "type is \"<f2\"");
  expect_refusal(npy("'|O'", "(1,)", one), "type is \"|O\"");
  expect_refusal(npy("[('a', '<f8')]", "(1,)", one), "holds records");
  expect_refusal(npy("'<c8'", "(1,)", one), "holds complex numbers");
  expect_refusal(npy("'<f8'", "(1,)", one, 4), "version 4");
  expect_refusal(npy("'<f8'", "(1,)", one).substr(0, 30), "ends inside its .npy header");
  expect_refusal(npy("'<f8'", "(1000000000000000,)", one), "ends after 1 value");
  expect_refusal(npy("'<f8'", "(1,)", one + one), "more data follows");
  expect_refusal(npy("'<f8'", "(2,)", raw({1.0, std::numeric_limits<double>::infinity()})),
                 "index 1 is inf");
  expect_refusal<float>(npy("'<f8'", "(1,)", raw({1e300})), "too large for single precision");
  expect_refusal("1\n", "not a .npy file", "b.npy");
}

TEST_F(VectorFile, TellsComplexFromRealByTheStartAlone) {
  EXPECT_TRUE(holds_complex(file(market("coordinate complex general", "2 2 1\nbroken"))));
  EXPECT_FALSE(holds_complex(file(market("coordinate real general", "2 2 1\nbroken"))));
  EXPECT_TRUE(holds_complex(file(npy("'<c8'", "(1,)", ""), "b")));
  EXPECT_TRUE(holds_complex(file("# b\n1 2\n", "b")));
  EXPECT_FALSE(holds_complex(file("# a b\n1\n", "b")));
}

}  // namespace
}  // namespace spillway::test
