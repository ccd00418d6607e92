#include <algorithm>
#include <functional>

#include "multigrid/uniform_level.hpp"

namespace spillway::detail {
namespace {

// The coarse levels, being only cycled, give too small a correction.
constexpr double overcorrection = 1.12;

using AnyLine = Line<double, std::function<Link<double>(Index)>>;

/// One axis of a level. A cell's mass is the length that it stands for; its row is divided by that.
class UniformAxis {
 public:
  UniformAxis(Index extent, Link<double> link, Boundary low, Boundary high)
      : extent_(extent), wraps_(low == Boundary::periodic), links_{link, link, link} {
    if (wraps_ || extent == 1) return;
    links_[Station::first] = {0, link.up, low == Boundary::dirichlet ? link.down : 0};
    links_[Station::last] = {link.down, 0, high == Boundary::dirichlet ? link.up : 0};
  }

  [[nodiscard]] double greatest_diagonal() const {
    return diagonal(extent_ == 1 ? Station::last : Station::inner);
  }

  [[nodiscard]] UniformAxis halved() const {
    UniformAxis coarse = *this;
    coarse.extent_ = extent_ / 2;
    for (const int station : {Station::first, Station::inner, Station::last}) {
      const auto [line, at] = sample(station);
      const int own = Station::of<Index>(2 * at + 1, line.extent);
      Link<double> link = line.coarse_link(at);
      link.leak += links_[own].leak;
      coarse.links_[station] = link.times(line.taps(at).centre);
      const Taps taps = collect(station, [&](int fine) { return masses_[fine]; });
      coarse.masses_[station] = taps.lower + taps.centre + taps.upper;
    }
    return coarse;
  }

  struct Factors {
    double scale;
    double shift;
    double restriction;
  };

  void tabulate(UniformLevel& level, int axis, const UniformAxis& coarse, Factors factors) const {
    for (int station = 0; station < 3; ++station) {
      level.A.rows[axis][station] = row(station, factors.shift, factors.scale);
      level.weights.restriction[axis][station] = {0, static_cast<float>(factors.restriction), 0};
      if (coarse.extent_ == extent_) continue;
      level.weights.restriction[axis][station] = taps(coarse, station, factors.restriction);
      level.weights.interpolation[axis][station] = shares(station);
    }
  }

 private:
  [[nodiscard]] UniformMatrix::Row row(int station, double shift, double scale) const {
    const double factor = scale / mass(station);
    return {static_cast<float>(-links_[station].down * factor),
            static_cast<float>(total(station) * factor + shift * scale),
            static_cast<float>(-links_[station].up * factor)};
  }

  [[nodiscard]] Taps taps(const UniformAxis& coarse, int station, double scale) const {
    return collect(station, [&](int fine) { return scale * mass(fine) / coarse.mass(station); });
  }

  [[nodiscard]] Shares<float> shares(int station) const {
    const auto [line, at] = sample(station);
    const Index even = station == Station::last ? (extent_ - 1) / 2 * 2 : 2 * at;
    const Shares<double> exact = line.shares(even);
    return {static_cast<float>(exact.from_lower), static_cast<float>(exact.from_upper)};
  }

  [[nodiscard]] double total(int station) const {
    return links_[station].down + links_[station].up + links_[station].leak;
  }
  [[nodiscard]] double diagonal(int station) const { return total(station) / masses_[station]; }

  // A cell very near a wall is made heavier, so that its diagonal stays within the others'. Its
  // value is then so small that this changes little.
  [[nodiscard]] double mass(int station) const {
    const double limit = greatest_diagonal();
    return limit > 0 ? std::max(masses_[station], total(station) / limit) : masses_[station];
  }

  // A line, and a coarse cell of it at `station`. A short axis has no inner one, so it lends its
  // rows to a longer line.
  [[nodiscard]] std::pair<AnyLine, Index> sample(int station) const {
    const Index extent = station == Station::inner ? 8 : extent_;
    const AnyLine line{extent, wraps_,
                       [this, extent](Index at) { return links_[Station::of(at, extent)]; }};
    return {line, station == Station::last ? extent / 2 - 1 : station};
  }

  // The line's taps, with each fine cell weighed.
  template <class Weight>
  [[nodiscard]] Taps collect(int station, const Weight& weight) const {
    const auto [line, at] = sample(station);
    const auto weighed = [&, extent = line.extent](Index cell, double share) {
      return static_cast<float>(share * weight(Station::of(cell, extent)));
    };
    const Index above = line.cell_above(at);
    const Taps taps = line.taps(at);
    return {weighed(2 * at, taps.lower), weighed(2 * at + 1, taps.centre),
            above < 0 ? 0 : weighed(above, taps.upper)};
  }

  Index extent_;
  bool wraps_;
  std::array<Link<double>, 3> links_;
  std::array<double, 3> masses_{1, 1, 1};
};

using UniformAxes = std::array<UniformAxis, 3>;

// Zero for the lone cell that ends a singular hierarchy, which projects out the constants.
double inverse_diagonal(const UniformAxes& axes, double shift) {
  double diagonal = shift;
  for (const UniformAxis& axis : axes) diagonal += axis.greatest_diagonal();
  return diagonal > 0 ? 1 / diagonal : 0;
}

}  // namespace

std::vector<UniformLevel> uniform_levels(const UniformStar& star, const LevelShapes& shapes) {
  const auto finest = [&](int axis) {
    return UniformAxis(shapes.front().lattice.extent[axis], star.links[axis], star.faces[2 * axis],
                       star.faces[2 * axis + 1]);
  };
  UniformAxes axes{finest(0), finest(1), finest(2)};
  double scale = inverse_diagonal(axes, star.excess);
  std::vector<UniformLevel> levels;
  for (std::size_t depth = 0; depth < shapes.size(); ++depth) {
    const LevelShape& shape = shapes[depth];
    UniformAxes coarse = axes;
    for (int axis = 0; axis < 3; ++axis) {
      if (shape.halves[axis]) coarse[axis] = axes[axis].halved();
    }
    const Lattice& next = shapes[std::min(depth + 1, shapes.size() - 1)].lattice;
    double coarse_scale = inverse_diagonal(coarse, star.excess);
    if (next.cells() == 1) coarse_scale = std::min(coarse_scale, scale / least_last_diagonal);
    const double rescaling =
        scale > 0 ? (depth == 0 ? overcorrection : 1) * coarse_scale / scale : 0;

    UniformLevel& level = levels.emplace_back();
    level.grids = {shape.lattice, next};
    level.smoothing = shape.smoothing;
    // The last axis carries what belongs to none.
    axes[0].tabulate(level, 0, coarse[0], {scale, 0, 1});
    axes[1].tabulate(level, 1, coarse[1], {scale, 0, 1});
    axes[2].tabulate(level, 2, coarse[2], {scale, star.excess, rescaling});
    axes = coarse;
    scale = coarse_scale;
  }
  return levels;
}

}  // namespace spillway::detail
