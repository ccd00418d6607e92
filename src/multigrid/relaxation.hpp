#pragma once

#include "parallel/number.hpp"

// The smoother's kernels. They know a level's matrix only as
//
//   float times(site, x);              the row at `site` times the vector whose elements are x(row)
//   float inverse_diagonal(row);
namespace spillway::detail {

/// A level's right-hand side and solution, and room for one more vector, which all levels share.
struct LevelVectors {
  const float* f;
  float* u;
  float* spare;
};

struct StoredValues {
  const float* values;

  SPILLWAY_KERNEL float operator()(Index row) const { return values[row]; }
};

/// u = the first two steps from zero
template <class Matrix>
struct FirstSteps {
  using Repeatable = void;
  Matrix A;
  float first;
  float second;
  const float* f;
  float* u;

  template <class Where>
  SPILLWAY_KERNEL void operator()(const Where& site) const {
    const float product =
        A.times(site, [&](Index row) { return A.inverse_diagonal(row) * f[row]; });
    u[site.row] =
        A.inverse_diagonal(site.row) * ((first + second) * f[site.row] - first * second * product);
  }
};

/// next = u + weight·D⁻¹(f − A u)
template <class Matrix>
struct Relax {
  using Repeatable = void;
  Matrix A;
  float weight;
  const float* f;
  const float* u;
  float* next;

  template <class Where>
  SPILLWAY_KERNEL void operator()(const Where& site) const {
    const float residual = f[site.row] - A.times(site, StoredValues{u});
    next[site.row] = u[site.row] + weight * A.inverse_diagonal(site.row) * residual;
  }
};

/// residual = f − A u, and 0 in a zero row
template <class Matrix>
struct Residual {
  using Repeatable = void;
  Matrix A;
  const float* f;
  const float* u;
  float* residual;

  template <class Where>
  SPILLWAY_KERNEL void operator()(const Where& site) const {
    const float difference = f[site.row] - A.times(site, StoredValues{u});
    residual[site.row] = A.inverse_diagonal(site.row) != 0 ? difference : 0;
  }
};

}  // namespace spillway::detail
