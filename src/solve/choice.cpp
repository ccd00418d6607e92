#include "solve/choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/multigrid_choice.hpp"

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

template <Scalar T>
Recipe recipe_for(const Outline<T>& outline, Method method, Preconditioner::Kind preconditioner) {
  Recipe recipe{method, preconditioner};
  const bool needs_symmetry = method == Method::cg || method == Method::minres;
  if (preconditioner == Preconditioner::jacobi) {
    recipe.diagonal = needs_symmetry ? DiagonalKind::positive : DiagonalKind::plain;
  } else if (preconditioner == Preconditioner::none) {
    recipe.balanced = !needs_symmetry && outline.has_unlike_rows();
    if (!recipe.balanced) recipe.diagonal = needed_scaling(outline);
  }
  return recipe;
}

}  // namespace

double stencil_allowance(const Options& options) {
  const Preconditioner::Kind kind = options.preconditioner.kind();
  if (kind == Preconditioner::multigrid) return std::numeric_limits<double>::infinity();
  return kind == Preconditioner::automatic ? allowance_for_multigrid : 1;
}

template <Scalar T>
std::vector<Recipe> choose_recipes(const Outline<T>& outline, const Options& options) {
  const std::vector<Method> methods = methods_for(outline, options);
  std::vector<Recipe> recipes;
  const auto add_each = [&](Preconditioner::Kind kind, std::optional<Method> except = {}) {
    for (const Method method : methods) {
      if (method != except || methods.size() == 1)
        recipes.push_back(recipe_for(outline, method, kind));
    }
  };
  const Preconditioner::Kind asked =
      outline.rows > 0 ? options.preconditioner.kind() : Preconditioner::none;
  if (asked == Preconditioner::multigrid) require_multigrid(outline);
  if (asked != Preconditioner::automatic) {
    add_each(asked);
    return recipes;
  }

  if (const std::optional<Trial> trial = multigrid_trial(outline)) {
    // GMRES would keep twice its basis for a cycle that the others have found wanting.
    add_each(Preconditioner::multigrid, Method::gmres);
    for (Recipe& recipe : recipes) recipe.trial = trial;
  }
  if (jacobi_helps(outline)) {
    add_each(Preconditioner::jacobi);
    // Jacobi can do harm where the diagonal says little about its row, and only a run without it
    // can show that A itself is singular.
    add_each(Preconditioner::none, Method::cg);
  } else {
    add_each(Preconditioner::none);
  }
  return recipes;
}

template <Scalar T>
bool gpu_pays(const Outline<T>& outline, const Options& options, const Recipe& recipe, int solves) {
  const double cuda_start_seconds = options.context.runtime().gpu_started() ? 0 : 0.3;
  constexpr double launch_seconds = 30e-6;
  constexpr double waiting_seconds = 2e-3;
  constexpr double bus_rate = 20e9;
  constexpr double gpu_rate = 1e12;
  const double cpu_rate = std::min(10e9 * options.context.threads(), 100e9);

  // A Laplacian's plain iterations grow with the grid's side. Multigrid, with its set-up and its
  // fresh pages, costs as much as a few dozen.
  const auto rows = static_cast<double>(outline.rows);
  const bool flat = outline.stencil && outline.stencil->grid.nz == 1;
  double expected = flat ? 2 * std::sqrt(rows) : 4 * std::cbrt(rows);
  if (recipe.preconditioner == Preconditioner::multigrid) {
    expected = outline.stencil.value().varying_points() > 0 ? 60 : 30;
  }
  const double iterations =
      std::min(expected, static_cast<double>(options.max_iterations.value_or(1 << 30)));
  const double vector_bytes = rows * sizeof(T);
  const auto matrix_bytes = static_cast<double>(stored_bytes(outline));
  const double traffic = iterations * (10 * vector_bytes + matrix_bytes);
  return (cuda_start_seconds + matrix_bytes / bus_rate) / solves + waiting_seconds +
             2 * vector_bytes / bus_rate + iterations * launch_seconds + traffic / gpu_rate <
         traffic / cpu_rate;
}

#define SPILLWAY_INSTANTIATE(T)                                                   \
  template std::vector<Recipe> choose_recipes(const Outline<T>&, const Options&); \
  template bool gpu_pays(const Outline<T>&, const Options&, const Recipe&, int);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
