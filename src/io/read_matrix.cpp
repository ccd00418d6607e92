#include "io/read_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "io/growing_array.hpp"
#include "io/market_header.hpp"
#include "parallel/number.hpp"
#include "runtime/threads.hpp"
#include "spillway/io.hpp"

namespace spillway {
namespace detail {
namespace {

// CSR keeps an offset for every row, so without a limit three lines could ask for all memory.
constexpr Index most_empty_rows = 100'000'000;

template <Scalar T>
T mirror_image(T value, Symmetry symmetry) {
  if constexpr (is_complex<T>) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  }
  return symmetry == Symmetry::skew ? -value : value;
}

// Entries in the file's order, each followed by its mirror image if it has one.
template <Scalar T, class I>
class Triplets {
 public:
  Triplets(const Reader& reader, const Table& table)
      : Triplets(reader, table, table.symmetry == Symmetry::general ? 1 : 2) {}

  void append(std::span<Batch<Real<T>>> batches) {
    if (is_array_) {
      parallel_for(threads_, std::ssize(batches), [&](Index i) { drop_zeros(batches[i]); });
    }
    std::vector<Index> starts{values_.size()};
    for (const auto& batch : batches) {
      starts.push_back(starts.back() + std::ssize(batch.entries) + batch.below + batch.above);
      has_below_ |= batch.below > 0;
      has_above_ |= batch.above > 0;
    }
    rows_.grow_to(starts.back());
    columns_.grow_to(starts.back());
    values_.grow_to(starts.back());
    parallel_for(threads_, std::ssize(batches), [&](Index i) { store(batches[i], starts[i]); });
  }

  [[nodiscard]] bool came_from_both_triangles() const { return has_below_ && has_above_; }

  [[nodiscard]] Coo<T> to_coo(const Table& table) && {
    return {table.rows, table.columns, std::move(rows_).to_elements(),
            std::move(columns_).to_elements(), std::move(values_).to_elements()};
  }

 private:
  Triplets(const Reader& reader, const Table& table, Index images)
      : threads_(reader.context().threads()),
        symmetry_(table.symmetry),
        is_array_(table.indices == 0),
        rows_(reader.context(), images * table.likely_entries(reader),
              images * table.entries.value_or(0)),
        columns_(rows_),
        values_(reader.context(), images * table.likely_entries(reader),
                images * table.entries.value_or(0)) {}

  static void drop_zeros(Batch<Real<T>>& batch) {
    std::erase_if(batch.entries, [&](const Entry<Real<T>>& entry) {
      if (entry.real != 0 || entry.imaginary != 0) return false;
      if (batch.below > 0 && entry.row > entry.column) --batch.below;
      return true;
    });
  }

  void store(const Batch<Real<T>>& batch, Index position) {
    I* const rows = rows_.data();
    I* const columns = columns_.data();
    T* const values = values_.data();
    const auto put = [&](Index row, Index column, T value) {
      rows[position] = static_cast<I>(row);
      columns[position] = static_cast<I>(column);
      values[position++] = value;
    };
    const Symmetry symmetry = symmetry_;
    for (const auto& entry : batch.entries) {
      const T value = entry.template value<T>();
      put(entry.row, entry.column, value);
      if (symmetry != Symmetry::general && entry.row != entry.column) {
        put(entry.column, entry.row, mirror_image(value, symmetry));
      }
    }
  }

  int threads_;
  Symmetry symmetry_;
  bool is_array_;
  bool has_below_ = false;
  bool has_above_ = false;
  GrowingArray<I> rows_;
  GrowingArray<I> columns_;
  GrowingArray<T> values_;
};

// Mirroring a file that lists both (i, j) and (j, i) would silently double them. The indices are
// those of `Triplets`, and `assembled` is their CSR form.
template <Scalar T, class I>
void refuse_listed_mirror_images(const Reader& reader, const LineMap& lines,
                                 const Elements<I>& rows, const Elements<I>& columns,
                                 const Csr<T>& assembled) {
  const auto slot_of = [&](Index i, Index j) {
    return assembled.column_indices().visit([&](const auto& all) -> Index {
      return std::lower_bound(all.data() + assembled.offsets()[i],
                              all.data() + assembled.offsets()[i + 1], j) -
             all.data();
    });
  };
  std::vector<bool> listed(assembled.nonzeros());
  const auto next = [&](Index position) {
    return position + (rows[position] == columns[position] ? 1 : 2);
  };
  Index entry = 0;
  for (Index position = 0; position < rows.size(); position = next(position), ++entry) {
    const Index row = rows[position];
    const Index column = columns[position];
    if (row == column) continue;
    listed[slot_of(row, column)] = true;
    if (!listed[slot_of(column, row)]) continue;
    Index earlier = 0;
    for (Index at = 0; rows[at] != column || columns[at] != row; at = next(at)) ++earlier;
    reader.refuse(
        lines.line_of(entry),
        fmt::format("entry ({0}, {1}) mirrors entry ({1}, {0}) on line {2}, but the banner "
                    "says that only one of them is listed; remove one triangle, or "
                    "change the banner's symmetry to \"general\".",
                    row + 1, column + 1, lines.line_of(earlier)));
  }
}

template <Scalar T, class I>
Csr<T> assemble(Reader& reader, const Table& table) {
  Triplets<T, I> triplets(reader, table);
  const LineMap lines = read_entries<Real<T>>(
      reader, table, [&](std::span<Batch<Real<T>>> batches) { triplets.append(batches); });
  const bool both_triangles = triplets.came_from_both_triangles();
  const Coo<T> coo = std::move(triplets).to_coo(table);
  Csr<T> csr = to_csr(coo, reader.context());
  if (both_triangles && csr.nonzeros() < coo.values.size()) {
    refuse_listed_mirror_images(reader, lines, coo.row_indices.template as<I>(),
                                coo.column_indices.template as<I>(), csr);
  }
  return csr;
}

}  // namespace

template <Scalar T>
Csr<T> read_matrix_body(Reader& reader, const Table& table) {
  reader.require_type<T>(table.holds_complex());
  if (table.rows - 2 * table.entries.value_or(0) > most_empty_rows) {
    reader.refuse(table.defining_line,
                  fmt::format("{} rows are too many for so few entries ({}); the limit is {} empty "
                              "rows.",
                              table.rows, table.entries.value_or(0), most_empty_rows));
  }
  if (std::max(table.rows, table.columns) <= std::numeric_limits<std::int32_t>::max()) {
    return assemble<T, std::int32_t>(reader, table);
  }
  return assemble<T, std::int64_t>(reader, table);
}

}  // namespace detail

template <Scalar T>
Csr<T> read_matrix(const std::filesystem::path& path, const Context& context) {
  detail::Reader reader(path, context);
  const detail::Table table = detail::read_market_header(reader);
  return detail::read_matrix_body<T>(reader, table);
}

#define SPILLWAY_INSTANTIATE(T)                                    \
  template Csr<T> detail::read_matrix_body(Reader&, const Table&); \
  template Csr<T> read_matrix(const std::filesystem::path&, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
