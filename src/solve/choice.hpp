#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "direct/elimination.hpp"
#include "krylov/inverse.hpp"
#include "matrix/analysis.hpp"
#include "solve/dominance.hpp"
#include "spillway/options.hpp"

// The policy of `auto`: which methods to try, and how long to iterate before factorising.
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
  /// The work, in plain iterations, that it may do before the cost of factors is looked into.
  double grace = 0;
  /// Why it is tried, for the report.
  const char* reason = "";
  /// Whether algebraic multigrid gets room for levels that shrink slowly.
  bool is_roomy = false;
  /// For the direct solver. The elimination is filled in when it is planned.
  Rung rung = Rung::quick;
  std::shared_ptr<const Elimination> elimination{};

  [[nodiscard]] bool iterates() const {
    return method != Method::direct && method != Method::tridiagonal;
  }
  /// Whether it holds nothing but vectors.
  [[nodiscard]] bool is_lean() const {
    return iterates() && preconditioner != Preconditioner::multigrid &&
           preconditioner != Preconditioner::amg && preconditioner != Preconditioner::ilu;
  }
  [[nodiscard]] bool holds_the_same_as(const Recipe& other) const {
    return preconditioner == other.preconditioner && is_lean() == other.is_lean();
  }
};

/// From here on, ordering a matrix to learn the cost of its factors takes about as long as a good
/// preconditioner needs for the whole solve.
inline constexpr Index large_rows = 50'000;
/// In reckoned seconds. `auto` leaves a longer one for the caller to ask for.
inline constexpr double longest_unasked_factorisation = 600;

/// How large a stencil found in a CSR matrix may be, beside the matrix, and still be worth using.
[[nodiscard]] double stencil_allowance(const Options& options);

/// What to try, in order. Throws `BadInput` if a multigrid is asked for and cannot be had.
template <Scalar T>
[[nodiscard]] std::vector<Recipe> choose_recipes(const Outline<T>& outline, Dominance dominance,
                                                 const Options& options);

/// The reckoned seconds that a solve may spend on iterations while it could factorise instead.
[[nodiscard]] double iteration_ration(const Elimination& factors, int solves, bool is_held_on_gpu);

}  // namespace spillway::detail
