#include "matrix/pattern.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "matrix/analysis.hpp"
#include "matrix/index_width.hpp"
#include "memory/partition.hpp"
#include "parallel/number.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

Index fetch(Runtime& runtime, const Indices& indices, Index at) {
  return indices.visit([&]<class I>(const Elements<I>& array) -> Index {
    I value = 0;
    runtime.copy(&value, on_host, array.data() + at, array.place(), sizeof(I));
    return value;
  });
}

Index row_of_entry(Runtime& runtime, const Indices& offsets, Index entry) {
  Range rows{0, offsets.size() - 1};
  while (rows.size() > 1) {
    const Index middle = rows.first + rows.size() / 2;
    (fetch(runtime, offsets, middle) <= entry ? rows.first : rows.last) = middle;
  }
  return rows.first;
}

void check_columns(Runtime& runtime, const Indices& offsets, const Indices& indices,
                   Index columns) {
  const Index entry = first_index_outside(runtime, indices, columns);
  if (entry == nowhere) return;
  throw BadInput(fmt::format(
      "entry {}, in row {}, has column {}, outside a matrix of {} columns; all count from 0.",
      entry, row_of_entry(runtime, offsets, entry), fetch(runtime, indices, entry), columns));
}

}  // namespace

void check_shape(Index rows, Index columns) {
  if (std::min(rows, columns) < 0 || std::max(rows, columns) > Index{1} << 62) {
    throw BadInput(fmt::format("a matrix cannot be {} by {}.", rows, columns));
  }
}

Index check_offsets(Runtime& runtime, const Indices& offsets, Index entries, const char* line) {
  const auto [at, longest] = search_offsets(runtime, offsets, entries);
  if (at == nowhere) return longest;
  const Index offset = fetch(runtime, offsets, at);
  if (at == 0 && offset != 0) {
    throw BadInput(fmt::format("the first {} offset is {}, but offsets start at 0.", line, offset));
  }
  if (const Index before = at == 0 ? 0 : fetch(runtime, offsets, at - 1); offset < before) {
    throw BadInput(fmt::format("{} {} starts at offset {} and ends at {}; offsets may not fall.",
                               line, at - 1, before, offset));
  }
  if (at == offsets.size() - 1) {
    throw BadInput(
        fmt::format("the last {} offset is {}, but there are {} entries.", line, offset, entries));
  }
  throw BadInput(fmt::format("{} {} ends at offset {}, but there are only {} entries.", line,
                             at - 1, offset, entries));
}

template <Scalar T>
void check_pattern(Runtime& runtime, const Csr<T>& matrix) {
  check_offsets(runtime, matrix.offsets(), matrix.nonzeros(), "row");
  check_columns(runtime, matrix.offsets(), matrix.column_indices(), matrix.columns());
}

#define SPILLWAY_INSTANTIATE(T) template void check_pattern(Runtime&, const Csr<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
