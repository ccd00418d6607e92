#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "spillway/sparse.hpp"

namespace spillway {

/// Cell (x, y, z), counted from 0, is unknown x + nx·(y + ny·z).
struct Grid {
  Index nx = 1;
  Index ny = 1;
  Index nz = 1;

  [[nodiscard]] Index cells() const { return nx * ny * nz; }
  bool operator==(const Grid&) const = default;
};

/// What becomes of a neighbour beyond a face of the grid.
enum class Boundary : std::uint8_t {
  dirichlet,  ///< It is zero, and so left out of the row.
  neumann,    ///< It equals the last cell inside, which takes its weight.
  periodic,   ///< It is the cell on the opposite face, which must be periodic too.
};

/// The faces in the order x low, x high, y low, y high, z low, z high.
using Faces = std::array<Boundary, 6>;

[[nodiscard]] constexpr Faces all_faces(Boundary kind) {
  return {kind, kind, kind, kind, kind, kind};
}

/// As a weight: the conjugate of the weight that the neighbour gives to this cell. It halves the
/// storage of a symmetric matrix with per-cell weights. Not for grids with Neumann faces.
struct Mirrored {};
inline constexpr Mirrored mirrored{};

/// One number for the whole grid, one for each cell, or `mirrored` where the opposite point has one
/// for each cell.
template <Scalar T>
struct Weight : std::variant<T, Elements<T>, Mirrored> {
  using Kinds = std::variant<T, Elements<T>, Mirrored>;

  Weight() = default;
  template <std::convertible_to<T> Number>
  Weight(Number constant) : Kinds(static_cast<T>(constant)) {}
  template <std::convertible_to<Elements<T>> Array>
  Weight(Array per_cell) : Kinds(Elements<T>(std::move(per_cell))) {}
  Weight(Mirrored tag) : Kinds(tag) {}
};

/// The weight of the neighbour at (x + dx, y + dy, z + dz), each step being −1, 0 or 1.
template <Scalar T>
struct StencilPoint {
  int dx = 0;
  int dy = 0;
  int dz = 0;
  Weight<T> weight;
};

/// A matrix given by up to 27 weights on a grid. No entries are stored beyond the weights.
template <Scalar T>
class Stencil {
 public:
  using Value = T;

  /// Throws `BadInput` for a negative extent, more than 2⁴⁸ cells, a step past 1, a point given
  /// twice, per-cell weights of the wrong size or in two places, or a lone periodic face.
  Stencil(Grid grid, std::vector<StencilPoint<T>> points,
          Faces faces = all_faces(Boundary::dirichlet));

  [[nodiscard]] Index rows() const { return grid_.cells(); }
  [[nodiscard]] Index columns() const { return grid_.cells(); }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const Faces& faces() const { return faces_; }
  [[nodiscard]] const std::vector<StencilPoint<T>>& points() const { return points_; }

  /// The same stencil with its per-cell weights at `place`.
  [[nodiscard]] Stencil to(Place place, const Context& context = {}) const;

 private:
  Grid grid_;
  std::vector<StencilPoint<T>> points_;
  Faces faces_;
};

/// The stencil's entries as CSR at `place`, with sorted columns.
template <Scalar T>
Csr<T> to_csr(const Stencil<T>& matrix, Place place = on_host, const Context& context = {});

}  // namespace spillway
