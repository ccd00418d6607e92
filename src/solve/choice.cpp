#include "solve/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
std::vector<Method> methods_for(const Outline<T>& outline, const Options& options) {
  if (options.method != Method::automatic) return {options.method};
  const Operator<T>* inverse = options.preconditioner.template inverse<T>();
  if (!outline.hermitian || (inverse != nullptr && !inverse->hermitian)) {
    // GMRES without a restart cannot break down, and ends within n iterations.
    if (outline.rows <= options.restart) return {Method::gmres, Method::bicgstab};
    return {Method::bicgstab, Method::gmres};
  }
  const bool may_be_definite =
      outline.diagonal_of_one_sign || outline.storage == Storage::user || outline.first_zero_row;
  if (may_be_definite) return {Method::cg, Method::minres, Method::gmres};
  return {Method::minres, Method::gmres};
}

// Jacobi costs a vector and gains nothing where the diagonal is the same in almost every row.
template <Scalar T>
bool jacobi_helps(const Outline<T>& outline) {
  if (outline.storage == Storage::user || outline.uniform_diagonal) return false;
  return !outline.stencil || outline.stencil->varying_points() > 0;
}

// What a method needs even without a preconditioner. It squares A's scale, which must then stay far
// inside the range, and it loses rows that are smaller than the rounding of the others.
template <Scalar T>
std::optional<DiagonalKind> needed_scaling(const Outline<T>& outline) {
  const double greatest = outline.greatest_row_scale;
  if (outline.least_row_scale < epsilon_of<T> * greatest) return DiagonalKind::by_row;
  if (greatest > 0 && !is_moderate<T>(greatest)) return DiagonalKind::uniform;
  return std::nullopt;
}

// The cycle runs in single precision, whose range must hold the rows' scales and leave room.
template <Scalar T>
bool fits_single_precision(const Outline<T>& outline) {
  return outline.least_row_scale >= 1e-36 * outline.greatest_row_scale &&
         outline.least_row_scale > 1e-300;
}

template <Scalar T>
bool has_phases(const Outline<T>& outline) {
  return is_complex<T> && outline.hermitian && !outline.exactly_symmetric;
}

// Errors are smooth only where neighbours pull each other together, and do not turn each other.
template <Scalar T>
bool multigrid_helps(const Outline<T>& outline) {
  return outline.stencil &&
         outline.stencil->couplings.diffusion > (has_phases(outline) ? 0.995 : 0.1) &&
         fits_single_precision(outline);
}

template <Scalar T>
void require_multigrid(const Outline<T>& outline) {
  if (outline.rows == 0) return;
  if (outline.first_zero_diagonal && outline.first_zero_diagonal != outline.first_zero_row) {
    throw BadInput(
        fmt::format("multigrid cannot be used: row {} (counted from 0) has no diagonal "
                    "entry. Leave the preconditioner at auto.",
                    *outline.first_zero_diagonal));
  }
  if (!outline.stencil) {
    throw BadInput(
        "multigrid needs a matrix on a grid, and none was found in this one. Leave the "
        "preconditioner at auto.");
  }
  if (!fits_single_precision(outline)) {
    throw BadInput(
        fmt::format("multigrid works in single precision, which cannot hold rows from {:.3g} to "
                    "{:.3g} in size. Leave the preconditioner at auto.",
                    outline.least_row_scale, outline.greatest_row_scale));
  }
}

template <Scalar T>
Trial multigrid_trial(const Outline<T>& outline) {
  const StencilOutline<T>& stencil = outline.stencil.value();

  // On a diffusion matrix even a slow cycle beats a plain method. BiCGSTAB wanders for a while.
  if (stencil.couplings.dominant && !has_phases(outline))
    return {0.5, outline.hermitian ? 200 : 20};
  // Elsewhere it must beat a plain method, whose iterations grow with the grid's side.
  const Index side = std::max({stencil.grid.nx, stencil.grid.ny, stencil.grid.nz});
  return {0.25, std::clamp<Index>(side / 16, 8, 32)};
}

}  // namespace

double stencil_allowance(const Options& options) {
  const Preconditioner::Kind kind = options.preconditioner.kind();
  if (kind == Preconditioner::multigrid) return std::numeric_limits<double>::infinity();
  return kind == Preconditioner::automatic ? allowance_for_multigrid : 1;
}

template <Scalar T>
std::vector<Recipe> choose_recipes(const Outline<T>& outline, const Options& options) {
  Preconditioner::Kind kind = options.preconditioner.kind();
  const bool chosen_here = kind == Preconditioner::automatic;
  if (kind == Preconditioner::multigrid) require_multigrid(outline);
  if (outline.rows == 0 && kind == Preconditioner::multigrid) kind = Preconditioner::none;
  if (chosen_here) kind = jacobi_helps(outline) ? Preconditioner::jacobi : Preconditioner::none;

  std::vector<Recipe> recipes;
  const auto add = [&](Method method, Preconditioner::Kind preconditioner) {
    Recipe& recipe = recipes.emplace_back(Recipe{method, preconditioner});
    const bool needs_symmetry = method == Method::cg || method == Method::minres;
    if (preconditioner == Preconditioner::jacobi) {
      recipe.diagonal = needs_symmetry ? DiagonalKind::positive : DiagonalKind::plain;
    } else if (preconditioner == Preconditioner::none) {
      recipe.balanced = !needs_symmetry && outline.has_unlike_rows();
      if (!recipe.balanced) recipe.diagonal = needed_scaling(outline);
    }
  };
  const std::vector<Method> methods = methods_for(outline, options);
  if (chosen_here && multigrid_helps(outline)) {
    for (const Method method : methods) {
      // GMRES would keep twice its basis for a cycle that the others have found wanting.
      if (method == Method::gmres && method != methods.front()) continue;
      recipes.push_back({.method = method,
                         .preconditioner = Preconditioner::multigrid,
                         .trial = multigrid_trial(outline)});
    }
  }
  for (const Method method : methods) add(method, kind);
  // Jacobi can do harm where the diagonal says little about its row, and only a run without it can
  // show that A itself is singular.
  if (chosen_here && kind == Preconditioner::jacobi) {
    for (const Method method : methods) {
      if (method != Method::cg || methods.size() == 1) add(method, Preconditioner::none);
    }
  }
  return recipes;
}

template <Scalar T>
bool gpu_pays(const Outline<T>& outline, const Options& options, const Recipe& recipe) {
  constexpr double cuda_start_seconds = 0.3;
  constexpr double launch_seconds = 15e-6;
  constexpr double bus_rate = 10e9;
  constexpr double gpu_rate = 1e12;
  const double cpu_rate = std::min(10e9 * options.context.threads(), 100e9);

  // A Laplacian's plain iterations grow with the grid's side. Multigrid costs as much as a few.
  const auto rows = static_cast<double>(outline.rows);
  const bool flat = outline.stencil && outline.stencil->grid.nz == 1;
  double expected = flat ? 2 * std::sqrt(rows) : 4 * std::cbrt(rows);
  if (recipe.preconditioner == Preconditioner::multigrid) expected = 20;
  const double iterations =
      std::min(expected, static_cast<double>(options.max_iterations.value_or(1 << 30)));
  const double vector_bytes = rows * sizeof(T);
  const auto matrix_bytes = static_cast<double>(stored_bytes(outline));
  const double traffic = iterations * (10 * vector_bytes + matrix_bytes);
  return cuda_start_seconds + (matrix_bytes + 2 * vector_bytes) / bus_rate +
             iterations * launch_seconds + traffic / gpu_rate <
         traffic / cpu_rate;
}

#define SPILLWAY_INSTANTIATE(T)                                                   \
  template std::vector<Recipe> choose_recipes(const Outline<T>&, const Options&); \
  template bool gpu_pays(const Outline<T>&, const Options&, const Recipe&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
