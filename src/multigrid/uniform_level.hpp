#pragma once

#include <array>
#include <vector>

#include "multigrid/grid_level.hpp"
#include "multigrid/schedule.hpp"

// The levels of a constant stencil. Each is a sum of three matrices in one dimension, whose rows
// differ only at the ends, so a few dozen numbers describe it.
namespace spillway::detail {

template <class Entry>
using ByAxisAndStation = std::array<std::array<Entry, 3>, 3>;

/// Scaled so that no diagonal entry is above 1, which then stands in for all of them.
struct UniformMatrix {
  struct Row {
    float down = 0;
    float centre = 0;
    float up = 0;
  };
  ByAxisAndStation<Row> rows;

  template <class Vector>
  [[nodiscard]] SPILLWAY_KERNEL float times(const Site& site, const Vector& x) const {
    const Row& in_x = rows[0][site.station[0]];
    const Row& in_y = rows[1][site.station[1]];
    const Row& in_z = rows[2][site.station[2]];
    const Index row = site.row;
    return (in_x.centre + in_y.centre + in_z.centre) * x(row) + in_x.down * x(row + site.down[0]) +
           in_x.up * x(row + site.up[0]) + in_y.down * x(row + site.down[1]) +
           in_y.up * x(row + site.up[1]) + in_z.down * x(row + site.down[2]) +
           in_z.up * x(row + site.up[2]);
  }
  SPILLWAY_KERNEL static float inverse_diagonal(Index /*row*/) { return 1; }
};

struct UniformWeights {
  ByAxisAndStation<Taps> restriction;
  ByAxisAndStation<Shares<float>> interpolation;

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Taps taps(int station, Index /*row*/) const {
    return restriction[axis][station];
  }
  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL Shares<float> shares(int station, Index /*lower*/,
                                                     Index /*upper*/) const {
    return interpolation[axis][station];
  }
  template <int axis>
  SPILLWAY_KERNEL static float whole(Index /*lower*/, Index /*upper*/) {
    return 1;
  }
};

using UniformLevel = GridLevel<UniformMatrix, UniformWeights>;

/// A constant stencil's surrogate.
struct UniformStar {
  Faces faces;
  std::array<Link<double>, 3> links;
  double excess = 0;

  [[nodiscard]] double diagonal() const {
    double sum = excess;
    for (const Link<double>& link : links) sum += link.down + link.up;
    return sum;
  }
};

/// The finest level is the star over its diagonal.
[[nodiscard]] std::vector<UniformLevel> uniform_levels(const UniformStar& star,
                                                       const LevelShapes& shapes);

}  // namespace spillway::detail
