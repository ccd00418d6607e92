#include "parallel/kernels.hpp"
#include "parallel/scan.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

// Sizes at the edges of lanes, warps, pieces and blocks, and one that takes several waves.
constexpr std::array<Index, 11> sizes{1, 15, 16, 17, 255, 513, 2047, 2048, 4097, 70'001, 3'000'017};

class Patterns : public WithSystems {};
SPILLWAY_ON_EVERY_DEVICE(Patterns);

TEST_P(Patterns, ForEachReduceAndScanVisitEveryIndexOnce) {
  for (const Index n : sizes) {
    Vector<std::int64_t> values(n, place(), context());
    count_up(context(), values);
    EXPECT_EQ(sum_and_greatest(context(), values), std::pair(n * (n - 1) / 2, n - 1));
    detail::exclusive_scan(context().runtime(), values.view());
    EXPECT_EQ(sum_and_greatest(context(), values).second, (n - 1) * (n - 2) / 2);
  }
}

TEST_P(Patterns, MapUpdatesAndSumsEveryRowOnceAtAnyAlignment) {
  for (const Index n : sizes) {
    Vector<double> padded(n + 2, 1.0, place(), context());
    EXPECT_EQ(add_rows(context(), {padded.data() + 1, n, place()}), n * (n + 1) / 2);
    const Vector<double> result = padded.to(on_host);
    EXPECT_EQ(result[0], 1);
    EXPECT_EQ(result[n], n);
    EXPECT_EQ(result[n + 1], 1);
  }
}

}  // namespace
}  // namespace spillway::test
