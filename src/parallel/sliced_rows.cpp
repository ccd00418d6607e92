#include "parallel/sliced_rows.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "parallel/vectorised.hpp"

namespace spillway::detail::cpu {
namespace {

constexpr Index piece_rows = Tiling::piece_rows;
constexpr int lanes = SlicedRows::lanes;
using Slice = SlicedRows::Slice;
using Step = SlicedRows::Step;

/// Calls `visit(slice)` for each slice of the piece that starts at row `first`.
template <class Visit>
void for_each_slice(const SparseRows& rows, Index first, const Visit& visit) {
  constexpr Index longest_sorted = 255;
  const Index count = std::min(piece_rows, rows.count - first);
  std::array<Index, piece_rows> lengths{};
  for (Index row = 0; row < count; ++row) lengths[row] = rows.entries(first + row).size();
  // This keeps the padding under an eighth of the entries, and half an entry a row.
  const Index longest = std::min(
      longest_sorted, 4 * std::reduce(lengths.begin(), lengths.end()) / piece_rows + lanes);

  std::array<std::uint16_t, longest_sorted + 2> starts{};
  for (Index row = 0; row < count; ++row) {
    if (lengths[row] <= longest) {
      ++starts[longest - lengths[row] + 1];
      continue;
    }
    visit(Slice{static_cast<std::int32_t>(divide_up(lengths[row], lanes)),
                {static_cast<std::uint16_t>(row)},
                true});
  }
  std::partial_sum(starts.begin(), starts.begin() + longest + 2, starts.begin());
  const Index sorted = starts[longest + 1];
  std::array<std::uint16_t, piece_rows> order{};
  for (Index row = 0; row < count; ++row) {
    if (lengths[row] <= longest)
      order[starts[longest - lengths[row]]++] = static_cast<std::uint16_t>(row);
  }
  for (Index at = 0; at < sorted; at += lanes) {
    Slice slice{static_cast<std::int32_t>(lengths[order[at]]), {}, false};
    for (Index lane = 0; lane < lanes; ++lane)
      slice.rows[lane] = order[std::min(at + lane, sorted - 1)];
    visit(slice);
  }
}

struct Filler {
  SparseRows rows;
  double factor;
  const float* scales;

  /// Takes every `stride`th entry. A lane is padded with zeros in a column that the row has.
  void fill_lane(std::span<Step> steps, int lane, Range entries, Index stride) const {
    std::int32_t column = 0;
    Index entry = entries.first;
    for (Step& step : steps) {
      double value = 0;
      if (entry < entries.last) {
        column = rows.columns[entry];
        value = factor * rows.value(entry) * (scales != nullptr ? scales[column] : 1);
      }
      step.columns[lane] = column;
      step.values[lane] = static_cast<float>(value);
      entry += stride;
    }
  }

  void fill(std::span<Step> steps, Index first_row, const Slice& slice) const {
    for (int lane = 0; lane < lanes; ++lane) {
      const Range entries = rows.entries(first_row + slice.rows[slice.is_one_row ? 0 : lane]);
      fill_lane(steps, lane, {entries.first + (slice.is_one_row ? lane : 0), entries.last},
                slice.is_one_row ? lanes : 1);
    }
  }
};

}  // namespace

SlicedRows slice(int threads, const SparseRows& rows, double factor, const float* scales,
                 const std::function<void*(Index)>& allocate) {
  using Start = SlicedRows::Start;
  const Index pieces = divide_up(rows.count, piece_rows);
  auto* starts = static_cast<Start*>(allocate((pieces + 1) * Index{sizeof(Start)}));
  starts[0] = {0, 0};
  parallel_for(threads, pieces, [&](Index piece) {
    Start size{0, 0};
    for_each_slice(rows, piece * piece_rows,
                   [&](const Slice& slice) { size = {size.slice + 1, size.step + slice.steps}; });
    starts[piece + 1] = size;
  });
  std::partial_sum(starts, starts + pieces + 1, starts,
                   [](Start a, Start b) { return Start{a.slice + b.slice, a.step + b.step}; });

  auto* slices = static_cast<Slice*>(allocate(starts[pieces].slice * Index{sizeof(Slice)}));
  auto* steps = static_cast<Step*>(allocate(starts[pieces].step * Index{sizeof(Step)}));
  parallel_for(threads, pieces, [&](Index piece) {
    const Filler filler{rows, factor, scales};
    Start next = starts[piece];
    for_each_slice(rows, piece * piece_rows, [&](const Slice& slice) {
      slices[next.slice++] = slice;
      filler.fill({steps + next.step, static_cast<std::size_t>(slice.steps)}, piece * piece_rows,
                  slice);
      next.step += slice.steps;
    });
  });
  return {starts, slices, steps, rows.entry_count};
}

void multiply_piece(const SlicedRows& matrix, const float* x, Range rows, float* out) {
  vectorised([&] {
    const SlicedRows::Start* start = matrix.starts + rows.first / piece_rows;
    const Step* step = matrix.steps + start[0].step;
    for (const Slice& slice :
         std::span(matrix.slices + start[0].slice, matrix.slices + start[1].slice)) {
      using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));
      Lanes sums{};
      for (const Step* last = step + slice.steps; step != last; ++step) {
        constexpr int ahead = 32;
        __builtin_prefetch(&step[ahead].columns, 0, 2);
        __builtin_prefetch(&step[ahead].values, 0, 2);
        [&]<std::size_t... lane>(std::index_sequence<lane...>) {
          sums += __builtin_bit_cast(Lanes, step->values) * Lanes{x[step->columns[lane]]...};
        }(std::make_index_sequence<lanes>{});
      }
      const auto each = __builtin_bit_cast(std::array<float, lanes>, sums);
      if (slice.is_one_row) {
        out[slice.rows[0]] = std::accumulate(each.begin(), each.end(), 0.0F);
      } else {
        for (int lane = 0; lane < lanes; ++lane) out[slice.rows[lane]] = each[lane];
      }
    }
  });
}

// Powers of two make the tiling's blocks whole pieces.
Workload workload_of(const SlicedRows& matrix, Range rows) {
  constexpr Index cached_entries = Index{1} << 21;
  return {.entries_in_row = matrix.entries > 16 * rows.size() ? 32 : 8,
          .schedule = matrix.entries > cached_entries ? Schedule::balanced : Schedule::even};
}

}  // namespace spillway::detail::cpu
