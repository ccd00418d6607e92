#include "direct/eigen.hpp"
// After it:
#include <Eigen/OrderingMethods>
#include <algorithm>

#include "direct/fill.hpp"

namespace spillway::detail {
namespace {

using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;

// The transpose, since Eigen keeps columns.
EigenMatrix<char> pattern_of(const Graph& graph) {
  EigenMatrix<char> pattern(graph.size(), graph.size());
  pattern.resizeNonZeros(graph.entries());
  std::ranges::copy(graph.offsets, pattern.outerIndexPtr());
  std::ranges::copy(graph.columns, pattern.innerIndexPtr());
  std::fill_n(pattern.valuePtr(), graph.entries(), 1);
  return pattern;
}

}  // namespace

std::vector<int> minimum_degree_order(const Graph& symmetric) {
  EigenMatrix<char> pattern = pattern_of(symmetric);
  Permutation order;
  // `AMDOrdering` would symmetrise it again first.
  Eigen::internal::minimum_degree_ordering(pattern, order);
  return {order.indices().begin(), order.indices().end()};
}

std::vector<int> column_order(const Graph& graph) {
  const EigenMatrix<char> pattern = pattern_of(graph).transpose();
  Permutation positions;
  Eigen::COLAMDOrdering<int>()(pattern, positions);
  return positions_in({positions.indices().data(), static_cast<std::size_t>(graph.size())});
}

}  // namespace spillway::detail
