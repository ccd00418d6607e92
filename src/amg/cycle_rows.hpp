#pragma once

#include "amg/cycle_matrix.hpp"
#include "amg/workshop.hpp"

namespace spillway::detail {

/// A row of a `CycleMatrix`, in runs of entries that lie `stride` apart. It may hold a column more
/// than once, and entries of zero.
struct CycleRow {
  Index number;
  const std::int32_t* columns;
  const float* values;
  Index runs;
  Index run_length;
  Index stride;

  /// Calls `visit(column, value)`, which may change the value.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_entry(const Visit& visit) const {
    for (Index run = 0; run < runs; ++run) {
      for (Index at = run * stride; at < run * stride + run_length; ++at)
        visit(columns[at], const_cast<float&>(values[at]));
    }
  }
};

template <class Kernel>
struct OnRowOfBand {
  CycleMatrix::Band band;
  Kernel kernel;

  SPILLWAY_KERNEL void operator()(Index at) const {
    const auto& csr = band.matrix.csr;
    const Index row = band.rows.first + at;
    const Index first = csr.offsets[row];
    kernel(
        CycleRow{row, csr.columns + first, csr.values + first, 1, csr.offsets[row + 1] - first, 0});
  }
};

/// Calls `kernel(row)` for each `CycleRow`. A row that is stored twice gets two calls in turn.
template <class Kernel>
void for_each_row(const Workshop& shop, const CycleMatrix& matrix, const Kernel& kernel) {
  for (const CycleMatrix::Band& band : matrix.bands)
    shop.for_each(band.rows.size(), OnRowOfBand<Kernel>{band, kernel});
  if (!matrix.bands.empty()) return;

  using cpu::SlicedRows;
  constexpr Index piece_rows = cpu::Tiling::piece_rows;
  constexpr int lanes = SlicedRows::lanes;
  const SlicedRows& sliced = matrix.sliced;
  parallel_for(shop.runtime().threads(), divide_up(matrix.rows, piece_rows), [&](Index piece) {
    Index line = sliced.starts[piece].line;
    for (Index at = sliced.starts[piece].slice; at < sliced.starts[piece + 1].slice; ++at) {
      const SlicedRows::Slice& slice = sliced.slices[at];
      const auto visit = [&](int lane, int layer, int run_length) {
        kernel(CycleRow{piece * piece_rows + slice.rows[lane] + layer,
                        sliced.columns(line).data() + lane,
                        sliced.lines[line + 1 + layer].data() + lane, slice.steps, run_length,
                        slice.stride() * lanes});
      };
      for (int layer = 0; slice.runs_along && layer < slice.depth; ++layer) visit(0, layer, lanes);
      for (int lane = 0; !slice.runs_along && lane < lanes; ++lane) visit(lane, 0, 1);
      line += slice.lines();
    }
  });
}

}  // namespace spillway::detail
