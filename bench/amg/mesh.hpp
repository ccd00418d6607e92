#pragma once

#include <array>
#include <random>
#include <vector>

namespace spillway::bench {

using Point = std::array<double, 3>;
using Tetrahedron = std::array<int, 4>;

/// Uniform in [0, 1). Unlike the standard distributions, it is the same with every C++ library.
inline double uniform(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11U) * 0x1p-53;
}

struct Mesh {
  std::vector<Point> points;
  /// For each point, bits 2a and 2a + 1 say whether it lies on the low or high face of axis a.
  std::vector<unsigned> faces;
  std::vector<Tetrahedron> cells;
};

/// A conforming mesh from a jittered lattice of `side`³ points, whose cubes are cut along random
/// diagonals. Cells grow about tenfold from one corner, and points follow a space-filling curve.
Mesh irregular_mesh(int side);

struct Shape {
  /// Negative if the corners turn left-handed.
  double volume = 0;
  /// Of the linear function that is 1 at each corner and 0 at the others.
  std::array<Point, 4> gradients{};
};

Shape shape_of(const Tetrahedron& cell, const std::vector<Point>& points);

inline double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

}  // namespace spillway::bench
