#include "matrix/diagonal_rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "matrix/index_width.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {

std::vector<StoredDiagonal> list_diagonals(Index rows, Index columns,
                                           const std::vector<Index>& offsets, Index size) {
  check_shape(rows, columns);
  const Index count = std::ssize(offsets);
  if (count == 0 ? size != 0 : size % count != 0 || size / count != rows) {
    throw BadInput(fmt::format("{} diagonals need {} values each, but there are {} in all.", count,
                               rows, size));
  }
  std::vector<StoredDiagonal> list;
  for (Index at = 0; at < count; ++at) {
    const Index offset = offsets[at];
    if (offset > -rows && offset < columns) list.push_back({offset, at * rows});
  }
  std::ranges::stable_sort(list, {}, &StoredDiagonal::offset);
  return list;
}

}  // namespace spillway::detail
