#include <array>
#include <atomic>
#include <cmath>
#include <fstream>

#include "io/scratch.hpp"
#include "runtime/host.hpp"
#include "runtime/spare_blocks.hpp"
#include "runtime/threads.hpp"
#include "support/devices.hpp"

namespace spillway::test {
namespace {

TEST(MemorySize, ReadsSizesAsPeopleWriteThem) {
  EXPECT_EQ(MemorySize("12GB").bytes(), 12'000'000'000);
  EXPECT_EQ(MemorySize("1.5GiB").bytes(), Index{3} << 29);
  EXPECT_EQ(MemorySize(" 800 mb ").bytes(), 800'000'000);
  EXPECT_EQ(MemorySize("2G").bytes(), 2'000'000'000);
  EXPECT_EQ(MemorySize("4096").bytes(), 4096);
  EXPECT_EQ(MemorySize(0).bytes(), 0);
  for (const char* text : {"", "GB", "-1GB", "1,5GB", "12 parsecs", "nan", "1e30GB"}) {
    EXPECT_THAT([&] { return MemorySize(text); }, throws_with<BadInput>("not a memory size"))
        << text;
  }
}

TEST(MemorySize, PrintsThreeDigits) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(5'601'000'000), "5.60 GB");
  EXPECT_EQ(format_bytes(12'000'000'000), "12.0 GB");
  EXPECT_EQ(format_bytes(999'999'999), "1.00 GB");
}

TEST(Device, ReadsItsNames) {
  EXPECT_EQ(Device("AUTO").kind(), Device::automatic);
  EXPECT_EQ(Device("cpu").kind(), Device::cpu);
  EXPECT_EQ(Device("gpu").number(), std::nullopt);
  EXPECT_EQ(Device("gpu:3").number(), 3);
  for (const char* text : {"", "tpu", "gpu:", "gpu:-1", "gpu:1x", "gpu:99999999999"}) {
    EXPECT_THROW(Device{text}, BadInput) << text;
  }
}

TEST(Context, RefusesAbsurdSettings) {
  EXPECT_THROW(Context({.gpu = -1}), BadInput);
  EXPECT_THROW(Context({.threads = -1}), BadInput);
  EXPECT_GE(Context().threads(), 1);
}

TEST(Threads, RunEveryTaskOnceAndRethrowTheFirstFailure) {
  for (const auto schedule : {detail::Schedule::even, detail::Schedule::balanced}) {
    std::atomic<Index> sum = 0;
    const auto task = [&](Index i) {
      sum += i;
      if (i % 10 == 7) throw BadInput("task " + std::to_string(i) + ".");
    };
    EXPECT_THAT([&] { detail::parallel_for(3, 100, task, schedule); },
                throws_with<BadInput>("task 7."));
    EXPECT_EQ(sum, 4950);
  }
}

class HostMemory : public WithFiles<testing::Test> {
 protected:
  void put(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << text;
  }
  [[nodiscard]] std::filesystem::path root() const { return path("root"); }
};

TEST_F(HostMemory, IsTheLeastThatTheMachineAndAnyCgroupAllow) {
  put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  put("proc/self/cgroup", "0::/jobs/mine\n");
  put("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  EXPECT_EQ(detail::free_host_memory(root()), 8000 * 1024);

  put("sys/fs/cgroup/jobs/memory.max", "5000\n");
  put("sys/fs/cgroup/jobs/memory.current", "3000\n");
  put("sys/fs/cgroup/jobs/memory.stat", "anon 2000\ninactive_file 700\nactive_file 300\n");
  EXPECT_EQ(detail::free_host_memory(root()), 3000);
}

TEST_F(HostMemory, HeedsTheOlderCgroups) {
  put("proc/meminfo", "MemAvailable: 8000 kB\n");
  put("proc/self/cgroup", "4:memory:/box\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/box/memory.limit_in_bytes", "6000\n");
  put("sys/fs/cgroup/memory/box/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(detail::free_host_memory(root()), 5000);
}

TEST(SpareBlocks, ServeTheSameSizeAndGoBeforeAnyOtherIsAllocated) {
  // Each block is a number that freeing it sets to its size.
  std::array<Index, 4> blocks{};
  {
    detail::SpareBlocks spares(
        100, [](void* block, Index bytes) { *static_cast<Index*>(block) += bytes; });
    spares.give(blocks.data(), 60);
    spares.give(&blocks[1], 30);
    spares.give(&blocks[2], 20);
    EXPECT_EQ(spares.bytes(), 90);
    EXPECT_EQ(spares.take(30), &blocks[1]);
    EXPECT_THAT(blocks, testing::ElementsAre(0, 0, 20, 0));
    EXPECT_EQ(spares.take(30), nullptr);
    EXPECT_EQ(spares.bytes(), 0);
    spares.give(&blocks[3], 10);
    EXPECT_THAT(blocks, testing::ElementsAre(60, 0, 20, 0));
  }
  EXPECT_THAT(blocks, testing::ElementsAre(60, 0, 20, 10));
}

TEST(SimulatedGpu, StartsAsNanAndHasACapacity) {
  const Simulation simulation(1000);
  const Vector<double> fresh(detail::Unset{}, 100, on_gpu, simulation.context);
  EXPECT_TRUE(std::isnan(fresh.to(on_host)[99]));
  EXPECT_THAT([&] { return Vector<double>(100, on_gpu, simulation.context); },
              throws_with<DoesNotFit>("200 B is free"));
}

TEST(SimulatedGpuDeathTest, CannotBeTouchedFromHostCode) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Simulation simulation;
  Vector<double> vector(10, on_gpu, simulation.context);
  EXPECT_DEATH(*static_cast<volatile double*>(vector.data()) = 1, "");
}

}  // namespace
}  // namespace spillway::test
