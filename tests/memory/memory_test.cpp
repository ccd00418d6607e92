#include "memory/layout.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

class Vectors : public WithSystems {};
SPILLWAY_ON_EVERY_DEVICE(Vectors);

TEST_P(Vectors, StartAsZerosEvenInReusedMemory) {
  for (const Index size : {0, 1, 1000, 600'001}) {
    EXPECT_TRUE(values_of(Vector<double>(size, 2.5, place(), context())) ==
                std::vector<double>(size, 2.5));
    EXPECT_TRUE(values_of(Vector<double>(size, place(), context())) == std::vector<double>(size));
  }
}

TEST_P(Vectors, LargeEnoughToBeCopiedInStagesArriveWhole) {
  const Vector<double> original = gallery::random_vector(7'000'003);
  const Vector<double> there(original, place(), context());
  EXPECT_TRUE(values_of(there) == values_of(original));
  EXPECT_TRUE(values_of(random_vector(original.size(), 0)) == values_of(original));
}

TEST_P(Vectors, CopiesAreIndependentAndMovesLeaveNothing) {
  Vector<double> original = vector({1, 2, 3});
  const Vector<double> duplicate = original;
  original.fill(0);
  expect_near<double>(duplicate, {1, 2, 3}, 0);
  const double* data = original.data();
  const Vector<double> moved = std::move(original);
  EXPECT_EQ(moved.data(), data);
}

TEST_P(Vectors, OnTheGpuCannotBeReadByAccident) {
  const Vector<double> values = vector({7});
  if (place() == on_gpu) {
    EXPECT_THAT([&] { return values[0]; }, throws_with<BadInput>("to(on_host)"));
  }
  EXPECT_EQ(values.to(on_host)[0], 7);
}

TEST_P(Vectors, OfAbsurdSizeAreRefusedAndTheNextOneWorks) {
  EXPECT_THROW(Vector<double>(-1, place(), context()), BadInput);
  EXPECT_THROW(Vector<double>(Index{1} << 42, place(), context()), DoesNotFit);
  EXPECT_THROW(Vector<double>(Index{1} << 62, place(), context()), DoesNotFit);
  expect_near<double>(vector({1}), {1}, 0);
}

TEST(Arena, AllocatesWhatTheLayoutListsAndFreesSetUpBuffersEarly) {
  const Simulation simulation;
  detail::Layout layout;
  const auto first = layout.buffer<double>("first", {10, 20}, on_gpu);
  const auto second = layout.buffer<float>("second", {0, 100}, on_gpu);
  layout.buffer<char>("temporary", {0, 1}, on_gpu, detail::Lifetime::setup);
  layout.buffer<double>("the caller's", {0, 3}, on_gpu, detail::Lifetime::given);
  EXPECT_EQ(layout.memory().gpu_bytes, 256 + 512 + 256 + 24);
  EXPECT_EQ(simulation.gpu->calls(), 0);

  detail::Arena arena(simulation.context.runtime(), layout);
  EXPECT_EQ(simulation.gpu->live_bytes(), 256 + 512 + 256);
  EXPECT_EQ(first.origin() + 10, first.data());
  EXPECT_EQ(static_cast<void*>(first.data() + 32), second.data());
  arena.end_setup();
  EXPECT_EQ(simulation.gpu->live_bytes(), 256 + 512);
}

TEST(Arena, TakesOverASpentBlockOfItsSizeAndFreesAnyOtherFirst) {
  const Simulation simulation;
  detail::Runtime& runtime = simulation.context.runtime();
  std::array<detail::Layout, 3> layouts;
  const auto first = layouts[0].buffer<double>("first", {0, 64}, on_gpu);
  const auto same = layouts[1].buffer<float>("of the same size", {0, 128}, on_gpu);
  layouts[2].buffer<double>("larger", {0, 96}, on_gpu);

  detail::Arena arena(runtime, layouts[0]);
  const Index calls = simulation.gpu->calls();
  arena = detail::Arena(runtime, layouts[1], std::move(arena));
  EXPECT_EQ(simulation.gpu->calls(), calls);
  EXPECT_EQ(static_cast<void*>(same.data()), first.data());
  arena = detail::Arena(runtime, layouts[2], std::move(arena));
  EXPECT_EQ(simulation.gpu->peak_bytes(), 768);
}

}  // namespace
}  // namespace spillway::test
