#include <cstdlib>

#include "support/timing.hpp"
#include "tridiagonal/peers.hpp"

// NOLINTBEGIN(readability-identifier-naming): Fortran's names
extern "C" void dgtsv_(const int*, const int*, double*, double*, double*, double*, const int*,
                       int*);
extern "C" void xerbla_() { std::abort(); }
// NOLINTEND(readability-identifier-naming)

namespace spillway::bench {
namespace {

[[gnu::noinline]] void thomas(Index rows, const double* lower, const double* diagonal,
                              double* upper, double* x) {
  double factor = 0;
  double value = 0;
  for (Index row = 0; row < rows; ++row) {
    const double inverse = 1 / (diagonal[row] - lower[row] * factor);
    upper[row] = factor = upper[row] * inverse;
    x[row] = value = (x[row] - lower[row] * value) * inverse;
  }
  for (Index row = rows - 2; row >= 0; --row) x[row] = value = x[row] - upper[row] * value;
}

// Fills `to` with the systems of `band` one after the other, over and over.
void restore(const Batch<double>& batch, const Vector<double>& band, Vector<double>& to) {
  const double* from = band.data();
  double* next = to.data();
  for (Index system = 0; system < to.size() / batch.rows; ++system) {
    const Index own = system % batch.systems;
    for (Index row = 0; row < batch.rows; ++row)
      *next++ = from[batch.is_interleaved ? row * batch.systems + own : own * batch.rows + row];
  }
}

}  // namespace

// They get each system's rows together, whatever the batch's layout, and all threads for a batch.
std::vector<PeerTime> time_cpu_peers(const Batch<double>& batch) {
  const Index rows = batch.rows;
  const Index size = rows * batch.systems;
  // Enough copies of a small batch for the clock to tell.
  const Index copies = std::max<Index>(1, 2048 / size);
  const std::array sources{&batch.lower, &batch.diagonal, &batch.upper, &batch.b};
  std::vector<Vector<double>> arrays(sources.size(), Vector<double>(copies * size));
  const auto time = [&](const auto& solve) {
    return median_of([&] {
             for (std::size_t band = 0; band < arrays.size(); ++band)
               restore(batch, *sources.at(band), arrays[band]);
             const auto solve_one = [&](Index system) {
               const auto at = [&](int band) { return arrays[band].data() + system * rows; };
               solve(at(0), at(1), at(2), at(3));
             };
             return seconds_of([&] {
               if (size < 1 << 14 || batch.systems == 1) {
                 for (Index system = 0; system < copies * batch.systems; ++system)
                   solve_one(system);
                 return;
               }
#pragma omp parallel for
               for (Index system = 0; system < batch.systems; ++system) solve_one(system);
             });
           }) /
           static_cast<double>(copies);
  };
  std::vector<PeerTime> times{
      {"dgtsv", time([&](double* lower, double* diagonal, double* upper, double* x) {
         const int n = static_cast<int>(rows);
         const int one = 1;
         int info = 0;
         dgtsv_(&n, &one, lower + 1, diagonal, upper, x, &n, &info);
       })}};
  if (batch.is_dominant)
    times.push_back({"Thomas", time([&](auto... bands) { thomas(rows, bands...); })});
  return times;
}

}  // namespace spillway::bench
