#include "parallel/scan.hpp"

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "parallel/for_each.hpp"

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>
#endif

namespace spillway::detail {
namespace {

template <class Integer>
void cpu_scan(int threads, Integer* values, Index count) {
  const cpu::Chunks chunks({0, count});
  std::vector<Integer> starts(chunks.count());
  parallel_for(threads, chunks.count(), [&](Index chunk) {
    starts[chunk] = std::reduce(values + chunks[chunk].first, values + chunks[chunk].last);
  });
  const auto scan = [](Integer* first, Integer* last, Integer sum) {
    for (; first != last; ++first) sum += std::exchange(*first, sum);
  };
  scan(starts.data(), starts.data() + starts.size(), 0);
  parallel_for(threads, chunks.count(), [&](Index chunk) {
    scan(values + chunks[chunk].first, values + chunks[chunk].last, starts[chunk]);
  });
}

#ifdef __CUDACC__
template <class Integer>
void cuda_scan(GpuBackend& card, View<Integer> values, const Scratch& scratch) {
  auto* stream = static_cast<cudaStream_t>(card.enter());
  std::size_t bytes = 0;
  check_cuda(cub::DeviceScan::ExclusiveSum(nullptr, bytes, values.data(), values.size(), stream),
             "sizing a scan");
  const auto own = scratch ? nullptr : card.allocate(static_cast<Index>(bytes));
  void* room = scratch ? scratch(static_cast<Index>(bytes)) : own.get();
  check_cuda(cub::DeviceScan::ExclusiveSum(room, bytes, values.data(), values.size(), stream),
             "scanning");
  if (own) card.wait();
}
#endif

}  // namespace

template <class Integer>
void exclusive_scan(Runtime& runtime, View<Integer> values,
                    [[maybe_unused]] const Scratch& scratch) {
  if (values.size() == 0) return;
  dispatch(
      runtime, values.place(), [&] { cpu_scan(runtime.threads(), values.data(), values.size()); },
      [&](auto& gpu) { cuda_scan(gpu, values, scratch); });
}

template void exclusive_scan(Runtime&, View<std::int32_t>, const Scratch&);
template void exclusive_scan(Runtime&, View<std::int64_t>, const Scratch&);

}  // namespace spillway::detail
