#include <limits>

#include "matrix/entries.hpp"

namespace spillway::test {
namespace {

using detail::WeightKind;
using Complex = std::complex<double>;

class FindStencil : public WithMatrices {
 protected:
  // The entries of the stencil that a solver would run in place of `csr`.
  template <class T>
  [[nodiscard]] Entries<T> rebuild(const Csr<T>& csr,
                                   const detail::StencilOutline<T>& found) const {
    const Csr<T> here = placed(csr);
    std::vector<StencilPoint<T>> points;
    for (const auto& point : found.points) {
      points.push_back({point.dx, point.dy, point.dz, point.constant});
      if (point.kind == WeightKind::mirrored) points.back().weight = mirrored;
      if (point.kind != WeightKind::per_cell) continue;
      Vector<T> weights(csr.rows(), place(), context());
      detail::extract_weights(context().runtime(), here, found, point, weights.data());
      points.back().weight = Elements<T>(weights.to(on_host));
    }
    return without_zeros(entries_of(Stencil<T>(found.grid, points, found.faces)));
  }

  template <class T, class I = std::int32_t>
  [[nodiscard]] auto find(Index size, const Entries<T>& entries, unsigned mess = 0) const {
    const Csr<T> csr = csr_of<I>(size, size, entries, mess);
    auto found = outline_of(csr).stencil;
    if (found) {
      EXPECT_TRUE(rebuild(csr, *found) == without_zeros(entries));
    }
    return found;
  }

  template <class T, class I>
  void find_random_stencils(unsigned seeds) const {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE(seed);
      std::mt19937 random(seed);
      const Grid grid = random_grid(random);
      const bool constant = seed % 3 != 0;
      const Entries<T> entries = entries_of(random_stencil<T>(random, grid, constant ? 0 : 30));
      const auto found = find<T, I>(grid.cells(), entries, seed % 2 * seed);
      if (entries.size() >= 300 && constant) {
        EXPECT_TRUE(found);
      }
    }
  }
};
SPILLWAY_ON_EVERY_DEVICE(FindStencil);

TEST_P(FindStencil, FindsTheConstantGalleryOnItsOwnGrid) {
  for (const auto& stencil :
       {gallery::poisson5(13, 12), gallery::poisson5(2, 31), gallery::poisson9(11, 7),
        gallery::poisson7(5, 7, 3), gallery::poisson7(9, 2, 8), gallery::poisson7(8, 8, 2),
        gallery::poisson27(4, 5, 6), gallery::poisson27(2, 2, 9), gallery::neumann7(6, 5, 4),
        gallery::neumann7(6, 7, 2), gallery::anisotropic7(3, 3, 11), gallery::convection7(4, 6, 5),
        gallery::poisson5(101, 1)}) {
    for (const unsigned mess : {0, 1}) {
      const auto found = find(stencil.rows(), entries_of(stencil), mess);
      ASSERT_TRUE(found) << stencil.rows();
      EXPECT_EQ(found->grid, stencil.grid());
      EXPECT_EQ(found->varying_points(), 0);
    }
  }
}

TEST_P(FindStencil, PutsAxesOfOneCellLast) {
  EXPECT_EQ(find(63, entries_of(gallery::poisson7(1, 7, 9))).value().grid, (Grid{7, 9, 1}));
}

TEST_P(FindStencil, FindsEachKindOfFace) {
  using enum Boundary;
  const Faces faces{periodic, periodic, neumann, dirichlet, dirichlet, neumann};
  for (const auto& model : {gallery::convection7(5, 4, 6), gallery::poisson27(5, 4, 6)}) {
    const auto found = find(120, entries_of(Stencil<double>(model.grid(), model.points(), faces)));
    ASSERT_TRUE(found);
    EXPECT_EQ(found->faces, faces);
    EXPECT_EQ(found->varying_points(), 0);
  }
}

TEST_P(FindStencil, EqualsTheMatrixForRandomStencils) {
  find_random_stencils<double, std::int32_t>(120);
  find_random_stencils<float, std::int64_t>(20);
  find_random_stencils<Complex, std::int64_t>(20);
  find_random_stencils<std::complex<float>, std::int32_t>(20);
}

TEST_P(FindStencil, FindsTheConstantsOfAnyPointsThatUseEveryAxis) {
  using Point = StencilPoint<double>;
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto extent = [&] { return static_cast<Index>(4 + random() % 6); };
    const auto stencil = random_stencil<double>(random, {extent(), extent(), extent()}, 0);
    const auto uses = [&](int Point::* step) {
      return std::ranges::any_of(stencil.points(), std::identity{}, step);
    };
    if (!uses(&Point::dx) || !uses(&Point::dy) || !uses(&Point::dz)) continue;
    const auto found = find(stencil.rows(), entries_of(stencil));
    ASSERT_TRUE(found);
    EXPECT_EQ(found->grid, stencil.grid());
    EXPECT_EQ(found->varying_points(), 0);
  }
}

TEST_P(FindStencil, StaysExactAfterAnyOneChange) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto model = seed % 2 == 0 ? gallery::poisson7(7, 6, 5) : gallery::neumann7(7, 6, 5);
    Entries<double> entries = entries_of(model);
    const auto chosen = std::next(entries.begin(), static_cast<Index>(random() % entries.size()));
    const bool stray = seed % 3 == 0;
    if (stray) {
      entries[{random() % 210, random() % 210}] += 0.5;
    } else if (seed % 3 == 1) {
      entries.erase(chosen);
    } else {
      chosen->second = std::nextafter(chosen->second, 0.0);
    }
    const auto found = find(210, entries);
    if (!stray) {
      EXPECT_GT(found.value().varying_points(), 0);
    }
  }
}

TEST_P(FindStencil, KeepsConstantNeighboursBesideAVaryingDiagonal) {
  Entries<double> entries = entries_of(gallery::poisson5(20, 19));
  for (Index row = 0; row < 380; ++row) entries[{row, row}] += static_cast<double>(row);
  const auto found = find(380, entries).value();
  EXPECT_EQ(found.grid, (Grid{20, 19}));
  EXPECT_EQ(found.varying_points(), 1);
}

TEST_P(FindStencil, AcceptsIdentityRowsOnTheBoundary) {
  Entries<double> entries = entries_of(gallery::poisson5(24, 18));
  for (auto& [at, value] : entries) {
    const auto [y, x] = std::div(at.first, Index{24});
    if (x % 23 == 0 || y % 17 == 0) value = at.first == at.second ? 1 : 0;
  }
  EXPECT_EQ(find(432, without_zeros(entries)).value().grid, (Grid{24, 18}));
}

TEST_P(FindStencil, MirrorsOnlyWhatIsExactlyHermitian) {
  Entries<Complex> entries = entries_of(gallery::jump7<Complex>(23, 4, 3));
  const auto mirrored_points = [&] {
    return std::ranges::count(find(276, entries).value().points, WeightKind::mirrored,
                              &detail::PointOutline<Complex>::kind);
  };
  entries[{5, 6}] = {1, 2};
  entries[{6, 5}] = {1, -2};
  EXPECT_EQ(mirrored_points(), 3);
  entries[{6, 5}] = {1 + std::numeric_limits<double>::epsilon(), -2};
  EXPECT_EQ(mirrored_points(), 0);
}

TEST_P(FindStencil, LeavesWhatIsCheaperAsCsr) {
  EXPECT_FALSE(find(4, entries_of(gallery::poisson9(2, 2))));
  Entries<double> mostly_diagonal;
  for (Index row = 0; row < 1000; ++row) mostly_diagonal[{row, row}] = static_cast<double>(row);
  mostly_diagonal[{3, 4}] = mostly_diagonal[{9, 8}] = mostly_diagonal[{0, 1}] = 1;
  mostly_diagonal[{999, 998}] = 1;
  EXPECT_FALSE(find(1000, mostly_diagonal));
  EXPECT_FALSE(outline_of(gallery::scrambled7(16, 16, 16)).stencil);
}

}  // namespace
}  // namespace spillway::test
