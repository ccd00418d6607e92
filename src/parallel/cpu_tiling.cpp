#include "parallel/cpu_tiling.hpp"

#include "parallel/number.hpp"

namespace spillway::detail::cpu {
namespace {

// A strip of this many cells, in three planes of two vectors, fits a 1 MB cache.
constexpr Index strip_cells = 16384;
// A block reads about this many numbers, so that a few microseconds of work can be shared.
constexpr Index block_numbers = 16384;
constexpr Index cache_line_rows = 16;

Index whole_lines(Index rows) { return divide_up(rows, cache_line_rows) * cache_line_rows; }

}  // namespace

Tiling::Tiling(Range rows, Index most_blocks, const Workload& workload)
    : rows_(rows),
      layer_(whole_lines(divide_up(block_numbers, std::max<Index>(8, workload.entries_in_row)))),
      width_(layer_) {
  const Index blocks = std::min<Index>(most_blocks, 1024);
  if (workload.layer > 2 * strip_cells && rows.size() > workload.layer) {
    layer_ = workload.layer;
    width_ = whole_lines(divide_up(layer_, std::min(blocks, divide_up(layer_, strip_cells))));
    strips_ = divide_up(layer_, width_);
  }
  const Index layers = divide_up(rows.size(), layer_);
  depth_ = std::max<Index>(1, divide_up(layers, blocks / strips_));
  stacks_ = divide_up(layers, depth_);
}

}  // namespace spillway::detail::cpu
