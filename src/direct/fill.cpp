// Column counts of a Cholesky factor, after Gilbert, Ng and Peyton (1994). Row i of the factor is a
// subtree of the elimination tree, and a column's length is the number of subtrees that hold it.
#include "direct/fill.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace spillway::detail {
namespace {

constexpr int none = -1;

// `for_each_edge(visit)` must give the same edges twice. Repeated ones are kept.
template <class Edges>
Graph graph_of(int size, const Edges& for_each_edge) {
  Graph graph;
  graph.offsets.assign(size + 2, 0);
  for_each_edge([&](int from, int /*to*/) { ++graph.offsets[from + 2]; });
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  graph.columns.resize(graph.offsets.back());
  for_each_edge([&](int from, int to) { graph.columns[graph.offsets[from + 1]++] = to; });
  graph.offsets.pop_back();
  return graph;
}

Graph transposed(const Graph& graph) {
  return graph_of(graph.size(), [&](const auto& visit) {
    for (int row = 0; row < graph.size(); ++row) {
      for (const int column : graph.row(row)) visit(column, row);
    }
  });
}

// `earlier` lists for each node its neighbours that are eliminated before it.
std::vector<int> elimination_tree(const Graph& earlier) {
  std::vector<int> parent(earlier.size(), none);
  std::vector<int> shortcut(earlier.size(), none);
  for (int node = 0; node < earlier.size(); ++node) {
    for (int climber : earlier.row(node)) {
      while (climber != none && climber != node) {
        const int above = std::exchange(shortcut[climber], node);
        if (above == none) parent[climber] = node;
        climber = above;
      }
    }
  }
  return parent;
}

// Each node comes straight after all its descendants.
std::vector<int> postorder(const std::vector<int>& parent) {
  const auto count = static_cast<int>(parent.size());
  std::vector<int> size(count, 1);
  for (int node = 0; node < count; ++node) {
    if (parent[node] != none) size[parent[node]] += size[node];
  }
  std::vector<int> nodes(count);
  std::vector<int> next_free(count);
  int next_root = 0;
  for (int node = count - 1; node >= 0; --node) {
    int& place = parent[node] == none ? next_root : next_free[parent[node]];
    next_free[node] = place;
    place += size[node];
    nodes[place - 1] = node;
  }
  return nodes;
}

Fill count_from_earlier(const Graph& earlier) {
  const int size = earlier.size();
  const std::vector<int> parent = elimination_tree(earlier);
  const Graph later = transposed(earlier);

  // A subtree adds 1 at each entry of its row, and takes 1 away where the paths up from two
  // successive entries join, and above its root. Summed over a node's descendants, that is 1 if the
  // subtree holds the node.
  std::vector<Index> weight(size);
  std::vector<int> last_seen(size, none);
  std::vector<int> unfinished(size);
  std::iota(unfinished.begin(), unfinished.end(), 0);
  const auto lowest_unfinished_above = [&](int node) {
    while (unfinished[node] != node) node = unfinished[node] = unfinished[unfinished[node]];
    return node;
  };
  Fill fill;
  for (const int node : postorder(parent)) {
    if (last_seen[node] == none) ++weight[node];
    for (const int row : later.row(node)) {
      ++weight[node];
      const int previous = std::exchange(last_seen[row], node);
      if (previous != none) --weight[lowest_unfinished_above(previous)];
    }
    const auto length = static_cast<double>(weight[node]);
    fill.entries += length;
    fill.operations += length * length;
    if (parent[node] == none) continue;
    weight[parent[node]] += weight[node] - 1;
    unfinished[node] = parent[node];
  }
  return fill;
}

}  // namespace

Graph symmetrised(const Graph& graph) {
  const Graph other = transposed(graph);
  Graph result;
  result.offsets.reserve(graph.offsets.size());
  result.columns.reserve(graph.entries() + graph.size());
  std::vector<int> last_row(graph.size(), none);
  for (int row = 0; row < graph.size(); ++row) {
    const auto add = [&](int column) {
      if (std::exchange(last_row[column], row) != row) result.columns.push_back(column);
    };
    std::ranges::for_each(other.row(row), add);
    std::ranges::for_each(graph.row(row), add);
    add(row);
    result.offsets.push_back(static_cast<int>(result.columns.size()));
  }
  return result;
}

Fill count_fill(const Graph& symmetric, std::span<const int> order) {
  const std::vector<int> position = positions_in(order);
  Graph earlier;
  earlier.offsets.reserve(symmetric.offsets.size());
  earlier.columns.reserve(symmetric.entries() / 2);
  for (int node = 0; node < symmetric.size(); ++node) {
    for (const int neighbour : symmetric.row(order[node])) {
      if (position[neighbour] < node) earlier.columns.push_back(position[neighbour]);
    }
    earlier.offsets.push_back(static_cast<int>(earlier.columns.size()));
  }
  return count_from_earlier(earlier);
}

// A row makes a clique in AᵀA. A star from its first column fills in to the same.
Fill count_column_fill(const Graph& graph, std::span<const int> order, Index longest_row) {
  const std::vector<int> position = positions_in(order);
  return count_from_earlier(graph_of(graph.size(), [&](const auto& visit) {
    for (int row = 0; row < graph.size(); ++row) {
      if (std::ssize(graph.row(row)) > longest_row) continue;
      int first = graph.size();
      for (const int column : graph.row(row)) first = std::min(first, position[column]);
      for (const int column : graph.row(row)) {
        if (position[column] != first) visit(position[column], first);
      }
    }
  }));
}

}  // namespace spillway::detail
