// Stencils and diagonals to CSR, and diagonals to stencils.
#include <algorithm>
#include <optional>
#include <vector>

#include "matrix/assemble.hpp"
#include "matrix/diagonal_rows.hpp"
#include "matrix/find_stencil.hpp"
#include "matrix/miniature.hpp"

namespace spillway {
namespace detail {
namespace {

template <Scalar T>
class ListedDiagonals {
 public:
  ListedDiagonals(const Diagonals<T>& matrix, const Context& context)
      : matrix_(matrix),
        context_(context),
        list_(list_diagonals(matrix.rows, matrix.columns, matrix.offsets, matrix.values.size())),
        placed_list_(View<const StoredDiagonal>(list_), matrix.values.place(), context) {}

  [[nodiscard]] Csr<T> as_csr() const {
    CsrShape shape{matrix_.rows, matrix_.columns};
    for (std::size_t at = 0; at < list_.size(); ++at) {
      const Index offset = list_[at].offset;
      if (at > 0 && list_[at - 1].offset == offset) continue;
      shape.entries += std::min(shape.rows, shape.columns - offset) - std::max<Index>(0, -offset);
    }
    return assemble<T>(rows(), shape, placed_list_.place(), context_);
  }

  [[nodiscard]] std::optional<Stencil<T>> as_stencil() const {
    if (matrix_.rows != matrix_.columns) return std::nullopt;
    const auto found =
        find_stencil<T>(context_.runtime(), placed_list_.place(), matrix_.rows, rows());
    if (!found) return std::nullopt;
    std::vector<StencilPoint<T>> points;
    for (const PointOutline<T>& point : found->points) {
      points.push_back({point.dx, point.dy, point.dz, point.constant});
      if (point.kind == WeightKind::constant) continue;
      const auto weights = weights_of(*found, point);
      if (!weights) return std::nullopt;
      points.back().weight = *weights;
    }
    return Stencil<T>(found->grid, std::move(points), found->faces);
  }

 private:
  [[nodiscard]] DiagonalRows<Number<T>> rows() const {
    return {matrix_.columns, placed_list_.size(), placed_list_.data(),
            numbers(matrix_.values.data())};
  }

  // The one stored diagonal that holds all of a point's weights, if there is one.
  [[nodiscard]] std::optional<Elements<T>> weights_of(const StencilOutline<T>& stencil,
                                                      const PointOutline<T>& point) const {
    const auto wraps = [&](int axis, int step) {
      return step != 0 && stencil.faces[2 * axis] == Boundary::periodic;
    };
    const Index offset = point.dx + stencil.grid.nx * (point.dy + stencil.grid.ny * point.dz);
    const auto holds = [=](StoredDiagonal diagonal) { return diagonal.offset == offset; };
    if (wraps(0, point.dx) || wraps(1, point.dy) || wraps(2, point.dz) ||
        std::count_if(list_.begin(), list_.end(), holds) != 1) {
      return std::nullopt;
    }
    return matrix_.values.slice(std::find_if(list_.begin(), list_.end(), holds)->start,
                                matrix_.rows);
  }

  Diagonals<T> matrix_;
  Context context_;
  std::vector<StoredDiagonal> list_;
  Vector<StoredDiagonal> placed_list_;
};

template <Scalar T>
typename Matrix<T>::Form best_form(const Diagonals<T>& matrix, const Context& context) {
  const ListedDiagonals<T> listed(matrix, context);
  if (auto stencil = listed.as_stencil()) return *std::move(stencil);
  return listed.as_csr();
}

}  // namespace
}  // namespace detail

template <Scalar T>
Csr<T> to_csr(const Stencil<T>& matrix, Place place, const Context& context) {
  const Stencil<T> placed = matrix.to(place, context);
  return detail::assemble<T>(detail::rows_of(placed),
                             {placed.rows(), placed.columns(), detail::count_entries(placed)},
                             place, context);
}

template <Scalar T>
Csr<T> to_csr(const Diagonals<T>& matrix, const Context& context) {
  return detail::ListedDiagonals<T>(matrix, context).as_csr();
}

template <Scalar T>
Matrix<T>::Matrix(const Diagonals<T>& matrix, const Context& context)
    : form_(detail::best_form(matrix, context)) {}

#define SPILLWAY_INSTANTIATE(T)                                     \
  template Csr<T> to_csr(const Stencil<T>&, Place, const Context&); \
  template Csr<T> to_csr(const Diagonals<T>&, const Context&);      \
  template Matrix<T>::Matrix(const Diagonals<T>&, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
