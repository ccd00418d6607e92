#include "amg/coarsest.hpp"

#include <cmath>

#include "parallel/cells.hpp"

namespace spillway::detail {
namespace {

struct FillRow {
  SparseRows A;
  double factor;
  const float* sizes;
  double* dense;

  SPILLWAY_KERNEL void operator()(Index row) const {
    dense[A.count * A.count + row] = sizes[row];
    const Range entries = A.entries(row);
    for (Index entry = entries.first; entry < entries.last; ++entry) {
      dense[row * A.count + A.columns[entry]] += factor * A.value(entry);
    }
  }
};

/// One step of Gauss-Jordan elimination, on the diagonal. A last row holds what each unknown stands
/// for, which grows by what is eliminated into it.
struct Eliminate {
  using Repeatable = void;
  Index size;
  Index pivot;
  double inverse;
  const double* before;
  double* after;

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    const Index column = site.cell[0];
    const Index row = site.cell[1];
    const double in_row = column == pivot ? 1 : before[pivot * size + column];
    const double in_column = row == pivot ? -1 : before[row * size + pivot];
    const double own = row == pivot || column == pivot ? 0 : before[site.row];
    const double change = in_column * inverse * in_row;
    after[site.row] = own + (row < size ? -change : std::fabs(change));
  }
};

struct Invert {
  using Taken = std::array<std::uint64_t, divide_up(most_dense_rows, 64)>;

  Index size;
  Units units;
  std::array<double*, 2> copies;

  /// The greatest pivot first leaves for last the unknown in which a flow gathers. Holding any
  /// other at zero would leave the rest of a singular matrix nearly singular.
  [[nodiscard]] SPILLWAY_KERNEL Index take_pivot(const double* matrix, Taken& taken) const {
    Index pivot = 0;
    double greatest = -1;
    for (Index row = 0; row < size; ++row) {
      const double own = std::fabs(matrix[row * (size + 1)]);
      if ((taken[row / 64] >> (row % 64) & 1U) != 0 || own <= greatest) continue;
      pivot = row;
      greatest = own;
    }
    taken[pivot / 64] |= std::uint64_t{1} << (pivot % 64);
    return pivot;
  }

  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void operator()(const Team& team) const {
    const Lattice square{{size, size + 1, 1}, {}};
    Taken taken{};
    for (Index step = 0; step < size; ++step) {
      const double* before = copies[step % 2];
      const Index pivot = units.symmetric ? step : take_pivot(before, taken);
      const double value = before[pivot * (size + 1)];
      const double inverse =
          std::fabs(value) > units.rounding * before[size * size + pivot] ? 1 / value : 0;
      team.for_each_cell(square, Eliminate{size, pivot, inverse, before, copies[1 - step % 2]});
    }
  }
};

struct StoreEntry {
  Index size;
  const double* dense;
  std::int32_t* offsets;
  std::int32_t* columns;
  float* values;

  SPILLWAY_KERNEL void operator()(Index entry) const {
    if (entry % size == 0) offsets[entry / size] = static_cast<std::int32_t>(entry);
    if (entry == size * size) return;
    columns[entry] = static_cast<std::int32_t>(entry % size);
    values[entry] = static_cast<float>(dense[entry]);
  }
};

}  // namespace

DenseMatrix make_dense(Workshop& shop, const SparseRows& matrix, const Units& units,
                       const float* sizes) {
  DenseMatrix dense{matrix.count, nullptr};
  dense.entries = shop.keep<double>(dense.count());
  shop.zero(dense.entries, dense.count());
  shop.for_each(dense.size, FillRow{matrix, units.factor, sizes, dense.entries});
  return dense;
}

CycleMatrix invert(Workshop& shop, const DenseMatrix& matrix, const Units& units) {
  const Index size = matrix.size;
  const Index entries = size * size;
  const Workshop::Scope scope(shop);
  const std::array<double*, 2> copies{shop.scratch<double>(matrix.count()),
                                      shop.scratch<double>(matrix.count())};
  shop.copy(copies[0], matrix.entries, matrix.count());
  run_in_small_team(shop.executor(), Invert{size, units, copies});

  const StoreEntry store{size, copies[size % 2], shop.keep<std::int32_t>(size + 1),
                         shop.keep<std::int32_t>(entries), shop.keep<float>(entries)};
  shop.for_each(entries + 1, store);
  return wrap_for_cycle(
      shop, {size, entries, store.offsets, nullptr, nullptr, store.columns, store.values, nullptr});
}

}  // namespace spillway::detail
