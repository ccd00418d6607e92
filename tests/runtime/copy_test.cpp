#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <span>
#include <thread>

#include "runtime/prefault.hpp"
#include "runtime/staged_copy.hpp"
#include "runtime/threads.hpp"
#include "runtime/uncached_copy.hpp"
#include "support/devices.hpp"

namespace spillway::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
constexpr Index mebibyte = Index{1} << 20;

Bytes random_bytes(Index count) {
  std::mt19937_64 random(count);
  Bytes bytes(count + 8);
  for (Index at = 0; at < count; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, 8);
  }
  bytes.resize(count);
  return bytes;
}

// A card whose memory is the host's, and whose copies happen only some time after they are queued.
// A slot that is reused or read too early thus gives wrong bytes.
class LateGpu final : public detail::GpuBackend {
 public:
  bool refuses_pinning = false;
  std::span<const std::uint8_t> pinned;
  Index failing_copy = -1;
  Index copies = 0;

  void copy(void* to, const void* from, Index bytes) override {
    EXPECT_EQ(std::this_thread::get_id(), owner_) << "each thread has its own stream";
    if (copies == failing_copy) throw DeviceFault("the bus failed.");
    ++copies;
    queue_.emplace_back([=] { std::memcpy(to, from, bytes); });
  }
  void wait() override {
    while (!queue_.empty()) run_next();
  }
  bool holds(const void* pointer) override {
    return std::less_equal<>()(pinned.data(), pointer) &&
           std::less<>()(pointer, pinned.data() + pinned.size());
  }
  void zero(void* to, Index bytes) override { std::memset(to, 0, bytes); }
  Index free_bytes() override { return 0; }
  [[nodiscard]] const detail::GpuProperties& properties() const override { return properties_; }

 protected:
  void* acquire(Index /*bytes*/) override { return nullptr; }
  void release(void* /*memory*/, Index /*bytes*/) noexcept override {}
  std::unique_ptr<detail::Mailbox> make_mailbox(Index capacity) override {
    return refuses_pinning ? nullptr : std::make_unique<LateMailbox>(*this, capacity);
  }

 private:
  class LateMailbox final : public detail::Mailbox {
   public:
    LateMailbox(LateGpu& gpu, Index capacity) : Mailbox(capacity), gpu_(gpu), memory_(capacity) {}

    std::byte* data() override { return memory_.data(); }
    void mark(int which) override { copies_before_[which] = gpu_.copies; }
    bool reached(int which) override {
      if (++queries_ % 4 == 0 && !gpu_.queue_.empty()) gpu_.run_next();
      return gpu_.copies - std::ssize(gpu_.queue_) >= copies_before_.at(which);
    }
    void wait_for(int /*which*/) override { gpu_.wait(); }

   private:
    LateGpu& gpu_;
    std::vector<std::byte> memory_;
    std::map<int, Index> copies_before_;
    int queries_ = 0;
  };

  void run_next() {
    queue_.front()();
    queue_.pop_front();
  }

  std::deque<std::function<void()>> queue_;
  std::thread::id owner_ = std::this_thread::get_id();
  detail::GpuProperties properties_;
};

class CopyOverBus : public testing::Test {
 protected:
  // The target is misaligned, and lies between two bytes that must stay.
  void expect_copy(const Bytes& from, Place to_place, int threads) const {
    Bytes to(from.size() + 2, 7);
    detail::copy_over_bus(*gpu_, threads, &to[1], to_place, from.data(), std::ssize(from));
    EXPECT_TRUE(std::equal(from.begin(), from.end(), to.begin() + 1))
        << from.size() << " bytes to the " << name(to_place) << " on " << threads << " threads";
    EXPECT_EQ(to.front(), 7);
    EXPECT_EQ(to.back(), 7);
  }
  [[nodiscard]] LateGpu& gpu() const { return *gpu_; }

 private:
  std::shared_ptr<LateGpu> gpu_ = std::make_shared<LateGpu>();
};

TEST_F(CopyOverBus, DeliversEveryByteAtAnySizeOnAnyThreads) {
  for (const Index size : {mebibyte - 1, mebibyte, 3 * mebibyte + 1, 70 * mebibyte + 4321}) {
    const Bytes bytes = random_bytes(size);
    for (const int threads : {1, 2, 5}) {
      for (const Place place : {on_gpu, on_host}) expect_copy(bytes, place, threads);
    }
  }
}

TEST_F(CopyOverBus, EndsWhenTheCallerIsInAParallelRegionAndGetsNoTeam) {
  const Bytes bytes = random_bytes(40 * mebibyte);
  detail::parallel_for(2, 2, [&](Index task) {
    if (task != 0) return;
    for (const Place place : {on_gpu, on_host}) expect_copy(bytes, place, 4);
  });
}

TEST_F(CopyOverBus, GoesThroughTheDriverWhileTheSystemRefusesToPin) {
  const Bytes bytes = random_bytes(5 * mebibyte);
  gpu().refuses_pinning = true;
  for (const Place place : {on_gpu, on_host}) expect_copy(bytes, place, 2);
  EXPECT_EQ(gpu().copies, 2);
  EXPECT_THAT([&] { return gpu().borrow_mailbox(); }, throws_with<DeviceFault>("refused to pin"));

  gpu().refuses_pinning = false;
  expect_copy(bytes, on_gpu, 2);
  EXPECT_GT(gpu().copies, 3);
}

TEST_F(CopyOverBus, StagesMemoryUnlessAllOfItIsPinned) {
  const Bytes bytes = random_bytes(5 * mebibyte);
  gpu().pinned = bytes;
  expect_copy(bytes, on_gpu, 2);
  EXPECT_EQ(gpu().copies, 1);

  gpu().pinned = gpu().pinned.first(mebibyte);
  expect_copy(bytes, on_gpu, 2);
  EXPECT_GT(gpu().copies, 2);
}

TEST_F(CopyOverBus, ReportsAFaultAndLetsItsThreadsGo) {
  const Bytes from = random_bytes(70 * mebibyte);
  Bytes to(from.size());
  for (const Place place : {on_gpu, on_host}) {
    gpu().failing_copy = gpu().copies + 9;
    EXPECT_THAT(
        [&] { detail::copy_over_bus(gpu(), 3, to.data(), place, from.data(), std::ssize(from)); },
        throws_with<DeviceFault>("the bus failed"));
    gpu().wait();
  }
}

class LargeVectors : public OnEveryDevice {};
SPILLWAY_ON_EVERY_DEVICE(LargeVectors);

TEST_P(LargeVectors, ComeBackUnchanged) {
  for (const Index size : {2 * mebibyte + 3, 45 * mebibyte + 77}) {
    const Bytes bytes = random_bytes(size);
    const Vector<std::uint8_t> there(bytes, place(), context());
    EXPECT_EQ(std::memcmp(there.to(on_host).data(), bytes.data(), size), 0);
  }
}

TEST(CopyPastCaches, MatchesMemcpyAtAnyAlignmentAndLength) {
  const Bytes from = random_bytes(80'000);
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const auto source = random() % 100;
    const auto target = random() % 100;
    const auto bytes = static_cast<Index>(random() % (trial % 2 == 0 ? 300 : 79'000));
    Bytes ours(from.size());
    Bytes expected(from.size());
    const auto instructions =
        trial % 3 == 0 ? detail::InstructionSet::baseline : detail::instruction_set();
    detail::copy_past_caches(instructions, &ours[target], &from[source], bytes);
    std::memcpy(&expected[target], &from[source], bytes);
    ASSERT_TRUE(ours == expected) << bytes << " bytes from " << source << " to " << target;
  }
}

class Prefault : public testing::Test {
 protected:
  static constexpr Index bytes = 21 * mebibyte;

  [[nodiscard]] std::uint8_t* memory() { return memory_.data(); }
  [[nodiscard]] double resident_share() {
    Bytes pages(bytes / sysconf(_SC_PAGESIZE));
    EXPECT_EQ(mincore(memory(), bytes, pages.data()), 0);
    const auto resident = std::ranges::count_if(pages, [](auto page) { return (page & 1) != 0; });
    return static_cast<double>(resident) / static_cast<double>(pages.size());
  }

 private:
  Vector<std::uint8_t> memory_{detail::Unset{}, bytes, on_host, Context(ContextOptions{})};
};

TEST_F(Prefault, GivesEveryPageAndKeepsTheContents) {
  if (resident_share() > 0) GTEST_SKIP() << "this system does not tell which pages are resident";
  detail::prefault(3, memory() + 5, bytes - 6);
  EXPECT_EQ(resident_share(), 1);

  const Bytes written = random_bytes(bytes);
  std::ranges::copy(written, memory());
  detail::prefault(3, memory() + 5, bytes - 6);
  EXPECT_TRUE(std::equal(written.begin(), written.end(), memory()));
}

TEST_F(Prefault, WorksOnlyWhileTheCardIsBusy) {
  if (resident_share() > 0) GTEST_SKIP() << "this system does not tell which pages are resident";
  LateGpu gpu;
  const detail::PrefaultWhileWaiting pages(2, memory(), bytes);
  detail::PrefaultWhileWaiting::use_wait(gpu, [] { return false; });
  EXPECT_EQ(resident_share(), 0);
  detail::PrefaultWhileWaiting::use_wait(gpu, [&] { return resident_share() == 0; });
  EXPECT_GT(resident_share(), 0);
  EXPECT_LT(resident_share(), 0.5);
  detail::PrefaultWhileWaiting::use_wait(gpu, [] { return true; });
  EXPECT_EQ(resident_share(), 1);
}

TEST_F(Prefault, LeavesAloneWhatIsOutOfScopeOrKnownToTheCard) {
  const double before = resident_share();
  LateGpu gpu;
  {
    const detail::PrefaultWhileWaiting ended(2, memory(), bytes);
  }
  detail::PrefaultWhileWaiting::use_wait(gpu, [] { return true; });
  gpu.pinned = {memory(), bytes};
  const detail::PrefaultWhileWaiting pages(2, memory(), bytes);
  detail::PrefaultWhileWaiting::use_wait(gpu, [] { return true; });
  EXPECT_EQ(resident_share(), before);
}

}  // namespace
}  // namespace spillway::test
