#pragma once

#include <optional>
#include <vector>

#include "parallel/csr_tiles.hpp"
#include "parallel/sliced_rows.hpp"

namespace spillway::detail {

class Workshop;

/// A matrix in single precision with 32-bit indices. The CPU has it in slices. The GPU has it as
/// CSR, cut into bands of rows for which those indices are enough. A constant star needs neither.
struct CycleMatrix {
  struct Band {
    Range rows;
    TiledCsr<float, std::int32_t> matrix;
  };

  /// Tests lower this.
  static inline thread_local Index most_entries_in_band = 2'000'000'000;

  std::optional<Star<float>> star;
  cpu::SlicedRows sliced;
  std::vector<Band> bands;
  Index rows = 0;
  /// Whether some row is shared among blocks of the GPU, so that no step can follow it at once.
  bool has_cut_rows = false;
};

/// For rows that lie in order and in single precision. What it adds to them is kept.
[[nodiscard]] CycleMatrix wrap_for_cycle(Workshop& shop, const SparseRows& rows);

/// A copy that is kept, with each column times `factor` and its element of `inverse`. Rows that lie
/// in order share their indices with it.
[[nodiscard]] CycleMatrix scale_for_cycle(Workshop& shop, const SparseRows& rows, double factor,
                                          const float* inverse);

/// The same for a constant star. It stays one if all rows have one `inverse`, which this writes.
[[nodiscard]] CycleMatrix scale_for_cycle(Workshop& shop, const Star<double>& star, double factor,
                                          float* inverse);

}  // namespace spillway::detail
