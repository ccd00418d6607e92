#pragma once

#include <limits>

#include "runtime/runtime.hpp"
#include "spillway/sparse.hpp"

namespace spillway::detail {

/// Stands for "none" where a kernel looks for the first row or entry of some kind.
inline constexpr Index nowhere = std::numeric_limits<Index>::max();

struct OffsetSearch {
  Index first_bad = nowhere;
  Index longest_line = 0;
};

[[nodiscard]] OffsetSearch search_offsets(Runtime& runtime, const Indices& offsets, Index entries);

/// The position of the first index outside [0, `end`), or `nowhere`.
[[nodiscard]] Index first_index_outside(Runtime& runtime, const Indices& indices, Index end);

/// Throws `BadInput` unless `offsets` rise from 0 to `entries`. `line` is "row" or "column".
/// Returns the number of entries in the longest line.
Index check_offsets(Runtime& runtime, const Indices& offsets, Index entries, const char* line);

}  // namespace spillway::detail
