#pragma once

#include <cstdint>
#include <vector>

#include "direct/fill.hpp"

namespace spillway::detail {

/// The direct solver's attempts, in their order. Refinement shows whether one was good enough.
enum class Rung : std::uint8_t {
  /// Pivots stay on the diagonal where they can, which keeps the factors small.
  quick,
  /// Partial pivoting.
  careful,
  /// AᴴA, slightly shifted, which finds a solution of a singular system whatever its structure.
  least_squares,
};

enum class Factoring : std::uint8_t {
  ldlt,
  /// LU in an order made for A + Aᵀ.
  diagonal_lu,
  /// LU in an order made for AᵀA.
  column_lu,
  normal_equations,
};

[[nodiscard]] inline bool is_lu(Factoring factoring) {
  return factoring == Factoring::diagonal_lu || factoring == Factoring::column_lu;
}

/// How a matrix is to be factorised, and what that takes. Until there is an order, the figures are
/// low estimates.
struct Elimination {
  Rung rung = Rung::quick;
  Factoring factoring = Factoring::ldlt;
  std::vector<int> order;
  Fill fill;
  /// The most that the arrays of L and U may grow to.
  double factor_bytes = 0;
  /// The ceiling on all host memory: those, the copies of A, and work space.
  double bytes = 0;
  /// On one core, from counted operations: to analyse and factorise, and for each right-hand side.
  double seconds = 0;
  double solve_seconds = 0;
  /// Whether 32-bit indices can count the factors.
  bool is_countable = true;

  [[nodiscard]] bool is_complete() const { return !order.empty() && is_countable; }
};

}  // namespace spillway::detail
