#pragma once

#include "multigrid/held_row.cuh"
#include "parallel/cells.cuh"

namespace spillway::detail {
namespace gpu {

/// A cell that a thread takes through many steps.
template <class Matrix>
class HeldCell {
 public:
  __device__ void load(const Lattice& lattice, const Matrix& A, const float* f, unsigned row) {
    const Site site = site_of_row(lattice, row);
    row_ = static_cast<int>(row);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      down_[axis] = static_cast<int>(site.down[axis]);
      up_[axis] = static_cast<int>(site.up[axis]);
    }
    stations_ = site.station;
    held_.load(A, row_, down_, {up_[0] != 0, up_[1] != 0, up_[2] != 0});
    f_ = f[row];
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to `next`
  __device__ void relax(const Matrix& A, float weight, const float* u, float* next) {
    const Star star{u[row_ + down_[2]], u[row_ + down_[1]], u[row_ + down_[0]], u[row_],
                    u[row_ + up_[0]],   u[row_ + up_[1]],   u[row_ + up_[2]]};
    Relax<const Matrix&>{held_.matrix(A), weight, &f_, &star[3],
                         next + row_}(site_in_star(stations_));
  }

 private:
  int row_;
  std::array<int, 3> down_, up_, stations_;
  HeldRow<Matrix> held_;
  float f_;
};

}  // namespace gpu

/// `smooth` within one launch. Finding a cell's neighbours and row costs more than a step, so each
/// thread does that once for its cells.
template <gpu::TeamInLaunch Team, class Matrix, class Weights>
__device__ void smooth(const Team& team, const GridLevel<Matrix, Weights>& level, LevelVectors v,
                       int first_step) {
  const int steps = level.smoothing.steps;
  if (first_step >= steps) return;
  const auto rows = static_cast<unsigned>(level.grids.fine.cells());
  const auto for_my_cells = [&](const auto& visit) {
#pragma unroll
    for (int at = 0; at < gpu::most_cells_a_thread; ++at) {
      const unsigned row = team.thread() + at * team.threads();
      if (row < rows) visit(at, row);
    }
  };
  gpu::HeldCell<Matrix> cells[gpu::most_cells_a_thread];
  for_my_cells([&](int at, unsigned row) { cells[at].load(level.grids.fine, level.A, v.f, row); });
#pragma unroll 1
  for (int step = first_step; step < steps; ++step) {
    const bool back = step % 2 != 0;
    const float weight = level.smoothing.weights[step];
    for_my_cells([&](int at, unsigned /*row*/) {
      cells[at].relax(level.A, weight, back ? v.spare : v.u, back ? v.u : v.spare);
    });
    team.meet();
  }
}

}  // namespace spillway::detail
