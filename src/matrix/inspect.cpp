#include <algorithm>
#include <cmath>
#include <string>

#include "matrix/analysis.hpp"
#include "matrix/miniature.hpp"
#include "matrix/summed_entries.hpp"
#include "parallel/for_each.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

// A sum with its rounding errors kept beside it (Knuth's TwoSum).
struct AccurateSum {
  double rounded = 0;
  double error = 0;

  SPILLWAY_KERNEL void add(double term) {
    const double sum = rounded + term;
    const double taken = sum - rounded;
    error += (rounded - (sum - taken)) + (term - taken);
    rounded = sum;
  }
  SPILLWAY_KERNEL void merge(const AccurateSum& other) {
    add(other.rounded);
    error += other.error;
  }
  void merge_times(const AccurateSum& other, double count) {
    const double product = count * other.rounded;
    merge({product, std::fma(count, other.rounded, -product) + count * other.error});
  }
  [[nodiscard]] double value() const { return rounded + error; }
};

struct Sums {
  AccurateSum entries;
  AccurateSum squares;

  SPILLWAY_KERNEL void merge(const Sums& other) {
    entries.merge(other.entries);
    squares.merge(other.squares);
  }
};

// Powers of two that keep the sums from overflowing, and the squares from underflowing.
struct Scales {
  explicit Scales(double largest)
      : entries(largest > 0x1p900 ? 0x1p-64 : 1),
        squares(std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000))) {}

  double entries;
  double squares;
};

template <class Rows>
struct SumRows {
  using Totals = Sums;

  Rows rows;
  Scales scales;

  SPILLWAY_KERNEL void operator()(Index row, Sums& sums) const {
    for_each_summed_entry(rows, row, [&](Index /*column*/, typename Rows::Value value) {
      sums.entries.add(scales.entries * real_part(value));
      sums.squares.add(squared(scales.squares * widen(value)));
    });
  }
};

template <Scalar T>
Sums sum_constant(const StencilOutline<T>& stencil, Scales scales) {
  const Miniature miniature({{stencil.grid.nx, stencil.grid.ny, stencil.grid.nz}, stencil.faces});
  const SumRows<StencilRows<Number<T>>> sum_row{rows_of(miniature.stencil(stencil)), scales};
  Sums all;
  for (Index row = 0; row < miniature.rows(); ++row) {
    Sums one;
    sum_row(row, one);
    const auto copies = static_cast<double>(miniature.copies(row));
    all.entries.merge_times(one.entries, copies);
    all.squares.merge_times(one.squares, copies);
  }
  return all;
}

template <Scalar T>
std::string describe(const Outline<T>& outline) {
  if (!outline.stencil) return "general sparse";
  const StencilOutline<T>& stencil = *outline.stencil;
  const auto [nx, ny, nz] = stencil.grid;
  std::string text = stencil.varying_points() == 0 ? "constant " : "variable ";
  text.append(std::to_string(stencil.points.size())).append("-point stencil on a ");
  text.append(std::to_string(nx));
  if (ny == 1 && nz == 1) return text.append("-cell line");
  text.append("x").append(std::to_string(ny));
  if (nz != 1) text.append("x").append(std::to_string(nz));
  return text.append(" grid");
}

template <Scalar T>
Inspection measure(Runtime& runtime, const Matrix<T>& matrix, const Outline<T>& outline) {
  const auto* csr = std::get_if<Csr<T>>(&matrix.form());
  const Scales scales(outline.greatest_row_scale);
  const auto sum_rows = [&]<class Rows>(const Rows& rows) {
    return reduce(runtime, outline.place.value_or(on_host), {0, outline.rows},
                  SumRows<Rows>{rows, scales});
  };
  const Sums sums = outline.stencil && outline.stencil->varying_points() == 0
                        ? sum_constant(*outline.stencil, scales)
                        : visit_rows(matrix, sum_rows);
  return {.rows = outline.rows,
          .columns = outline.columns,
          .nonzeros =
              csr != nullptr ? csr->nonzeros() : count_entries(std::get<Stencil<T>>(matrix.form())),
          .symmetric = outline.exactly_symmetric,
          .hermitian = outline.exactly_hermitian,
          .structure = describe(outline),
          .grid = outline.stencil ? std::optional(outline.stencil->grid) : std::nullopt,
          .frobenius_norm = std::sqrt(sums.squares.value()) / scales.squares,
          .sum = sums.entries.value() / scales.entries};
}

}  // namespace

template <Scalar T>
Inspection inspect(const Matrix<T>& matrix, const Context& context) {
  Runtime& runtime = context.runtime();
  const Outline<T> outline = analyse(runtime, matrix, allowance_for_multigrid);
  if (outline.storage == Storage::user) {
    throw BadInput("an operator cannot be inspected, because its entries are unknown.");
  }
  const bool needs_sorting_room =
      outline.place == on_gpu && outline.longest_row > longest_searched_row;
  if (!needs_sorting_room) return measure(runtime, matrix, outline);
  const Matrix<T> copy = std::get<Csr<T>>(matrix.form()).to(on_host, context);
  return measure(runtime, copy, analyse(runtime, copy));
}

#define SPILLWAY_INSTANTIATE(T) template Inspection inspect(const Matrix<T>&, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
