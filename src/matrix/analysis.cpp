#include "matrix/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "matrix/column_sums.hpp"
#include "matrix/couplings.hpp"
#include "matrix/find_stencil.hpp"
#include "matrix/miniature.hpp"
#include "matrix/overloaded.hpp"
#include "matrix/survey.hpp"
#include "memory/checks.hpp"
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
  outline.diagonal_dominates = found.diagonal_dominates;
  outline.uniform_diagonal = real.least >= real.greatest && imaginary.least >= imaginary.greatest;
  if (!found.row_scale.empty()) {
    outline.least_row_scale = found.row_scale.least;
    outline.greatest_row_scale = found.row_scale.greatest;
  }
  outline.rows_sum_to_zero = found.rows_sum_to_zero && matrix.rows() > 0;
  outline.columns_sum_to_zero = outline.rows_sum_to_zero && outline.hermitian;
  if (!outline.hermitian && outline.stencil &&
      std::abs(found.sum) <= 4 * epsilon_of<T> * found.absolute_sum) {
    outline.columns_sum_to_zero = columns_sum_to_zero(runtime, matrix, *outline.stencil);
  }
  const auto keeps_sign = [](const Span& parts) { return parts.least >= 0 || parts.greatest <= 0; };
  outline.is_generator = outline.rows_sum_to_zero && found.diagonal_dominates && keeps_sign(real) &&
                         keeps_sign(imaginary);
  if (found.first_zero_row != nowhere) outline.first_zero_row = found.first_zero_row;
  if (found.first_zero_diagonal != nowhere) outline.first_zero_diagonal = found.first_zero_diagonal;
}

template <Scalar T>
void record_constant(Runtime& runtime, const StencilOutline<T>& stencil, Outline<T>& outline) {
  const Miniature miniature({{stencil.grid.nx, stencil.grid.ny, stencil.grid.nz}, stencil.faces});
  const Matrix<T> small = miniature.stencil(stencil);
  Survey found = survey(runtime, small);
  for (Index* row : {&found.first_zero_row, &found.first_zero_diagonal, &found.bad_row}) {
    if (*row != nowhere) *row = miniature.original(*row);
  }
  if (found.bad_row != nowhere) found.bad_column = miniature.original(found.bad_column);
  record(runtime, small, found, outline);
}

template <Scalar T>
void check_arrays(Runtime& runtime, const Matrix<T>& matrix) {
  const auto check_indices = [&](const Indices& indices, std::string_view name) {
    indices.visit([&](const auto& array) { check_memory(runtime, array, name); });
  };
  std::visit(
      Overloaded{[&](const Csr<T>& csr) {
                   check_indices(csr.offsets(), "the array of row offsets");
                   check_indices(csr.column_indices(), "the array of column indices");
                   check_memory(runtime, csr.values(), "the array of matrix values");
                 },
                 [&](const Stencil<T>& stencil) {
                   for (const StencilPoint<T>& point : stencil.points()) {
                     if (const auto* weights = std::get_if<Elements<T>>(&point.weight)) {
                       check_memory(runtime, *weights, "an array of stencil weights");
                     }
                   }
                 },
                 [](const Operator<T>& user) {
                   if (user.size < 0) {
                     throw BadInput(fmt::format("an operator cannot have size {}.", user.size));
                   }
                   if (!user.apply) throw BadInput("the operator has no apply function.");
                 }},
      matrix.form());
}

template <Scalar T>
void check_constants(const StencilOutline<T>& stencil) {
  for (const PointOutline<T>& point : stencil.points) {
    if (is_finite(to_number(point.constant))) continue;
    throw BadInput(fmt::format("the weight of stencil point ({}, {}, {}) is NaN or infinite.",
                               point.dx, point.dy, point.dz));
  }
}

template <Scalar T>
void mirror_lower_points(StencilOutline<T>& stencil) {
  for (PointOutline<T>& point : stencil.points) {
    const bool lower = std::tuple(point.dz, point.dy, point.dx) < std::tuple(0, 0, 0);
    if (lower && point.kind == WeightKind::per_cell) point.kind = WeightKind::mirrored;
  }
}

template <Scalar T>
std::optional<StencilOutline<T>> stencil_within(Runtime& runtime, const Csr<T>& csr,
                                                double allowance) {
  const Index width = csr.offsets().width();
  const Index csr_bytes = csr.nonzeros() * (Index{sizeof(T)} + width) + csr.rows() * width;
  const double left_for_weights =
      allowance * static_cast<double>(csr_bytes) - sizeof(StencilRows<Number<T>>);
  if (csr.rows() != csr.columns() || !(left_for_weights > 0)) return std::nullopt;
  auto stencil = visit_rows(csr, [&](const auto& rows) {
    return find_stencil<T>(runtime, csr.place(), csr.rows(), rows);
  });
  if (stencil && static_cast<double>(stencil->varying_points() * csr.rows() * Index{sizeof(T)}) >=
                     left_for_weights) {
    return std::nullopt;
  }
  return stencil;
}

}  // namespace

template <Scalar T>
Outline<T> storage_outline(Runtime& runtime, const Matrix<T>& matrix) {
  check_arrays(runtime, matrix);
  Outline<T> outline;
  outline.rows = matrix.rows();
  outline.columns = matrix.columns();
  outline.place = matrix.place();
  outline.storage = Storage::user;
  if (const auto* csr = std::get_if<Csr<T>>(&matrix.form())) {
    outline.storage = Storage::csr;
    outline.entries = csr->nonzeros();
    outline.index_width = csr->offsets().width();
  } else if (const auto* stencil = std::get_if<Stencil<T>>(&matrix.form())) {
    outline.storage = Storage::stencil;
    outline.stencil = {stencil->grid(), stencil->faces(), {}};
    for (const StencilPoint<T>& point : stencil->points()) {
      const T* constant = std::get_if<T>(&point.weight);
      outline.stencil->points.push_back({point.dx, point.dy, point.dz,
                                         static_cast<WeightKind>(point.weight.index()),
                                         constant != nullptr ? *constant : T{}});
    }
  }
  return outline;
}

template <Scalar T>
Outline<T> analyse(Runtime& runtime, const Matrix<T>& matrix, double allowance) {
  Outline<T> outline = storage_outline(runtime, matrix);
  if (const auto* user = std::get_if<Operator<T>>(&matrix.form())) {
    outline.hermitian = user->hermitian;
    return outline;
  }
  const auto* csr = std::get_if<Csr<T>>(&matrix.form());
  if (csr != nullptr) {
    outline.longest_row = check_offsets(runtime, csr->offsets(), csr->nonzeros(), "row");
    outline.stencil = stencil_within(runtime, *csr, allowance);
  } else {
    check_constants(outline.stencil.value());
  }
  if (outline.stencil && outline.stencil->varying_points() == 0) {
    record_constant(runtime, *outline.stencil, outline);
  } else {
    const Survey found = survey(runtime, matrix);
    if (csr != nullptr && found.bad_row != nowhere) check_pattern(runtime, *csr);
    record(runtime, matrix, found, outline);
    outline.bandwidth = found.bandwidth;
  }
  if (!outline.stencil) return outline;
  outline.stencil->couplings = find_couplings(runtime, matrix, *outline.stencil, outline.hermitian);
  if (csr != nullptr && outline.exactly_hermitian) mirror_lower_points(*outline.stencil);
  return outline;
}

#define SPILLWAY_INSTANTIATE(T)                                    \
  template Outline<T> storage_outline(Runtime&, const Matrix<T>&); \
  template Outline<T> analyse(Runtime&, const Matrix<T>&, double);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
