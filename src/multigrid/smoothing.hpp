#pragma once

#include <array>

namespace spillway::detail {

/// Steps of weighted Jacobi, x += weight·D⁻¹(f − A x), before a coarse correction and again after.
struct Smoothing {
  static constexpr int most_steps = 16;

  /// Even.
  int steps = 2;
  std::array<float, most_steps> weights{1, 1};
};

/// The eigenvalues of D⁻¹A that a smoother must damp: an ellipse about the real axis.
struct Spectrum {
  double least;
  double greatest;
  double height;
};

/// The weights whose product is least on `spectrum`: one over the roots of a Chebyshev polynomial.
[[nodiscard]] Smoothing chebyshev_smoothing(int steps, const Spectrum& spectrum);

}  // namespace spillway::detail
