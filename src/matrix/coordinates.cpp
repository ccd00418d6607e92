// COO and CSC to CSR, on the host. No step depends on the number of columns or of threads.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "matrix/index_width.hpp"
#include "matrix/pattern.hpp"
#include "memory/partition.hpp"
#include "parallel/number.hpp"
#include "parallel/scan.hpp"
#include "runtime/threads.hpp"
#include "spillway/errors.hpp"
#include "spillway/sparse.hpp"

namespace spillway {
namespace {

using detail::Range;
using detail::Unset;

constexpr Index block_length = 16384;

template <class Work>
void for_each_block(const Context& context, Index count, const Work& work) {
  detail::parallel_for(
      context.threads(), detail::divide_up(count, block_length),
      [&](Index block) {
        work(block, Range{block * block_length, std::min(count, (block + 1) * block_length)});
      },
      detail::Schedule::balanced);
}

// Indices of either width, behind a branch that is always predicted.
class IndexReader {
 public:
  explicit IndexReader(const Indices& indices)
      : wide_(indices.width() == 8),
        data_(indices.visit([](const auto& array) -> const void* { return array.data(); })) {}

  Index operator[](Index at) const {
    return wide_ ? static_cast<const std::int64_t*>(data_)[at]
                 : static_cast<const std::int32_t*>(data_)[at];
  }

 private:
  bool wide_;
  const void* data_;
};

// Checked coordinates, with the rows that each block of entries touches.
class Coordinates {
 public:
  template <Scalar T>
  Coordinates(const Coo<T>& matrix, const Context& context)
      : row(matrix.row_indices),
        column(matrix.column_indices),
        count_(matrix.values.size()),
        blocks_(detail::divide_up(count_, block_length)) {
    for_each_block(context, count_, [&](Index block, Range entries) {
      blocks_[block] = check(entries, matrix.rows, matrix.columns);
    });
  }

  /// Whether the entries come by rising row and then rising column, without repeats.
  [[nodiscard]] bool in_order() const { return std::ranges::all_of(blocks_, &Block::in_order); }

  /// Calls `visit(entry, row)` for the entries in `rows`, in the order given.
  template <class Visit>
  void for_each_in(Range rows, const Visit& visit) const {
    const auto span = static_cast<std::uint64_t>(rows.last - rows.first);
    std::vector<Index> chosen(std::min(count_, block_length));
    for (Index block = 0; block < std::ssize(blocks_); ++block) {
      if (blocks_[block].highest < rows.first || blocks_[block].lowest >= rows.last) continue;
      const IndexReader local_row = row;
      const Index last = std::min(count_, (block + 1) * block_length);
      if (blocks_[block].lowest >= rows.first && blocks_[block].highest < rows.last) {
        for (Index entry = block * block_length; entry < last; ++entry)
          visit(entry, local_row[entry]);
        continue;
      }
      // Chosen without a branch, which shuffled entries would mispredict.
      Index count = 0;
      for (Index entry = block * block_length; entry < last; ++entry) {
        chosen[count] = entry;
        count += static_cast<std::uint64_t>(local_row[entry] - rows.first) < span ? 1 : 0;
      }
      for (Index i = 0; i < count; ++i) visit(chosen[i], local_row[chosen[i]]);
    }
  }

  IndexReader row;
  IndexReader column;

 private:
  struct Block {
    Index lowest = detail::nowhere;
    Index highest = 0;
    bool in_order = true;
  };

  [[nodiscard]] Block check(Range entries, Index rows, Index columns) const {
    Block block;
    std::pair<Index, Index> before{-1, -1};
    if (entries.first > 0) before = {row[entries.first - 1], column[entries.first - 1]};
    for (Index entry = entries.first; entry < entries.last; ++entry) {
      const std::pair here{row[entry], column[entry]};
      if (here.first < 0 || here.first >= rows || here.second < 0 || here.second >= columns) {
        throw BadInput(fmt::format(
            "entry {} is in row {}, column {}, outside a matrix of {} by {}; all count from 0.",
            entry, here.first, here.second, rows, columns));
      }
      block.lowest = std::min(block.lowest, here.first);
      block.highest = std::max(block.highest, here.first);
      block.in_order = block.in_order && before < here;
      before = here;
    }
    return block;
  }

  Index count_;
  std::vector<Block> blocks_;
};

template <class T, class I>
struct Arrays {
  Arrays(Index rows, Index entries, const Context& context)
      : offsets(rows + 1, on_host, context),
        columns(Unset{}, entries, on_host, context),
        values(Unset{}, entries, on_host, context) {}

  [[nodiscard]] Index rows() const { return offsets.size() - 1; }
  Csr<T> finish(Index column_count) && {
    const Index row_count = rows();
    return {row_count, column_count, std::move(offsets), std::move(columns), std::move(values)};
  }

  Vector<I> offsets;
  Vector<I> columns;
  Vector<T> values;
};

// A stable counting sort. Each thread owns some rows, and skips the blocks that miss them.
template <class T, class I>
void group_by_row(const Coordinates& coordinates, const T* values, Arrays<T, I>& csr,
                  const Context& context) {
  const Index rows = csr.rows();
  const Index entries = csr.values.size();
  const Index parts = std::clamp<Index>(entries / block_length, 1, context.threads());
  // A row's cursor starts at its first entry and stops at the next row's, where its offset belongs.
  I* cursors = csr.offsets.data() + 1;
  const Index share = detail::divide_up(rows, parts);
  detail::parallel_for(context.threads(), parts, [&](Index part) {
    coordinates.for_each_in({part * share, (part + 1) * share},
                            [=](Index /*entry*/, Index row) { ++cursors[row]; });
  });
  detail::exclusive_scan(context.runtime(), View<I>(cursors, rows));

  std::vector<Index> cuts(parts + 1, rows);
  for (Index part = 0; part < parts; ++part) {
    cuts[part] = std::lower_bound(cursors, cursors + rows, part * (entries / parts)) - cursors;
  }
  detail::parallel_for(context.threads(), parts, [&](Index part) {
    coordinates.for_each_in({cuts[part], cuts[part + 1]},
                            [=, column = coordinates.column, to_columns = csr.columns.data(),
                             to_values = csr.values.data()](Index entry, Index row) {
                              const I slot = cursors[row]++;
                              to_columns[slot] = static_cast<I>(column[entry]);
                              to_values[slot] = values[entry];
                            });
  });
}

template <class T, class I>
void sort_row(I* columns, T* values, Index length) {
  if (length <= 64) {
    for (Index next = 1; next < length; ++next) {
      const std::pair entry{columns[next], values[next]};
      Index slot = next;
      for (; slot > 0 && columns[slot - 1] > entry.first; --slot) {
        columns[slot] = columns[slot - 1];
        values[slot] = values[slot - 1];
      }
      std::tie(columns[slot], values[slot]) = entry;
    }
  } else if (!std::is_sorted(columns, columns + length)) {
    std::vector<std::pair<I, T>> entries(length);
    for (Index at = 0; at < length; ++at) entries[at] = {columns[at], values[at]};
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (Index at = 0; at < length; ++at) std::tie(columns[at], values[at]) = entries[at];
  }
}

// Sorts every row. Returns how many different entries each block of rows has, and a last zero.
template <class T, class I>
std::vector<Index> sort_rows(Arrays<T, I>& csr, const Context& context) {
  std::vector<Index> distinct(detail::divide_up(csr.rows(), block_length) + 1);
  const I* offsets = csr.offsets.data();
  for_each_block(context, csr.rows(), [&](Index block, Range rows) {
    Index count = 0;
    for (Index row = rows.first; row < rows.last; ++row) {
      I* columns = csr.columns.data() + offsets[row];
      const Index length = offsets[row + 1] - offsets[row];
      sort_row(columns, csr.values.data() + offsets[row], length);
      for (Index at = 0; at < length; ++at) count += at == 0 || columns[at] != columns[at - 1];
    }
    distinct[block] = count;
  });
  return distinct;
}

template <class Narrow, class T, class I>
Arrays<T, Narrow> add_repeats(const Arrays<T, I>& sorted, const std::vector<Index>& block_starts,
                              const Context& context) {
  Arrays<T, Narrow> summed(sorted.rows(), block_starts.back(), context);
  const I* offsets = sorted.offsets.data();
  const I* columns = sorted.columns.data();
  for_each_block(context, sorted.rows(), [&](Index block, Range rows) {
    Index next = block_starts[block];
    for (Index row = rows.first; row < rows.last; ++row) {
      for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
        const T value = sorted.values.data()[entry];
        if (entry > offsets[row] && columns[entry] == columns[entry - 1]) {
          summed.values.data()[next - 1] += value;
        } else {
          summed.columns.data()[next] = static_cast<Narrow>(columns[entry]);
          summed.values.data()[next++] = value;
        }
      }
      summed.offsets.data()[row + 1] = static_cast<Narrow>(next);
    }
  });
  return summed;
}

template <class I, Scalar T>
Csr<T> compress(const Coo<T>& matrix, const Context& context) {
  const Coordinates coordinates(matrix, context);
  Arrays<T, I> csr(matrix.rows, matrix.values.size(), context);
  group_by_row(coordinates, matrix.values.data(), csr, context);
  if (coordinates.in_order()) return std::move(csr).finish(matrix.columns);

  std::vector<Index> starts = sort_rows(csr, context);
  detail::exclusive_scan(context.runtime(), View<Index>(starts));
  if (starts.back() == matrix.values.size()) return std::move(csr).finish(matrix.columns);
  if (detail::index_width_for(matrix.rows, matrix.columns, starts.back()) == 4) {
    return add_repeats<std::int32_t>(csr, starts, context).finish(matrix.columns);
  }
  return add_repeats<I>(csr, starts, context).finish(matrix.columns);
}

// The column of each entry of a CSC matrix whose offsets have been checked.
Indices expand(const Indices& offsets, Index entries, const Context& context) {
  const IndexReader offset(offsets);
  const Index columns = offsets.size() - 1;
  return detail::with_index_type(detail::index_width_for(0, columns, 0), [&]<class I>(I) {
    Vector<I> expanded(Unset{}, entries, on_host, context);
    for_each_block(context, columns, [&](Index /*block*/, Range part) {
      for (Index column = part.first; column < part.last; ++column) {
        std::fill(expanded.data() + offset[column], expanded.data() + offset[column + 1],
                  static_cast<I>(column));
      }
    });
    return Indices(std::move(expanded));
  });
}

}  // namespace

template <Scalar T>
Csr<T> to_csr(const Coo<T>& matrix, const Context& context) {
  detail::check_shape(matrix.rows, matrix.columns);
  const Index entries = matrix.values.size();
  if (matrix.row_indices.size() != entries || matrix.column_indices.size() != entries) {
    throw BadInput(fmt::format("a COO matrix has {} row indices, {} column indices and {} values.",
                               matrix.row_indices.size(), matrix.column_indices.size(), entries));
  }
  const Coo<T> local{matrix.rows, matrix.columns, matrix.row_indices.to(on_host, context),
                     matrix.column_indices.to(on_host, context),
                     matrix.values.to(on_host, context)};
  const int width = detail::index_width_for(matrix.rows, matrix.columns, entries);
  return detail::with_index_type(width, [&]<class I>(I) { return compress<I>(local, context); })
      .to(matrix.values.place(), context);
}

template <Scalar T>
Csr<T> to_csr(const Csc<T>& matrix, const Context& context) {
  detail::check_shape(matrix.rows, matrix.columns);
  const Index entries = matrix.values.size();
  if (matrix.offsets.size() - 1 != matrix.columns) {
    throw BadInput(
        fmt::format("a CSC matrix needs one more offset than its {} columns, but has {}.",
                    matrix.columns, matrix.offsets.size()));
  }
  if (matrix.row_indices.size() != entries) {
    throw BadInput(fmt::format("a CSC matrix has {} row indices but {} values.",
                               matrix.row_indices.size(), entries));
  }
  const Indices offsets = matrix.offsets.to(on_host, context);
  detail::check_offsets(context.runtime(), offsets, entries, "column");
  return to_csr(Coo<T>{matrix.rows, matrix.columns, matrix.row_indices,
                       expand(offsets, entries, context), matrix.values},
                context);
}

#define SPILLWAY_INSTANTIATE(T)                          \
  template Csr<T> to_csr(const Coo<T>&, const Context&); \
  template Csr<T> to_csr(const Csc<T>&, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
