#pragma once

#include <array>

#include "multigrid/uniform_level.hpp"
#include "multigrid/varying_level.hpp"

// How a thread of the GPU runs the smoother's kernels on a row that it keeps in registers. Rows are
// counted in 32 bits.
namespace spillway::detail::gpu {

/// A cell's value and its neighbours'.
using Star = std::array<float, 7>;

/// The site at which kernels see a `Star` that they are given by its middle.
__device__ __forceinline__ Site site_in_star(const std::array<int, 3>& stations) {
  Site site(Lattice{{1, 1, 1}, {}}, {});
  site.down = {-1, -2, -3};
  site.up = {1, 2, 3};
  site.station = stations;
  return site;
}

/// One row of a matrix in registers. `matrix` gives a matrix that has it at `site_in_star`.
template <class Matrix>
struct HeldRow;

template <>
struct HeldRow<UniformMatrix> {
  __device__ void load(const UniformMatrix& /*A*/, int /*row*/, std::array<int, 3> /*down*/,
                       std::array<bool, 3> /*has_up*/) {}
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is given a level's own
  __device__ static const UniformMatrix& matrix(const UniformMatrix& A) { return A; }
};

template <>
struct HeldRow<VaryingMatrix> {
  /// `down` holds the distances to the neighbours. A `Star` has no gaps, so a tie to none is 0.
  __device__ void load(const VaryingMatrix& A, int row, std::array<int, 3> down,
                       std::array<bool, 3> has_up) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      below[axis] = A.down[axis][row + static_cast<int>(A.mirrored) * down[axis]];
      above[axis] = A.up[axis][row];
      if (down[axis] == 0) below[axis] = 0;
      if (!has_up[axis]) above[axis] = 0;
    }
    excess = A.excess[row];
    inverse = A.inverse[row];
  }
  __device__ VaryingMatrix matrix(VaryingMatrix A) {
    A.down = {below, below + 1, below + 2};
    A.up = {above, above + 1, above + 2};
    A.excess = &excess;
    A.inverse = &inverse;
    A.mirrored = 0;
    return A;
  }

  float below[3], above[3], excess, inverse;
};

}  // namespace spillway::detail::gpu
