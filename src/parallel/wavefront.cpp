#include "parallel/wavefront.hpp"

#include <algorithm>

// Each thread takes a slab of planes. Every stage loses one more plane at both its ends, which a
// second round makes up.
namespace spillway::detail::cpu {
namespace {

/// A smaller grid stays in the cache anyway.
constexpr Index least_cells = Index{1} << 19;
constexpr Index least_lines = 256;
/// What a stage does at a time. A few of these, of about 8 arrays, fit the second cache.
constexpr Index cells_in_step = 4096;
constexpr Index cells_worth_a_thread = 4096;

Range share_of(Index count, Index part, Index parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

}  // namespace

bool Wavefront::suits(const Lattice& lattice) {
  return lattice.cells() >= least_cells && lattice.extent[1] * lattice.extent[2] >= least_lines;
}

void Wavefront::run_stages(int threads) const {
  const auto slabs =
      static_cast<int>(std::clamp<Index>(lattice_.cells() / cells_worth_a_thread, 1, threads));
  const Index planes = lattice_.extent[2];
  if (planes / slabs < 2 * (std::ssize(stages_) - 1)) {
    run_in_turn(slabs);
    return;
  }
  parallel_for(slabs, slabs, [&](Index slab) { run_slab(share_of(planes, slab, slabs)); });
  parallel_for(slabs, slabs, [&](Index slab) { mend_seam(share_of(planes, slab, slabs).last); });
}

void Wavefront::run_in_turn(int threads) const {
  for (const Stage& stage : stages_) {
    const auto [nx, ny, nz] = stage.lattice.extent;
    parallel_for(threads, threads, [&](Index part) {
      const Range lines = share_of(ny * nz, part, threads);
      stage.run({lines.first * nx, lines.last * nx});
    });
  }
}

void Wavefront::run_slab(Range slab) const {
  const Index ny = lattice_.extent[1];
  constexpr Index thinnest_band = 8;
  // The first band could not wait for the last, as it must where y wraps.
  const Index bands =
      lattice_.wraps(1)
          ? 1
          : std::max<Index>(1, std::min(lattice_.stride(2) / cells_in_step, ny / thinnest_band));
  const Index pace = std::max<Index>(1, cells_in_step / lattice_.stride(2));
  for (Index band = 0; band < bands; ++band) {
    const Range lines = share_of(ny, band, bands);
    for (Index front = slab.first; front < slab.last; front += pace) {
      const Index end = std::min(front + pace, slab.last);
      for (Index lag = 0; lag < std::ssize(stages_); ++lag) {
        run_box(stages_[lag],
                {std::max<Index>(0, lines.first - lag), lines.last == ny ? ny : lines.last - lag},
                {std::max(front - lag, slab.first + lag), end - lag});
      }
    }
  }
}

void Wavefront::mend_seam(Index plane) const {
  const Range lines{0, lattice_.extent[1]};
  const Index above = plane % lattice_.extent[2];
  for (Index lag = 1; lag < std::ssize(stages_); ++lag) {
    run_box(stages_[lag], lines, {plane - lag, plane});
    run_box(stages_[lag], lines, {above, above + lag});
  }
}

void Wavefront::run_box(const Stage& stage, Range lines, Range planes) const {
  if (lines.size() <= 0 || planes.size() <= 0) return;
  const auto [nx, ny, nz] = stage.lattice.extent;
  if (ny < lattice_.extent[1]) lines = {lines.first / 2, lines.last / 2};
  if (nz < lattice_.extent[2]) planes = {planes.first / 2, planes.last / 2};
  if (lines.size() == ny) {
    stage.run({planes.first * ny * nx, planes.last * ny * nx});
    return;
  }
  for (Index z = planes.first; z < planes.last; ++z) {
    stage.run({(z * ny + lines.first) * nx, (z * ny + lines.last) * nx});
  }
}

}  // namespace spillway::detail::cpu
