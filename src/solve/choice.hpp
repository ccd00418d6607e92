#pragma once

#include <optional>
#include <vector>

#include "krylov/inverse.hpp"
#include "matrix/analysis.hpp"
#include "spillway/options.hpp"

// The policy of `auto`: which methods to try, and whether the GPU is worth starting.
namespace spillway::detail {

struct Recipe {
  Method method = Method::automatic;
  Preconditioner::Kind preconditioner = Preconditioner::none;
  /// The diagonal scaling that carries it out, if any.
  std::optional<DiagonalKind> diagonal{};
  /// Whether the method sees each row divided by its largest magnitude.
  bool balanced = false;
  /// Set if `auto` is not sure that the preconditioner helps: the iterations that it may take to
  /// halve the residual.
  std::optional<Index> trial{};
};

/// What to try, in order. Throws `BadInput` if multigrid is asked for and cannot be had.
template <Scalar T>
[[nodiscard]] std::vector<Recipe> choose_recipes(const Outline<T>& outline, const Options& options);

/// Whether a job that lies on the host should end sooner on the GPU, with starting CUDA and the
/// copies counted. It does not ask whether CUDA has started, so that a call's bits never depend on
/// the calls before it.
template <Scalar T>
[[nodiscard]] bool gpu_pays(const Outline<T>& outline, const Options& options,
                            const Recipe& recipe);

}  // namespace spillway::detail
