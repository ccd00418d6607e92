#pragma once

#include "ilu/sketch.hpp"
#include "memory/layout.hpp"

namespace spillway::detail::ilu {

/// Gives each column a row, so that the product of those entries is greatest, by shortest
/// augmenting paths (Duff and Koster, SIAM J. Matrix Anal. Appl. 22, 2001). It runs on the host.
class Matching {
 public:
  Matching(Layout& layout, Index rows);

  /// Returns the row of each column. No entry may exceed 1 under the scales, and they are changed
  /// so that the chosen entries equal 1 too. Where there is no such choice, or finding it takes
  /// hundreds of passes over the matrix, the rows and columns left over are paired in order.
  const Node* find(const Sketch& sketch, LogSize* row_scales, LogSize* column_scales) const;

 private:
  Buffer<Index> wide_;
  Buffer<Node> narrow_;
};

}  // namespace spillway::detail::ilu
