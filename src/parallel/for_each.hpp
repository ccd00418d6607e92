#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "memory/partition.hpp"
#include "parallel/dispatch.hpp"
#include "parallel/number.hpp"
#include "runtime/threads.hpp"

#ifdef __CUDACC__
#include "parallel/for_each.cuh"
#endif

// Launch patterns over indices, for set-up and analysis. Iterations use `map`.
namespace spillway::detail {

namespace cpu {

/// Cuts a range into chunks that depend on its size alone, never on the number of threads.
struct Chunks {
  explicit Chunks(Range whole)
      : range(whole), length(std::max<Index>(4096, divide_up(whole.size(), 1024))) {}

  [[nodiscard]] Index count() const { return divide_up(range.size(), length); }
  Range operator[](Index chunk) const {
    const Index first = range.first + chunk * length;
    return {first, std::min(first + length, range.last)};
  }

  Range range;
  Index length;
};

}  // namespace cpu

/// Calls `kernel(i)` for each i in `range`, at `place`. On the GPU it only queues the work.
template <class Kernel>
void for_each(Runtime& runtime, Place place, Range range, const Kernel& kernel) {
  if (range.size() <= 0) return;
  dispatch(
      runtime, place,
      [&] {
        const cpu::Chunks chunks(range);
        parallel_for(runtime.threads(), chunks.count(), [&](Index chunk) {
          const Range part = chunks[chunk];
          for (Index i = part.first; i < part.last; ++i) kernel(i);
        });
      },
      [&](auto& gpu) { cuda_for_each(gpu, range, kernel); });
}

/// The totals of a kernel that only counts.
struct Count {
  Index count = 0;

  SPILLWAY_KERNEL void merge(const Count& other) { count += other.count; }
};

/// Calls `kernel(i, totals)` for each i in `range` and returns the totals of all ranks, merged in a
/// fixed order. `Kernel::Totals` starts as the identity, and has `merge(const Totals&)`, which must
/// not care about order beyond rounding. It takes no GPU memory, so planning may use it.
template <class Kernel>
typename Kernel::Totals reduce(Runtime& runtime, Place place, Range range, const Kernel& kernel) {
  using Totals = typename Kernel::Totals;
  static_assert(std::is_trivially_copyable_v<Totals>);
  std::vector<Totals> parts;
  if (range.size() > 0) {
    dispatch(
        runtime, place,
        [&] {
          const cpu::Chunks chunks(range);
          parts.resize(chunks.count());
          parallel_for(runtime.threads(), chunks.count(), [&](Index chunk) {
            const Range part = chunks[chunk];
            Totals totals{};
            for (Index i = part.first; i < part.last; ++i) kernel(i, totals);
            parts[chunk] = totals;
          });
        },
        [&](auto& gpu) { parts = cuda_reduce(gpu, range, kernel); });
  }
  Totals mine{};
  for (const Totals& part : parts) mine.merge(part);
  const auto gathered = runtime.communicator().gather(std::as_bytes(std::span(&mine, 1)));
  Totals all{};
  for (std::size_t at = 0; at < gathered.size(); at += sizeof(Totals)) {
    std::memcpy(&mine, gathered.data() + at, sizeof(Totals));
    all.merge(mine);
  }
  return all;
}

}  // namespace spillway::detail
