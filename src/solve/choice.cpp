#include "solve/choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "direct/estimate.hpp"
#include "direct/factors.hpp"
#include "solve/multigrid_choice.hpp"
#include "solve/settings.hpp"
#include "tridiagonal/method.hpp"

namespace spillway::detail {
namespace {

/// Why a preconditioner is tried, and what it must show. `Recipe` explains them.
struct Terms {
  const char* reason;
  std::optional<Trial> trial{};
  double grace = 0;
};

template <Scalar T>
bool seems_definite(const Outline<T>& outline) {
  return outline.hermitian && outline.diagonal_of_one_sign;
}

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

bool describes_a_system(const Nodes& nodes) {
  return nodes.unknowns || nodes.coordinates.size() > 0 || nodes.near_null_vectors.size() > 0;
}

// Any factors of this size are quick.
constexpr Index small_rows = 500;

/// The recipes for one matrix, in the order in which they are added.
template <Scalar T>
class Menu {
 public:
  Menu(const Outline<T>& outline, const Options& options)
      : outline_(outline), methods_(methods_for(outline, options)) {}

  /// With each of the matrix's methods but those `unwanted`. A forced method is never left out.
  void add(Preconditioner::Kind kind, const Terms& terms,
           std::initializer_list<Method> unwanted = {}) {
    for (const Method method : methods_) {
      if (methods_.size() == 1 || std::ranges::count(unwanted, method) == 0) {
        add_one(method, kind, terms);
      }
    }
  }

  /// For an indefinite matrix, ILU is at its best where it need not be positive definite.
  void add_ilu(const Terms& terms) {
    if (methods_.size() == 1) return add_one(methods_.front(), Preconditioner::ilu, terms);
    add_one(seems_definite(outline_) ? Method::cg : Method::bicgstab, Preconditioner::ilu, terms);
    add_one(outline_.hermitian ? Method::minres : Method::gmres, Preconditioner::ilu, terms);
  }

  void add_plain() {
    if (!jacobi_helps(outline_)) return add(Preconditioner::none, {"it needs the least memory"});
    add(Preconditioner::jacobi, {"it needs little memory"});
    // Only a run without it can show that A itself is singular.
    add(Preconditioner::none, {"the diagonal may say little about its row"}, {Method::cg});
  }

  void add_direct(const char* reason) {
    for (const auto& [rung, why] :
         {std::pair{Rung::quick, reason}, std::pair{Rung::careful, "partial pivoting is safer"},
          std::pair{Rung::least_squares, "least squares can solve a singular system"}}) {
      Recipe& recipe = recipes.emplace_back(Recipe{Method::direct});
      recipe.balanced = outline_.has_unlike_rows();
      recipe.reason = why;
      recipe.rung = rung;
    }
  }

  void add_tridiagonal(const char* reason) {
    recipes.emplace_back(Recipe{Method::tridiagonal}).reason = reason;
  }

  std::vector<Recipe> recipes;

 private:
  void add_one(Method method, Preconditioner::Kind kind, const Terms& terms) {
    Recipe& recipe = recipes.emplace_back(recipe_for(outline_, method, kind));
    recipe.reason = terms.reason;
    recipe.trial = terms.trial;
    recipe.grace = terms.grace;
  }

  const Outline<T>& outline_;
  std::vector<Method> methods_;
};

template <Scalar T>
void add_iterations(Menu<T>& menu, const Outline<T>& outline, Dominance dominance,
                    const Options& options) {
  if (outline.storage == Storage::user) return menu.add_plain();
  const bool is_large = outline.rows >= large_rows;
  const std::optional<Trial> grid_trial = multigrid_trial(outline);
  const auto add_amg = [&](const char* reason) {
    menu.add(Preconditioner::amg,
             {reason, Trial{0.5, outline.hermitian ? 100 : 20}, is_large ? 400.0 : 0.0},
             {Method::minres, Method::gmres});
  };

  const bool amg_leads = describes_a_system(options.nodes)
                             ? amg_can_run(outline)
                             : seems_interleaved(outline) && amg_helps(outline, dominance);
  if (amg_leads) add_amg("the unknowns belong to nodes");
  // GMRES would keep twice its basis for a cycle that the others have found wanting.
  if (grid_trial) {
    const double grace = is_plain_diffusion(outline) ? 160 : 0;
    menu.add(Preconditioner::multigrid,
             {"the matrix is diffusion on a grid", grid_trial, is_large ? 400.0 : grace},
             {Method::gmres});
  } else if (dominance.strong) {
    menu.add(jacobi_helps(outline) ? Preconditioner::jacobi : Preconditioner::none,
             {"the diagonal dominates", Trial{0.1, 20}, 80}, {Method::minres, Method::gmres});
  }
  if (!amg_leads && amg_helps(outline, dominance)) add_amg("the matrix is like diffusion");
  // On a grid, plain iterations read little or nothing of the matrix.
  if (outline.stencil) menu.add_plain();
  if (outline.rows <= std::numeric_limits<std::int32_t>::max() &&
      (options.method != Method::cg || seems_definite(outline))) {
    menu.add_ilu({"it suits a general matrix", Trial{0.5, seems_definite(outline) ? 200 : 50}});
  }
  if (!outline.stencil) menu.add_plain();
}

template <Scalar T>
void add_all_that_suit(Menu<T>& menu, const Outline<T>& outline, Dominance dominance,
                       const Options& options) {
  const bool may_factorise = options.method == Method::automatic && !options.fixed_iterations &&
                             outline.storage != Storage::user;
  if (may_factorise && is_tridiagonal(outline) && !is_known_singular(outline))
    menu.add_tridiagonal("the matrix is tridiagonal");
  const bool is_small = outline.rows <= small_rows;
  // A long band of diffusion takes multigrid no longer, and a tenth of the memory.
  const bool is_thin = is_narrow(outline) && !dominance.strong && outline.place != on_gpu &&
                       !(outline.rows >= large_rows && is_plain_diffusion(outline));
  const bool factorises_first =
      may_factorise && asked_device(options) != Device::gpu && (is_small || is_thin);
  if (factorises_first) menu.add_direct(is_small ? "the system is small" : "the matrix is narrow");
  add_iterations(menu, outline, dominance, options);
  if (may_factorise && !factorises_first) menu.add_direct("iterating would be slower, or fail");
}

}  // namespace

double stencil_allowance(const Options& options) {
  const Preconditioner::Kind kind = options.preconditioner.kind();
  if (kind == Preconditioner::multigrid) return std::numeric_limits<double>::infinity();
  return kind == Preconditioner::automatic ? allowance_for_multigrid : 1;
}

template <Scalar T>
std::vector<Recipe> choose_recipes(const Outline<T>& outline, Dominance dominance,
                                   const Options& options) {
  Menu<T> menu(outline, options);
  const Preconditioner::Kind asked = options.preconditioner.kind();
  const Terms forced{"it was asked for"};
  if (outline.rows == 0) {
    menu.add(Preconditioner::none, {"there is nothing to solve"});
  } else if (options.method == Method::direct) {
    menu.add_direct(forced.reason);
  } else if (options.method == Method::tridiagonal) {
    if (!is_tridiagonal(outline)) {
      throw BadInput(
          "the tridiagonal solver needs a matrix whose entries lie on or beside the diagonal, or a "
          "periodic stencil on a line. Leave the method at auto.");
    }
    menu.add_tridiagonal(forced.reason);
  } else if (asked == Preconditioner::ilu) {
    menu.add_ilu(forced);
  } else if (asked != Preconditioner::automatic) {
    if (asked == Preconditioner::multigrid) require_multigrid(outline);
    if (asked == Preconditioner::amg) require_amg(outline);
    menu.add(asked, forced);
  } else {
    add_all_that_suit(menu, outline, dominance, options);
  }
  for (Recipe& recipe : menu.recipes)
    recipe.is_roomy = dominance.layered && recipe.preconditioner == Preconditioner::amg;
  return std::move(menu.recipes);
}

double iteration_ration(const Elimination& factors, int solves, bool is_held_on_gpu) {
  if (factors.seconds > longest_unasked_factorisation) return std::numeric_limits<double>::max();
  if (is_held_on_gpu) return 0.1 + 5 * factors.seconds;
  // There is too little to gain.
  if (factors.seconds < 3e-3) return 0;
  // Iterations seldom suit a matrix that needs pivots off its diagonal.
  const int parts = factors.factoring == Factoring::column_lu ? 12 : 4;
  return factors.seconds / std::max(parts, solves) + factors.solve_seconds;
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::vector<Recipe> choose_recipes(const Outline<T>&, Dominance, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
