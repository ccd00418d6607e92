#include "matrix/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "matrix/find_stencil.hpp"
#include "matrix/miniature.hpp"
#include "matrix/survey.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
void record(Runtime& runtime, const Matrix<T>& matrix, const Survey& found, Outline<T>& outline) {
  if (found.bad_row != nowhere) {
    throw BadInput(
        fmt::format("the matrix entry in row {}, column {} (counted from 0) is NaN or infinite.",
                    found.bad_row, found.bad_column));
  }
  const bool square = matrix.rows() == matrix.columns();
  outline.exactly_symmetric = square && found.transpose_hash == 0;
  outline.exactly_hermitian = square && found.adjoint_hash == 0;
  outline.hermitian =
      outline.exactly_hermitian || (square && is_nearly_hermitian(runtime, matrix, found));
  const Span& real = found.diagonal_real;
  const Span& imaginary = found.diagonal_imaginary;
  outline.diagonal_of_one_sign = found.diagonal_is_real && (real.least > 0 || real.greatest < 0);
  outline.uniform_diagonal = real.least >= real.greatest && imaginary.least >= imaginary.greatest;
  if (!found.row_scale.empty()) {
    outline.least_row_scale = found.row_scale.least;
    outline.greatest_row_scale = found.row_scale.greatest;
  }
  outline.rows_sum_to_zero = found.rows_sum_to_zero && matrix.rows() > 0;
  outline.columns_sum_to_zero = outline.rows_sum_to_zero && outline.hermitian;
  if (found.first_zero_row != nowhere) outline.first_zero_row = found.first_zero_row;
}

template <Scalar T>
void record_constant(Runtime& runtime, const StencilOutline<T>& stencil, Outline<T>& outline) {
  const Miniature miniature({{stencil.grid.nx, stencil.grid.ny, stencil.grid.nz}, stencil.faces});
  const Matrix<T> small = miniature.stencil(stencil);
  Survey found = survey(runtime, small);
  for (Index* row : {&found.first_zero_row, &found.bad_row}) {
    if (*row != nowhere) *row = miniature.original(*row);
  }
  if (found.bad_row != nowhere) found.bad_column = miniature.original(found.bad_column);
  record(runtime, small, found, outline);
}

template <Scalar T>
StencilOutline<T> outline_of(const Stencil<T>& stencil) {
  StencilOutline<T> outline{stencil.grid(), stencil.faces(), {}};
  for (const StencilPoint<T>& given : stencil.points()) {
    PointOutline<T> point{given.dx, given.dy, given.dz};
    if (const T* constant = std::get_if<T>(&given.weight)) {
      if (!is_finite(to_number(*constant))) {
        throw BadInput(fmt::format("the weight of stencil point ({}, {}, {}) is NaN or infinite.",
                                   given.dx, given.dy, given.dz));
      }
      point.constant = *constant;
    } else {
      point.kind = std::holds_alternative<Mirrored>(given.weight) ? WeightKind::mirrored
                                                                  : WeightKind::per_cell;
    }
    outline.points.push_back(point);
  }
  return outline;
}

template <Scalar T>
void mirror_lower_points(StencilOutline<T>& stencil) {
  for (PointOutline<T>& point : stencil.points) {
    const bool lower = std::tuple(point.dz, point.dy, point.dx) < std::tuple(0, 0, 0);
    if (lower && point.kind == WeightKind::per_cell) point.kind = WeightKind::mirrored;
  }
}

// The stencil in a CSR matrix, if a product with it would read fewer bytes.
template <Scalar T>
std::optional<StencilOutline<T>> cheaper_stencil(Runtime& runtime, const Csr<T>& csr) {
  const Index width = csr.offsets().width();
  const Index csr_bytes = csr.nonzeros() * (Index{sizeof(T)} + width) + csr.rows() * width;
  const Index left_for_weights = csr_bytes - Index{sizeof(StencilRows<Number<T>>)};
  if (csr.rows() != csr.columns() || left_for_weights <= 0) return std::nullopt;
  auto stencil = visit_rows(csr, [&](const auto& rows) {
    return find_stencil<T>(runtime, csr.place(), csr.rows(), rows);
  });
  if (stencil && stencil->varying_points() * csr.rows() * Index{sizeof(T)} >= left_for_weights) {
    return std::nullopt;
  }
  return stencil;
}

}  // namespace

template <Scalar T>
Outline<T> analyse(Runtime& runtime, const Matrix<T>& matrix) {
  Outline<T> outline;
  outline.rows = matrix.rows();
  outline.columns = matrix.columns();
  outline.place = matrix.place();
  if (const auto* user = std::get_if<Operator<T>>(&matrix.form())) {
    if (user->size < 0) throw BadInput(fmt::format("an operator cannot have size {}.", user->size));
    if (!user->apply) throw BadInput("the operator has no apply function.");
    outline.storage = Storage::user;
    outline.hermitian = user->hermitian;
    return outline;
  }

  const auto* csr = std::get_if<Csr<T>>(&matrix.form());
  if (csr != nullptr) {
    outline.entries = csr->nonzeros();
    outline.index_width = csr->offsets().width();
    outline.longest_row = check_offsets(runtime, csr->offsets(), csr->nonzeros(), "row");
    outline.stencil = cheaper_stencil(runtime, *csr);
  } else {
    outline.storage = Storage::stencil;
    outline.stencil = outline_of(std::get<Stencil<T>>(matrix.form()));
  }
  if (outline.stencil && outline.stencil->varying_points() == 0) {
    record_constant(runtime, *outline.stencil, outline);
    return outline;
  }

  const Survey found = survey(runtime, matrix);
  if (csr != nullptr && found.bad_row != nowhere) check_pattern(runtime, *csr);
  record(runtime, matrix, found, outline);
  if (csr != nullptr && outline.stencil && outline.exactly_hermitian) {
    mirror_lower_points(*outline.stencil);
  }
  return outline;
}

#define SPILLWAY_INSTANTIATE(T) template Outline<T> analyse(Runtime&, const Matrix<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
