#pragma once

#include <vector>

#include "spillway/context.hpp"
#include "spillway/scalar.hpp"

namespace spillway::detail {

/// The half-open range [first, last).
struct Range {
  Index first = 0;
  Index last = 0;

  [[nodiscard]] constexpr Index size() const { return last - first; }
};

/// Consecutive rows of a system that lie, and are computed, in one place. All numbers are global.
struct Segment {
  Place place = on_host;
  Range rows;
  /// `rows` with their halo: every element of x that these rows of A multiply.
  Range reach;
  /// The entries of a CSR matrix in these rows.
  Range entries;
};

/// The segments of a system, in row order. Usually there is one.
using Partition = std::vector<Segment>;

}  // namespace spillway::detail
