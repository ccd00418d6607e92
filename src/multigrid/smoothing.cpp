#include "multigrid/smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace spillway::detail {

Smoothing chebyshev_smoothing(int steps, const Spectrum& spectrum) {
  const double centre = (spectrum.greatest + spectrum.least) / 2;
  const double radius = spectrum.greatest - centre;
  const double focus =
      std::sqrt(std::max(0.0, radius * radius - spectrum.height * spectrum.height));
  struct Root {
    double value;
    double remoteness;
  };
  std::vector<Root> roots;
  for (int k = 0; k < steps; ++k) {
    const double value = centre + focus * std::cos(std::numbers::pi * (k + 0.5) / steps);
    roots.push_back({value, value});
  }

  // Taking the root farthest from those before (Leja's order) keeps rounding errors from growing.
  Smoothing smoothing{.steps = steps};
  for (int step = 0; step < steps; ++step) {
    const auto next = std::ranges::max_element(roots, {}, &Root::remoteness);
    const double taken = next->value;
    roots.erase(next);
    smoothing.weights.at(step) = static_cast<float>(1 / taken);
    for (Root& root : roots) root.remoteness *= std::abs(root.value - taken);
  }
  return smoothing;
}

}  // namespace spillway::detail
