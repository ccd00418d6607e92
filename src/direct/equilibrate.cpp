#include "direct/equilibrate.hpp"

#include <algorithm>
#include <cmath>

#include "ilu/matching.hpp"

namespace spillway::detail {
namespace {

template <class W>
double size_of(W value) {
  return std::max(std::abs(std::real(value)), std::abs(std::imag(value)));
}

// About size^(−1/root), and 1 for an empty line.
double factor_for(double size, int root) {
  return size > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(size), -1000, 1000) / root) : 1;
}

template <class W, class Visit>
void for_each_entry(HostRows<W>& matrix, const Visit& visit) {
  for (int row = 0; row < matrix.size(); ++row) {
    for (int entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      visit(row, matrix.columns[entry], matrix.values[entry]);
    }
  }
}

// Ruiz (2001): each pass halves the exponents that are left.
template <class W>
std::vector<double> equilibrate_alike(HostRows<W>& matrix) {
  constexpr int most_passes = 12;
  std::vector<double> factors(matrix.size(), 1);
  std::vector<double> step;
  for (int pass = 0; pass < most_passes; ++pass) {
    step.assign(matrix.size(), 0);
    for_each_entry(matrix, [&](int row, int /*column*/, W value) {
      step[row] = std::max(step[row], size_of(value));
    });
    for (double& size : step) size = size >= 0.5 && size < 4 ? 1 : factor_for(size, 2);
    if (std::ranges::all_of(step, [](double factor) { return factor == 1; })) break;
    for_each_entry(
        matrix, [&](int row, int column, W& value) { value = value * step[row] * step[column]; });
    for (int row = 0; row < matrix.size(); ++row) factors[row] *= step[row];
  }
  return factors;
}

}  // namespace

template <class W>
Equilibration equilibrate(HostRows<W>& matrix, bool alike) {
  if (alike) {
    const std::vector<double> factors = equilibrate_alike(matrix);
    return {factors, factors};
  }
  std::vector<double> rows(matrix.size());
  std::vector<double> columns(matrix.size());
  // By its sum, a long row shrinks, and is then not taken early as a pivot that fills all others.
  for_each_entry(matrix, [&](int row, int /*column*/, W value) { rows[row] += size_of(value); });
  for (double& size : rows) size = factor_for(size, 1);
  for_each_entry(matrix, [&](int row, int column, W& value) {
    value *= rows[row];
    columns[column] = std::max(columns[column], size_of(value));
  });
  for (double& size : columns) size = factor_for(size, 1);
  for_each_entry(matrix, [&](int /*row*/, int column, W& value) { value *= columns[column]; });
  return {std::move(rows), std::move(columns)};
}

template <class W>
void equilibrate_by_matching(HostRows<W>& matrix, Equilibration& scales) {
  std::vector<Index> offsets(matrix.offsets.begin(), matrix.offsets.end());
  std::vector<ilu::LogSize> sizes(matrix.entries());
  // The search wants no entry over 1, and they are under 2.
  std::ranges::transform(matrix.values, sizes.begin(),
                         [](W value) { return ilu::log_size(size_of(value) / 2); });
  std::vector<ilu::LogSize> rows(matrix.size());
  std::vector<ilu::LogSize> columns(matrix.size());
  {
    // This memory is part of the factors' ceiling, so it stays out of the solve's own counters.
    const Context scratch({.threads = 1});
    Layout layout;
    const ilu::Matching matching(layout, matrix.size());
    const Arena arena(scratch.runtime(), layout);
    matching.find({matrix.size(), offsets.data(), matrix.columns.data(), sizes.data()}, rows.data(),
                  columns.data());
  }
  const auto factor = [](ilu::LogSize size) { return std::ldexp(1.0, size / ilu::octave); };
  for (int i = 0; i < matrix.size(); ++i) {
    // A long chain of entries can ask for more than a double's range.
    const bool is_in_range = std::isnormal(scales.rows[i] * factor(rows[i])) &&
                             std::isnormal(scales.columns[i] * factor(columns[i])) &&
                             std::max(rows[i], -columns[i]) < 400 * ilu::octave;
    if (!is_in_range) return;
  }
  for_each_entry(matrix, [&](int row, int column, W& value) {
    value *= factor(rows[row]) * factor(columns[column]);
  });
  for (int i = 0; i < matrix.size(); ++i) {
    scales.rows[i] *= factor(rows[i]);
    scales.columns[i] *= factor(columns[i]);
  }
}

#define SPILLWAY_INSTANTIATE(W)                           \
  template Equilibration equilibrate(HostRows<W>&, bool); \
  template void equilibrate_by_matching(HostRows<W>&, Equilibration&);
SPILLWAY_INSTANTIATE(double)
SPILLWAY_INSTANTIATE(std::complex<double>)

}  // namespace spillway::detail
