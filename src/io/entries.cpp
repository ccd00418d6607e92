#include "io/entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "io/fields.hpp"
#include "io/parse_lines.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail {
namespace {

// Cuts whole lines into runs that are small enough to share out evenly.
std::vector<std::string_view> cut_into_runs(std::string_view text) {
  constexpr std::size_t run_bytes = std::size_t{1} << 17;
  std::vector<std::string_view> runs;
  while (!text.empty()) {
    runs.push_back(text.substr(0, after_line(text, std::min(run_bytes, text.size() - 1))));
    text.remove_prefix(runs.back().size());
  }
  return runs;
}

// Gives the values of an array their rows and columns.
template <class R>
void place_in_array(const Table& table, Batch<R>& batch) {
  Index column = 0;
  for (Index beyond = table.columns; beyond - column > 1;) {
    const Index middle = column + (beyond - column) / 2;
    (table.column_start(middle) <= batch.first ? column : beyond) = middle;
  }
  Index row = table.first_row(column) + batch.first - table.column_start(column);
  for (Entry<R>& entry : batch.entries) {
    if (row == table.rows) row = table.first_row(++column);
    entry.row = row++;
    entry.column = column;
  }
}

template <class R>
void check_half_stored(const Reader& reader, const Table& table, const LineMap& lines,
                       Batch<R>& batch) {
  const bool restricts_diagonal = table.symmetry != Symmetry::symmetric;
  Index below = 0;
  Index above = 0;
  for (const Entry<R>& entry : batch.entries) {
    below += entry.row > entry.column ? 1 : 0;
    above += entry.row < entry.column ? 1 : 0;
    if (!restricts_diagonal || entry.row != entry.column) continue;
    const bool skew = table.symmetry == Symmetry::skew;
    if (entry.imaginary == 0 && (!skew || entry.real == 0)) continue;
    reader.refuse(
        lines.line_of(batch.first + (&entry - batch.entries.data())),
        fmt::format("entry ({0}, {0}) must be {1}, being on the diagonal of a {2} matrix.",
                    entry.row + 1, skew ? "0" : "real", skew ? "skew-symmetric" : "hermitian"));
  }
  batch.below = below;
  batch.above = above;
}

}  // namespace

Index Table::likely_entries(const Reader& reader) const {
  // A field takes at least a digit and a space.
  return std::min(entries.value_or(0), (reader.size().value_or(0) + 1) / 2 / fields_a_line());
}

void LineMap::note(Index entry, Index line) {
  if (!marks_.empty() && marks_.back().entry == entry) marks_.pop_back();
  if (marks_.empty() || marks_.back().line - marks_.back().entry != line - entry) {
    marks_.push_back({entry, line});
  }
}

void LineMap::append(const LineMap& later, Index first_entry, Index first_line) {
  for (const Mark& mark : later.marks_) note(first_entry + mark.entry, first_line + mark.line);
}

Index LineMap::line_of(Index entry) const {
  const Mark& mark = *std::prev(std::ranges::upper_bound(marks_, entry, {}, &Mark::entry));
  return mark.line + entry - mark.entry;
}

template <class R>
LineMap read_entries(Reader& reader, const Table& table,
                     const std::function<void(std::span<Batch<R>>)>& take) {
  const int threads = reader.context().threads();
  const Index promised = table.entries.value_or(std::numeric_limits<Index>::max());
  const auto promise = [&] {
    return fmt::format("line {} promises {}", table.defining_line,
                       counted(promised, "entry", "entries"));
  };
  std::vector<Batch<R>> batches;
  LineMap lines;
  Index count = 0;
  for (std::string_view text = reader.lines(); !text.empty(); text = reader.lines()) {
    const auto runs = cut_into_runs(text);
    batches.resize(std::max(batches.size(), runs.size()));
    std::vector<Parsed> parsed(runs.size());
    const auto parse = [&](Index i) {
      batches[i].entries.clear();
      parsed[i] = parse_lines(runs[i], table, batches[i].entries);
    };
    parallel_for(threads, std::ssize(runs), parse, Schedule::balanced);

    // The batches up to the first fault are checked further, since they may hold an earlier one.
    Index line = reader.line_number();
    std::optional<std::string> fault;
    Index used = 0;
    for (; used < std::ssize(runs) && !fault; ++used) {
      Batch<R>& batch = batches[used];
      lines.append(parsed[used].line_map, count, line);
      batch.first = count;
      count += std::ssize(batch.entries);
      line += parsed[used].lines;
      fault = parsed[used].fault;
      if (count > promised) {
        batch.entries.resize(promised - batch.first);
        line = lines.line_of(promised);
        fault = fmt::format("there are too many entries; {}.", promise());
      }
    }
    const bool is_array = table.entries && table.indices == 0;
    if (is_array || table.symmetry != Symmetry::general) {
      parallel_for(threads, used, [&](Index i) {
        if (is_array) place_in_array(table, batches[i]);
        if (table.symmetry != Symmetry::general)
          check_half_stored(reader, table, lines, batches[i]);
      });
    }
    if (fault) reader.refuse(line, *fault);
    take(std::span(batches).first(used));
    reader.skip(std::ssize(text), line - reader.line_number());
  }
  if (table.entries && count < promised) {
    reader.refuse(reader.line_number() - 1,
                  fmt::format("the file ends after {}, but {}.", counted(count, "entry", "entries"),
                              promise()));
  }
  return lines;
}

template LineMap read_entries(Reader&, const Table&,
                              const std::function<void(std::span<Batch<float>>)>&);
template LineMap read_entries(Reader&, const Table&,
                              const std::function<void(std::span<Batch<double>>)>&);

}  // namespace spillway::detail
