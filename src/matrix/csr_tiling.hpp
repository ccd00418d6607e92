#pragma once

#include "parallel/csr_tiles.hpp"
#include "runtime/runtime.hpp"

namespace spillway::detail {

/// Writes the segment's `tile_count` tiles and the one past them. Returns how many start in the
/// middle of a row.
template <class I>
Index find_tiles(Runtime& runtime, const Segment& segment, const I* offsets, CsrTile* tiles);

}  // namespace spillway::detail
