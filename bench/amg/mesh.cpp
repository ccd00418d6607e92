#include "amg/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace spillway::bench {
namespace {

Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Mesh lattice(int side) {
  Mesh mesh;
  for (int point = 0; point < side * side * side; ++point) {
    Point position{};
    unsigned faces = 0;
    for (int axis = 0, rest = point; axis < 3; ++axis, rest /= side) {
      position[axis] = rest % side;
      if (rest % side == 0) faces |= 1U << (2 * axis);
      if (rest % side == side - 1) faces |= 2U << (2 * axis);
    }
    mesh.points.push_back(position);
    mesh.faces.push_back(faces);
  }
  return mesh;
}

// Every square is cut through its corner of least rank, so neighbouring cubes agree. A cube's own
// corner of least rank is joined to the six triangles on the far faces.
void cut_cubes(Mesh& mesh, int side, std::mt19937_64& random) {
  std::vector<std::uint64_t> ranks(mesh.points.size());
  for (std::uint64_t& rank : ranks) rank = random();
  constexpr unsigned high_faces = 0b101010;
  for (int origin = 0; origin < std::ssize(ranks); ++origin) {
    if ((mesh.faces[origin] & high_faces) != 0) continue;
    const auto point = [&](int corner) {
      return origin + corner % 2 + side * (corner / 2 % 2 + side * (corner / 4));
    };
    const auto rank = [&](int corner) { return ranks[point(corner)]; };
    const int apex = std::ranges::min({0, 1, 2, 3, 4, 5, 6, 7}, {}, rank);
    for (const auto& [across, u, v] : {std::array{1, 2, 4}, {2, 4, 1}, {4, 1, 2}}) {
      const int far = apex ^ across;
      std::array square{far, far ^ u, far ^ u ^ v, far ^ v};
      std::ranges::rotate(square, std::ranges::min_element(square, {}, rank));
      for (const int second : {1, 2}) {
        Tetrahedron cell{point(apex), point(square[0]), point(square[second]),
                         point(square[second + 1])};
        if (shape_of(cell, mesh.points).volume < 0) std::swap(cell[0], cell[1]);
        mesh.cells.push_back(cell);
      }
    }
  }
}

// Points move by up to 0.3 of a cube along each axis, and back where a cell would be a sliver.
void jitter(Mesh& mesh, std::mt19937_64& random) {
  const std::vector<Point> homes = mesh.points;
  for (std::size_t point = 0; point < homes.size(); ++point) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_on_face = (mesh.faces[point] >> (2 * axis) & 3U) != 0;
      if (!is_on_face) mesh.points[point][axis] += 0.6 * (uniform(random) - 0.5);
    }
  }
  constexpr double least_volume = 0.3 / 6;
  for (bool moved = true; std::exchange(moved, false);) {
    for (const Tetrahedron& cell : mesh.cells) {
      if (shape_of(cell, mesh.points).volume >= least_volume) continue;
      moved = true;
      for (const int point : cell) {
        for (int axis = 0; axis < 3; ++axis) {
          mesh.points[point][axis] = std::lerp(homes[point][axis], mesh.points[point][axis], 0.7);
        }
      }
    }
  }
}

// A stretch along rays from the origin, which keeps cells near their shape and ends within [0, 1)³.
void grade(Mesh& mesh, int side) {
  for (Point& point : mesh.points) {
    const double stretch = (0.2 + std::sqrt(dot(point, point)) / side) / (2.0 * side);
    for (double& coordinate : point) coordinate *= stretch;
  }
}

std::uint64_t morton_code(const Point& point) {
  std::uint64_t code = 0;
  for (int bit = 20; bit >= 0; --bit) {
    for (const double coordinate : point) {
      code = 2 * code + (static_cast<std::uint64_t>(coordinate * 0x1p21) >> bit & 1U);
    }
  }
  return code;
}

Mesh renumbered(const Mesh& mesh) {
  std::vector<std::pair<std::uint64_t, int>> order;
  order.reserve(mesh.points.size());
  for (const Point& point : mesh.points) order.emplace_back(morton_code(point), order.size());
  std::ranges::sort(order);
  Mesh result{.points = {}, .faces = {}, .cells = mesh.cells};
  std::vector<int> numbers(order.size());
  for (const auto& [code, point] : order) {
    numbers[point] = static_cast<int>(result.points.size());
    result.points.push_back(mesh.points[point]);
    result.faces.push_back(mesh.faces[point]);
  }
  for (Tetrahedron& cell : result.cells) {
    for (int& point : cell) point = numbers[point];
  }
  return result;
}

}  // namespace

Shape shape_of(const Tetrahedron& cell, const std::vector<Point>& points) {
  std::array<Point, 3> edges{};
  for (int edge = 0; edge < 3; ++edge) {
    for (int axis = 0; axis < 3; ++axis) {
      edges[edge][axis] = points[cell[edge + 1]][axis] - points[cell[0]][axis];
    }
  }
  const double determinant = dot(edges[0], cross(edges[1], edges[2]));
  Shape shape{.volume = determinant / 6};
  for (int edge = 0; edge < 3; ++edge) {
    const Point normal = cross(edges[(edge + 1) % 3], edges[(edge + 2) % 3]);
    for (int axis = 0; axis < 3; ++axis) {
      shape.gradients[edge + 1][axis] = normal[axis] / determinant;
      shape.gradients[0][axis] -= normal[axis] / determinant;
    }
  }
  return shape;
}

Mesh irregular_mesh(int side) {
  std::mt19937_64 random(1);
  Mesh mesh = lattice(side);
  cut_cubes(mesh, side, random);
  jitter(mesh, random);
  grade(mesh, side);
  return renumbered(mesh);
}

}  // namespace spillway::bench
