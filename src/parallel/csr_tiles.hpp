#pragma once

#include "memory/partition.hpp"
#include "parallel/rows.hpp"

// Equal shares of a CSR product for the GPU's blocks, counting each row and each entry as one item
// (after Merrill and Garland, "Merge-based parallel sparse matrix-vector multiplication", 2016).
// A tile's edge moves back to the start of a short row, so that most matrices have no row in two
// tiles and a step can run in the same kernel as the product.
namespace spillway::detail {

struct CsrTile {
  static constexpr int items = 1792;
  static constexpr int longest_whole_row = 256;
  static constexpr int most_entries = items + longest_whole_row;

  /// The first row that ends in the tile, and the tile's first entry.
  Index row;
  Index entry;
};

[[nodiscard]] inline Index tile_count(const Segment& segment) {
  return divide_up(segment.rows.size() + segment.entries.size(), CsrTile::items);
}

template <class V, class I>
struct TiledCsr {
  using Value = V;

  CsrRows<V, I> csr;
  Range entries;
  /// Any column within the segment's reach.
  I some_column = 0;
  /// On the GPU: `count` tiles and one past them.
  const CsrTile* tiles = nullptr;
  Index count = 0;
  /// Where rows are cut: for each tile, its share of the row that goes on into the next.
  V* carries = nullptr;
};

/// Finds the start of tile `tile`, and counts the rows that are cut.
template <class I>
struct FindTiles {
  struct Totals {
    Index cuts = 0;
    SPILLWAY_KERNEL void merge(const Totals& other) { cuts += other.cuts; }
  };

  const I* offsets;
  Segment segment;
  CsrTile* tiles;

  SPILLWAY_KERNEL void operator()(Index tile, Totals& totals) const {
    const Index item = segment.rows.first + segment.entries.first + tile * CsrTile::items;
    Index row = segment.rows.first;
    for (Index above = segment.rows.last + 1; above - row > 1;) {
      const Index middle = row + (above - row) / 2;
      (offsets[middle] + middle <= item ? row : above) = middle;
    }
    const bool is_long =
        row < segment.rows.last && offsets[row + 1] - offsets[row] > CsrTile::longest_whole_row;
    tiles[tile] = {row, is_long ? item - row : Index{offsets[row]}};
    totals.cuts += tiles[tile].entry > offsets[row] ? 1 : 0;
  }
};

}  // namespace spillway::detail
