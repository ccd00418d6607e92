#include "spillway/gallery.hpp"

#include <limits>
#include <utility>

#include "matrix/assemble.hpp"
#include "matrix/gallery_parts.hpp"
#include "matrix/miniature.hpp"

namespace spillway {
namespace detail {
namespace {

template <Scalar T>
std::vector<StencilPoint<T>> star(int axes, double centre, std::array<double, 3> down,
                                  std::array<double, 3> up) {
  const auto point = [](int axis, int step, double weight) {
    return StencilPoint<T>{axis == 0 ? step : 0, axis == 1 ? step : 0, axis == 2 ? step : 0,
                           T(static_cast<Real<T>>(weight))};
  };
  std::vector<StencilPoint<T>> points;
  for (int axis = axes - 1; axis >= 0; --axis) points.push_back(point(axis, -1, down[axis]));
  points.push_back(point(0, 0, centre));
  for (int axis = 0; axis < axes; ++axis) points.push_back(point(axis, 1, up[axis]));
  return points;
}
constexpr std::array<double, 3> minus_ones{-1, -1, -1};

template <Scalar T>
std::vector<StencilPoint<T>> box(int axes) {
  const int depth = axes == 3 ? 1 : 0;
  std::vector<StencilPoint<T>> points;
  for (int dz = -depth; dz <= depth; ++dz) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) points.push_back({dx, dy, dz, T(-1)});
    }
  }
  points[points.size() / 2].weight = T(static_cast<Real<T>>(points.size() - 1));
  return points;
}

// Uniform in (−1, 1), and so coarse that 3.5 plus half of it is exact in R.
template <class R>
SPILLWAY_KERNEL double uniform(std::uint64_t seed, Index counter) {
  constexpr unsigned bits = std::numeric_limits<R>::digits - 3;
  const std::uint64_t random =
      mix_bits(mix_bits(seed) + static_cast<std::uint64_t>(counter) * 0x9E3779B97F4A7C15U);
  const auto odd = static_cast<double>(2 * (random >> (64 - bits)) + 1);
  return odd / static_cast<double>(std::uint64_t{1} << bits) - 1;
}

template <class V>
struct RandomElement {
  std::uint64_t seed;

  SPILLWAY_KERNEL V operator()(Index at) const {
    return from_parts<V>(uniform<Part<V>>(seed, 2 * at), uniform<Part<V>>(seed, 2 * at + 1));
  }
};

template <class V>
struct TridiagonalWeight {
  int step;

  SPILLWAY_KERNEL V operator()(Index row) const {
    const double random = uniform<Part<V>>(0x7D1A, 3 * row + step + 1);
    return from_parts<V>(step == 0 ? 3.5 + random / 2 : random, 0);
  }
};

template <class V>
struct CentredX {
  Index nx;

  SPILLWAY_KERNEL V operator()(Index row) const {
    return from_parts<V>(static_cast<double>(2 * (row % nx) - (nx - 1)) / 2, 0);
  }
};

// The faces of one cell of `jump7`.
struct JumpCell {
  SPILLWAY_KERNEL JumpCell(const Lattice& lattice, Index row)
      : extent(lattice.extent), cell(lattice.cell_of(row)) {}

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL bool has_neighbour(int step) const {
    return cell[axis] + step >= 0 && cell[axis] + step < extent[axis];
  }

  template <int axis>
  [[nodiscard]] SPILLWAY_KERNEL double face(int step) const {
    constexpr double soft = 1;
    constexpr double hard = 1000;
    if (has_neighbour<axis>(step) &&
        (cell[axis] + step) / jump_period != cell[axis] / jump_period) {
      return 2 * soft * hard / (soft + hard);
    }
    const Index cube = cell[0] / jump_period + cell[1] / jump_period + cell[2] / jump_period;
    return cube % 2 == 1 ? hard : soft;
  }

  [[nodiscard]] SPILLWAY_KERNEL double diagonal() const {
    return face<0>(-1) + face<0>(1) + face<1>(-1) + face<1>(1) + face<2>(-1) + face<2>(1);
  }

  Cell extent;
  Cell cell;
};

template <class V>
struct JumpWeight {
  Lattice lattice;
  /// The axis of an upper point, or 3 for the centre.
  int axis;

  SPILLWAY_KERNEL V operator()(Index row) const {
    const JumpCell cell(lattice, row);
    if (axis == 0) return from_parts<V>(-cell.face<0>(1), 0);
    if (axis == 1) return from_parts<V>(-cell.face<1>(1), 0);
    return from_parts<V>(axis == 2 ? -cell.face<2>(1) : cell.diagonal(), 0);
  }
};

template <class V>
struct ScrambledRows {
  using Value = V;
  static constexpr Index scramble = 1237;
  static constexpr Index unscramble = 1149;
  static_assert(scramble * unscramble % scrambled_run == 1);

  Lattice lattice;
  /// The unknowns in whole runs.
  Index moved;

  [[nodiscard]] SPILLWAY_KERNEL Index permute(Index unknown, Index factor) const {
    const Index position = unknown % scrambled_run;
    return unknown < moved ? unknown - position + factor * position % scrambled_run : unknown;
  }

  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(Index row, Visit&& visit) const {
    const Index unknown = permute(row, unscramble);
    const JumpCell cell(lattice, unknown);
    const auto entry = [&](Index distance, double value) {
      visit(permute(unknown + distance, scramble), from_parts<V>(value, 0));
    };
    const Index line = lattice.extent[0];
    const Index plane = line * lattice.extent[1];
    if (cell.has_neighbour<2>(-1)) entry(-plane, -cell.face<2>(-1));
    if (cell.has_neighbour<1>(-1)) entry(-line, -cell.face<1>(-1));
    if (cell.has_neighbour<0>(-1)) entry(-1, -cell.face<0>(-1));
    entry(0, cell.diagonal());
    if (cell.has_neighbour<0>(1)) entry(1, -cell.face<0>(1));
    if (cell.has_neighbour<1>(1)) entry(line, -cell.face<1>(1));
    if (cell.has_neighbour<2>(1)) entry(plane, -cell.face<2>(1));
  }
};

template <class V, class Formula>
struct Tabulate {
  Formula formula;
  V* values;

  SPILLWAY_KERNEL void operator()(Index at) const { store(values + at, formula(at)); }
};

template <Scalar T, class Formula>
Vector<T> tabulate(Index size, const Formula& formula, Place place, const Context& context) {
  Vector<T> values(Unset{}, size, place, context);
  for_each(context.runtime(), place, {0, size},
           Tabulate<Number<T>, Formula>{formula, numbers(values.data())});
  context.runtime().wait(place);
  return values;
}

}  // namespace

template <Scalar T>
Vector<T> centred_x(const Grid& grid, Place place, const Context& context) {
  return tabulate<T>(grid.cells(), CentredX<Number<T>>{grid.nx}, place, context);
}

}  // namespace detail

namespace gallery {

using detail::minus_ones;
using detail::Number;

template <Scalar T>
Stencil<T> poisson5(Index nx, Index ny) {
  return {{nx, ny, 1}, detail::star<T>(2, 4, minus_ones, minus_ones)};
}

template <Scalar T>
Stencil<T> poisson9(Index nx, Index ny) {
  return {{nx, ny, 1}, detail::box<T>(2)};
}

template <Scalar T>
Stencil<T> poisson7(Index nx, Index ny, Index nz) {
  return {{nx, ny, nz}, detail::star<T>(3, 6, minus_ones, minus_ones)};
}

template <Scalar T>
Stencil<T> poisson27(Index nx, Index ny, Index nz) {
  return {{nx, ny, nz}, detail::box<T>(3)};
}

template <Scalar T>
Stencil<T> neumann7(Index nx, Index ny, Index nz) {
  return {
      {nx, ny, nz}, detail::star<T>(3, 6, minus_ones, minus_ones), all_faces(Boundary::neumann)};
}

template <Scalar T>
Stencil<T> anisotropic7(Index nx, Index ny, Index nz) {
  return {{nx, ny, nz}, detail::star<T>(3, 2004, {-1, -1, -1000}, {-1, -1, -1000})};
}

template <Scalar T>
Stencil<T> convection7(Index nx, Index ny, Index nz) {
  return {{nx, ny, nz}, detail::star<T>(3, 7.5, {-1.5, -1.5, -1.5}, minus_ones)};
}

template <Scalar T>
Stencil<T> jump7(Index nx, Index ny, Index nz, Place place, const Context& context) {
  const Grid grid{nx, ny, nz};
  detail::check_grid(grid);
  const auto weights = [&](int axis) -> Elements<T> {
    return detail::tabulate<T>(
        grid.cells(), detail::JumpWeight<Number<T>>{{{nx, ny, nz}, {}}, axis}, place, context);
  };
  return {grid,
          {{0, 0, -1, mirrored},
           {0, -1, 0, mirrored},
           {-1, 0, 0, mirrored},
           {0, 0, 0, weights(3)},
           {1, 0, 0, weights(0)},
           {0, 1, 0, weights(1)},
           {0, 0, 1, weights(2)}}};
}

template <Scalar T>
Csr<T> scrambled7(Index nx, Index ny, Index nz, Place place, const Context& context) {
  const Stencil<T> pattern = poisson7<T>(nx, ny, nz);
  const Index size = pattern.rows();
  const detail::ScrambledRows<Number<T>> rows{{{nx, ny, nz}, {}},
                                              size - size % detail::scrambled_run};
  return detail::assemble<T>(rows, {size, size, detail::count_entries(pattern)}, place, context);
}

template <Scalar T>
Stencil<T> tridiagonal(Index rows, Place place, const Context& context) {
  detail::check_grid({rows});
  const auto point = [&](int step) {
    return StencilPoint<T>{step, 0, 0,
                           Elements<T>(detail::tabulate<T>(
                               rows, detail::TridiagonalWeight<Number<T>>{step}, place, context))};
  };
  return {{rows}, {point(-1), point(0), point(1)}};
}

template <Scalar T>
Vector<T> random_vector(Index size, std::uint64_t seed, Place place, const Context& context) {
  return detail::tabulate<T>(size, detail::RandomElement<Number<T>>{seed}, place, context);
}

}  // namespace gallery

#define SPILLWAY_INSTANTIATE(T)                                                           \
  template Stencil<T> gallery::poisson5(Index, Index);                                    \
  template Stencil<T> gallery::poisson9(Index, Index);                                    \
  template Stencil<T> gallery::poisson7(Index, Index, Index);                             \
  template Stencil<T> gallery::poisson27(Index, Index, Index);                            \
  template Stencil<T> gallery::neumann7(Index, Index, Index);                             \
  template Stencil<T> gallery::anisotropic7(Index, Index, Index);                         \
  template Stencil<T> gallery::convection7(Index, Index, Index);                          \
  template Stencil<T> gallery::jump7(Index, Index, Index, Place, const Context&);         \
  template Csr<T> gallery::scrambled7(Index, Index, Index, Place, const Context&);        \
  template Stencil<T> gallery::tridiagonal(Index, Place, const Context&);                 \
  template Vector<T> gallery::random_vector(Index, std::uint64_t, Place, const Context&); \
  template Vector<T> detail::centred_x(const Grid&, Place, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
