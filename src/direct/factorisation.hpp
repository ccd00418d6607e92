#pragma once

#include <memory>
#include <span>

#include "direct/elimination.hpp"

// Eigen's factorisations, of a matrix that is already equilibrated and ordered.
namespace spillway::detail {

template <class W>
class Factorisation {
 public:
  Factorisation() = default;
  Factorisation(const Factorisation&) = delete;
  Factorisation& operator=(const Factorisation&) = delete;
  virtual ~Factorisation() = default;

  /// x holds the right-hand side, and then the solution.
  virtual void solve(std::span<W> x) const = 0;
};

/// How finely the matrix's own scalar type tells it from a singular one.
struct Resolution {
  /// A pivot under this may be nothing but rounding.
  double least_pivot;
  /// What is added to the diagonal of a matrix that proves singular. Refinement takes it out again.
  double shift;
  bool is_known_singular;
  /// Whether each connected part of the matrix has a null vector without a zero in it.
  bool floats = false;
};

template <class W>
struct Factorised {
  /// Null if it failed.
  std::unique_ptr<Factorisation<W>> factors;
  bool seems_singular = false;
  /// Whether it failed for want of room under its ceiling.
  bool outgrew = false;
};

/// The columns that LU updates together. Wide panels pay only where columns are long.
[[nodiscard]] inline int panel_width(const Fill& fill, Index rows) {
  return fill.entries > 32 * static_cast<double>(rows) ? 8 : 2;
}

/// Without pivoting, for a Hermitian matrix. It is stable if that is definite, and else a gamble.
template <class W>
[[nodiscard]] Factorised<W> factorise_ldlt(const HostRows<W>& matrix, const Resolution& resolution);

/// Its solution is (AᴴA + δ)⁻¹Aᴴ b, for a δ just above rounding.
template <class W>
[[nodiscard]] Factorised<W> factorise_normal_equations(const HostRows<W>& matrix,
                                                       const Resolution& resolution);

template <class W>
[[nodiscard]] Factorised<W> factorise_lu(const HostRows<W>& matrix, const Elimination& elimination,
                                         const Resolution& resolution);

}  // namespace spillway::detail
