#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "matrix/analysis.hpp"
#include "support/devices.hpp"

// Matrices as plain maps: a slow reference that shares no code with the library.
namespace spillway::test {

template <class T>
using Entries = std::map<std::pair<Index, Index>, T>;

template <class T>
Entries<T> without_zeros(Entries<T> entries) {
  std::erase_if(entries, [](const auto& entry) { return entry.second == T{}; });
  return entries;
}

template <class T>
Entries<T> entries_of(const Csr<T>& placed, const Context& context = {}) {
  const Csr<T> csr = placed.to(on_host, context);
  Entries<T> entries;
  for (Index row = 0; row < csr.rows(); ++row) {
    for (Index at = csr.offsets()[row]; at < csr.offsets()[row + 1]; ++at) {
      entries[{row, csr.column_indices()[at]}] += csr.values()[at];
    }
  }
  return entries;
}

/// The neighbour of `row` at `steps`, or −1.
inline Index neighbour(const Grid& grid, const Faces& faces, Index row, std::array<int, 3> steps) {
  const std::array extents{grid.nx, grid.ny, grid.nz};
  Index column = 0;
  Index stride = 1;
  for (int axis = 0; axis < 3; stride *= extents[axis++]) {
    const Index extent = extents[axis];
    Index at = row / stride % extent + steps[axis];
    if (at < 0 || at >= extent) {
      const Boundary face = faces[2 * axis + (at < 0 ? 0 : 1)];
      if (face == Boundary::dirichlet) return -1;
      at = face == Boundary::periodic ? (at + extent) % extent : at - steps[axis];
    }
    column += at * stride;
  }
  return column;
}

template <class T>
T conjugate_of(T value) {
  if constexpr (is_complex<T>) value = std::conj(value);
  return value;
}

template <class T>
Entries<T> entries_of(const Stencil<T>& placed, const Context& context = {}) {
  const Stencil<T> stencil = placed.to(on_host, context);
  Entries<T> entries;
  for (const StencilPoint<T>& point : stencil.points()) {
    const auto opposite = std::ranges::find_if(stencil.points(), [&](const auto& other) {
      return other.dx == -point.dx && other.dy == -point.dy && other.dz == -point.dz;
    });
    for (Index row = 0; row < stencil.rows(); ++row) {
      const Index column =
          neighbour(stencil.grid(), stencil.faces(), row, {point.dx, point.dy, point.dz});
      if (column < 0) continue;
      T& entry = entries[{row, column}];
      if (const auto* constant = std::get_if<T>(&point.weight)) {
        entry += *constant;
      } else if (const auto* weights = std::get_if<Elements<T>>(&point.weight)) {
        entry += (*weights)[row];
      } else {
        entry += conjugate_of(std::get<Elements<T>>(opposite->weight)[column]);
      }
    }
  }
  return entries;
}

/// With a seed other than 0, rows are shuffled, gain zeros, and have some entries cut in half.
template <class I = std::int32_t, class T>
Csr<T> csr_of(Index rows, Index columns, const Entries<T>& entries, unsigned mess = 0) {
  std::mt19937 random(mess);
  std::vector<I> offsets{0};
  std::vector<I> indices;
  std::vector<T> values;
  auto next = entries.begin();
  for (Index row = 0; row < rows; ++row) {
    std::vector<std::pair<Index, T>> stored;
    for (; next != entries.end() && next->first.first == row; ++next) {
      const int pieces = mess != 0 && random() % 4 == 0 ? 2 : 1;
      stored.insert(stored.end(), pieces, {next->first.second, next->second / Real<T>(pieces)});
    }
    if (mess != 0) {
      if (random() % 4 == 0) stored.emplace_back(random() % columns, -T{});
      std::shuffle(stored.begin(), stored.end(), random);
    }
    for (const auto& [column, value] : stored) {
      indices.push_back(static_cast<I>(column));
      values.push_back(value);
    }
    offsets.push_back(static_cast<I>(values.size()));
  }
  return {rows, columns, offsets, indices, values};
}

template <class T>
bool has_rising_columns(const Csr<T>& placed, const Context& context = {}) {
  const Csr<T> csr = placed.to(on_host, context);
  for (Index row = 0; row < csr.rows(); ++row) {
    for (Index at = csr.offsets()[row] + 1; at < csr.offsets()[row + 1]; ++at) {
      if (csr.column_indices()[at - 1] >= csr.column_indices()[at]) return false;
    }
  }
  return true;
}

/// A multiple of 1/8 that is not zero, so that sums are exact in any order.
template <class T>
T random_weight(std::mt19937& random) {
  const auto part = [&] { return static_cast<Real<T>>(1 + random() % 1000) / 8; };
  T weight = part();
  if constexpr (is_complex<T>) weight.imag(part());
  return weight;
}

/// Any points on any faces, `percent_varying` of them per-cell. Unused weights are NaN.
template <class T>
Stencil<T> random_stencil(std::mt19937& random, Grid grid, unsigned percent_varying) {
  Faces faces{};
  for (int face = 0; face < 6; face += 2) {
    const bool periodic = random() % 3 == 0;
    faces[face] = periodic ? Boundary::periodic : static_cast<Boundary>(random() % 2);
    faces[face + 1] = periodic ? Boundary::periodic : static_cast<Boundary>(random() % 2);
  }
  const auto reach = static_cast<int>(1 + random() % 3);
  const bool subset = random() % 3 == 0;
  std::vector<StencilPoint<T>> points;
  for (int code = 0; code < 27; ++code) {
    const std::array steps{code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
    if (3 - std::ranges::count(steps, 0) > reach) continue;
    if (subset && code != 13 && random() % 2 == 0) continue;
    points.push_back({steps[0], steps[1], steps[2], random_weight<T>(random)});
    if (random() % 100 >= percent_varying) continue;
    std::vector<T> weights(grid.cells(), T(NAN));
    for (Index row = 0; row < grid.cells(); ++row) {
      if (neighbour(grid, faces, row, steps) >= 0) weights[row] = random_weight<T>(random);
    }
    points.back().weight = Elements<T>(weights);
  }
  return {grid, points, faces};
}

inline Grid random_grid(std::mt19937& random) {
  constexpr std::array<Index, 8> extents{1, 1, 2, 3, 4, 5, 6, 7};
  return {extents[random() % 8], extents[random() % 8], extents[random() % 8]};
}

/// Analyses matrices on the device under test.
class WithMatrices : public OnEveryDevice {
 protected:
  template <class M>
  [[nodiscard]] M placed(const M& matrix) const {
    return matrix.to(place(), context());
  }
  template <class M>
  [[nodiscard]] auto outline_of(const M& matrix) const {
    return detail::analyse(context().runtime(), Matrix<typename M::Value>(placed(matrix)));
  }
};

}  // namespace spillway::test
