#pragma once

#include "amg/workshop.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail {

/// The way between two levels: interpolation, and restriction as its transpose.
struct Transfers {
  QuadRows P;
  SparseRows R;
  int coarse_unknowns = 1;
};

/// Transposes `P`, into memory that is kept.
[[nodiscard]] Transfers with_restriction(Workshop& shop, const QuadRows& interpolation,
                                         int coarse_unknowns = 1);

/// R A P, as scratch. With a `period`, see `TripleProduct`.
[[nodiscard]] SparseRows galerkin_product(Workshop& shop, const Transfers& transfer,
                                          const SparseRows& matrix, int period = 1);

}  // namespace spillway::detail
