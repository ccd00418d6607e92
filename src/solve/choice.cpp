#include "solve/choice.hpp"

#include <algorithm>
#include <cmath>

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
  const double safe = sizeof(Real<T>) == sizeof(float) ? 1e9 : 1e60;
  if (greatest > safe || (greatest < 1 / safe && greatest > 0)) return DiagonalKind::uniform;
  return std::nullopt;
}

}  // namespace

template <Scalar T>
std::vector<Recipe> choose_recipes(const Outline<T>& outline, const Options& options) {
  Preconditioner::Kind kind = options.preconditioner.kind();
  const bool chosen_here = kind == Preconditioner::automatic;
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
bool gpu_pays(const Outline<T>& outline, const Options& options) {
  constexpr double cuda_start_seconds = 0.3;
  constexpr double launch_seconds = 15e-6;
  constexpr double bus_rate = 10e9;
  constexpr double gpu_rate = 1e12;
  const double cpu_rate = std::min(10e9 * options.context.threads(), 100e9);

  // A Laplacian's iterations grow with the grid's side.
  const auto rows = static_cast<double>(outline.rows);
  const bool flat = outline.stencil && outline.stencil->grid.nz == 1;
  const double iterations = std::min(flat ? 2 * std::sqrt(rows) : 4 * std::cbrt(rows),
                                     static_cast<double>(options.max_iterations.value_or(1 << 30)));
  const double vector_bytes = rows * sizeof(T);
  const auto matrix_bytes = static_cast<double>(stored_bytes(outline));
  const double traffic = iterations * (10 * vector_bytes + matrix_bytes);
  return cuda_start_seconds + (matrix_bytes + 2 * vector_bytes) / bus_rate +
             iterations * launch_seconds + traffic / gpu_rate <
         traffic / cpu_rate;
}

#define SPILLWAY_INSTANTIATE(T)                                                   \
  template std::vector<Recipe> choose_recipes(const Outline<T>&, const Options&); \
  template bool gpu_pays(const Outline<T>&, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
