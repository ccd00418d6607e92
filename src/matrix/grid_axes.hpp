#pragma once

#include <array>
#include <cstdlib>
#include <span>

#include "matrix/analysis.hpp"
#include "parallel/rows.hpp"

// The same stencil with its axes of one cell moved out of the way. No row changes its number.
namespace spillway::detail {

/// The grid's long axes become the axes `targets`, in order.
template <class V>
StencilRows<V> with_long_axes_at(const StencilRows<V>& stencil,
                                 const std::array<std::size_t, 3>& targets) {
  const Lattice& lattice = stencil.lattice;
  StencilRows<V> result{};
  result.lattice = {{1, 1, 1}, all_faces(Boundary::dirichlet)};
  std::array<std::size_t, 3> moved_to{};
  for (std::size_t axis = 0, kept = 0; axis < 3; ++axis) {
    if (lattice.extent[axis] == 1) continue;
    const std::size_t target = moved_to[axis] = targets[kept++];
    result.lattice.extent[target] = lattice.extent[axis];
    result.lattice.faces[2 * target] = lattice.faces[2 * axis];
    result.lattice.faces[2 * target + 1] = lattice.faces[2 * axis + 1];
  }
  for (const StencilTerm<V>& term : std::span(stencil.terms).first(stencil.count)) {
    const std::array steps{term.dx, term.dy, term.dz};
    std::array<int, 3> moved{};
    bool exists = true;
    for (int axis = 0; axis < 3; ++axis) {
      if (lattice.extent[axis] > 1) {
        moved[moved_to[axis]] = steps[axis];
      } else if (lattice.resolve(axis, steps[axis]) == Lattice::outside) {
        exists = false;
      }
    }
    if (!exists) continue;
    result.terms[result.count++] = {moved[0],      moved[1],     moved[2],
                                    term.mirrored, term.weights, term.constant};
  }
  return result;
}

/// Axes of one cell come last, so that the sweeps get long lines.
template <class V>
StencilRows<V> squeezed(const StencilRows<V>& stencil) {
  return with_long_axes_at(stencil, {0, 1, 2});
}

/// The same, but a flat grid stands on its edge, along x and z. Multigrid marches along z.
template <class V>
StencilRows<V> upright(const StencilRows<V>& stencil) {
  const bool flat = std::ranges::count(stencil.lattice.extent, 1) > 0;
  return with_long_axes_at(stencil, {0, flat ? 2U : 1U, 2});
}

/// An outline's points and constant weights.
template <Scalar T>
StencilRows<Number<T>> pattern_of(const StencilOutline<T>& stencil) {
  StencilRows<Number<T>> rows{};
  rows.lattice = {{stencil.grid.nx, stencil.grid.ny, stencil.grid.nz}, stencil.faces};
  for (const PointOutline<T>& point : stencil.points) {
    rows.terms.at(rows.count++) = {point.dx, point.dy, point.dz,
                                   false,    nullptr,  to_number(point.constant)};
  }
  return rows;
}

/// Whether some point steps along more than one axis.
template <class V>
bool has_corners(const StencilRows<V>& stencil) {
  return std::ranges::any_of(std::span(stencil.terms).first(stencil.count), [](const auto& term) {
    return std::abs(term.dx) + std::abs(term.dy) + std::abs(term.dz) > 1;
  });
}

}  // namespace spillway::detail
