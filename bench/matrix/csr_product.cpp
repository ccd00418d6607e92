// Times y = A x for CSR matrices on the GPU, beside the quicker of cuSPARSE's two algorithms.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <random>

#include "support/cusparse_product.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

using Random = std::mt19937_64;

// Each row's columns are spread evenly, with jitter, over a window round the diagonal.
template <Scalar T>
Csr<T> synthetic(int rows, int window, const std::function<int(int, Random&)>& length_of,
                 const Context& context) {
  Random random(1);
  std::vector<int> offsets{0};
  std::vector<int> columns;
  for (int row = 0; row < rows; ++row) {
    const int length = std::min(rows, length_of(row, random));
    const int width = std::min(rows, std::max(window, length));
    const int first = std::clamp(row - width / 2, 0, rows - width);
    for (int k = 0; k < length; ++k) {
      columns.push_back(first + k * (width / length) +
                        static_cast<int>(random() % (width / length)));
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  auto values = gallery::random_vector<T>(std::ssize(columns), 2);
  return Csr<T>(rows, rows, std::move(offsets), std::move(columns), std::move(values))
      .to(on_gpu, context);
}

template <Scalar T>
void compare(const std::string& label, const Csr<T>& A, const Context& context) {
  const auto x = gallery::random_vector<T>(A.columns(), 1, on_gpu, context);
  Vector<T> ours(A.rows(), on_gpu, context);
  Vector<T> theirs(A.rows(), on_gpu, context);
  const auto time = [&](auto&& product) {
    constexpr int repeats = 20;
    return median_of([&] {
      return seconds_of([&] {
               for (int repeat = 0; repeat < repeats; ++repeat) product();
               context.synchronize();
             }) /
             repeats;
    });
  };
  const double spillway = time([&] { multiply(A, x, ours, context); });
  const double peer =
      std::min(time(CusparseProduct<T>(A, x, theirs, context)),
               time(CusparseProduct<T>(A, x, theirs, context, CUSPARSE_SPMV_CSR_ALG2)));

  const Vector<T> a = ours.to(on_host);
  const Vector<T> b = theirs.to(on_host);
  double difference = 0;
  double size = 0;
  for (Index row = 0; row < a.size(); ++row) {
    difference += std::norm(a[row] - b[row]);
    size += std::norm(b[row]);
  }
  if (!(std::sqrt(difference / size) < 1000 * std::numeric_limits<Real<T>>::epsilon())) {
    throw std::runtime_error("the products of " + label + " differ");
  }
  const auto bytes =
      static_cast<double>(A.nonzeros() * (sizeof(T) + 4) + A.rows() * (2 * sizeof(T) + 4));
  fmt::print("{:<44} {:>10} {:>9.1f} {:>9.1f} {:>6.2f} {:>6.2f}\n", label, A.nonzeros(),
             spillway * 1e6, peer * 1e6, peer / spillway, bytes / spillway / 1e12);
}

template <Scalar T>
void compare_all(const std::string& type, const Context& context) {
  const auto run = [&](const std::string& name, const Csr<T>& A) {
    compare(name + ", " + type, A, context);
  };
  const auto always = [](int length) { return [=](int, Random&) { return length; }; };
  const auto power_law = [](int, Random& random) {
    return static_cast<int>(2 / std::pow(std::uniform_real_distribution(1e-9, 1.0)(random), 0.8));
  };
  run("scrambled7:192", gallery::scrambled7<T>(192, 192, 192, on_gpu, context));
  run("poisson27:117", to_csr(gallery::poisson27<T>(117, 117, 117), on_gpu, context));
  run("power-law rows", synthetic<T>(2'000'003, 100'000, power_law, context));
  if (!std::is_same_v<T, double>) return;
  run("poisson5:2999", to_csr(gallery::poisson5<T>(2999, 2999), on_gpu, context));
  run("scrambled7:61", gallery::scrambled7<T>(61, 61, 61, on_gpu, context));
  run("scrambled7:23", gallery::scrambled7<T>(23, 23, 23, on_gpu, context));
  run("1 a row", synthetic<T>(10'000'019, 100, always(1), context));
  run("16 a row, anywhere", synthetic<T>(1'500'007, 1'500'007, always(16), context));
  run("81 a row, banded", synthetic<T>(400'009, 3000, always(81), context));
  run("700 a row, banded", synthetic<T>(50'021, 5000, always(700), context));
  run("dense", synthetic<T>(5003, 5003, always(5003), context));
  run("5 a row, and 4 full rows",
      synthetic<T>(
          3'000'017, 1000, [](int row, Random&) { return row % 999'983 == 0 ? 1 << 30 : 5; },
          context));
}

}  // namespace
}  // namespace spillway::bench

int main() try {
  namespace sw = spillway;
  // On the caller's stream, products are queued without a wait, as cuSPARSE's are.
  cudaStream_t stream = nullptr;
  sw::bench::check(cudaStreamCreate(&stream));
  const sw::Context context({.stream = stream});
  fmt::print("{:<44} {:>10} {:>9} {:>9} {:>6} {:>6}\n", "matrix", "entries", "ours, us", "cuSPARSE",
             "ratio", "TB/s");
  sw::bench::compare_all<double>("double", context);
  sw::bench::compare_all<float>("float", context);
  sw::bench::compare_all<std::complex<double>>("complex double", context);
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
