#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/runtime.hpp"
#include "spillway/matrix.hpp"

namespace spillway::detail {

enum class Storage : std::uint8_t { csr, stencil, user };
enum class WeightKind : std::uint8_t { constant, per_cell, mirrored };

template <Scalar T>
struct PointOutline {
  int dx = 0;
  int dy = 0;
  int dz = 0;
  WeightKind kind = WeightKind::constant;
  T constant{};
};

/// How a grid's cells are tied to each other: what multigrid needs to choose its levels. The axes
/// are those of `upright`, and the unit is the strongest one's two couplings together.
struct Couplings {
  /// The greater and the lesser of the entries that two neighbours give each other.
  std::array<double, 3> strong{};
  std::array<double, 3> weak{};
  /// Set if the axes' strengths, relative to each other, differ much from place to place: the axis
  /// without which they would differ least. It then takes no part in the unit.
  std::optional<int> line_axis;
  /// The least size of a row's sum, faces aside.
  double shift = 0;
  /// From 0 where the matrix is symmetric to 1 where, along some axis, some cell has only
  /// convection.
  double drift = 0;
  /// A over this number of size 1 is as near a positive Laplacian as can be.
  std::complex<double> phase = 1;
  /// 1 if the off-diagonal entries are then all negative, and −1 if all are positive.
  double diffusion = 0;
  /// Whether no row's sum, or no column's, opposes its diagonal, as a wave equation's do.
  bool dominant = true;
};

/// A stencil without its per-cell weights.
template <Scalar T>
struct StencilOutline {
  Grid grid;
  Faces faces = all_faces(Boundary::dirichlet);
  std::vector<PointOutline<T>> points;
  Couplings couplings{};

  /// How many points are per-cell or mirrored.
  [[nodiscard]] Index varying_points() const {
    return std::count_if(points.begin(), points.end(), [](const PointOutline<T>& point) {
      return point.kind != WeightKind::constant;
    });
  }
};

/// What choosing a method and planning its memory need to know about a matrix.
template <Scalar T>
struct Outline {
  Index rows = 0;
  Index columns = 0;
  /// How the caller holds it.
  Storage storage = Storage::csr;
  /// Empty for a constant stencil, and for a matrix that is yet to be made on the plan's device.
  std::optional<Place> place;
  /// For CSR: the stored entries, and the bytes of an index.
  Index entries = 0;
  int index_width = 4;
  /// For CSR: the most entries that one row stores.
  Index longest_row = 0;
  /// The greatest distance of a nonzero entry from the diagonal. 0 for a constant stencil.
  Index bandwidth = 0;
  /// The stencil that it is, with its points in the caller's order; or that it equals, entry for
  /// entry, if it is stored as CSR.
  std::optional<StencilOutline<T>> stencil;

  /// A equals its conjugate transpose, to rounding.
  bool hermitian = false;
  /// A equals its transpose, and its conjugate transpose, exactly.
  bool exactly_symmetric = false;
  bool exactly_hermitian = false;
  /// The diagonal is real, and all positive or all negative.
  bool diagonal_of_one_sign = false;
  /// Each diagonal entry's real part is at least as large as the rest of its row together.
  bool diagonal_dominates = false;
  /// All diagonal entries are equal.
  bool uniform_diagonal = false;
  /// The least and the greatest, over the rows that are not all zero, of a row's largest magnitude.
  double least_row_scale = 1;
  double greatest_row_scale = 1;
  /// Each row sums to zero, to rounding: the constants are in the null space.
  bool rows_sum_to_zero = false;
  /// Each column sums to zero, to rounding: A x = b has a solution only if b sums to zero. It
  /// is looked for in Hermitian matrices and on grids.
  bool columns_sum_to_zero = false;
  /// The rows sum to zero, their entries all oppose the diagonal, and that keeps to one quadrant.
  /// Then no A x is a constant; and if the diagonal is real, none is of one sign throughout.
  bool is_generator = false;
  /// The first row that is all zero.
  std::optional<Index> first_zero_row;
  /// The first other row whose diagonal entry is zero.
  std::optional<Index> first_zero_diagonal;

  /// Whether the constants are a null space, and it is not known which b can be reached.
  [[nodiscard]] bool has_unknown_range() const { return rows_sum_to_zero && !columns_sum_to_zero; }
  /// Whether the rows are near enough in size to bear equal shares of a rounding error.
  [[nodiscard]] bool has_even_rows() const {
    return !first_zero_row && greatest_row_scale <= 16 * least_row_scale;
  }
  /// Whether some rows are so much larger than others that they take half the precision.
  [[nodiscard]] bool has_unlike_rows() const {
    return least_row_scale <
           std::sqrt(std::numeric_limits<Real<T>>::epsilon()) * greatest_row_scale;
  }
};

/// The entries that A stores, or that its stencil stands for.
template <Scalar T>
[[nodiscard]] Index entry_count(const Outline<T>& outline) {
  if (outline.storage == Storage::csr) return outline.entries;
  return outline.stencil ? outline.rows * std::ssize(outline.stencil->points) : 0;
}

/// Whether a method can square a matrix's scale and stay far inside T's range.
template <Scalar T>
[[nodiscard]] bool is_moderate(double scale) {
  const double safe = sizeof(Real<T>) == sizeof(float) ? 1e9 : 1e60;
  return scale <= safe && scale >= 1 / safe;
}

/// The outline's sizes and storage alone, without reading any entry. Throws `BadInput` unless the
/// matrix's arrays can be used where they are said to lie.
template <Scalar T>
[[nodiscard]] Outline<T> storage_outline(Runtime& runtime, const Matrix<T>& matrix);

/// Multigrid repays a product that is somewhat slower, as on a grid that is mostly masked out.
inline constexpr double allowance_for_multigrid = 4;

/// Reads the matrix where it lies, taking no GPU memory. Throws `BadInput` naming a malformed or
/// non-finite entry. A constant stencil costs the same at any size. A stencil in a CSR matrix is
/// noted if it takes under `allowance` times the matrix's bytes.
template <Scalar T>
[[nodiscard]] Outline<T> analyse(Runtime& runtime, const Matrix<T>& matrix, double allowance = 1);

/// The part of `analyse` that makes a product safe: offsets rise from 0 to the number of entries,
/// and every column is inside the matrix.
template <Scalar T>
void check_pattern(Runtime& runtime, const Csr<T>& matrix);

/// Writes the per-cell weights of one point of the stencil that `analyse` found in `matrix`.
/// `weights` has one element for each row and lies with the matrix. On the GPU it only queues.
template <Scalar T>
void extract_weights(Runtime& runtime, const Csr<T>& matrix, const StencilOutline<T>& stencil,
                     const PointOutline<T>& point, T* weights);

/// The outline of the gallery's matrix `name`, without a place, at a cost that does not grow with
/// its size. It gives the same plan as `analyse` on the matrix itself.
template <Scalar T>
[[nodiscard]] Outline<T> gallery_outline(Runtime& runtime, std::string_view name);

}  // namespace spillway::detail
