#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>

#include "io/fields.hpp"
#include "io/growing_array.hpp"
#include "io/market_header.hpp"
#include "io/npy.hpp"
#include "io/read_matrix.hpp"
#include "parallel/number.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "spillway/io.hpp"
#include "spillway/solve.hpp"

namespace spillway {
namespace detail {
namespace {

/// What several fields on a line of plain text stand for.
enum class Fields : std::uint8_t { complex_parts, columns, columns_unless_two };

bool is_joined(std::string_view field) {
  return field.ends_with("j)") || (field.size() > 1 && is_digit(field[field.size() - 2]) &&
                                   (field.back() == 'j' || field.back() == 'i'));
}

// The first line of numbers decides whether plain text is real or complex, and how wide it is.
Table describe_text(Reader& reader, Fields meaning) {
  const auto fields = split_fields(reader.skip_to_content(), Reader::widest_window);
  if (fields.empty()) reader.refuse("the file holds no numbers.");
  Table table;
  table.defining_line = reader.line_number();
  if (std::ranges::any_of(fields, is_joined)) {
    table.field = Field::joined_complex;
  } else if (fields.size() == 2 && meaning != Fields::columns) {
    table.field = Field::complex;
  }
  if (table.field != Field::complex && meaning != Fields::complex_parts)
    table.width = std::ssize(fields);
  // A title of two words must not pass for a complex number.
  try {
    if (table.field == Field::complex) {
      for (const auto field : fields) std::ignore = parse_real<double>(field);
    }
  } catch (const BadLine& fault) {
    reader.refuse(table.defining_line, fault.what());
  }
  return table;
}

// The contents tell the format, since a pipe has no name to go by.
std::variant<NpyHeader, Table> read_header(Reader& reader, Fields meaning) {
  if (has_npy_magic(reader)) return read_npy_header(reader);
  const bool has_banner = has_market_banner(reader);
  const std::string extension = format_extension(reader.path());
  if (has_banner || extension == ".mtx") return read_market_header(reader);
  if (extension == ".npy" || extension == ".npz") {
    reader.refuse("this is not a .npy file; write it with numpy.save.");
  }
  return describe_text(reader, meaning);
}

template <Scalar T>
Vector<T> read_in_order(Reader& reader, const Table& table) {
  GrowingArray<T> values(reader.context(), table.likely_entries(reader),
                         table.entries.value_or(std::numeric_limits<Index>::max()));
  read_entries<Real<T>>(reader, table, [&](std::span<Batch<Real<T>>> batches) {
    values.grow_to(batches.back().first + std::ssize(batches.back().entries));
    parallel_for(reader.context().threads(), std::ssize(batches), [&](Index i) {
      T* next = values.data() + batches[i].first;
      for (const auto& entry : batches[i].entries) *next++ = entry.template value<T>();
    });
  });
  return std::move(values).to_vector();
}

template <Scalar T>
Vector<T> read_scattered(Reader& reader, const Table& table) {
  // The vector is made last, so that a bad file cannot ask for much memory.
  std::vector<Entry<Real<T>>> entries;
  const LineMap lines =
      read_entries<Real<T>>(reader, table, [&](std::span<Batch<Real<T>>> batches) {
        for (const auto& batch : batches) {
          entries.insert(entries.end(), batch.entries.begin(), batch.entries.end());
        }
      });
  Vector<T> values(table.rows * table.columns, on_host, reader.context());
  for (Index i = 0; i < std::ssize(entries); ++i) {
    T& sum = values[entries[i].row + entries[i].column];
    sum += entries[i].template value<T>();
    if (!std::isfinite(std::real(sum)) || !std::isfinite(std::imag(sum))) {
      reader.refuse(lines.line_of(i), range_fault<Real<T>>("the sum of repeated entries", true));
    }
  }
  return values;
}

template <Scalar T>
Vector<T> read_listed(Reader& reader, const Table& table) {
  reader.require_type<T>(table.holds_complex());
  const bool is_whole = table.symmetry == Symmetry::general;
  if (table.indices == 0 && is_whole) return read_in_order<T>(reader, table);
  if (table.rows == 1 || table.columns == 1) return read_scattered<T>(reader, table);

  const Csr<T> matrix = read_matrix_body<T>(reader, table);
  const double bytes =
      static_cast<double>(table.rows) * static_cast<double>(table.columns) * sizeof(T);
  if (bytes > static_cast<double>(reader.context().runtime().host().free_bytes())) {
    throw DoesNotFit(
        fmt::format("{}: {} columns of {} rows are more than the free memory can hold.",
                    reader.path().string(), table.columns, table.rows));
  }
  Vector<T> values(table.rows * table.columns, on_host, reader.context());
  for (Index row = 0; row < table.rows; ++row) {
    for (Index entry = matrix.offsets()[row]; entry < matrix.offsets()[row + 1]; ++entry) {
      values[row + table.rows * matrix.column_indices()[entry]] = matrix.values()[entry];
    }
  }
  return values;
}

template <Scalar T>
Vector<T> rows_to_columns(Vector<T> values, Index columns) {
  const Index rows = values.size() / columns;
  if (rows == 1 || columns == 1) return values;
  Vector<T> turned(Unset{}, values.size(), on_host, values.context());
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      turned[row + rows * column] = values[row * columns + column];
    }
  }
  return turned;
}

void require_one_vector(const Reader& reader, Index rows, Index columns,
                        std::optional<Index> line) {
  if (rows == 1 || columns == 1) return;
  if (!line) {
    reader.refuse(
        fmt::format("the array's shape is \"({},{})\", but a vector's is (n,), (n, 1) or (1, n).",
                    rows, columns));
  }
  reader.refuse(*line,
                fmt::format("this is a matrix of {} by {}, but a vector has one column or one row.",
                            rows, columns));
}

// A single vector may also lie along a row.
void require_rows(const Reader& reader, Index rows, Index columns, Index wanted) {
  if (rows == 1 && columns == wanted) return;
  if (rows == wanted && columns >= 1 && columns <= Columns::most) return;
  if (rows == wanted) {
    reader.refuse(
        fmt::format("it has {} columns; there must be from 1 to {}.", columns, Columns::most));
  }
  if (rows == 1 || columns == 1) {
    reader.refuse(fmt::format("it holds {}, but the matrix has {}.",
                              counted(rows * columns, "number", "numbers"),
                              counted(wanted, "row", "rows")));
  }
  reader.refuse(
      fmt::format("it has {} rows of {} numbers, but the matrix has {}{}.", rows, columns,
                  counted(wanted, "row", "rows"),
                  columns == wanted ? "; transpose it, so that each vector is a column" : ""));
}

bool starts_complex(const std::filesystem::path& path, Fields meaning) {
  if (is_stream(path)) return false;
  Reader reader(path, Context({.threads = 1}));
  return std::visit([](const auto& header) { return header.holds_complex(); },
                    read_header(reader, meaning));
}

}  // namespace
}  // namespace detail

bool holds_complex(const std::filesystem::path& path) {
  return detail::starts_complex(path, detail::Fields::complex_parts);
}

bool holds_complex_vectors(const std::filesystem::path& path) {
  return detail::starts_complex(path, detail::Fields::columns);
}

Index count_columns(const std::filesystem::path& path) {
  detail::Reader reader(path, Context({.threads = 1}));
  const auto header = detail::read_header(reader, detail::Fields::columns);
  if (const auto* npy = std::get_if<detail::NpyHeader>(&header)) return npy->columns;
  const auto& table = std::get<detail::Table>(header);
  return table.entries ? table.columns : table.width;
}

template <Scalar T>
Vector<T> read_vector(const std::filesystem::path& path, const Context& context) {
  detail::Reader reader(path, context);
  const auto header = detail::read_header(reader, detail::Fields::complex_parts);
  if (const auto* npy = std::get_if<detail::NpyHeader>(&header)) {
    detail::require_one_vector(reader, npy->rows, npy->columns, std::nullopt);
    return detail::read_npy_values<T>(reader, *npy);
  }
  const auto& table = std::get<detail::Table>(header);
  detail::require_one_vector(reader, table.rows, table.columns, table.defining_line);
  return detail::read_listed<T>(reader, table);
}

template <Scalar T>
Vector<T> read_vectors(const std::filesystem::path& path, Index rows, const Context& context) {
  using detail::Fields;
  detail::Reader reader(path, context);
  const auto header =
      detail::read_header(reader, is_complex<T> ? Fields::columns_unless_two : Fields::columns);
  if (const auto* npy = std::get_if<detail::NpyHeader>(&header)) {
    detail::require_rows(reader, npy->rows, npy->columns, rows);
    return detail::rows_to_columns(detail::read_npy_values<T>(reader, *npy),
                                   npy->by_columns ? 1 : std::max<Index>(npy->columns, 1));
  }
  const auto& table = std::get<detail::Table>(header);
  if (table.entries) detail::require_rows(reader, table.rows, table.columns, rows);
  Vector<T> values = detail::read_listed<T>(reader, table);
  if (!table.entries) detail::require_rows(reader, values.size() / table.width, table.width, rows);
  return detail::rows_to_columns(std::move(values), table.width);
}

#define SPILLWAY_INSTANTIATE(T)                                                 \
  template Vector<T> read_vector(const std::filesystem::path&, const Context&); \
  template Vector<T> read_vectors(const std::filesystem::path&, Index, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
