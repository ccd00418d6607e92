#include "amg/nodes.hpp"

#include <algorithm>
#include <cmath>

namespace spillway::detail {
namespace {

using Coefficients = std::array<double, most_unknowns>;

struct FindRangeOfFirstVector {
  using Totals = Span;
  Basis basis;

  SPILLWAY_KERNEL void operator()(Index row, Span& sizes) const {
    sizes.include(std::fabs(basis.values[row * basis.vectors]));
  }
};

/// A fixed unknown takes no part in its node. A lone one is weighed by its near-null vector.
struct GatherNodes {
  Basis basis;
  double greatest;
  const float* strength;
  Quad* quads;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const auto node = static_cast<std::int32_t>(row / basis.unknowns);
    float weight = is_finite(strength[row]) ? 1 : 0;
    if (basis.unknowns == 1)
      weight = static_cast<float>(basis.values[row * basis.vectors] / greatest);
    quads[row] = {{node, node, node, node}, {weight, 0, 0, 0}};
  }
};

struct RepeatWeights {
  const Quad* of_nodes;
  int unknowns;
  Quad* quads;

  SPILLWAY_KERNEL void operator()(Index row) const {
    Quad quad = of_nodes[row / unknowns];
    for (std::int32_t& column : quad.columns)
      column = column * unknowns + static_cast<int>(row % unknowns);
    quads[row] = quad;
  }
};

/// Makes the weighted vectors orthonormal on each aggregate, by Cholesky's factor of their Gram
/// matrix. That factor is the coarse basis, and has a zero row for a vector that depends on others.
struct FactorBasis {
  static constexpr double least_pivot = 1e-12;
  SparseRows R;
  Basis basis;
  double* factors;

  SPILLWAY_KERNEL void operator()(Index aggregate) const {
    const Index k = basis.vectors;
    std::array<Coefficients, most_unknowns> gram{};
    const Range members = R.entries(aggregate);
    for (Index member = members.first; member < members.last; ++member) {
      const double squared_weight = R.value(member) * R.value(member);
      for (Index at = 0; at < basis.unknowns; ++at) {
        const double* row = basis.values + (Index{R.columns[member]} * basis.unknowns + at) * k;
        for (Index i = 0; i < k; ++i) {
          for (Index j = i; j < k && row[i] != 0; ++j)
            gram[i][j] += squared_weight * row[i] * row[j];
        }
      }
    }
    double* factor = factors + aggregate * k * k;
    for (Index i = 0; i < k; ++i) {
      double scale = 0;
      for (Index j = 0; j < k; ++j) {
        double rest = j >= i ? gram[i][j] : 0;
        for (Index above = 0; above < i && j >= i; ++above)
          rest -= factor[above * k + i] * factor[above * k + j];
        if (j == i && rest > least_pivot * gram[i][i]) scale = 1 / std::sqrt(rest);
        factor[i * k + j] = scale * rest;
      }
    }
  }
};

/// A row's weights on one aggregate are its part of the basis over that aggregate's factor. Each of
/// its quads is one vector on all four. Without `P.quads`, this only finds how many a row needs.
struct WeighBasis {
  struct Totals {
    int most = 1;
    SPILLWAY_KERNEL void merge(const Totals& other) { most = std::max(most, other.most); }
  };
  const Quad* of_nodes;
  Basis basis;
  const double* factors;
  QuadRows P;

  [[nodiscard]] SPILLWAY_KERNEL Coefficients divide(const double* row, Index aggregate) const {
    const Index k = basis.vectors;
    const double* factor = factors + aggregate * k * k;
    Coefficients result{};
    for (Index j = 0; j < k; ++j) {
      double rest = row[j];
      for (Index i = 0; i < j; ++i) rest -= result[i] * factor[i * k + j];
      result[j] = factor[j * k + j] != 0 ? rest / factor[j * k + j] : 0;
    }
    return result;
  }

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    const Quad node = of_nodes[row / basis.unknowns];
    std::array<Coefficients, Quad::size> parts{};
    for (int at = 0; at < Quad::size; ++at) {
      if (node.weights[at] != 0)
        parts[at] = divide(basis.values + row * basis.vectors, node.columns[at]);
    }
    int count = 0;
    for (int vector = 0; vector < basis.vectors; ++vector) {
      Quad quad{};
      bool is_used = false;
      for (int at = 0; at < Quad::size; ++at) {
        quad.columns[at] = node.columns[at] * basis.vectors + vector;
        quad.weights[at] = static_cast<float>(node.weights[at] * parts[at][vector]);
        is_used = is_used || quad.weights[at] != 0;
      }
      if (is_used && P.quads != nullptr) P.row(row)[count] = quad;
      count += is_used ? 1 : 0;
    }
    totals.merge({count});
    for (; P.quads != nullptr && count < P.quads_in_row; ++count) P.row(row)[count] = Quad{};
  }
};

}  // namespace

SparseRows find_node_matrix(Workshop& shop, const SparseRows& matrix, const Units& units,
                            const Basis& basis) {
  const Index rows = matrix.count;
  const Index kept = shop.mark().kept;
  const RowFacts facts{shop.keep<float>(rows), shop.keep<float>(rows), shop.keep<float>(rows)};
  find_row_facts(shop, matrix, units, nullptr, facts);
  const QuadRows gathering{rows, rows / basis.unknowns, 1, shop.keep<Quad>(rows)};
  const double greatest =
      basis.unknowns == 1 ? shop.reduce(rows, FindRangeOfFirstVector{basis}).greatest : 1;
  if (greatest == 0) throw BadInput("the first near-null vector is zero.");
  shop.for_each(rows, GatherNodes{basis, greatest, facts.strength, gathering.quads});
  const SparseRows traces =
      galerkin_product(shop, with_restriction(shop, gathering), matrix, basis.unknowns);
  shop.return_to({kept, shop.mark().scratch});
  return traces;
}

QuadRows spread_to_unknowns(Workshop& shop, const Transfers& of_nodes, Basis& basis) {
  const Index rows = of_nodes.P.count * basis.unknowns;
  const Index aggregates = of_nodes.P.column_count;
  if (basis.vectors == 0) {
    const QuadRows P{rows, aggregates * basis.unknowns, 1, shop.keep<Quad>(rows)};
    shop.for_each(rows, RepeatWeights{of_nodes.P.quads, basis.unknowns, P.quads});
    return P;
  }
  auto* factors = shop.scratch<double>(aggregates * basis.vectors * basis.vectors);
  shop.for_each(aggregates, FactorBasis{of_nodes.R, basis, factors});
  QuadRows P{rows, aggregates * basis.vectors, 1, nullptr};
  P.quads_in_row = shop.reduce(rows, WeighBasis{of_nodes.P.quads, basis, factors, P}).most;
  P.quads = shop.keep<Quad>(rows * P.quads_in_row);
  (void)shop.reduce(rows, WeighBasis{of_nodes.P.quads, basis, factors, P});
  basis = {basis.vectors, basis.vectors, factors};
  return P;
}

}  // namespace spillway::detail
