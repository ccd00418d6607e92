#include "solve/exact_residual.hpp"

#include <cmath>

#include "matrix/grid_axes.hpp"
#include "matrix/summed_entries.hpp"
#include "parallel/cells.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

/// A sum of products kept in two doubles (Ogita, Rump and Oishi, "Accurate sum and dot product",
/// 2005). Products of floats are exact in one.
template <class R>
struct AccurateSum {
  double high = 0;
  double low = 0;

  SPILLWAY_KERNEL void add_product(double a, double b) {
    if constexpr (std::is_same_v<R, float>) {
      high += a * b;
    } else {
      // Neither form is ever fused with the addition below.
#ifdef __CUDA_ARCH__
      const double product = __dmul_rn(a, b);
#else
      const double product = std::fma(a, b, 0.0);
#endif
      const double sum = high + product;
      const double added = sum - high;
      low += std::fma(a, b, -product) + ((high - (sum - added)) + (product - added));
      high = sum;
    }
  }
};

template <class V>
struct Arrays {
  const V* x;
  const V* correction;
  double scale;
  const V* b;
  V* residual;
};

template <class V, bool corrects>
class RowResidual {
 public:
  SPILLWAY_KERNEL RowResidual(const Arrays<V>& arrays, Index row)
      : arrays_(arrays),
        real_{real_part(load(arrays.b + row))},
        imaginary_{imaginary_part(load(arrays.b + row))} {}

  SPILLWAY_KERNEL void operator()(Index column, V entry) {
    subtract(entry, widen(load(arrays_.x + column)));
    if (corrects) subtract(entry, widen(load(arrays_.correction + column)) * arrays_.scale);
  }

  SPILLWAY_KERNEL void store_at(Index row) const {
    store(arrays_.residual + row,
          from_parts<V>(real_.high + real_.low, imaginary_.high + imaginary_.low));
  }

 private:
  SPILLWAY_KERNEL void subtract(V entry, Wide<V> factor) {
    real_.add_product(-real_part(entry), real_part(factor));
    if constexpr (parts_of<V> == 2) {
      real_.add_product(entry.im, factor.im);
      imaginary_.add_product(-entry.re, factor.im);
      imaginary_.add_product(-entry.im, factor.re);
    }
  }

  const Arrays<V>& arrays_;
  AccurateSum<Part<V>> real_;
  AccurateSum<Part<V>> imaginary_;
};

template <class Rows, bool corrects>
struct AnyRow {
  Rows rows;
  Arrays<typename Rows::Value> arrays;

  SPILLWAY_KERNEL void operator()(Index row) const {
    RowResidual<typename Rows::Value, corrects> residual(arrays, row);
    rows.for_each_entry(row, residual);
    residual.store_at(row);
  }
};

/// The same for a constant star, in a form that vectorises.
template <class V, bool corrects>
struct StarRow {
  using Repeatable = void;
  Star<V> star;
  /// By the three stations. At a Neumann face the entry is a rounded sum of weights.
  std::array<V, 27> diagonals;
  Arrays<V> arrays;

  template <int axis>
  SPILLWAY_KERNEL void subtract_along(const Site& site, RowResidual<V, corrects>& residual) const {
    residual(site.row + site.down[axis], star.down[axis] * Part<V>(site.down[axis] != 0));
    residual(site.row + site.up[axis], star.up[axis] * Part<V>(site.up[axis] != 0));
  }

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    RowResidual<V, corrects> residual(arrays, site.row);
    residual(site.row, diagonals[site.station[0] + 3 * (site.station[1] + 3 * site.station[2])]);
    subtract_along<0>(site, residual);
    subtract_along<1>(site, residual);
    subtract_along<2>(site, residual);
    residual.store_at(site.row);
  }
};

template <class V>
std::array<V, 27> diagonals_of(const StencilRows<V>& stencil) {
  std::array<V, 27> diagonals{};
  for (int index = 0; index < 27; ++index) {
    Cell cell{index % 3, index / 3 % 3, index / 9};
    for (int axis = 0; axis < 3; ++axis) {
      const Index last = stencil.lattice.extent[axis] - 1;
      cell[axis] = cell[axis] == Station::last ? last : std::min(cell[axis], last);
    }
    const Index row = stencil.lattice.row_of(cell);
    diagonals[index] = entry_at(stencil, row, row);
  }
  return diagonals;
}

// Round an axis of two cells, both neighbours are one, whose entry is again a rounded sum.
bool has_distinct_neighbours(const Lattice& lattice) {
  return std::ranges::none_of(std::array{0, 1, 2}, [&](int axis) {
    return lattice.wraps(axis) && lattice.extent[axis] == 2;
  });
}

template <bool corrects, Scalar T>
void find_in_segment(const PlacedMatrix<T>& matrix, std::size_t segment,
                     const Arrays<Number<T>>& arrays) {
  using V = Number<T>;
  Executor& executor = matrix.executor();
  const auto* star = std::get_if<Star<V>>(&matrix.kernel(segment));
  if (star != nullptr && executor.partition().size() == 1 &&
      has_distinct_neighbours(star->lattice)) {
    const auto diagonals = diagonals_of(squeezed(std::get<StencilRows<V>>(matrix.entries(0))));
    DeviceTeam{executor}.for_each_cell(star->lattice,
                                       StarRow<V, corrects>{*star, diagonals, arrays});
    return;
  }
  const Segment& part = executor.partition()[segment];
  std::visit(
      [&]<class Rows>(const Rows& rows) {
        for_each(executor.runtime(), part.place, part.rows, AnyRow<Rows, corrects>{rows, arrays});
      },
      matrix.entries(segment));
}

}  // namespace

template <Scalar T>
void find_exact_residual(const PlacedMatrix<T>& matrix, const ResidualVectors<T>& vectors) {
  const bool corrects = vectors.scale != 0;
  matrix.executor().exchange_halos(vectors.x);
  if (corrects) matrix.executor().exchange_halos(vectors.correction);
  for (std::size_t segment = 0; segment < vectors.x.size(); ++segment) {
    const auto origin = [&](const SplitVector<T>& vector) {
      return numbers(vector[segment].origin());
    };
    const Arrays<Number<T>> arrays{origin(vectors.x), origin(vectors.correction), vectors.scale,
                                   origin(vectors.b), origin(vectors.residual)};
    corrects ? find_in_segment<true>(matrix, segment, arrays)
             : find_in_segment<false>(matrix, segment, arrays);
  }
}

#define SPILLWAY_INSTANTIATE(T) \
  template void find_exact_residual(const PlacedMatrix<T>&, const ResidualVectors<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
