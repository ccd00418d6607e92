#include "multigrid/line_smoother.hpp"

#include <array>

#include "parallel/for_each.hpp"
#include "parallel/recurrence.hpp"

namespace spillway::detail {
namespace {

/// Leaves in `inverse` the part of each diagonal entry that does not stand for ties within the
/// line.
struct FindSideTies {
  Lattice lattice;
  VaryingMatrix A;
  int axis;

  SPILLWAY_KERNEL void operator()(Index row) const {
    A.inverse[row] = A.diagonal(Site(lattice, lattice.cell_of(row)), axis);
  }
};

/// The couplings along the lines, and their pivots.
struct LineFactors {
  const float* down_ties;
  const float* up_ties;
  float* inverse;
  Index mirrored;

  LineFactors(const VaryingMatrix& A, int axis)
      : down_ties(A.down[axis]), up_ties(A.up[axis]), inverse(A.inverse), mirrored(A.mirrored) {}

  [[nodiscard]] SPILLWAY_KERNEL float down_tie(Index row, Index back) const {
    return down_ties[row - mirrored * back];
  }
};

// A pivot is its upward tie plus what is left, which is a sum of positive terms. So a line that is
// almost singular keeps its digits.
struct FactorLine {
  Lines lines;
  LineFactors factors;

  SPILLWAY_KERNEL void operator()(Index line) const {
    constexpr int batch = 8;
    const Index start = lines.start_of(line);
    float left_share = 0;
    for (Index first = 0; first < lines.length; first += batch) {
      std::array<Link<float>, batch> links;
      for (int k = 0; k < batch; ++k) {
        const Index at = std::min(first + k, lines.length - 1);
        const Index row = start + at * lines.stride;
        links[k] = {factors.down_tie(row, at > 0 ? lines.stride : 0), factors.up_ties[row],
                    factors.inverse[row]};
      }
      for (int k = 0; k < batch; ++k) {
        const Index at = first + k;
        if (at >= lines.length) break;
        const float left = links[k].leak + links[k].down * left_share;
        const float inverse = inverse_or_zero(left + (at + 1 < lines.length ? links[k].up : 0));
        factors.inverse[start + at * lines.stride] = inverse;
        left_share = inverse > 0 ? left * inverse : 1;
      }
    }
  }
};

template <bool adds>
struct SolveLine {
  LineFactors factors;
  float weight;
  const float* r;
  float* kept;
  float* u;

  [[nodiscard]] SPILLWAY_KERNEL Affine up(Index row, Index back) const {
    return {factors.inverse[row] * factors.down_tie(row, back), factors.inverse[row] * r[row]};
  }
  SPILLWAY_KERNEL void keep(Index row, float value) const { kept[row] = value; }
  [[nodiscard]] SPILLWAY_KERNEL Affine down(Index row) const {
    return {factors.inverse[row] * factors.up_ties[row], weight * kept[row]};
  }
  SPILLWAY_KERNEL void finish(Index row, float value) const {
    u[row] = adds ? u[row] + value : value;
  }
};

}  // namespace

void factor_lines(Runtime& runtime, Place place, const VaryingLevel& level, int axis) {
  const Lines lines(level.grids.fine, axis);
  for_each(runtime, place, {0, level.rows()}, FindSideTies{level.grids.fine, level.A, axis});
  for_each(runtime, place, {0, lines.count}, FactorLine{lines, {level.A, axis}});
}

void solve_lines(Executor& executor, const VaryingLevel& level, int axis, float weight,
                 const float* r, float* spare, float* u, bool adds) {
  const Lines lines(level.grids.fine, axis);
  const LineFactors factors(level.A, axis);
  if (adds) {
    run_recurrences(executor, lines, SolveLine<true>{factors, weight, r, spare, u});
  } else {
    run_recurrences(executor, lines, SolveLine<false>{factors, weight, r, spare, u});
  }
}

}  // namespace spillway::detail
