#include "tridiagonal/batches.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

class TridiagonalFaults : public WithBatches {
 protected:
  template <class T>
  void expect_fault(const Batch<T>& batch, const std::string& cause,
                    std::optional<Index> row = {}) const {
    const Answer<T> found = answer(batch);
    ASSERT_EQ(found.faults.size(), 1) << batch.rows << " rows: " << cause;
    EXPECT_EQ(found.faults.front().status, Status::singular);
    EXPECT_THAT(std::string(found.faults.front().cause), HasSubstr(cause));
    EXPECT_EQ(found.faults.front().row, row.value_or(found.faults.front().row));
    EXPECT_TRUE(found.x == Line<T>(batch.rows));
  }
};
SPILLWAY_ON_EVERY_DEVICE(TridiagonalFaults);

TEST_P(TridiagonalFaults, NamesTheZeroRowThatCusparseMisses) {
  Batch<double> batch = Batch<double>::constant(512, 0, 0, 0);
  for (Index row = 0; row < batch.rows; ++row) {
    const auto i = static_cast<double>(row);
    std::tie(batch.lower[row], batch.diagonal[row], batch.upper[row], batch.b[row]) =
        std::tuple(i, 4 * i, 2 * i, 8 * i);
  }
  expect_fault(batch, "row is zero", 0);
  try {
    (void)solve_tridiagonal(vector(batch.lower), vector(batch.diagonal), vector(batch.upper),
                            vector(batch.b), placed());
    ADD_FAILURE();
  } catch (const NotSolved& failure) {
    EXPECT_STREQ(failure.what(), "singular: in row 0 (counted from 0), the row is zero.");
    EXPECT_EQ(failure.x().size(), 512);
  }
}

TEST_P(TridiagonalFaults, FindsZeroColumnsAnywhere) {
  for_each_scalar([&]<class T>(T) {
    for (const Index rows : {3, 300, 40'001}) {
      for (const Index column : {Index{0}, rows / 2, rows - 1}) {
        Batch<T> batch = Batch<T>::random(rows, 1, column % 2 == 0 ? 4 : 0);
        batch.diagonal[column] = batch.lower[(column + 1) % rows] =
            batch.upper[(column + rows - 1) % rows] = 0;
        expect_fault(batch, "pivot is zero", column);
      }
    }
  });
}

TEST_P(TridiagonalFaults, FindsAConstantNullSpace) {
  for (const Index rows : {2, 7, 200, 1000, 4999, 300'000}) {
    for (const double tie : {1.0, 3.0, 0.1}) {
      Batch<double> batch = Batch<double>::constant(rows, -tie, 2 * tie, -tie, true);
      expect_fault(batch, "pivot is zero");
      batch.periodic = false;
      batch.diagonal.front() = batch.diagonal.back() = tie;
      expect_fault(batch, "pivot is zero", rows - 1);
    }
  }
}

TEST_P(TridiagonalFaults, FindsASingularBlockAmongRegularRows) {
  for (const Index first : {0, 16, 17, 60, 1087, 2990}) {
    Batch<double> batch = Batch<double>::random(3000, 1, 4);
    batch.lower[first] = batch.upper[first + 1] = 0;
    batch.diagonal[first] = batch.diagonal[first + 1] = 3;
    batch.upper[first] = batch.lower[first + 1] = -3;
    expect_fault(batch, "pivot is zero");
  }
  expect_fault(Batch<double>::constant(50'001, 1, 0, 1), "pivot is zero");
}

TEST_P(TridiagonalFaults, FindsASingularBlockThatIsLongOrNotDominant) {
  for (const Index first : {50, 700, 1085}) {
    Batch<double> batch = Batch<double>::random(1501, 1, 4);
    Batch<double> floating = batch;
    std::tie(batch.lower[first], batch.diagonal[first], batch.upper[first]) = std::tuple(0, 3, 7);
    std::tie(batch.lower[first + 1], batch.diagonal[first + 1], batch.upper[first + 1]) =
        std::tuple(6, 14, 0);
    expect_fault(batch, "pivot is zero");
    EXPECT_EQ(answer(batch, Way::strided_in_place).faults.size(), 1);
    for (Index row = first; row < first + 200; ++row) {
      floating.lower[row] = row > first ? -1 : 0;
      floating.upper[row] = row < first + 199 ? -1 : 0;
      floating.diagonal[row] = -floating.lower[row] - floating.upper[row];
    }
    floating.upper[first - 1] = floating.lower[first + 200] = 0;
    expect_fault(floating, "pivot is zero");
  }
  using Complex = std::complex<double>;
  expect_fault(Batch<Complex>{3, 1, false, {0, -31, -1}, {31, 32, 1}, {-31, -1, 0}, {1, 0, 0}},
               "pivot is zero");
}

TEST_P(TridiagonalFaults, SolvesTheRestOfABatch) {
  for (const auto& [rows, systems] :
       {std::pair<Index, Index>{1, 6}, {5, 6}, {40, 200}, {1500, 9}, {35'000, 6}}) {
    Batch<double> batch = Batch<double>::random(rows, systems, rows % 2 == 0 ? 4 : 0);
    batch.diagonal[rows / 2] = std::nan("");
    batch.b[3 * rows - 1] = std::numeric_limits<double>::infinity();
    batch.lower[3 * rows] = batch.diagonal[3 * rows] = batch.upper[3 * rows] = 0;
    batch.diagonal.back() = -std::numeric_limits<double>::infinity();
    for (const Way way : all_ways) {
      const Answer<double> found = answer(batch, way);
      std::vector<std::tuple<Index, Index, Status>> named;
      named.reserve(found.faults.size());
      for (const TridiagonalFault& fault : found.faults)
        named.emplace_back(fault.system, fault.row, fault.status);
      ASSERT_THAT(named,
                  testing::ElementsAre(std::tuple(0, rows / 2, Status::bad_input),
                                       std::tuple(2, rows - 1, Status::bad_input),
                                       std::tuple(3, 0, Status::singular),
                                       std::tuple(systems - 1, rows - 1, Status::bad_input)));
      for (Index system = 0; system < systems; ++system) {
        if (std::ranges::count(found.faults, system, &TridiagonalFault::system) == 0) {
          EXPECT_LT(batch.error(found.x, system), 30);
          continue;
        }
        const bool in_place = way == Way::strided_in_place || way == Way::interleaved_in_place;
        for (Index at = system * rows; at < (system + 1) * rows; ++at)
          ASSERT_EQ(found.x[at], in_place ? batch.b[at] : 0);
      }
    }
  }
}

TEST_P(TridiagonalFaults, RefusesALoneSystemWithAnyNumberThatIsNotFinite) {
  for (const double shift : {0.0, 4.0}) {
    for (Index row = 1; row < 199; row += 11) {
      for (int band = 0; band < 4; ++band) {
        Batch<double> batch = Batch<double>::random(200, 1, shift);
        (*std::array{&batch.lower, &batch.diagonal, &batch.upper, &batch.b}.at(band))[row] =
            row % 2 == 0 ? std::nan("") : std::numeric_limits<double>::infinity();
        EXPECT_THAT([&] { (void)answer(batch); },
                    throws_with<BadInput>("in row " + std::to_string(row) + " "));
      }
    }
  }
}

TEST_P(TridiagonalFaults, SaysWhenTheSolutionOverflows) {
  for (const Index rows : {20, 3000}) {
    Batch<double> batch = Batch<double>::constant(rows, 0, 1e-10, 0);
    batch.b[rows / 2] = 1e300;
    expect_fault(batch, "overflows");
    EXPECT_THAT(std::string(answer(batch, Way::strided_in_place).faults.at(0).cause),
                HasSubstr("overflows"));
  }
}

}  // namespace
}  // namespace spillway::test
