#pragma once

#include "parallel/rows.hpp"

namespace spillway::detail {

/// The lines of a grid along one axis.
struct Lines {
  Index length;
  /// The rows from one cell of a line to the next. So many lines lie side by side.
  Index stride;
  Index count;

  Lines(const Lattice& lattice, int axis)
      : length(lattice.extent[axis]),
        stride(lattice.stride(axis)),
        count(lattice.cells() / length) {}

  [[nodiscard]] SPILLWAY_KERNEL Index start_of(Index line) const {
    return line % stride + line / stride * stride * length;
  }
};

/// x ↦ factor·x + offset
struct Affine {
  float factor = 1;
  float offset = 0;

  SPILLWAY_KERNEL float operator()(float x) const { return factor * x + offset; }
  [[nodiscard]] SPILLWAY_KERNEL Affine after(const Affine& first) const {
    return {factor * first.factor, (*this)(first.offset)};
  }
};

}  // namespace spillway::detail
