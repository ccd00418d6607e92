#include "amg/generators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <spillway/errors.hpp>

#include "amg/mesh.hpp"

namespace spillway::bench {
namespace {

// The sorted neighbours of each node, itself among them.
using Graph = std::vector<std::vector<int>>;

Graph lone_nodes(int count) {
  Graph graph(count);
  for (int node = 0; node < count; ++node) graph[node] = {node};
  return graph;
}

void add_neighbour(std::vector<int>& neighbours, int node) {
  const auto place = std::ranges::lower_bound(neighbours, node);
  if (place == neighbours.end() || *place != node) neighbours.insert(place, node);
}

// A matrix with a dense block for each neighbour of each node.
class BlockMatrix {
 public:
  BlockMatrix(Graph graph, int width) : graph_(std::move(graph)), width_(width) {
    for (const std::vector<int>& neighbours : graph_) {
      for (int row = 0; row < width; ++row) {
        for (const int node : neighbours) {
          for (int column = 0; column < width; ++column) columns_.push_back(node * width + column);
        }
        offsets_.push_back(static_cast<int>(columns_.size()));
      }
    }
    values_.resize(columns_.size());
  }

  template <class Block>
  void add(int node, int neighbour, const Block& block) {
    const auto slot = std::ranges::lower_bound(graph_[node], neighbour) - graph_[node].begin();
    for (int row = 0; row < width_; ++row) {
      for (int column = 0; column < width_; ++column) {
        values_[offsets_[node * width_ + row] + slot * width_ + column] += block(row, column);
      }
    }
  }

  Csr<double> finish() && {
    const Index rows = std::ssize(offsets_) - 1;
    return {rows, rows, std::move(offsets_), std::move(columns_), std::move(values_)};
  }

 private:
  Graph graph_;
  int width_;
  std::vector<int> offsets_{0};
  std::vector<int> columns_;
  std::vector<double> values_;
};

// `form` gives an entry of the block that joins two shape functions, from their gradients.
template <class Form>
Generated finite_elements(const Mesh& mesh, unsigned fixed_faces, int width, const Form& form) {
  std::vector<int> nodes(mesh.points.size(), -1);
  std::vector<double> coordinates;
  int count = 0;
  for (std::size_t point = 0; point < nodes.size(); ++point) {
    if ((mesh.faces[point] & fixed_faces) != 0) continue;
    nodes[point] = count++;
    coordinates.insert(coordinates.end(), mesh.points[point].begin(), mesh.points[point].end());
  }
  const auto for_free_pairs = [&](const Tetrahedron& cell, const auto& visit) {
    for (int pair = 0; pair < 16; ++pair) {
      const int i = pair / 4;
      const int j = pair % 4;
      if (nodes[cell[i]] >= 0 && nodes[cell[j]] >= 0) visit(i, j);
    }
  };

  Graph graph = lone_nodes(count);
  for (const Tetrahedron& cell : mesh.cells) {
    for_free_pairs(cell,
                   [&](int i, int j) { add_neighbour(graph[nodes[cell[i]]], nodes[cell[j]]); });
  }
  BlockMatrix A(std::move(graph), width);
  for (const Tetrahedron& cell : mesh.cells) {
    const Shape shape = shape_of(cell, mesh.points);
    for_free_pairs(cell, [&](int i, int j) {
      A.add(nodes[cell[i]], nodes[cell[j]], [&](int row, int column) {
        return shape.volume * form(shape.gradients[i], shape.gradients[j], row, column);
      });
    });
  }
  return {std::move(A).finish(), std::vector<double>(count * width, 1), coordinates, width};
}

Generated diffusion(int side) {
  constexpr unsigned every_face = 0b111111;
  return finite_elements(irregular_mesh(side + 2), every_face, 1,
                         [](const Point& u, const Point& v, int, int) { return dot(u, v); });
}

Generated elasticity(int side) {
  constexpr unsigned one_face = 1;
  constexpr double poisson = 0.3;
  constexpr double lambda = poisson / ((1 + poisson) * (1 - 2 * poisson));
  constexpr double mu = 1 / (2 * (1 + poisson));
  return finite_elements(
      irregular_mesh(side), one_face, 3, [](const Point& u, const Point& v, int a, int b) {
        return lambda * (u[a] * v[b]) + mu * (u[b] * v[a] + (a == b ? dot(u, v) : 0));
      });
}

Graph preferential_attachment(int count, std::mt19937_64& random) {
  std::vector<int> labels(count);
  for (int node = 0; node < count; ++node) {
    labels[node] = node;
    std::swap(labels[node], labels[random() % (node + 1)]);
  }
  Graph graph = lone_nodes(count);
  std::vector<int> ends{labels[0]};  // A node is listed once for each of its edges.
  for (int arrival = 1; arrival < count; ++arrival) {
    const std::size_t choices = ends.size();
    for (auto edges = 1 + random() % 7; edges > 0; --edges) {
      const int other = ends[random() % choices];
      add_neighbour(graph[labels[arrival]], other);
      add_neighbour(graph[other], labels[arrival]);
      ends.insert(ends.end(), {labels[arrival], other});
    }
  }
  return graph;
}

Generated graph_laplacian(int count) {
  std::mt19937_64 random(1);
  const Graph graph = preferential_attachment(count, random);
  BlockMatrix A(graph, 1);
  std::vector<double> b(count);
  for (int node = 0; node < count; ++node) {
    const auto degree = static_cast<double>(graph[node].size() - 1);
    for (const int other : graph[node]) {
      A.add(node, other, [&](int, int) { return other == node ? degree : -1; });
    }
    b[node] = uniform(random);
  }
  const double mean = std::accumulate(b.begin(), b.end(), 0.0) / count;
  for (double& value : b) value -= mean;
  return {std::move(A).finish(), b};
}

struct Kind {
  std::string_view prefix;
  Generated (*make)(int size);
  /// Keeps the entries below 2³¹.
  int largest;
};

}  // namespace

std::optional<Generated> generate(const std::string& name) {
  for (const auto& [prefix, make, largest] :
       {Kind{"tetrahedra:", diffusion, 400}, Kind{"elasticity:", elasticity, 200},
        Kind{"graph:", graph_laplacian, 100'000'000}}) {
    if (!name.starts_with(prefix)) continue;
    int size = 0;
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, size);
    if (error != std::errc{} || end != last || size < 2 || size > largest) {
      throw BadInput(fmt::format("the size in {} must be from 2 to {}.", name, largest));
    }
    return make(size);
  }
  return std::nullopt;
}

}  // namespace spillway::bench
