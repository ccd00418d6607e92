#pragma once

#include <utility>

#include "matrix/index_width.hpp"
#include "parallel/for_each.hpp"
#include "parallel/scan.hpp"
#include "spillway/sparse.hpp"

namespace spillway::detail {

template <class Rows, class I>
struct CountEntries {
  Rows rows;
  Index row_count;
  I* counts;

  SPILLWAY_KERNEL void operator()(Index row) const {
    I count = 0;
    if (row < row_count) rows.for_each_entry(row, [&](Index, typename Rows::Value) { ++count; });
    counts[row] = count;
  }
};

template <class Rows, class I>
struct WriteEntries {
  using V = typename Rows::Value;

  Rows rows;
  const I* offsets;
  I* columns;
  V* values;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const I first = offsets[row];
    I next = first;
    rows.for_each_entry(row, [&](Index column, V value) {
      I slot = next++;
      for (; slot > first && columns[slot - 1] > column; --slot) {
        columns[slot] = columns[slot - 1];
        store(values + slot, load(values + slot - 1));
      }
      columns[slot] = static_cast<I>(column);
      store(values + slot, value);
    });
  }
};

struct CsrShape {
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;
};

/// Stores a row view as CSR with sorted columns. Its rows must have no repeats, be short or sorted,
/// and hold exactly `shape.entries` entries in all.
template <Scalar T, class Rows>
Csr<T> assemble(const Rows& rows, CsrShape shape, Place place, const Context& context) {
  Runtime& runtime = context.runtime();
  const auto build = [&]<class I>(I) {
    Vector<T> values(Unset{}, shape.entries, place, context);
    Vector<I> columns(Unset{}, shape.entries, place, context);
    Vector<I> offsets(Unset{}, shape.rows + 1, place, context);
    for_each(runtime, place, {0, shape.rows + 1},
             CountEntries<Rows, I>{rows, shape.rows, offsets.data()});
    exclusive_scan(runtime, offsets.view());
    for_each(runtime, place, {0, shape.rows},
             WriteEntries<Rows, I>{rows, offsets.data(), columns.data(), numbers(values.data())});
    runtime.wait(place);
    return Csr<T>(shape.rows, shape.columns, std::move(offsets), std::move(columns),
                  std::move(values));
  };
  return with_index_type(index_width_for(shape.rows, shape.columns, shape.entries), build);
}

}  // namespace spillway::detail
