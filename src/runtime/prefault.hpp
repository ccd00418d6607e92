#pragma once

#include <cstddef>
#include <functional>

#include "runtime/backend.hpp"

// Fresh host memory gets its pages at the first write, and clearing them takes as long as a copy
// over the bus. Nothing here changes what the memory holds.
namespace spillway::detail {

/// Gives `bytes` bytes their pages now, skipping stretches that look used already.
void prefault(int threads, void* memory, Index bytes);

/// While one exists, its thread spends its waits for the GPU on giving `memory` its pages. The work
/// is thus hidden behind the card's, with no extra thread to compete for a core.
class PrefaultWhileWaiting {
 public:
  PrefaultWhileWaiting(int threads, void* memory, Index bytes);
  PrefaultWhileWaiting(const PrefaultWhileWaiting&) = delete;
  PrefaultWhileWaiting& operator=(const PrefaultWhileWaiting&) = delete;
  ~PrefaultWhileWaiting();

  /// For a backend to call before it blocks. Returns once `busy` is false or no pages are left.
  static void use_wait(GpuBackend& gpu, const std::function<bool()>& busy);

 private:
  int threads_;
  std::byte* next_;
  Index left_;
  PrefaultWhileWaiting* outer_;
};

}  // namespace spillway::detail
