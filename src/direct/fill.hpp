#pragma once

#include <span>
#include <vector>

#include "direct/host_rows.hpp"

// Orders of elimination, and how much a matrix fills in under them. An order lists the unknowns as
// they are eliminated.
namespace spillway::detail {

/// The size of a Cholesky factor.
struct Fill {
  /// With the diagonal.
  double entries = 0;
  /// The sum of the squares of its columns' lengths.
  double operations = 0;
};

/// The pattern of A + Aᵀ + I.
[[nodiscard]] Graph symmetrised(const Graph& graph);

/// Approximate minimum degree, for a `symmetrised` graph.
[[nodiscard]] std::vector<int> minimum_degree_order(const Graph& symmetric);
/// The same for AᵀA, without forming it.
[[nodiscard]] std::vector<int> column_order(const Graph& graph);

/// Exact, in time that is almost linear in the size of the graph, however large the factor.
[[nodiscard]] Fill count_fill(const Graph& symmetric, std::span<const int> order);
/// The same for AᵀA, whose factor bounds both L and U whichever rows become pivots (George and Ng,
/// 1985). Rows of over `longest_row` entries are left out.
[[nodiscard]] Fill count_column_fill(const Graph& graph, std::span<const int> order,
                                     Index longest_row);

}  // namespace spillway::detail
