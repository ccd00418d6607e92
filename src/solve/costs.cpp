#include "solve/costs.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/analysis.hpp"

namespace spillway::detail {
namespace {

// For all the kernels of one plain iteration.
constexpr double launch_seconds = 30e-6;
constexpr double gpu_rate = 1e12;

// In plain iterations: to set it up, and for an iteration of CG with it.
std::pair<double, double> weights_of(Preconditioner::Kind kind, bool is_constant) {
  switch (kind) {
    case Preconditioner::multigrid:
      return is_constant ? std::pair{10.0, 3.0} : std::pair{25.0, 5.0};
    case Preconditioner::amg:
      return {40, 4};
    case Preconditioner::ilu:
      return {40, 3};
    default:
      return {4, 1};
  }
}

}  // namespace

template <Scalar T>
IterationCosts iteration_costs(const Outline<T>& outline, const Recipe& recipe, Place device) {
  const auto rows = static_cast<double>(outline.rows);
  // A stencil found in a CSR matrix multiplies by its zeros too.
  const Index varying = outline.stencil ? outline.stencil->varying_points() : 0;
  const auto entries = static_cast<double>(std::max(entry_count(outline), varying * outline.rows));
  const double traffic = 10 * rows * sizeof(T) + static_cast<double>(stored_bytes(outline));
  // One core, as the factors have: the choice must not depend on the number of threads.
  const double plain = device == on_gpu
                           ? launch_seconds + traffic / gpu_rate
                           : 1e-6 + (is_complex<T> ? 2.5 : 1) * (0.6e-9 * entries + 3e-9 * rows);
  auto [set_up, iteration] =
      weights_of(recipe.preconditioner, outline.stencil && outline.stencil->varying_points() == 0);
  if (recipe.method == Method::bicgstab) iteration *= 2;
  if (recipe.method == Method::minres) iteration += 0.3;
  if (recipe.method == Method::gmres) iteration += 2;
  return {plain, set_up * plain, iteration * plain};
}

template <Scalar T>
bool gpu_pays(const Outline<T>& outline, const Options& options, const Recipe& recipe, int solves) {
  if (!recipe.iterates()) return false;
  const double cuda_start_seconds = options.context.runtime().gpu_started() ? 0 : 0.3;
  constexpr double waiting_seconds = 2e-3;
  constexpr double bus_rate = 20e9;
  const double cpu_rate = std::min(10e9 * options.context.threads(), 100e9);

  // A Laplacian's plain iterations grow with the grid's side. Multigrid, with its set-up and its
  // fresh pages, costs as much as a few dozen.
  const auto rows = static_cast<double>(outline.rows);
  const bool flat = outline.stencil && outline.stencil->grid.nz == 1;
  double expected = flat ? 2 * std::sqrt(rows) : 4 * std::cbrt(rows);
  if (recipe.preconditioner == Preconditioner::multigrid) {
    expected = outline.stencil.value().varying_points() > 0 ? 60 : 30;
  }
  if (recipe.preconditioner == Preconditioner::amg) expected = 120;
  if (recipe.grace > 0 && recipe.is_lean()) expected = std::min(expected, recipe.grace);
  const double iterations =
      std::min(expected, static_cast<double>(options.max_iterations.value_or(1 << 30)));
  const double vector_bytes = rows * sizeof(T);
  const auto matrix_bytes = static_cast<double>(stored_bytes(outline));
  const double traffic = iterations * (10 * vector_bytes + matrix_bytes);
  return (cuda_start_seconds + matrix_bytes / bus_rate) / solves + waiting_seconds +
             2 * vector_bytes / bus_rate + iterations * launch_seconds + traffic / gpu_rate <
         traffic / cpu_rate;
}

#define SPILLWAY_INSTANTIATE(T)                                                     \
  template IterationCosts iteration_costs(const Outline<T>&, const Recipe&, Place); \
  template bool gpu_pays(const Outline<T>&, const Options&, const Recipe&, int);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
