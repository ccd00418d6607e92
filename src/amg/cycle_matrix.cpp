#include "amg/cycle_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "amg/workshop.hpp"
#include "matrix/csr_tiling.hpp"

namespace spillway::detail {
namespace {

struct NarrowOffsets {
  const Index* offsets;
  std::int32_t* narrow;

  SPILLWAY_KERNEL void operator()(Index at) const {
    narrow[at] = static_cast<std::int32_t>(offsets[at] - offsets[0]);
  }
};

struct MeasureRows {
  SparseRows rows;
  Index* lengths;

  SPILLWAY_KERNEL void operator()(Index row) const { lengths[row] = rows.entries(row).size(); }
};

struct ScaleEntries {
  SparseRows rows;
  double factor;
  const float* inverse;
  float* values;

  [[nodiscard]] SPILLWAY_KERNEL float scaled(Index entry) const {
    return static_cast<float>(factor * rows.value(entry) * inverse[rows.columns[entry]]);
  }
  SPILLWAY_KERNEL void operator()(Index entry) const { values[entry] = scaled(entry); }
};

/// Several threads share a row, so that a warp's reads and writes lie together.
struct GatherRows {
  static constexpr Index lanes = 8;
  ScaleEntries scaling;
  const Index* offsets;
  std::int32_t* columns;

  SPILLWAY_KERNEL void operator()(Index index) const {
    const Index row = index / lanes;
    const Range entries = scaling.rows.entries(row);
    const Index distance = offsets[row] - entries.first;
    for (Index entry = entries.first + index % lanes; entry < entries.last; entry += lanes) {
      columns[entry + distance] = scaling.rows.columns[entry];
      scaling.values[entry + distance] = scaling.scaled(entry);
    }
  }
};

struct Fill {
  float value;
  float* array;

  SPILLWAY_KERNEL void operator()(Index at) const { array[at] = value; }
};

/// The rows from `first` on that one band can hold.
Range band_from(const Workshop& shop, const SparseRows& rows, Index first, Index first_entry) {
  const Index limit = first_entry + CycleMatrix::most_entries_in_band;
  if (rows.narrow_offsets != nullptr || rows.entry_count <= limit) return {first, rows.count};
  Index last = first + 1;
  for (Index above = rows.count; above - last > 1;) {
    const Index middle = last + (above - last) / 2;
    (shop.read(rows.firsts + middle) <= limit ? last : above) = middle;
  }
  return {first, last};
}

CycleMatrix slice_for_cycle(Workshop& shop, const SparseRows& rows, double factor,
                            const float* scales) {
  const auto keep = [&](Index bytes) { return shop.keep<std::byte>(bytes); };
  return {std::nullopt,
          cpu::slice(shop.runtime().threads(), rows, factor, scales, keep),
          {},
          rows.count,
          false};
}

}  // namespace

CycleMatrix wrap_for_cycle(Workshop& shop, const SparseRows& rows) {
  if (shop.place() == on_host) return slice_for_cycle(shop, rows, 1, nullptr);
  CycleMatrix result;
  result.rows = rows.count;
  for (Index row = 0, entry = 0; row < rows.count;) {
    const Range band = band_from(shop, rows, row, entry);
    const Index last_entry =
        band.last == rows.count ? rows.entry_count : shop.read(rows.firsts + band.last);
    const std::int32_t* offsets = rows.narrow_offsets;
    if (offsets == nullptr) {
      auto* narrow = shop.keep<std::int32_t>(band.size() + 1);
      shop.for_each(band.size() + 1, NarrowOffsets{rows.firsts + row, narrow});
      offsets = narrow - row;
    }
    TiledCsr<float, std::int32_t> matrix{
        {offsets, rows.columns + entry, rows.narrow_values + entry}, {0, last_entry - entry}};
    const Segment segment{on_gpu, band, band, matrix.entries};
    matrix.count = tile_count(segment);
    auto* tiles = shop.keep<CsrTile>(matrix.count + 1);
    matrix.tiles = tiles;
    if (find_tiles(shop.runtime(), segment, offsets, tiles) > 0) {
      matrix.carries = shop.keep<float>(matrix.count);
      result.has_cut_rows = true;
    }
    result.bands.push_back({band, matrix});
    row = band.last;
    entry = last_entry;
  }
  return result;
}

CycleMatrix scale_for_cycle(Workshop& shop, const SparseRows& rows, double factor,
                            const float* inverse) {
  if (shop.place() == on_host) return slice_for_cycle(shop, rows, factor, inverse);
  const ScaleEntries scaling{rows, factor, inverse, shop.keep<float>(rows.entry_count)};
  SparseRows scaled = rows;
  scaled.narrow_values = scaling.values;
  scaled.wide_values = nullptr;
  const Workshop::Scope scope(shop);
  if (rows.is_in_order()) {
    shop.for_each(rows.entry_count, scaling);
    return wrap_for_cycle(shop, scaled);
  }
  auto* offsets = shop.scratch<Index>(rows.count + 1);
  auto* columns = shop.keep<std::int32_t>(rows.entry_count);
  shop.for_each(rows.count, MeasureRows{rows, offsets});
  shop.add_up(offsets, rows.count);

  shop.for_each(rows.count * GatherRows::lanes, GatherRows{scaling, offsets, columns});
  scaled.firsts = offsets;
  scaled.lasts = offsets + 1;
  scaled.columns = columns;
  return wrap_for_cycle(shop, scaled);
}

CycleMatrix scale_for_cycle(Workshop& shop, const Star<double>& star, double factor,
                            float* inverse) {
  double size = std::fabs(star.centre);
  for (int axis = 0; axis < 3; ++axis)
    size += std::fabs(star.down[axis]) + std::fabs(star.up[axis]);
  const auto shared = static_cast<float>(std::copysign(1 / (factor * size), star.centre));
  const auto scaled = [&](double weight) { return static_cast<float>(factor * weight * shared); };
  CycleMatrix result;
  result.rows = star.lattice.cells();
  Star<float>& narrow = result.star.emplace();
  narrow.lattice = star.lattice;
  narrow.centre = scaled(star.centre);
  std::ranges::transform(star.down, narrow.down.begin(), scaled);
  std::ranges::transform(star.up, narrow.up.begin(), scaled);
  shop.for_each(result.rows, Fill{shared, inverse});
  return result;
}

}  // namespace spillway::detail
