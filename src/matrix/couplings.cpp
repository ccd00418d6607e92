#include "matrix/couplings.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/column_sums.hpp"
#include "matrix/stencil_weights.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

using Phasor = Complex<double>;

/// How much some numbers differ.
struct Scatter {
  double count = 0;
  double sum = 0;
  double squares = 0;

  SPILLWAY_KERNEL void merge(const Scatter& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
  }
  SPILLWAY_KERNEL void include(double number) {
    if (is_finite(number)) merge({1, number, number * number});
  }
  [[nodiscard]] double variance() const {
    return count > 0 ? (squares - sum * sum / count) / count : 0;
  }
};

/// Sums over rows, each in the unit of its own strongest axis, so that no region outweighs another.
struct Tally {
  std::array<double, 3> strong{};
  std::array<double, 3> weak{};
  /// For each axis, the binary logarithm of the ratio between the other two, and how that changes a
  /// few cells along each axis.
  std::array<Scatter, 3> anisotropy{};
  std::array<std::array<Scatter, 3>, 3> change{};
  Phasor coupling;
  Phasor diagonal;
  double coupling_size = 0;
  double least_excess = std::numeric_limits<double>::infinity();
  double drift = 0;
  bool dominant = true;
  bool dominant_by_columns = true;

  /// `back` is what each upper neighbour gives to this cell.
  template <class V>
  SPILLWAY_KERNEL void add(const CollapsedRow<V>& row, const std::array<Wide<V>, 3>& back) {
    double unit = 0;
    double both = 0;

    for (int axis = 0; axis < 3; ++axis) {
      const double size = magnitude(row.up[axis]) + magnitude(back[axis]);
      unit = std::max(unit, size);
      both += size;
      if (size > 0)
        drift = std::max(drift, std::fabs(magnitude(row.up[axis]) - magnitude(back[axis])) / size);
    }
    const double diagonal_size = magnitude(row.diagonal);
    const Phasor direction = diagonal_size > 0 ? Phasor(row.diagonal) / diagonal_size : Phasor();
    // A row without couplings, such as a fixed value, has a say only where there are no others.
    diagonal += direction * (unit > 0 ? 1 : 1e-9);
    if (!(unit > 0 && is_finite(both))) return;
    for (int axis = 0; axis < 3; ++axis) {
      strong[axis] += std::max(magnitude(row.up[axis]), magnitude(back[axis])) / unit;
      weak[axis] += std::min(magnitude(row.up[axis]), magnitude(back[axis])) / unit;
      coupling += Phasor(row.up[axis] + back[axis]) / unit;
    }
    coupling_size += both / unit;
    least_excess = std::min(least_excess, magnitude(row.sum) / unit);

    dominant = dominant && !opposes(row, direction);
  }

  template <class V>
  SPILLWAY_KERNEL static bool opposes(const CollapsedRow<V>& sums, Phasor diagonal_entry) {
    return sums.has_excess() && real_dot(diagonal_entry, Phasor(sums.sum)) < 0;
  }

  /// The part of the anisotropy's variance that lasts along some axis. Noise is no use to lines.
  [[nodiscard]] double lasting_variance(int axis) const {
    double noise = anisotropy[axis].variance();
    for (const Scatter& along : change[axis]) {
      if (along.count > 0) noise = std::min(noise, along.variance() / 2);
    }
    return anisotropy[axis].variance() - noise;
  }

  SPILLWAY_KERNEL void merge(const Tally& other) {
    for (int axis = 0; axis < 3; ++axis) {
      strong[axis] += other.strong[axis];
      weak[axis] += other.weak[axis];
      anisotropy[axis].merge(other.anisotropy[axis]);
      for (int along = 0; along < 3; ++along) change[axis][along].merge(other.change[axis][along]);
    }
    coupling += other.coupling;
    diagonal += other.diagonal;
    coupling_size += other.coupling_size;
    least_excess = std::min(least_excess, other.least_excess);
    drift = std::max(drift, other.drift);
    dominant = dominant && other.dominant;
    dominant_by_columns = dominant_by_columns && other.dominant_by_columns;
  }
};

template <class V, class Weight>
struct TallyRows {
  using Totals = Tally;

  StencilRows<V> stencil;
  Weight weight;
  Index rows;
  bool scatters;
  bool hermitian;

  SPILLWAY_KERNEL void operator()(Index sample, Tally& tally) const {
    const Cell& extent = stencil.lattice.extent;
    Cell cell =
        stencil.lattice.cell_of(scatters ? static_cast<Index>(mix_bits(sample) % rows) : sample);
    for (int axis = 0; axis < 3; ++axis) {
      if (cell[axis] > 0 && cell[axis] == extent[axis] - 1) --cell[axis];
    }
    const CollapsedRow<V> row = collapse(stencil, cell, weight);
    std::array<Wide<V>, 3> back{};
    for (int axis = 0; axis < 3; ++axis) {
      back[axis] = conjugate(row.up[axis]);
      if (hermitian || extent[axis] == 1) continue;
      Cell above = cell;
      ++above[axis];
      back[axis] = collapse(stencil, above, weight).down[axis];
    }
    tally.add(row, back);
    if (!hermitian && Tally::opposes(sum_column(stencil, stencil.lattice.row_of(cell), weight),
                                     Phasor(row.diagonal)))
      tally.dominant_by_columns = false;

    for (int axis = 0; axis < 3; ++axis) tally.anisotropy[axis].include(log_ratio(row, axis));
    for (int along = 0; along < 3; ++along) {
      Cell further = cell;
      further[along] += 3;
      if (further[along] >= extent[along]) continue;
      const CollapsedRow<V> other = collapse(stencil, further, weight);
      for (int axis = 0; axis < 3; ++axis)
        tally.change[axis][along].include(log_ratio(other, axis) - log_ratio(row, axis));
    }
  }

  /// Not finite if either of the other two axes has no couplings.
  SPILLWAY_KERNEL static double log_ratio(const CollapsedRow<V>& row, int axis) {
    return std::log2(row.stronger_side((axis + 1) % 3) / row.stronger_side((axis + 2) % 3));
  }
};

template <Scalar T>
Tally tally_sample(Runtime& runtime, const Matrix<T>& matrix, const StencilOutline<T>& stencil,
                   bool hermitian) {
  using V = Number<T>;
  const Index rows = matrix.rows();
  const Index count = std::min(rows, std::clamp<Index>(rows / 128, 1024, 8192));
  return visit_weights(
      matrix, stencil, [&]<class Weight>(const StencilRows<V>& pattern, const Weight& weight) {
        return reduce(runtime, matrix.place().value_or(on_host), {0, count},
                      TallyRows<V, Weight>{pattern, weight, rows, count < rows, hermitian});
      });
}

Phasor phase_of(const Tally& tally, bool follows_diagonal) {
  Phasor phase(tally.diagonal.re < 0 ? -1 : 1);
  const Phasor lead = magnitude(tally.coupling) > 0 ? tally.coupling : tally.diagonal;
  if (follows_diagonal || magnitude(lead) == 0) return phase;
  phase = lead / magnitude(lead);
  return real_dot(phase, tally.diagonal) < 0 ? -phase : phase;
}

// Halving only the strong axes copes until their lead varies by a factor of about 4 either way.
std::optional<int> line_axis_of(const Tally& tally, const Lattice& lattice) {
  constexpr double most_variance = 4;
  const auto without = [&](int axis) { return tally.lasting_variance(axis); };
  const double worst = std::max({without(0), without(1), without(2)});
  if (worst <= most_variance) return std::nullopt;
  // On a flat grid either axis will do. Lines along z are quicker, but cannot wrap.
  if (lattice.extent[1] == 1) return lattice.wraps(2) && !lattice.wraps(0) ? 0 : 2;
  const int best = std::ranges::min({2, 1, 0}, {}, without);
  return without(best) < 0.7 * worst ? std::optional(best) : std::nullopt;
}

// Sampled figures are kept to powers of two, so that like matrices get the same plan.
void coarsen_estimates(Couplings& couplings) {
  for (int axis = 0; axis < 3; ++axis) {
    const double size = couplings.strong[axis] + couplings.weak[axis];
    const double factor = size > 0 ? std::exp2(std::round(std::log2(size))) / size : 0;
    couplings.strong[axis] *= factor;
    couplings.weak[axis] *= factor;
  }
  couplings.shift = std::exp2(std::floor(std::log2(couplings.shift)));
}

}  // namespace

template <Scalar T>
Couplings find_couplings(Runtime& runtime, const Matrix<T>& matrix,
                         const StencilOutline<T>& stencil, bool hermitian) {
  if (stencil.grid.cells() == 0) return {};
  const bool is_constant = stencil.varying_points() == 0;
  Tally tally;
  if (is_constant) {
    const auto row = InteriorRow(upright(pattern_of(stencil))).row;
    tally.add(row, row.down);
  } else {
    tally = tally_sample(runtime, matrix, stencil, hermitian);
  }

  const Phasor phase = phase_of(tally, hermitian || !is_complex<T>);
  Couplings couplings;
  couplings.drift = tally.drift;
  couplings.phase = {phase.re, phase.im};
  if (tally.coupling_size == 0) return couplings;
  couplings.line_axis = line_axis_of(tally, upright(pattern_of(stencil)).lattice);
  double unit = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (axis != couplings.line_axis) unit = std::max(unit, tally.strong[axis] + tally.weak[axis]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    couplings.strong[axis] = tally.strong[axis] / unit;
    couplings.weak[axis] = tally.weak[axis] / unit;
  }
  couplings.shift = tally.least_excess;
  couplings.diffusion = real_dot(phase, tally.coupling) / tally.coupling_size;
  couplings.dominant = tally.dominant || (!is_constant && !hermitian && tally.dominant_by_columns);
  if (!is_constant) coarsen_estimates(couplings);
  return couplings;
}

#define SPILLWAY_INSTANTIATE(T) \
  template Couplings find_couplings(Runtime&, const Matrix<T>&, const StencilOutline<T>&, bool);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
