#pragma once

#include <optional>
#include <vector>

#include "amg/cycle_matrix.hpp"
#include "multigrid/smoothing.hpp"
#include "parallel/executor.hpp"

namespace spillway::detail {

/// A level works on A D⁻¹ and v = D u, where D is the smoother's diagonal. Its steps then need no
/// diagonal, and its residual is that of A.
struct SparseLevel {
  CycleMatrix scaled;
  float* inverse = nullptr;
  Smoothing smoothing;
  QuadRows P;
  CycleMatrix R;
  /// The factor of the coarse correction, where that comes from a multiple of this matrix.
  float gain = 1;
  /// The next level's right-hand side and solution. Null if there is none.
  float* coarse_f = nullptr;
  float* coarse_u = nullptr;
};

struct SparseCycle {
  /// Finest first.
  std::vector<SparseLevel> levels;
  /// Solves the level after the last, if that was small enough.
  std::optional<CycleMatrix> coarsest_inverse;
  /// As long as the finest level. The second is needed only where rows are cut.
  float* spare = nullptr;
  float* products = nullptr;
  /// −1 to make the cycle of a negative definite matrix positive.
  float sign = 1;

  /// See `FloatCycle::apply`.
  void apply(Executor& executor, const float* r, float* z, bool weighs) const;
};

}  // namespace spillway::detail
