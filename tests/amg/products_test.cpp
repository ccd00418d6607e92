#include <map>

#include "parallel/transpose.hpp"
#include "parallel/triple_product.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using detail::Quad;

/// Small whole numbers, so that every order of adding gives the same sums.
struct Factors {
  Entries<double> P;
  Entries<double> A;
  std::vector<Quad> quads;

  Factors(Index rows, Index columns, int quads_in_row, Index hub_entries)
      : quads(rows * quads_in_row) {
    std::mt19937 random(rows);
    for (Index row = 0; row < rows; ++row) {
      const auto first = static_cast<Index>(random() % columns);
      for (int at = 0; at < Quad::size * quads_in_row; ++at) {
        Quad& quad = quads[row * quads_in_row + at / Quad::size];
        const auto column = quad.columns[at % Quad::size] =
            static_cast<std::int32_t>((first + at) % columns);
        const float weight = quad.weights[at % Quad::size] = static_cast<float>(random() % 3);
        if (weight != 0) P[{row, column}] = weight;
      }
      for (Index count = row == 1 ? hub_entries : row % 9; count > 0; --count) {
        A[{row, static_cast<Index>(random() % rows)}] = static_cast<double>(1 + random() % 5);
      }
    }
  }

  [[nodiscard]] Entries<double> product(Index period) const {
    const auto in_row = [&](Index row) {
      return std::ranges::subrange(P.lower_bound({row, 0}), P.lower_bound({row + 1, 0}));
    };
    Entries<double> result;
    for (const auto& [at, value] : A) {
      if ((at.first - at.second) % period != 0) continue;
      for (const auto& [left, one] : in_row(at.first)) {
        for (const auto& [right, other] : in_row(at.second))
          result[{left.second, right.second}] += one * value * other;
      }
    }
    return result;
  }
};

class TripleProducts : public WithSystems {
 protected:
  void expect_right(Index rows, Index columns, int quads_in_row, Index hub_entries,
                    std::int32_t period, int together = 1) const {
    const Factors factors(rows, columns, quads_in_row, hub_entries);
    std::vector<Vector<std::byte>> blocks;
    const auto allocate = [&](Index bytes) {
      return blocks.emplace_back(bytes + 1, place(), context()).data();
    };
    const auto array = [&]<class T>(T /*zero*/, Index count) {
      return reinterpret_cast<T*>(allocate(count * Index{sizeof(T)}));
    };
    const auto fetch = [&]<class T>(const T* first, Index count) {
      std::vector<T> values(count);
      context().runtime().copy(values.data(), on_host, first, place(), count * Index{sizeof(T)});
      return values;
    };
    const detail::QuadRows P{rows, columns, quads_in_row, array(Quad{}, std::ssize(factors.quads))};
    context().runtime().copy(P.quads, place(), factors.quads.data(), on_host,
                             std::ssize(factors.quads) * Index{sizeof(Quad)});
    const detail::SparseRows R = detail::transpose(
        context().runtime(), place(), P, array(Index{}, columns + 2),
        [&](Index count) {
          return detail::EntryArrays{array(std::int32_t{}, count), array(0.0F, count)};
        },
        allocate);
    ASSERT_EQ(R.entry_count, std::ssize(factors.P));

    const Csr<double> A = csr_of(rows, rows, factors.A).to(place(), context());
    const Index room = 1 << 20;
    const detail::TripleProduct product{
        R,
        {rows, A.nonzeros(), A.offsets().as<std::int32_t>().data(), nullptr, nullptr,
         A.column_indices().as<std::int32_t>().data(), nullptr, A.values().data()},
        P,
        period,
        together,
        array(Index{}, columns),
        array(Index{}, columns),
        array(std::int32_t{}, room) + room,
        array(0.0, room) + room,
        room,
        array(Index{}, 1)};
    detail::multiply(context().runtime(), place(), product);

    const Index used = fetch(product.used, 1).front();
    ASSERT_LE(used, room);
    const auto firsts = fetch(product.firsts, columns);
    const auto lasts = fetch(product.lasts, columns);
    const auto indices = fetch(product.columns_end - used, used);
    const auto values = fetch(product.values_end - used, used);
    Entries<double> found;
    for (Index row = 0; row < columns; ++row) {
      for (Index entry = used + firsts[row]; entry < used + lasts[row]; ++entry)
        found[{row, indices[entry]}] += values[entry];
    }
    EXPECT_TRUE(without_zeros(found) == factors.product(period));
  }
};
SPILLWAY_ON_EVERY_DEVICE(TripleProducts);

TEST_P(TripleProducts, AreRightForShortRows) { expect_right(900, 70, 1, 3, 1); }
TEST_P(TripleProducts, AreRightForSeveralQuadsARow) { expect_right(700, 300, 3, 3, 1); }
TEST_P(TripleProducts, MayTakeOnlyLikeUnknowns) { expect_right(900, 70, 1, 3, 3); }
TEST_P(TripleProducts, AreRightWhereRowsOverflowTheirTables) {
  expect_right(5000, 4000, 1, 9000, 1);
}
TEST_P(TripleProducts, AreRightForRowsTakenTogether) {
  for (const int together : {2, 3, 6, 8}) expect_right(700, 301, 3, 3, 1, together);
}
TEST_P(TripleProducts, AreRightWhereRowsTakenTogetherOverflow) {
  expect_right(5000, 4000, 1, 9000, 1, 6);
  expect_right(9000, 9, 1, 3, 1, 4);
}
TEST_P(TripleProducts, AreRightForManyRowsOfAllLengths) { expect_right(9000, 4200, 1, 600, 1); }

}  // namespace
}  // namespace spillway::test
