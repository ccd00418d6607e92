#pragma once

#include <optional>
#include <spillway/sparse.hpp>
#include <string>
#include <vector>

namespace spillway::bench {

/// A system with no grid, on the host. Columns are sorted, and indices have 32 bits.
struct Generated {
  Csr<double> A;
  std::vector<double> b;
  /// x, y and z of each node in turn. A graph has none.
  std::vector<double> coordinates{};
  int unknowns_a_node = 1;
};

/// The system called `name`, or nothing if it is of none of these kinds. Seeds are fixed.
///
/// - "tetrahedra:N": diffusion, by linear elements on `irregular_mesh`, held at zero on every face.
///   It has N³ rows, and b = 1.
/// - "elasticity:N": the same mesh with Poisson's ratio 0.3, clamped on one face. It has
///   3N²(N − 1) rows, and b = 1.
/// - "graph:N": the Laplacian of N nodes that each join 1 to 7 earlier ones in proportion to their
///   degrees, in random order. It is singular, and b is random with a sum of zero.
std::optional<Generated> generate(const std::string& name);

}  // namespace spillway::bench
