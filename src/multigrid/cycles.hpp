#pragma once

#include <memory>

#include "krylov/inverse.hpp"
#include "multigrid/surrogate.hpp"
#include "multigrid/uniform_level.hpp"

// The cycles on grids. Each declares its buffers when it is made.
namespace spillway::detail {

/// A matrix on a grid, and how its rows enter a cycle.
template <Scalar T>
struct GridMatrix {
  const PlacedMatrix<T>& matrix;
  Surrogate<Number<T>> surrogate;

  /// Its points and faces, without per-cell weights.
  [[nodiscard]] StencilRows<Number<T>> pattern() const {
    return upright(pattern_of(matrix.outline().stencil.value()));
  }
  /// Call once it is loaded.
  [[nodiscard]] StencilRows<Number<T>> rows() const {
    return upright(std::get<StencilRows<Number<T>>>(matrix.entries(0)));
  }
  [[nodiscard]] const Couplings& couplings() const {
    return matrix.outline().stencil.value().couplings;
  }
  [[nodiscard]] bool is_constant() const {
    return matrix.outline().stencil.value().varying_points() == 0;
  }
};

/// For `star` over its diagonal. It stores no matrix.
[[nodiscard]] std::unique_ptr<FloatCycle> make_uniform_cycle(Layout& layout, Executor& executor,
                                                             const UniformStar& star,
                                                             const LevelShapes& shapes);

/// For the surrogate of a stencil with per-cell weights.
template <Scalar T>
[[nodiscard]] std::unique_ptr<FloatCycle> make_varying_cycle(Layout& layout,
                                                             const GridMatrix<T>& source,
                                                             const LevelShapes& shapes);

/// For a stencil with corners: it smooths with that, round the cycle for its star.
template <Scalar T>
[[nodiscard]] std::unique_ptr<FloatCycle> make_box_cycle(Layout& layout,
                                                         const GridMatrix<T>& source,
                                                         std::unique_ptr<FloatCycle> star_cycle);

[[nodiscard]] inline std::vector<Index> rows_of(const LevelShapes& shapes) {
  std::vector<Index> rows;
  rows.reserve(shapes.size());
  for (const LevelShape& shape : shapes) rows.push_back(shape.lattice.cells());
  return rows;
}

}  // namespace spillway::detail
