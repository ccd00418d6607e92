#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "parallel/number.hpp"
#include "spillway/stencil.hpp"

// Matrices as kernels see them: plain structs of pointers and numbers, indexed by global row.
namespace spillway::detail {

template <class V, class I>
struct CsrRows {
  using Value = V;

  const I* offsets;
  const I* columns;
  const V* values;

  /// Calls `visit(column, value)` for each stored entry. A column may come more than once.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(Index row, Visit&& visit) const {
    const I last = offsets[row + 1];
    for (I entry = offsets[row]; entry < last; ++entry) {
      visit(Index{columns[entry]}, load(values + entry));
    }
  }
};

using Cell = std::array<Index, 3>;

/// One bit for each of `Faces`.
SPILLWAY_KERNEL constexpr unsigned face_bits(int axis, bool low, bool high) {
  return ((low ? 1U : 0U) | (high ? 2U : 0U)) << (2 * axis);
}

/// A grid's extents and faces.
struct Lattice {
  static constexpr Index outside = -1;

  Cell extent;
  Faces faces;

  [[nodiscard]] SPILLWAY_KERNEL Index cells() const { return extent[0] * extent[1] * extent[2]; }
  [[nodiscard]] SPILLWAY_KERNEL Index stride(int axis) const {
    return (axis > 0 ? extent[0] : 1) * (axis > 1 ? extent[1] : 1);
  }
  [[nodiscard]] SPILLWAY_KERNEL bool wraps(int axis) const {
    return faces[2 * axis] == Boundary::periodic;
  }

  [[nodiscard]] SPILLWAY_KERNEL Index row_of(const Cell& cell) const {
    return cell[0] + extent[0] * (cell[1] + extent[1] * cell[2]);
  }

  [[nodiscard]] SPILLWAY_KERNEL Cell cell_of(Index row) const {
    const Index line = row / extent[0];
    const Index z = line / extent[1];
    return {row - line * extent[0], line - z * extent[1], z};
  }

  [[nodiscard]] SPILLWAY_KERNEL unsigned faces_at(int axis, Index coordinate) const {
    return face_bits(axis, coordinate == 0, coordinate == extent[axis] - 1);
  }
  [[nodiscard]] SPILLWAY_KERNEL unsigned faces_at(const Cell& cell) const {
    return faces_at(0, cell[0]) | faces_at(1, cell[1]) | faces_at(2, cell[2]);
  }
  /// The faces beyond which a neighbour is some cell of the grid.
  [[nodiscard]] SPILLWAY_KERNEL unsigned folding_faces() const {
    unsigned bits = 0;
    for (unsigned face = 0; face < 6; ++face)
      bits |= faces[face] != Boundary::dirichlet ? 1U << face : 0;
    return bits;
  }

  /// The coordinate that stands for `coordinate`, which may lie one step past a face.
  [[nodiscard]] SPILLWAY_KERNEL Index resolve(int axis, Index coordinate) const {
    const bool above = coordinate >= extent[axis];
    if (coordinate >= 0 && !above) return coordinate;
    const Boundary face = above ? faces[2 * axis + 1] : faces[2 * axis];
    if (face == Boundary::dirichlet) return outside;
    return above == (face == Boundary::neumann) ? extent[axis] - 1 : 0;
  }
};

/// Where one step down and one step up an axis lead from a cell, as differences of rows.
struct Steps {
  Index down = 0;
  Index up = 0;
  bool has_down = false;
  bool has_up = false;

  Steps() = default;
  SPILLWAY_KERNEL Steps(const Lattice& lattice, int axis, Index coordinate) {
    const Index stride = lattice.stride(axis);
    const Index below = lattice.resolve(axis, coordinate - 1);
    const Index above = lattice.resolve(axis, coordinate + 1);
    has_down = below != Lattice::outside;
    has_up = above != Lattice::outside;
    down = has_down ? (below - coordinate) * stride : 0;
    up = has_up ? (above - coordinate) * stride : 0;
  }

  [[nodiscard]] SPILLWAY_KERNEL bool exists(int step) const {
    return step == 0 || (step < 0 ? has_down : has_up);
  }
  [[nodiscard]] SPILLWAY_KERNEL Index offset(int step) const {
    if (step == 0) return 0;
    return step < 0 ? down : up;
  }
};

/// A cell's steps along all three axes.
struct Neighbourhood {
  Steps x, y, z;

  SPILLWAY_KERNEL Neighbourhood(const Lattice& lattice, const Cell& cell)
      : x(lattice, 0, cell[0]), y(lattice, 1, cell[1]), z(lattice, 2, cell[2]) {}

  template <class Point>
  [[nodiscard]] SPILLWAY_KERNEL bool exists(const Point& point) const {
    return x.exists(point.dx) && y.exists(point.dy) && z.exists(point.dz);
  }
  template <class Point>
  [[nodiscard]] SPILLWAY_KERNEL Index offset(const Point& point) const {
    return x.offset(point.dx) + y.offset(point.dy) + z.offset(point.dz);
  }
};

template <class V>
struct StencilTerm {
  int dx = 0;
  int dy = 0;
  int dz = 0;
  /// Whether `weights` belong to the opposite point, and are read at the neighbour.
  bool mirrored = false;
  /// One for each cell, or null if `constant` serves all.
  const V* weights = nullptr;
  V constant{};
  /// The faces that it steps through from a cell on them.
  unsigned crosses =
      face_bits(0, dx < 0, dx > 0) | face_bits(1, dy < 0, dy > 0) | face_bits(2, dz < 0, dz > 0);

  [[nodiscard]] SPILLWAY_KERNEL V weight(Index row, Index column) const {
    if (weights == nullptr) return constant;
    const V value = load(weights + (mirrored ? column : row));
    return mirrored ? conjugate(value) : value;
  }
};

/// Any stencil.
template <class V>
struct StencilRows {
  using Value = V;

  Lattice lattice;
  int count = 0;
  std::array<StencilTerm<V>, 27> terms;

  /// Calls `visit(column, value)` once for each column of the row. Terms that a Neumann or periodic
  /// face lands on one cell are added in their order, and that sum is the matrix's entry.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(Index row, Visit&& visit) const {
    const Cell cell = lattice.cell_of(row);
    if (const unsigned touched = lattice.faces_at(cell);
        touched == 0 || (touched & lattice.folding_faces()) == 0) {
      for (int index = 0; index < count; ++index) {
        const StencilTerm<V>& term = terms[index];
        if ((term.crosses & touched) != 0) continue;
        const Index column = row + lattice.row_of(Cell{term.dx, term.dy, term.dz});
        visit(column, term.weight(row, column));
      }
      return;
    }
    const Neighbourhood around(lattice, cell);
    const auto folds = [](const Steps& steps) {
      return (steps.has_down && steps.down >= 0) || (steps.has_up && steps.up <= 0);
    };
    const bool may_coincide = folds(around.x) || folds(around.y) || folds(around.z);
    std::uint32_t merged = 0;
    for (int term = 0; term < count; ++term) {
      if (((merged >> term) & 1U) != 0 || !around.exists(terms[term])) continue;
      const Index offset = around.offset(terms[term]);
      V value = terms[term].weight(row, row + offset);
      for (int later = term + 1; may_coincide && later < count; ++later) {
        if (!around.exists(terms[later]) || around.offset(terms[later]) != offset) continue;
        value += terms[later].weight(row, row + offset);
        merged |= 1U << later;
      }
      visit(row + offset, value);
    }
  }
};

/// Any constant stencil, by its weights.
template <class V>
struct Box {
  Lattice lattice;
  /// By dz + 1, dy + 1 and dx + 1.
  std::array<std::array<std::array<V, 3>, 3>, 3> weights{};

  /// Empty if some weight is per cell.
  static std::optional<Box> of(const StencilRows<V>& stencil) {
    Box box{stencil.lattice};
    for (int index = 0; index < stencil.count; ++index) {
      const StencilTerm<V>& term = stencil.terms[index];
      if (term.weights != nullptr) return std::nullopt;
      box.weights[term.dz + 1][term.dy + 1][term.dx + 1] += term.constant;
    }
    return box;
  }
};

/// A constant 3-, 5- or 7-point stencil, whose product is cheaper to redo than to store.
/// Axes of extent 1 come last, and have Dirichlet faces.
template <class V>
struct Star {
  using Value = V;

  Lattice lattice;
  V centre{};
  std::array<V, 3> down{};
  std::array<V, 3> up{};
};

}  // namespace spillway::detail
