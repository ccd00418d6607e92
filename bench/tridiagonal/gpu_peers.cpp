#include "support/cusparse_product.hpp"
#include "support/timing.hpp"
#include "tridiagonal/peers.hpp"

namespace spillway::bench {

std::vector<PeerTime> time_gpu_peers(const Batch<double>& batch) {
  const Context context;
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle));
  const std::unique_ptr<cusparseContext, decltype(&cusparseDestroy)> owner(handle, cusparseDestroy);
  check(cusparseSetStream(handle, static_cast<cudaStream_t>(context.stream())));
  const std::array sources{batch.lower.to(on_gpu), batch.diagonal.to(on_gpu),
                           batch.upper.to(on_gpu), batch.b.to(on_gpu)};
  auto arrays = sources;
  double* lower = arrays[0].data();
  double* diagonal = arrays[1].data();
  double* upper = arrays[2].data();
  double* x = arrays[3].data();
  const auto rows = static_cast<int>(batch.rows);
  const auto systems = static_cast<int>(batch.systems);

  std::vector<PeerTime> times;
  const auto time = [&](const char* name, auto size_of, auto solve, auto... arguments) {
    std::size_t bytes = 0;
    check(size_of(handle, arguments..., &bytes));
    Vector<char> buffer(static_cast<Index>(bytes), on_gpu);
    times.push_back({name, median_of([&] {
                       for (std::size_t band = 0; band < arrays.size(); ++band)
                         copy<double>(sources.at(band), arrays.at(band));
                       return seconds_of([&] {
                         check(solve(handle, arguments..., buffer.data()));
                         context.synchronize();
                       });
                     })});
  };
  if (rows < 3) return times;
  if (systems == 1) {
    time("gtsv2", cusparseDgtsv2_bufferSizeExt, cusparseDgtsv2, rows, 1, lower, diagonal, upper, x,
         rows);
    if (batch.is_dominant)
      time("nopivot", cusparseDgtsv2_nopivot_bufferSizeExt, cusparseDgtsv2_nopivot, rows, 1, lower,
           diagonal, upper, x, rows);
  } else if (batch.is_interleaved) {
    time(batch.is_dominant ? "Thomas" : "LU", cusparseDgtsvInterleavedBatch_bufferSizeExt,
         cusparseDgtsvInterleavedBatch, batch.is_dominant ? 0 : 1, rows, lower, diagonal, upper, x,
         systems);
  } else if (batch.is_dominant) {
    time("strided", cusparseDgtsv2StridedBatch_bufferSizeExt, cusparseDgtsv2StridedBatch, rows,
         lower, diagonal, upper, x, systems, rows);
  }
  return times;
}

}  // namespace spillway::bench
