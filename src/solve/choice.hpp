#pragma once

#include <optional>
#include <vector>

#include "krylov/inverse.hpp"
#include "matrix/analysis.hpp"
#include "spillway/options.hpp"

// The policy of `auto`: which methods to try, and whether the GPU is worth starting.
namespace spillway::detail {

/// What a preconditioner must show to stay: the residual falls to `progress` times what it was
/// within `patience` iterations, again and again.
struct Trial {
  double progress;
  Index patience;
};

struct Recipe {
  Method method = Method::automatic;
  Preconditioner::Kind preconditioner = Preconditioner::none;
  /// The diagonal scaling that carries it out, if any.
  std::optional<DiagonalKind> diagonal{};
  /// Whether the method sees each row divided by its largest magnitude.
  bool balanced = false;
  /// Set if `auto` chose a preconditioner that may not help.
  std::optional<Trial> trial{};
};

/// How large a stencil found in a CSR matrix may be, beside the matrix, and still be worth using.
[[nodiscard]] double stencil_allowance(const Options& options);

/// What to try, in order. Throws `BadInput` if multigrid is asked for and cannot be had.
template <Scalar T>
[[nodiscard]] std::vector<Recipe> choose_recipes(const Outline<T>& outline, const Options& options);

/// Whether so many solves of a system that lies on the host should end sooner on the GPU, with the
/// copies counted, and starting CUDA if that is still to do.
template <Scalar T>
[[nodiscard]] bool gpu_pays(const Outline<T>& outline, const Options& options, const Recipe& recipe,
                            int solves);

}  // namespace spillway::detail
