#pragma once

#include <vector>

#include "direct/host_rows.hpp"

namespace spillway::detail {

/// The factors that rows and columns were multiplied by. They are powers of two, so no digit
/// changes.
struct Equilibration {
  std::vector<double> rows;
  std::vector<double> columns;
};

/// Brings the largest entry of each row and column near 1. With `alike`, which is for a Hermitian
/// matrix, row i and column i get the same factor.
template <class W>
[[nodiscard]] Equilibration equilibrate(HostRows<W>& matrix, bool alike);

/// Scales an equilibrated matrix further, until entries of about 1 fill some permuted diagonal and
/// none is larger. That is slower, but no scaling of the original can mislead it.
template <class W>
void equilibrate_by_matching(HostRows<W>& matrix, Equilibration& scales);

}  // namespace spillway::detail
