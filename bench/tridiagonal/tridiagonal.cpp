// Times warm calls of solve_tridiagonal by the wall clock, beside LAPACK or cuSPARSE.
//
//   bench_tridiagonal cpu|gpu [ROWS[xSYSTEMS][,WORD…]]…
//
// A word is `float`, `complex`, `interleaved` (the rows run along the slow axis), `pivoting` (the
// diagonal is as small as the rest), `periodic`, `shared` (one matrix for all systems), `kept`
// (through TridiagonalFactors) or `alone` (no peers). Peers run in double precision only.
//
// The floor is the time to read the bands and b and to write x, at the rate of a large copy. The
// error is LAPACK's ‖b − Ax‖/(‖A‖‖x‖ε) for one system. The exit status is 1 if it passes 30.
#include <fmt/core.h>

#include "support/cases.hpp"
#include "support/timing.hpp"
#include "tridiagonal/peers.hpp"

namespace spillway::bench {
namespace {

template <Scalar T>
Batch<T> batch_of(const Case& job) {
  const std::size_t cross = job.system().find('x');
  Batch<T> batch{std::stoll(job.system()),
                 cross == std::string::npos ? 1 : std::stoll(job.system().substr(cross + 1)),
                 job.has("interleaved"), !job.has("pivoting")};
  const Index size = batch.rows * batch.systems;
  std::uint64_t seed = 0;
  for (Vector<T>* band : {&batch.lower, &batch.diagonal, &batch.upper, &batch.b})
    *band = gallery::random_vector<T>(size, ++seed);
  for (T& value : batch.diagonal) value += batch.is_dominant ? 4 : 0;
  for (Index system = 0; system < batch.systems && !job.has("periodic"); ++system) {
    batch.lower[batch.is_interleaved ? system : system * batch.rows] = 0;
    batch.upper[size - 1 - (batch.is_interleaved ? system : system * batch.rows)] = 0;
  }
  return batch;
}

// Of the last system.
template <Scalar T>
double error_of(const Batch<T>& batch, const Vector<T>& x, bool is_shared) {
  const auto at = [&](Index row) {
    row = (row + batch.rows) % batch.rows;
    return batch.is_interleaved ? (row + 1) * batch.systems - 1
                                : (batch.systems - 1) * batch.rows + row;
  };
  double residual = 0;
  double matrix_norm = 0;
  double x_norm = 0;
  for (Index row = 0; row < batch.rows; row += 1 + row / (1 << 16)) {
    const Index own = is_shared ? row : at(row);
    const T lower = is_shared && row == 0 ? T{} : batch.lower[own];
    const T upper = is_shared && row == batch.rows - 1 ? T{} : batch.upper[own];
    residual += std::abs(batch.b[at(row)] - lower * x[at(row - 1)] -
                         batch.diagonal[own] * x[at(row)] - upper * x[at(row + 1)]);
    matrix_norm = std::max<double>(
        matrix_norm, std::abs(lower) + std::abs(batch.diagonal[own]) + std::abs(upper));
    x_norm += std::abs(x[at(row)]);
  }
  return residual / (matrix_norm * x_norm * std::numeric_limits<Real<T>>::epsilon() / 2);
}

template <Scalar T>
std::vector<PeerTime> time_peers([[maybe_unused]] const Batch<T>& batch,
                                 [[maybe_unused]] Place device) {
  if constexpr (std::is_same_v<T, double>) {
    if (device == on_host) return time_cpu_peers(batch);
#ifdef SPILLWAY_CUDA
    return time_gpu_peers(batch);
#endif
  }
  return {};
}

template <Scalar T>
bool run(const Case& job, Place device, double bytes_a_second) {
  const Batch<T> batch = batch_of<T>(job);
  const Index size = batch.b.size();
  const bool is_shared = job.has("shared");
  Axes extents =
      batch.is_interleaved ? Axes{batch.rows, batch.systems} : Axes{batch.systems, batch.rows};
  if (batch.systems == 1) extents = {batch.rows};
  const std::array placed{batch.lower.to(device), batch.diagonal.to(device), batch.upper.to(device),
                          batch.b.to(device)};
  const auto band = [&](int index) {
    return is_shared ? Strided<const T>(placed.at(index).data(), {batch.rows}, {1}, device)
                     : Strided<const T>(placed.at(index), extents);
  };
  const std::array bands{band(0), band(1), band(2)};
  const Strided<const T> b(placed[3], extents);
  Vector<T> solution(size, device);
  const Strided<T> x(solution, extents);
  const TridiagonalOptions options{.axis = batch.is_interleaved ? 0 : -1,
                                   .periodic = job.has("periodic")};
  std::optional<TridiagonalFactors<T>> kept;
  if (job.has("kept")) kept.emplace(bands[0], bands[1], bands[2], options);

  const Index calls = device == on_host ? std::max<Index>(1, 2048 / size) : 1;
  const double seconds = median_of([&] {
                           return seconds_of([&] {
                             for (Index call = 0; call < calls; ++call)
                               kept
                                   ? kept->solve(b, x)
                                   : solve_tridiagonal(bands[0], bands[1], bands[2], b, x, options);
                           });
                         }) /
                         static_cast<double>(calls);
  const double error = error_of(batch, solution.to(on_host), is_shared);
  const double floor = static_cast<double>((is_shared ? 2 : 5) * size * sizeof(T)) / bytes_a_second;
  double work = 0;
  for (const MemoryItem& item :
       plan_tridiagonal(bands[0], bands[1], bands[2], b, options).memory.items)
    work += item.given ? 0 : static_cast<double>(item.bytes);

  fmt::print("{:<34} {:>10.2f} {:>7.2f} {:>6.2f} {:>6.2f} ", job.label(), seconds * 1e6,
             seconds / floor, work / static_cast<double>(size), error);
  if (!job.has("alone") && !job.has("periodic") && !is_shared) {
    for (const PeerTime& peer : time_peers(batch, device))
      fmt::print(" {} {:.2f} ({:.2f}x)", peer.name, peer.seconds * 1e6, peer.seconds / seconds);
  }
  fmt::print("\n");
  (void)std::fflush(stdout);
  return error < 30;
}

std::vector<std::string> usual_cases(Place device) {
  std::vector<std::string> cases{"512",
                                 "4096",
                                 "32768",
                                 "262144",
                                 "1048576",
                                 "8388608",
                                 "4096,pivoting",
                                 "1048576,pivoting",
                                 "8388608,pivoting"};
  if (device == on_gpu) cases.emplace_back("67108864");
  for (const std::string batch :
       {"32x524288", "256x65536", "300x50000", "1024x16384", "8192x2048", "262144x64"}) {
    cases.push_back(batch);
    cases.push_back(batch + ",interleaved");
  }
  return cases;
}

int run_all(std::vector<std::string> arguments) {
  const Place device = take_device(arguments);
  const double rate = copy_rate(device);
  fmt::print("{} threads; the {} copies {:.1f} GB/s\n", Context().threads(), name(device),
             rate / 1e9);
  fmt::print("{:<34} {:>10} {:>7} {:>6} {:>6}  peers, us\n", "case", "us", "floors", "B/row",
             "error");
  int status = 0;
  for (const std::string& text : arguments.empty() ? usual_cases(device) : arguments) {
    const Case job(text, {"float", "complex", "interleaved", "pivoting", "periodic", "shared",
                          "kept", "alone"});
    if (!with_scalar(job, [&]<class T>(T) { return run<T>(job, device, rate); })) status = 1;
  }
  return status;
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) try {
  return spillway::bench::run_all({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
