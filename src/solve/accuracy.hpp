#pragma once

#include <algorithm>
#include <cmath>

#include "solve/iterate.hpp"

namespace spillway::detail {

/// value/goal, where nothing meets even a goal of nothing.
[[nodiscard]] inline double ratio(double value, double goal) {
  return value == 0 ? 0 : value / goal;
}

/// Judges residuals against the tolerances, and against what rounding allows.
struct Accuracy {
  double tolerance = 0;
  double absolute_tolerance = 0;
  double epsilon = 0;
  /// About ‖A‖₂ once each row is divided by its largest entry, and the largest entry of all.
  double scaled_matrix_norm = 1;
  double matrix_scale = 1;
  Norms b;

  /// Both norms as shares of b's.
  [[nodiscard]] Norms relative(const Norms& residual) const {
    const double plain = ratio(residual.plain, b.plain);
    const bool has_scaled = b.scaled > 0 && std::isfinite(b.scaled);
    return {plain, has_scaled ? ratio(residual.scaled, b.scaled) : plain, {}};
  }

  [[nodiscard]] double worse_relative(const Norms& residual) const {
    const Norms shares = relative(residual);
    return std::max(shares.plain, shares.scaled);
  }

  /// By what factor a residual misses the tolerances; at most 1 if it meets them.
  [[nodiscard]] double excess(const Norms& residual) const {
    return std::min(ratio(residual.plain, absolute_tolerance),
                    ratio(worse_relative(residual), tolerance));
  }

  /// What rounding alone makes of A v for a v of this norm.
  [[nodiscard]] Norms product_noise(double norm) const {
    const double scaled = 2 * epsilon * scaled_matrix_norm * norm;
    return {scaled * matrix_scale, scaled, {}};
  }

  /// The residual that a direct solver may leave with an x of this norm.
  [[nodiscard]] Norms residual_noise(double x_norm) const {
    const Norms noise = product_noise(x_norm);
    return {noise.plain + 2 * epsilon * b.plain, noise.scaled + 2 * epsilon * b.scaled, {}};
  }

  [[nodiscard]] bool at_rounding_level(const Norms& residual, double x_norm) const {
    const Norms noise = residual_noise(x_norm);
    return residual.plain <= noise.plain && residual.scaled <= noise.scaled;
  }

  /// Whether a residual, found without rounding x, is so far below the `rounded` one that only x's
  /// precision can be in the way. A system with no solution never gets there.
  [[nodiscard]] bool shows_solution(const Norms& unrounded, const Norms& rounded) const {
    const double allowed =
        std::clamp(3 * std::sqrt(epsilon) * worse_relative(rounded), 8 * epsilon, 0.01);
    return excess(unrounded) <= 2 || worse_relative(unrounded) <= allowed;
  }

  /// The noise in a correction's product, as a share of the residual that it was to remove. Near 1,
  /// A maps the correction to nothing but rounding.
  [[nodiscard]] double doubt(double correction_norm, const Norms& residual) const {
    const Norms noise = product_noise(correction_norm);
    return std::min(ratio(noise.plain, residual.plain), ratio(noise.scaled, residual.scaled));
  }
};

}  // namespace spillway::detail
