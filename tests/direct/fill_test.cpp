#include "direct/fill.hpp"

#include <numeric>
#include <set>

#include "direct/estimate.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using Neighbours = std::vector<std::set<int>>;

detail::Graph random_graph(int size, std::mt19937& random) {
  detail::Graph graph;
  for (int row = 0; row < size; ++row) {
    std::set<int> columns;
    for (auto count = random() % 4; count > 0; --count) {
      columns.insert(static_cast<int>(random() % size));
    }
    graph.columns.insert(graph.columns.end(), columns.begin(), columns.end());
    graph.offsets.push_back(static_cast<int>(graph.columns.size()));
  }
  return graph;
}

template <class Nodes>
void join_all(Neighbours& neighbours, const Nodes& nodes) {
  for (const int node : nodes) neighbours[node].insert(nodes.begin(), nodes.end());
}

// Plays the elimination through.
void expect_fill(const detail::Fill& counted, Neighbours neighbours,
                 const std::vector<int>& order) {
  detail::Fill played;
  for (const int node : order) {
    for (std::set<int>& others : neighbours) others.erase(node);
    const auto length = static_cast<double>(neighbours[node].size() + 1);
    played.entries += length;
    played.operations += length * length;
    join_all(neighbours, std::exchange(neighbours[node], {}));
  }
  EXPECT_EQ(counted.entries, played.entries);
  EXPECT_EQ(counted.operations, played.operations);
}

TEST(Fill, IsCountedExactlyInAnyOrder) {
  std::mt19937 random(3);
  for (int size = 1; size <= 50; ++size) {
    const detail::Graph graph = random_graph(size, random);
    Neighbours sum(size);
    Neighbours product(size);
    for (int row = 0; row < size; ++row) {
      for (const int column : graph.row(row)) join_all(sum, std::array{row, column});
      join_all(product, graph.row(row));
    }
    const detail::Graph symmetric = detail::symmetrised(graph);
    std::vector<int> shuffled(size);
    std::iota(shuffled.begin(), shuffled.end(), 0);
    std::ranges::shuffle(shuffled, random);
    for (const auto& order :
         {shuffled, detail::minimum_degree_order(symmetric), detail::column_order(graph)}) {
      ASSERT_TRUE(std::ranges::is_permutation(order, shuffled));
      expect_fill(detail::count_fill(symmetric, order), sum, order);
      expect_fill(detail::count_column_fill(graph, order, size), product, order);
    }
  }
}

detail::FillEstimate<double> estimate_of(const Matrix<double>& A, const Options& options = {}) {
  return {detail::analyse(options.context.runtime(), A), [=] { return A; }, options};
}

TEST(Fill, IsNoneForAnArrowThatPointsTheWrongWay) {
  Entries<double> arrow;
  for (Index i = 0; i < 400; ++i) {
    arrow[{0, i}] = arrow[{i, 0}] = 1;
    arrow[{i, i}] = 500;
  }
  EXPECT_EQ(estimate_of(csr_of(400, 400, arrow)).finish(detail::Rung::quick)->fill.entries, 799);
}

TEST(Fill, IsGivenUpOnAPartOfAMatrixThatIsFarTooLarge) {
  const auto factors = estimate_of(gallery::poisson7(400, 400, 400), {.host_memory = "64GB"})
                           .finish(detail::Rung::quick);
  EXPECT_TRUE(factors->order.empty());
  EXPECT_FALSE(factors->is_complete());
}

}  // namespace
}  // namespace spillway::test
