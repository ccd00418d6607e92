#include <numbers>

#include "support/systems.hpp"

namespace spillway::test {
namespace {

class Products : public WithSystems {
 protected:
  template <class M, class T = typename M::Value>
  void expect_right(const M& matrix, const Entries<T>& entries) const {
    const Vector<T> x = random_vector<T>(matrix.columns());
    const Vector<T> y = placed(matrix) * x;
    EXPECT_EQ(y.place(), place());
    EXPECT_LE(relative_distance(y, reference_product(entries, matrix.rows(), x)),
              100 * std::numeric_limits<Real<T>>::epsilon());
  }

  template <class T>
  void expect_right_with_row_lengths(const std::vector<Index>& lengths) const {
    const Index columns = *std::ranges::max_element(lengths) + 3;
    std::mt19937 random(7);
    Entries<T> entries;
    for (Index row = 0; row < std::ssize(lengths); ++row) {
      for (Index k = 0; k < lengths[row]; ++k) {
        entries[{row, (row + k) % columns}] = random_weight<T>(random);
      }
    }
    expect_right(csr_of(std::ssize(lengths), columns, entries), entries);
    expect_right(csr_of<std::int64_t>(std::ssize(lengths), columns, entries, 1), entries);
  }
};
SPILLWAY_ON_EVERY_DEVICE(Products);

TEST_P(Products, AnyStencilOnAnyFacesMatchesItsEntries) {
  for_each_scalar([&]<class T>(T) {
    std::mt19937 random(1);
    for (unsigned trial = 0; trial < 80; ++trial) {
      const auto stencil = random_stencil<T>(random, random_grid(random), trial % 2 * 50);
      SCOPED_TRACE(trial);
      expect_right(stencil, entries_of(stencil));
    }
  });
}

TEST_P(Products, GridsLargerThanATileMatchTheirEntries) {
  for_each_scalar([&]<class T>(T) {
    std::mt19937 random(2);
    for (const Grid grid : {Grid{67, 19, 5}, Grid{3, 5, 301}, Grid{1031, 3, 1}, Grid{1, 1, 2500}}) {
      const auto shaped = random_stencil<T>(random, grid, 0);
      const Stencil<T> star(grid, gallery::convection7<T>(1, 1, 1).points(), shaped.faces());
      expect_right(star, entries_of(star));
      const auto jump = gallery::jump7<T>(grid.nx, grid.ny, grid.nz);
      expect_right(jump, entries_of(jump));
    }
  });
}

TEST_P(Products, PlanesLargerThanTheCacheMatchTheClosedForm) {
  // The sine that vanishes on every wall is an eigenvector.
  const Grid grid{301, 170, 9};
  std::vector<double> mode;
  const auto angle = [](Index extent) {
    return std::numbers::pi / static_cast<double>(extent + 1);
  };
  for (Index row = 0; row < grid.cells(); ++row) {
    const auto wave = [&](Index at, Index extent) {
      return std::sin(angle(extent) * static_cast<double>(at % extent + 1));
    };
    mode.push_back(wave(row, grid.nx) * wave(row / grid.nx, grid.ny) *
                   wave(row / grid.nx / grid.ny, grid.nz));
  }
  const double cx = 2 * std::cos(angle(grid.nx));
  const double cy = 2 * std::cos(angle(grid.ny));
  const double cz = 2 * std::cos(angle(grid.nz));
  const auto expect_scaled = [&](const Stencil<double>& stencil, double eigenvalue) {
    std::vector<Exact> expected(mode.begin(), mode.end());
    for (Exact& value : expected) value *= eigenvalue;
    EXPECT_LT(relative_distance(stencil * vector(mode), expected), 1e-13);
  };
  expect_scaled(gallery::poisson7(grid.nx, grid.ny, grid.nz), 6 - cx - cy - cz);
  expect_scaled(gallery::poisson27(grid.nx, grid.ny, grid.nz), 27 - (1 + cx) * (1 + cy) * (1 + cz));
}

TEST_P(Products, MirroredComplexWeightsAreConjugated) {
  using T = std::complex<double>;
  const Grid grid{9, 4, 3};
  const Stencil<T> stencil(grid,
                           {{0, 0, 0, T(3)},
                            {1, 1, 0, Elements<T>(gallery::random_vector<T>(grid.cells()))},
                            {-1, -1, 0, mirrored}},
                           all_faces(Boundary::periodic));
  expect_right(stencil, entries_of(stencil));
}

TEST_P(Products, CsrRowsOfAnyLengthsMatchTheirEntries) {
  for_each_scalar([&]<class T>(T) {
    std::vector<Index> mixed(3000, 3);
    std::fill_n(mixed.begin() + 100, 2000, 0);
    mixed[2200] = 200;
    expect_right_with_row_lengths<T>(mixed);
    expect_right_with_row_lengths<T>({1});
    expect_right_with_row_lengths<T>({0, 0, 0});
    expect_right_with_row_lengths<T>(std::vector<Index>(150, 40));
  });
}

TEST_P(Products, CsrRowsLongerThanATileMatchTheirEntries) {
  for_each_scalar([&]<class T>(T) {
    expect_right_with_row_lengths<T>({1792, 1791, 1790, 0, 257, 256, 2, 5376, 1, 4000});
  });
  std::vector<Index> lengths(500, 2);
  lengths[321] = 70000;
  expect_right_with_row_lengths<double>(lengths);
}

TEST_P(Products, WrappedValuesMayChangeBetweenProducts) {
  Vector<double> values = vector({1, 2});
  const Csr<double> A(2, 2, Indices{0, 1, 2}.to(place(), context()),
                      Indices{0, 1}.to(place(), context()), values.view());
  EXPECT_EQ(values_of(A * vector({1, 1})), (std::vector<double>{1, 2}));
  values.fill(5);
  EXPECT_EQ(values_of(A * vector({1, 2})), (std::vector<double>{5, 10}));
}

TEST_P(Products, BadArgumentsAreNamed) {
  const auto A = placed(dense({{1, 2}, {3, 4}}));
  Vector<double> x = vector({1, 2});
  EXPECT_THAT([&] { return A * vector({1, 2, 3}); }, throws_with<BadInput>("2 by 2"));
  EXPECT_THAT([&] { multiply(A, x, x, context()); }, throws_with<BadInput>("overlap"));
  const Csr<double> wild(2, 2, {0, 1, 2}, {0, 7}, {1, 1});
  EXPECT_THAT([&] { return placed(wild) * x; }, throws_with<BadInput>("7"));
  if (place() == on_host) return;
  EXPECT_THAT([&] { return A * x.to(on_host); }, throws_with<BadInput>("x on the host"));
  std::vector<double> stray(2);
  EXPECT_THAT([&] { multiply(A, x, View<double>(stray.data(), 2, on_gpu), context()); },
              throws_with<BadInput>("y is said to lie on the GPU"));
  const Stencil<double> mislabelled({2}, {{0, 0, 0, View<double>(stray.data(), 2, on_gpu)}});
  EXPECT_THAT([&] { return inspect(mislabelled, context()); },
              throws_with<BadInput>("is said to lie on the GPU"));
}

}  // namespace
}  // namespace spillway::test
