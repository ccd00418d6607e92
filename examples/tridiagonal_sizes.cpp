// At what size does a tridiagonal solve gain from the GPU? Times one system of each size, in µs.
// Usage: example_tridiagonal_sizes [MOST_ROWS]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <spillway/spillway.hpp>
#include <stdexcept>
#include <string>

#ifdef WITH_CUSPARSE
#include <cusparse.h>
#endif

namespace sw = spillway;

namespace {

using Vector = sw::Vector<double>;

struct System {
  Vector lower, diagonal, upper, b;

  System(sw::Index rows, sw::Place place)
      : lower(rows, 1.0, place),
        diagonal(rows, 4.0, place),
        upper(rows, 2.0, place),
        b(rows, 8.0, place) {
    sw::copy(Vector{0}, sw::View(lower.data(), 1, place));
    sw::copy(Vector{0}, sw::View(upper.data() + rows - 1, 1, place));
  }
};

template <class Work>
void print_best_time(const Work& work) {
  double best = 1e300;
  for (int run = 0; run < 7; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(
        best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                  .count());
  }
  std::printf("%16.1f", best);
}

void time_serial_loop(const System& system) {
  const sw::Index rows = system.b.size();
  Vector factors(rows);
  Vector solution(rows);
  print_best_time([rows, lower = system.lower.data(), diagonal = system.diagonal.data(),
                   upper = system.upper.data(), b = system.b.data(), factor = factors.data(),
                   x = solution.data()] {
    double last_factor = 0;
    double last = 0;
    for (sw::Index row = 0; row < rows; ++row) {
      const double inverse = 1 / (diagonal[row] - lower[row] * last_factor);
      factor[row] = last_factor = upper[row] * inverse;
      x[row] = last = (b[row] - lower[row] * last) * inverse;
    }
    for (sw::Index row = rows - 2; row >= 0; --row) x[row] = last = x[row] - factor[row] * last;
  });
}

void time_spillway(const System& system) {
  Vector x(system.b.size(), system.b.place());
  print_best_time(
      [&] { sw::solve_tridiagonal(system.lower, system.diagonal, system.upper, system.b, x); });
}

void time_cusparse([[maybe_unused]] System& system) {
#ifdef WITH_CUSPARSE
  const auto check = [](cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
  };
  const sw::Context context;
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, static_cast<cudaStream_t>(context.stream())));
  const auto call = [&, rows = static_cast<int>(system.b.size())](auto routine, auto* last) {
    check(routine(handle, rows, 1, system.lower.data(), system.diagonal.data(), system.upper.data(),
                  system.b.data(), rows, last));
  };
  std::size_t bytes = 0;
  call(cusparseDgtsv2_bufferSizeExt, &bytes);
  sw::Vector<char> work(static_cast<sw::Index>(bytes), sw::on_gpu);
  print_best_time([&] {
    call(cusparseDgtsv2, work.data());
    context.synchronize();
  });
  check(cusparseDestroy(handle));
#endif
}

}  // namespace

int main(int count, char** arguments) try {
  const sw::Index most_rows = count > 1 ? std::stoll(arguments[1]) : 1 << 23;
  const bool has_gpu = sw::Context().has_gpu();
  std::printf("%8s%16s%16s%s\n", "rows", "serial loop", "Spillway, host",
              has_gpu ? "        cuSPARSE  Spillway, card" : "");
  for (sw::Index rows = 512; rows <= most_rows; rows *= 4) {
    std::printf("%8s", std::to_string(rows).c_str());
    const System on_host(rows, sw::on_host);
    time_serial_loop(on_host);
    time_spillway(on_host);
    if (has_gpu) {
      System on_card(rows, sw::on_gpu);
      time_cusparse(on_card);
      time_spillway(on_card);
    }
    std::printf("\n");
  }
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
