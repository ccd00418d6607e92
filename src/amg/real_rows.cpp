#include "amg/real_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "matrix/survey.hpp"

namespace spillway::detail {
namespace {

using Phasor = Complex<double>;

/// The directions of the diagonal entries and of the rows' sums, which stand for the roughest and
/// the smoothest errors. Angles are measured from `reference`.
template <class Rows>
struct FindDirections {
  struct Totals {
    Phasor diagonal;
    Span angles;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      diagonal += other.diagonal;
      angles.merge(other.angles);
    }
  };
  Rows rows;
  Phasor reference;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    using V = typename Rows::Value;
    Phasor diagonal{};
    Phasor sum{};
    rows.for_each_entry(row, [&](Index column, V value) {
      if (column == row) diagonal += widen(value);
      sum += widen(value);
    });
    const double size = magnitude(diagonal);
    // A fixed value says nothing about the rest.
    if (size == 0 || sum == diagonal) return;
    totals.diagonal += diagonal / size;
    const auto include = [&](Phasor number) {
      const Phasor turned = number * conjugate(reference);
      totals.angles.include(std::atan2(turned.im, std::fabs(turned.re)));
    };
    include(diagonal);
    if (magnitude(sum) > 64 * epsilon_of<V> * size) include(sum);
  }
};

template <class Rows>
Phasor find_turn(Workshop& shop, const Rows& rows, Index count) {
  const Phasor lead = shop.reduce(count, FindDirections<Rows>{rows, Phasor(1)}).diagonal;
  if (magnitude(lead) == 0) return 1;
  const Phasor reference = lead / magnitude(lead);
  const Span angles = shop.reduce(count, FindDirections<Rows>{rows, reference}).angles;
  const double middle = (angles.least + angles.greatest) / 2;
  return conjugate(reference * Phasor(std::cos(middle), std::sin(middle)));
}

/// Without `columns` it only counts each row's entries, into `offsets`.
template <class Rows>
struct CopyRow {
  using V = typename Rows::Value;
  Rows rows;
  Wide<V> turn;
  Index* offsets;
  std::int32_t* columns;
  double* values;

  SPILLWAY_KERNEL void operator()(Index row) const {
    Index next = columns != nullptr ? offsets[row] : 0;
    rows.for_each_entry(row, [&](Index column, V value) {
      if (value == V{}) return;
      if (columns != nullptr) {
        columns[next] = static_cast<std::int32_t>(column);
        values[next] = real_part(turn * widen(value));
      }
      ++next;
    });
    if (columns == nullptr) offsets[row] = next;
  }
};

}  // namespace

template <Scalar T>
RealRows<T>::RealRows(Layout& layout, const PlacedMatrix<T>& matrix)
    : matrix_(matrix), most_entries_(entry_count(matrix.outline())) {
  const Outline<T>& outline = matrix.outline();
  if (is_complex<T> || outline.stencil || outline.index_width != sizeof(std::int32_t)) {
    columns_ = layout.buffer<std::int32_t>("multigrid column indices", {0, most_entries_},
                                           matrix.executor().partition().front().place);
  }
}

template <Scalar T>
Index RealRows<T>::scratch_bytes() const {
  return columns_ ? 8 * most_entries_ + 12 * matrix_.outline().rows : 0;
}

template <Scalar T>
SparseRows RealRows<T>::load(Workshop& shop) const {
  using V = Number<T>;
  const Outline<T>& outline = matrix_.outline();
  SparseRows result;
  result.count = outline.rows;
  if constexpr (!is_complex<T>) {
    if (!columns_) {
      const auto& csr = std::get<CsrRows<T, std::int32_t>>(matrix_.entries(0));
      result.entry_count = outline.entries;
      result.narrow_offsets = csr.offsets;
      result.columns = csr.columns;
      if constexpr (std::is_same_v<T, float>) result.narrow_values = csr.values;
      if constexpr (std::is_same_v<T, double>) result.wide_values = csr.values;
      return result;
    }
  }
  std::visit(
      [&]<class Rows>(const Rows& rows) {
        CopyRow<Rows> copy{rows, Wide<V>(1), shop.scratch<Index>(outline.rows + 1), nullptr,
                           nullptr};
        if constexpr (is_complex<T>) {
          if (!outline.hermitian) copy.turn = find_turn(shop, rows, outline.rows);
        }
        shop.for_each(outline.rows, copy);
        result.entry_count = shop.add_up(copy.offsets, outline.rows);
        result.firsts = copy.offsets;
        result.lasts = copy.offsets + 1;
        result.columns = copy.columns = columns_.data();
        result.wide_values = copy.values = shop.scratch<double>(result.entry_count);
        shop.for_each(outline.rows, copy);
      },
      matrix_.entries(0));
  return result;
}

template <Scalar T>
std::optional<Star<double>> RealRows<T>::star() const {
  if constexpr (!is_complex<T>) {
    if (const auto* own = std::get_if<Star<T>>(&matrix_.kernel(0))) {
      Star<double> wide;
      wide.lattice = own->lattice;
      wide.centre = own->centre;
      std::ranges::copy(own->down, wide.down.begin());
      std::ranges::copy(own->up, wide.up.begin());
      return wide;
    }
  }
  return std::nullopt;
}

#define SPILLWAY_INSTANTIATE(T) template class RealRows<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
