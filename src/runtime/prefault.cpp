#include "runtime/prefault.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/host.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail {
namespace {

// Threads that fault on the same huge page each clear one, and all but one are thrown away. So the
// work is cut where huge pages end.
constexpr Index huge_page = Index{2} << 20;
// The ends of a range have small pages, which are slower and can be shared out.
constexpr Index small_pages = Index{256} << 10;
// Clearing a huge page takes about 400 µs, which would only prolong a brief wait.
constexpr double brief_wait_seconds = 200e-6;

Index offset_in_huge_page(const void* memory) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(memory) % huge_page);
}

PrefaultWhileWaiting*& innermost() {
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): waits happen everywhere
  thread_local PrefaultWhileWaiting* current = nullptr;
  return current;
}

}  // namespace

void prefault(int threads, void* memory, Index bytes) {
  auto* first = static_cast<std::byte*>(memory);
  std::vector<Index> cuts{0};
  for (Index at = 0; at < bytes; cuts.push_back(at)) {
    const Index run = std::min(bytes - at, huge_page - offset_in_huge_page(first + at));
    at += run == huge_page ? run : std::min(run, small_pages);
  }
  const auto populate = [&](Index i) {
    // Walking over small pages that are there already takes half as long as copying them. One
    // write remains, for a huge page that has only been read.
    std::byte* middle = first + (cuts[i] + cuts[i + 1]) / 2;
    if (is_resident(middle)) {
      populate_pages(middle, 1);
    } else {
      populate_pages(first + cuts[i], cuts[i + 1] - cuts[i]);
    }
  };
  parallel_for(threads, std::ssize(cuts) - 1, populate, Schedule::balanced);
}

PrefaultWhileWaiting::PrefaultWhileWaiting(int threads, void* memory, Index bytes)
    : threads_(threads),
      next_(static_cast<std::byte*>(memory)),
      left_(bytes < huge_page ? 0 : bytes),
      outer_(std::exchange(innermost(), this)) {}

PrefaultWhileWaiting::~PrefaultWhileWaiting() { innermost() = outer_; }

void PrefaultWhileWaiting::use_wait(GpuBackend& gpu, const std::function<bool()>& busy) {
  PrefaultWhileWaiting* job = innermost();
  if (job == nullptr || job->left_ == 0) return;
  // Pinned memory has its pages, and managed memory must not be pulled to the host.
  if (gpu.holds(job->next_)) job->left_ = 0;
  for (const Stopwatch waited; job->left_ > 0 && busy();) {
    if (waited.seconds() < brief_wait_seconds) continue;
    const Index bytes =
        std::min(job->left_, job->threads_ * huge_page - offset_in_huge_page(job->next_));
    prefault(job->threads_, job->next_, bytes);
    job->next_ += bytes;
    job->left_ -= bytes;
  }
}

}  // namespace spillway::detail
