#pragma once

#include <functional>
#include <vector>

#include "amg/coarsest.hpp"
#include "amg/galerkin.hpp"
#include "amg/row_facts.hpp"
#include "amg/sparse_cycle.hpp"
#include "spillway/options.hpp"

namespace spillway::detail {

struct AmgProblem {
  /// Gives the finest matrix. Its indices must last, and its values until the set-up ends.
  std::function<SparseRows(Workshop&)> load;
  /// Gives it once more if it is a constant star.
  std::function<std::optional<Star<double>>()> star;
  Units units;
  Nodes nodes;
};

/// A coarse row as the product R A P gave it, and the factor that it has had since.
struct Baseline {
  float size;
  float diagonal;
  float sum;
  float factor;
};

/// The levels. Their parts lie in the workshop in this order, so that new values can replace the
/// last of them, or the last two.
struct Hierarchy {
  struct Joint {
    Transfers transfers;
    double drift = 0;
  };

  /// Of the matrix that the coarse levels were made from.
  RowFacts reference;
  std::vector<Joint> joints;
  bool has_nodes = false;
  /// What the cycle's last inverse was made from, if it has one.
  DenseMatrix coarsest;
  /// Of the level after each joint. Empty until the levels are rescaled.
  std::vector<Baseline*> baselines;
  Index bytes_before_coarse = 0;
  Index bytes_before_finest = 0;
  SparseCycle cycle;
};

/// The ceiling for a matrix that `load` gives without taking any memory.
[[nodiscard]] Index hierarchy_bytes(Index rows, Index entries, const Nodes& nodes, Place place);

/// It coarsens harder until the levels fit.
[[nodiscard]] Hierarchy build_hierarchy(Workshop& shop, const AmgProblem& problem);

/// Suits the levels to a new matrix, keeping their transfers. Throws `OutOfRoom`.
void refresh_hierarchy(Workshop& shop, const AmgProblem& problem, Hierarchy& hierarchy);

}  // namespace spillway::detail
