#include "multigrid/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spillway::detail {
namespace {

// Jacobi smooths only along the axes that are about as strong as the strongest.
constexpr double least_strength_to_halve = 0.4;
// A level whose row sums are this share of its diagonal is solved by smoothing alone.
constexpr double dominance_to_end = 0.25;
constexpr double drift_to_smooth_more = 0.3;

/// Follows a typical row down the levels.
class Scheduler {
 public:
  Scheduler(const Lattice& finest, const Couplings& couplings, bool is_constant)
      : finest_(finest), lattice_(finest), row_(couplings), is_constant_(is_constant) {
    std::ranges::replace(lattice_.faces, Boundary::neumann, Boundary::dirichlet);
  }

  [[nodiscard]] LevelShape shape() const {
    LevelShape shape{lattice_, {}, {}};
    std::array<double, 3> sizes{};
    for (int axis = 0; axis < 3; ++axis)
      sizes[axis] = lattice_.extent[axis] > 1 && axis != row_.line_axis ? size(axis) : 0;
    const double strongest = std::ranges::max(sizes);
    if (strongest == 0) return shape;

    const double diagonal = std::reduce(sizes.begin(), sizes.end(), row_.shift);
    const double dominance = row_.shift / diagonal;
    // A sample may have missed rows that are less dominant.
    Spectrum rough{dominance, is_constant_ ? 2 - dominance : 2, row_.drift * (1 - dominance)};
    if (dominance >= dominance_to_end && lattice_.cells() < finest_.cells()) {
      shape.smoothing = chebyshev_smoothing(dominance < 0.6 ? 4 : 2, rough);
      return shape;
    }
    double weakest = strongest;
    for (int axis = 0; axis < 3; ++axis) {
      shape.halves[axis] = sizes[axis] >= least_strength_to_halve * strongest;
      if (shape.halves[axis]) weakest = std::min(weakest, sizes[axis]);
    }
    const int steps = smoothing_steps();
    // A constant stencil's coarse levels have uneven walls, where rough errors have less energy.
    const double reach = is_constant_ && lattice_.cells() < finest_.cells() ? 0.6 : 1;
    rough.least += reach * weakest / diagonal * 4 / (steps * steps);
    shape.smoothing = chebyshev_smoothing(steps, rough);
    return shape;
  }

  void coarsen(const std::array<bool, 3>& halves) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!halves[axis]) continue;
      const double divisor = 2 * size(axis);
      row_.strong[axis] *= row_.strong[axis] / divisor;
      row_.weak[axis] *= row_.weak[axis] / divisor;
      has_seam_ = has_seam_ || (lattice_.wraps(axis) && lattice_.extent[axis] % 2 == 1);
      lattice_ = halved(lattice_, axis);
      if (lattice_.extent[axis] > 1 || !is_constant_) continue;
      for (const int face : {2 * axis, 2 * axis + 1}) {
        if (finest_.faces[face] == Boundary::dirichlet) row_.shift += row_.weak[axis];
      }
    }
    row_.drift = 2 * row_.drift / (1 + row_.drift * row_.drift);
  }

 private:
  [[nodiscard]] double size(int axis) const { return row_.strong[axis] + row_.weak[axis]; }

  // Coarse grids lose small inclusions and blur the flow. Smoothing makes up for that, and costs
  // little there: the steps double as the spacing does.
  [[nodiscard]] int smoothing_steps() const {
    const auto axes = 3 - std::ranges::count(finest_.extent, 1);
    if (axes < 2 || (is_constant_ && row_.drift < drift_to_smooth_more)) return has_seam_ ? 4 : 2;
    const double shrinkage =
        static_cast<double>(finest_.cells()) / static_cast<double>(lattice_.cells());
    const double steps =
        2 * std::exp2(std::round(std::log2(shrinkage) / static_cast<double>(axes)));
    const Index useful = (std::ranges::max(lattice_.extent) + 1) / 2 * 2;
    return static_cast<int>(
        std::min<Index>({std::llround(steps), useful, row_.line_axis ? 4 : Smoothing::most_steps}));
  }

  Lattice finest_;
  Lattice lattice_;
  Couplings row_;
  bool is_constant_;
  /// Whether an odd axis has wrapped, which interpolation does not cross.
  bool has_seam_ = false;
};

}  // namespace

Lattice halved(Lattice lattice, int axis) {
  lattice.extent[axis] /= 2;
  return lattice;
}

LevelShapes schedule_levels(const Lattice& finest, const Couplings& couplings, bool is_constant) {
  Scheduler scheduler(finest, couplings, is_constant);
  LevelShapes shapes{scheduler.shape()};
  while (shapes.back().halves != std::array<bool, 3>{}) {
    scheduler.coarsen(shapes.back().halves);
    shapes.push_back(scheduler.shape());
  }
  return shapes;
}

}  // namespace spillway::detail
