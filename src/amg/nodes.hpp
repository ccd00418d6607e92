#pragma once

#include "amg/galerkin.hpp"
#include "amg/row_facts.hpp"
#include "spillway/options.hpp"

// Systems with several unknowns a node. The nodes have a matrix of their own, which is coarsened as
// any scalar one is. Its weights then serve each unknown, or each near-null vector.
namespace spillway::detail {

inline constexpr int most_unknowns = 8;

/// The near-null vectors of a level, row by row. Without them each unknown's constant serves.
struct Basis {
  int unknowns = 1;
  int vectors = 0;
  const double* values = nullptr;
};

/// What the caller's `nodes` say of the basis; `unknowns` is 0 if it is still to be found. Throws
/// `BadInput` if they do not suit a matrix of this size.
[[nodiscard]] Basis outline_basis(const Nodes& nodes, Index rows);

/// Completes that. Its values are scratch. Throws `BadInput` for any that is not finite.
[[nodiscard]] Basis find_basis(Workshop& shop, const Nodes& nodes, const SparseRows& matrix);

/// The nodes' matrix, as scratch: the traces of the blocks, which for elasticity make a Laplacian.
[[nodiscard]] SparseRows find_node_matrix(Workshop& shop, const SparseRows& matrix,
                                          const Units& units, const Basis& basis);

/// The unknowns' interpolation, which is kept, from the nodes'. `basis` becomes the coarse one.
[[nodiscard]] QuadRows spread_to_unknowns(Workshop& shop, const Transfers& of_nodes, Basis& basis);

}  // namespace spillway::detail
