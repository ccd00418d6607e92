#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "io/scratch.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;

// Finite numbers of every exponent, subnormal ones included.
template <class R>
R any_number(std::mt19937_64& random) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  const auto value = std::bit_cast<R>(static_cast<Bits>(random()));
  return std::isfinite(value) ? value : std::numeric_limits<R>::denorm_min();
}

class Writing : public WithFiles<OnEveryDevice> {
 protected:
  template <class T>
  void expect_exact_round_trips() const {
    std::mt19937_64 random(3);
    Vector<T> x(20000, on_host, context());
    for (T& value : x) {
      value = any_number<Real<T>>(random);
      if constexpr (is_complex<T>) value.imag(any_number<Real<T>>(random));
    }
    for (const char* name : {"x.mtx", "x.npy", "x.txt"}) {
      write_vector(path(name), x.to(place()));
      EXPECT_EQ(elements(read_vector<T>(path(name))), elements(x)) << name;
    }
  }
};
SPILLWAY_ON_EVERY_DEVICE(Writing);

TEST_P(Writing, VectorsReadBackExactly) {
  expect_exact_round_trips<float>();
  expect_exact_round_trips<double>();
  expect_exact_round_trips<std::complex<float>>();
  expect_exact_round_trips<Complex>();
}

TEST_P(Writing, AVectorLongerThanAnyBufferReadsBack) {
  std::vector<float> values(4'300'000);
  std::iota(values.begin(), values.end(), 0.0F);
  const Vector<float> x(values, place(), context());
  for (const char* name : {"x.txt", "x.npy"}) {
    write_vector(path(name), x);
    EXPECT_TRUE(elements(read_vector<float>(path(name))) == values) << name;
  }
}

TEST_P(Writing, TheNameChoosesAVectorsFormat) {
  const Vector<double> x(Vector<double>{0.1, -2}, place(), context());
  for (const char* name : {"x.MTX", "x", "x.npy"}) write_vector(path(name), x);
  EXPECT_EQ(contents(path("x.MTX")), market("array real general", "2 1\n0.1\n-2\n"));
  EXPECT_EQ(contents(path("x")), "0.1\n-2\n");
  const std::string bytes = contents(path("x.npy"));
  EXPECT_EQ(bytes.size(), 128 + 16);
  EXPECT_EQ(bytes.substr(0, 10), std::string("\x93NUMPY\1\0\x76\0", 10));
  EXPECT_THAT(bytes,
              testing::HasSubstr("{'descr': '<f8', 'fortran_order': False, 'shape': (2,), }"));
}

TEST_P(Writing, SeveralVectorsBecomeColumnsThatReadBackExactly) {
  const std::vector<Complex> values{{0.1, -2}, 3, {0, 1e-300}, -4, 5, {6, 7}};
  const Vector<Complex> x(values, place(), context());
  for (const char* name : {"x.mtx", "x.txt", "x.npy.gz"}) {
    write_vectors(path(name), x, 3);
    EXPECT_EQ(elements(read_vectors<Complex>(path(name), 3)), values) << name;
  }
  EXPECT_EQ(contents(path("x.txt")), "(0.1-2j) (-4+0j)\n(3+0j) (5+0j)\n(0+1e-300j) (6+7j)\n");
  EXPECT_THAT([&] { write_vectors(path("y"), x, 4); }, throws_with<BadInput>("not whole columns"));
}

TEST_P(Writing, CsrBecomesCoordinates) {
  const Csr<Complex> A(3, 2, {0, 1, 1, 2}, {1, 0}, {Complex(1, -0.5), Complex(1e-7, 0)});
  write_matrix(path("a.mtx"), A.to(place(), context()), context());
  EXPECT_EQ(contents(path("a.mtx")),
            market("coordinate complex general", "3 2 2\n1 2 1 -0.5\n3 1 1e-07 0\n"));
}

TEST_P(Writing, ALongRowIsWrittenWhole) {
  constexpr int n = 50000;
  std::vector<int> columns(n);
  std::iota(columns.begin(), columns.end(), 0);
  const Csr<double> A(3, n, {0, 0, n, n}, columns,
                      std::vector<double>(columns.begin(), columns.end()));
  write_matrix(path("a.mtx.zst"), A.to(place(), context()), context());
  EXPECT_EQ(all_entries(read_matrix(path("a.mtx.zst"))), all_entries(A));
}

TEST_P(Writing, AStencilIsWrittenAsItsEntries) {
  for (const Boundary face : {Boundary::dirichlet, Boundary::neumann, Boundary::periodic}) {
    for (const Grid grid : {Grid{1, 1, 1}, Grid{2, 1, 3}, Grid{13, 12, 4}, Grid{0, 2, 2}}) {
      std::vector<double> weights(grid.cells());
      std::iota(weights.begin(), weights.end(), 1.0);
      const Stencil<double> A(grid,
                              {{1, 0, 0, -1.0},
                               {-1, 0, 0, -2.0},
                               {0, 0, 0, Elements<double>(weights)},
                               {0, -1, 1, 0.25},
                               {1, 1, 0, 3.0},
                               {-1, 1, -1, 4.0},
                               {0, 0, -1, 0.5}},
                              all_faces(face));
      write_matrix(path("a.mtx"), A.to(place(), context()), context());
      EXPECT_EQ(all_entries(read_matrix(path("a.mtx"))), all_entries(to_csr(A)));
    }
  }
}

TEST_P(Writing, AMatrixWithoutSoundEntriesLeavesNoFile) {
  const Csr<double> outside(1, 1, {0, 1}, {5}, {1.0});
  EXPECT_THROW(write_matrix(path("a.mtx"), outside.to(place(), context()), context()), BadInput);
  EXPECT_THAT([&] { write_matrix(path("a.mtx"), Operator<double>{}); },
              throws_with<BadInput>("entries are unknown"));
  EXPECT_EQ(files_in_folder(), 0);
}

}  // namespace
}  // namespace spillway::test
