#pragma once

#include <functional>

#include "parallel/scan.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail {

struct EntryArrays {
  std::int32_t* columns;
  float* values;
};

/// The transpose of `matrix` without its zeros, in order and with sorted columns. `offsets` has two
/// elements more than it has rows, and `make_room` gives the arrays for so many entries.
[[nodiscard]] SparseRows transpose(Runtime& runtime, Place place, const QuadRows& matrix,
                                   Index* offsets,
                                   const std::function<EntryArrays(Index)>& make_room,
                                   const Scratch& scratch);

}  // namespace spillway::detail
