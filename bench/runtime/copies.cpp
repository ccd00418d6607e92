// Times copies between the host and the GPU beside the bus's rate for pinned memory, alone and as
// part of a solve, and then the card's allocator. Usage: bench_copies [THREADS]
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/cusparse_product.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

constexpr Index largest = 100'000'000;

struct Buffers {
  explicit Buffers(const Context& context)
      : card(largest, on_gpu, context), vector(largest, 1.0, on_host, context) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, largest * sizeof(double)));
    pinned.reset(static_cast<double*>(memory));
    copy(vector.view(), View(pinned.get(), largest), context);
  }

  Vector<double> card;
  Vector<double> vector;
  std::vector<double> standard = std::vector<double>(largest, 1.0);
  std::unique_ptr<double, decltype(&cudaFreeHost)> pinned{nullptr, cudaFreeHost};
};

template <class Work>
double median_seconds(const Work& work) {
  return median_of([&] { return seconds_of(work); });
}

// The time to make a result, without that to free it.
template <class Make>
double median_seconds_to_make(const Make& make) {
  return median_of([&] {
    decltype(make()) result;
    return seconds_of([&] { result = make(); });
  });
}

double bus_seconds(Buffers& buffers, Index size, Place to) {
  double* host = buffers.pinned.get();
  double* card = buffers.card.data();
  return median_seconds([&] {
    check(cudaMemcpy(to == on_gpu ? card : host, to == on_gpu ? host : card, size * sizeof(double),
                     cudaMemcpyDefault));
  });
}

void compare_copies(Buffers& buffers, Index size, Place to, const Context& context) {
  const View card(buffers.card.data(), size, on_gpu);
  const auto seconds_with = [&](double* memory) {
    // Each copy takes another part of the buffer, which no cache holds.
    Index part = 0;
    return median_seconds([&] {
      const View host(memory + part++ % (largest / size) * size, size);
      copy(to == on_gpu ? host : card, to == on_gpu ? card : host, context);
    });
  };
  const double bus = bus_seconds(buffers, size, to);
  const Index bytes = size * Index{sizeof(double)};
  fmt::print("{:>8} {:<5} {:>8.1f}", format_bytes(bytes), to == on_gpu ? "up" : "down",
             static_cast<double>(bytes) / bus / 1e9);
  for (double* memory : {buffers.pinned.get(), buffers.vector.data(), buffers.standard.data()}) {
    fmt::print(" {:>12.2f}", seconds_with(memory) / bus);
  }
  if (to == on_host) {
    const auto download = [&] { return Vector<double>(card, on_host, context); };
    fmt::print(" {:>12.2f}", median_seconds_to_make(download) / bus);
  }
  fmt::print("\n");
}

// A few iterations stand for a quick solve, which leaves the least time to hide anything in.
void compare_solves(Buffers& buffers, const std::string& name, Index iterations,
                    const Context& context) {
  const Matrix<double> A = gallery::make<double>(name);
  const Options options{.max_iterations = iterations,
                        .method = Method::cg,
                        .preconditioner = Preconditioner::none,
                        .device = Device::gpu,
                        .fixed_iterations = true,
                        .context = context};
  const auto seconds_with = [&](const double* b, Place place) {
    return median_seconds_to_make([&] { return solve(A, View(b, A.rows(), place), options).x; });
  };
  buffers.card.fill(1);
  const auto x_with = [&](const double* b, Place place) {
    return solve(A, View(b, A.rows(), place), options).x.to(on_host);
  };
  if (!std::ranges::equal(x_with(buffers.card.data(), on_gpu),
                          x_with(buffers.standard.data(), on_host))) {
    throw std::runtime_error("the solutions of " + name + " differ");
  }
  const double on_card = seconds_with(buffers.card.data(), on_gpu);
  const double bus =
      bus_seconds(buffers, A.rows(), on_gpu) + bus_seconds(buffers, A.rows(), on_host);
  fmt::print("{:<22} {:>8.2f} {:>8.2f}", name, on_card * 1e3, bus * 1e3);
  for (const double* b : {buffers.pinned.get(), buffers.vector.data(), buffers.standard.data()}) {
    fmt::print(" {:>12.2f}", (seconds_with(b, on_host) - on_card) / bus);
  }
  fmt::print("\n");
}

// The driver clears freed memory in the background, and a loop that did no work on each block would
// soon wait for that.
void time_allocator(Index bytes) {
  void* memory = nullptr;
  const auto allocate = [&] { check(cudaMalloc(&memory, bytes)); };
  const auto release = [&] { check(cudaFree(memory)); };
  const auto cycle = [&] {
    const double allocating = seconds_of(allocate);
    for (int pass = 0; pass < 20; ++pass) check(cudaMemset(memory, pass, bytes));
    check(cudaDeviceSynchronize());
    return std::pair(allocating, seconds_of(release));
  };
  fmt::print("{:>8} {:>12.2f} {:>12.2f}\n", format_bytes(bytes),
             median_of([&] { return cycle().first; }) * 1e3,
             median_of([&] { return cycle().second; }) * 1e3);
}

void run(const Context& context) {
  Buffers buffers(context);
  buffers.card.fill(1);
  const std::string kinds = fmt::format("{:>12} {:>12} {:>12}", "pinned", "Vector", "std::vector");
  fmt::print("Copies on {} threads: time over the bus's time\n", context.threads());
  fmt::print("{:>8} {:<5} {:>8} {} {:>12}\n", "size", "", "bus GB/s", kinds, "new Vector");
  for (const Index size :
       std::initializer_list<Index>{250'000, 1'000'000, 4'000'000, 16'777'216, largest}) {
    for (const Place to : {on_gpu, on_host}) compare_copies(buffers, size, to, context);
  }

  fmt::print("\nSolves with b and a new x on the host: added time over the bus's time\n");
  fmt::print("{:<22} {:>8} {:>8} {}\n", "matrix", "card, ms", "bus, ms", kinds);
  compare_solves(buffers, "poisson7:100", 50, context);
  compare_solves(buffers, "poisson7:256", 16, context);
  compare_solves(buffers, "poisson7:2500x2000x20", 6, context);

  fmt::print("\n{:>8} {:>12} {:>12}\n", "size", "malloc, ms", "free, ms");
  for (const Index megabytes : {100, 600, 2000, 4000, 5000}) time_allocator(megabytes * 1'000'000);
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** words) try {
  const std::span arguments(words, count);
  spillway::bench::run(spillway::Context({.threads = count > 1 ? std::stoi(arguments[1]) : 0}));
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
