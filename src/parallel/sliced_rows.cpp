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

/// How many rows from `first` on are worth a slice together.
Index depth_at(const SparseRows& rows, Index first, Index last) {
  constexpr Index fewest_entries = 96;
  const Index length = rows.entries(first).size();
  if (length < fewest_entries / 4) return 1;
  Index depth = 1;
  while (first + depth < last && depth < SlicedRows::deepest &&
         rows.have_same_columns(first, first + depth))
    ++depth;
  return depth * length >= fewest_entries ? depth : 1;
}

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
  for (Index row = 0, depth = 0; row < count; row += depth) {
    depth = depth_at(rows, first + row, first + count);
    if (depth == 1 && lengths[row] <= longest) {
      ++starts[longest - lengths[row] + 1];
      continue;
    }
    visit(Slice{static_cast<std::int32_t>(divide_up(lengths[row], lanes)),
                {static_cast<std::uint16_t>(row)},
                static_cast<std::uint8_t>(depth),
                true});
    std::fill_n(lengths.begin() + row, depth, longest + 1);
  }
  std::partial_sum(starts.begin(), starts.begin() + longest + 2, starts.begin());
  const Index sorted = starts[longest + 1];
  std::array<std::uint16_t, piece_rows> order{};
  for (Index row = 0; row < count; ++row) {
    if (lengths[row] <= longest)
      order[starts[longest - lengths[row]]++] = static_cast<std::uint16_t>(row);
  }
  for (Index at = 0; at < sorted; at += lanes) {
    Slice slice{static_cast<std::int32_t>(lengths[order[at]]), {}, 1, false};
    for (Index lane = 0; lane < lanes; ++lane)
      slice.rows[lane] = order[std::min(at + lane, sorted - 1)];
    visit(slice);
  }
}

struct Filler {
  SparseRows rows;
  double factor;
  const float* scales;
  SlicedRows sliced;

  [[nodiscard]] float value(Index entry, std::int32_t column) const {
    return static_cast<float>(factor * rows.value(entry) *
                              (scales != nullptr ? scales[column] : 1));
  }

  /// Calls `put(position, column, value)` for `count` positions. A row is padded with zeros in a
  /// column that it has.
  template <class Put>
  void lay_out(Index row, Index count, const Put& put) const {
    const Range entries = rows.entries(row);
    std::int32_t column = 0;
    for (Index at = 0; at < entries.size(); ++at) {
      column = rows.columns[entries.first + at];
      put(at, column, value(entries.first + at, column));
    }
    for (Index at = entries.size(); at < count; ++at) put(at, column, 0);
  }

  void fill(Index first_line, Index first_row, const Slice& slice) const {
    for (int lane = 0; !slice.runs_along && lane < lanes; ++lane) {
      lay_out(first_row + slice.rows[lane], slice.steps,
              [&](Index step, std::int32_t column, float value) {
                sliced.columns(first_line + 2 * step)[lane] = column;
                sliced.lines[first_line + 2 * step + 1][lane] = value;
              });
    }
    for (int layer = 0; slice.runs_along && layer < slice.depth; ++layer) {
      lay_out(first_row + slice.rows[0] + layer, Index{slice.steps} * lanes,
              [&](std::size_t at, std::int32_t column, float value) {
                const Index line = first_line + static_cast<Index>(at / lanes) * slice.stride();
                sliced.columns(line)[at % lanes] = column;
                sliced.lines[line + 1 + layer][at % lanes] = value;
              });
    }
  }
};

using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));

float sum_of(const std::array<float, lanes>& each) {
  std::array<float, lanes / 4> parts{};
  for (int at = 0; at < lanes / 4; ++at)
    parts[at] = (each[at] + each[at + 8]) + (each[at + 4] + each[at + 12]);
  return (parts[0] + parts[2]) + (parts[1] + parts[3]);
}

template <int depth>
void multiply_slice(const SlicedRows& matrix, const Slice& slice, Index line, const float* x,
                    float* out) {
  if constexpr (depth < SlicedRows::deepest) {
    if (slice.depth > depth) return multiply_slice<depth + 1>(matrix, slice, line, x, out);
  }
  Lanes sums[depth]{};
  const auto* step = matrix.lines + line;
  for (const auto* last = step + slice.lines(); step != last; step += 1 + depth) {
    const auto* columns = reinterpret_cast<const std::int32_t*>(step);
    [&]<std::size_t... lane>(std::index_sequence<lane...>) {
      const Lanes elements{x[columns[lane]]...};
      for (int at = 0; at < depth; ++at)
        sums[at] += __builtin_bit_cast(Lanes, step[1 + at]) * elements;
    }(std::make_index_sequence<lanes>{});
    constexpr int ahead = 128;
    for (int at = 0; at <= depth; ++at) __builtin_prefetch(step + at + ahead, 0, 2);
  }
  for (int at = 0; at < depth; ++at) {
    const auto each = __builtin_bit_cast(std::array<float, lanes>, sums[at]);
    if (depth > 1 || slice.runs_along) {
      out[slice.rows[0] + at] = sum_of(each);
    } else {
      for (int lane = 0; lane < lanes; ++lane) out[slice.rows[lane]] = each[lane];
    }
  }
}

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
                   [&](const Slice& slice) { size = {size.slice + 1, size.line + slice.lines()}; });
    starts[piece + 1] = size;
  });
  std::partial_sum(starts, starts + pieces + 1, starts,
                   [](Start a, Start b) { return Start{a.slice + b.slice, a.line + b.line}; });

  auto* slices = static_cast<Slice*>(allocate(starts[pieces].slice * Index{sizeof(Slice)}));
  using Line = SlicedRows::Line<float>;
  const SlicedRows sliced{starts, slices,
                          static_cast<Line*>(allocate(starts[pieces].line * Index{sizeof(Line)})),
                          rows.entry_count};
  parallel_for(threads, pieces, [&](Index piece) {
    const Filler filler{rows, factor, scales, sliced};
    Start next = starts[piece];
    for_each_slice(rows, piece * piece_rows, [&](const Slice& slice) {
      slices[next.slice++] = slice;
      filler.fill(next.line, piece * piece_rows, slice);
      next.line += slice.lines();
    });
  });
  return sliced;
}

void multiply_piece(const SlicedRows& matrix, const float* x, Range rows, float* out) {
  vectorised([&] {
    const SlicedRows::Start* start = matrix.starts + rows.first / piece_rows;
    Index line = start[0].line;
    for (const Slice& slice :
         std::span(matrix.slices + start[0].slice, matrix.slices + start[1].slice)) {
      multiply_slice<1>(matrix, slice, line, x, out);
      line += slice.lines();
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
