#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "support/systems.hpp"

// Problems on grids, as users would build them.
namespace spillway::test {

using Point = std::array<Index, 3>;
using Field = std::function<double(const Point&)>;
using Flow = std::function<std::array<double, 3>(const Point&)>;

inline std::string label(const Grid& grid) {
  return std::to_string(grid.nx) + "x" + std::to_string(grid.ny) + "x" + std::to_string(grid.nz);
}

inline Point point_of(const Grid& grid, Index row) {
  return {row % grid.nx, row / grid.nx % grid.ny, row / grid.nx / grid.ny};
}

/// A constant star with these couplings along each axis, and `shift` added to its diagonal.
template <class T = double>
Stencil<T> star(const Grid& grid, const Faces& faces, std::array<double, 3> couplings = {1, 1, 1},
                T shift = {}, T factor = 1) {
  std::vector<StencilPoint<T>> points;
  T diagonal = shift;
  for (int axis = 0; axis < 3; ++axis) {
    const auto coupling = static_cast<Real<T>>(couplings[axis]);
    if (coupling == 0) continue;
    for (const int step : {-1, 1}) {
      points.push_back(
          {axis == 0 ? step : 0, axis == 1 ? step : 0, axis == 2 ? step : 0, -coupling * factor});
      diagonal += coupling;
    }
  }
  points.push_back({0, 0, 0, diagonal * factor});
  return {grid, points, faces};
}

/// −∇·k∇u + v·∇u + shift·u by finite volumes, upwind. Axes of one cell are left out.
struct Transport {
  Grid grid;
  Faces faces = all_faces(Boundary::dirichlet);
  Field conductivity = [](const Point&) { return 1.0; };
  Flow flow = [](const Point&) { return std::array{0.0, 0.0, 0.0}; };
  std::array<double, 3> stretch{1, 1, 1};
  double shift = 0;
  /// A face's area over the distance across it.
  std::function<double(const Point&, int, int)> shape = [](const Point&, int, int) { return 1.0; };

  [[nodiscard]] Stencil<double> stencil() const {
    const Point extent{grid.nx, grid.ny, grid.nz};
    std::vector<double> k(grid.cells());
    for (Index row = 0; row < grid.cells(); ++row) k[row] = conductivity(point_of(grid, row));
    std::vector<StencilPoint<double>> points;
    std::vector<double> diagonal(grid.cells(), shift);
    for (int side = 0; side < 6; ++side) {
      const int axis = side / 2;
      if (extent[axis] == 1) continue;
      std::array<int, 3> steps{};
      steps[axis] = side % 2 == 0 ? -1 : 1;
      std::vector<double> weights(grid.cells());
      for (Index row = 0; row < grid.cells(); ++row) {
        const Index other = neighbour(grid, faces, row, steps);
        const double face = other < 0 ? k[row] : 2 * k[row] * k[other] / (k[row] + k[other]);
        const double inflow = std::max(0.0, -steps[axis] * flow(point_of(grid, row))[axis]);
        weights[row] =
            other == row
                ? 0
                : -(face * stretch[axis] * shape(point_of(grid, row), axis, steps[axis]) + inflow);
        diagonal[row] -= weights[row];
      }
      points.push_back({steps[0], steps[1], steps[2], Vector<double>(weights)});
    }
    points.push_back({0, 0, 0, Vector<double>(diagonal)});
    return {grid, points, faces};
  }
};

/// The Laplacian by finite volumes on a cube whose cells cluster at the walls, as a tanh.
inline Stencil<double> stretched(const Grid& grid, std::array<double, 3> clustering,
                                 const Faces& faces) {
  const Point extent{grid.nx, grid.ny, grid.nz};
  const auto width = [&](int axis, Index at) {
    const auto edge = [&](Index index) {
      const double even = 2 * static_cast<double>(index) / static_cast<double>(extent[axis]) - 1;
      return clustering[axis] > 0 ? std::tanh(clustering[axis] * even) / std::tanh(clustering[axis])
                                  : even;
    };
    return at < 0 || at >= extent[axis] ? edge(1) - edge(0) : edge(at + 1) - edge(at);
  };
  Transport problem{grid, faces};
  problem.shape = [&](const Point& at, int axis, int step) {
    const double area =
        width((axis + 1) % 3, at[(axis + 1) % 3]) * width((axis + 2) % 3, at[(axis + 2) % 3]);
    return 2 * area / (width(axis, at[axis]) + width(axis, at[axis] + step));
  };
  return problem.stencil();
}

/// A flow's conservative form is the transpose of the one that `Transport` gives.
inline Entries<double> transposed(const Stencil<double>& A) {
  Entries<double> result;
  for (const auto& [at, value] : without_zeros(entries_of(A)))
    result[{at.second, at.first}] = value;
  return result;
}

/// Cubes of side `period`, alternately 1 and `contrast`.
inline Field chequered(Index period, double contrast) {
  return [=](const Point& at) {
    return (at[0] / period + at[1] / period + at[2] / period) % 2 == 1 ? contrast : 1.0;
  };
}

/// ‖b − A x‖/‖b‖ for a stencil on the host, sharing no code with the library.
template <class T>
double stencil_residual(const Stencil<T>& A, const Vector<T>& solution, const Vector<T>& b) {
  const std::vector<T> x = values_of(solution);
  std::vector<Exact> y(x.size());
  for (const StencilPoint<T>& point : A.points()) {
    const auto opposite = std::ranges::find_if(A.points(), [&](const auto& other) {
      return other.dx == -point.dx && other.dy == -point.dy && other.dz == -point.dz;
    });
    const auto* constant = std::get_if<T>(&point.weight);
    const auto* weights = std::get_if<Elements<T>>(&point.weight);
    for (Index row = 0; row < A.rows(); ++row) {
      const Index column = neighbour(A.grid(), A.faces(), row, {point.dx, point.dy, point.dz});
      if (column < 0) continue;
      T weight = constant ? *constant : T{};
      if (weights) weight = (*weights)[row];
      if (!constant && !weights)
        weight = conjugate_of(std::get<Elements<T>>(opposite->weight)[column]);
      y[row] += Exact(weight) * Exact(x[column]);
    }
  }
  return relative_distance(b, y);
}

class WithGrids : public WithSystems {
 protected:
  /// Random, with its mean taken out so that it suits a singular matrix too.
  template <class T = double>
  [[nodiscard]] Vector<T> balanced_vector(Index size) const {
    std::vector<T> values = values_of(random_vector<T>(size));
    std::complex<double> sum;
    for (const T value : values) sum += value;
    if (size == 1) return vector(values);
    for (T& value : values) {
      if constexpr (is_complex<T>) value -= static_cast<T>(sum / static_cast<double>(size));
      if constexpr (!is_complex<T>) value -= static_cast<T>(sum.real() / static_cast<double>(size));
    }
    return vector(values);
  }

  /// A times a random vector.
  [[nodiscard]] std::vector<double> reachable(const Entries<double>& entries, Index rows) const {
    std::vector<double> b;
    for (const Exact value : reference_product(entries, rows, random_vector(rows))) {
      b.push_back(static_cast<double>(value.real()));
    }
    return b;
  }

  /// Solves with default options, checks the answer and that multigrid found it, and returns the
  /// number of iterations. Multigrid is forced on a small or narrow system, which `auto`
  /// factorises.
  template <class T>
  [[nodiscard]] Index iterations_for(const Stencil<T>& A, Options options = {}) const {
    if (const Method method = plan(A, here(options)).method;
        method == Method::direct || method == Method::tridiagonal)
      options.preconditioner = Preconditioner::multigrid;
    const Vector<T> b = balanced_vector<T>(A.rows());
    const auto [x, report] = attempt(A, b, options);
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_EQ(report.preconditioner, Preconditioner::multigrid) << report;
    EXPECT_LE(stencil_residual(A, x, b), options.tolerance.value_or(1e-8) * 1.001);
    return report.iterations;
  }
};

}  // namespace spillway::test
