#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <variant>

#include "io/fields.hpp"
#include "io/growing_array.hpp"
#include "io/market_header.hpp"
#include "io/npy.hpp"
#include "parallel/number.hpp"
#include "runtime/threads.hpp"
#include "spillway/io.hpp"

namespace spillway {
namespace detail {
namespace {

// The first line of numbers decides whether plain text is real or complex.
Table describe_text(Reader& reader) {
  const auto fields = split_fields(reader.skip_to_content());
  if (fields.empty()) reader.refuse("the file holds no numbers.");
  Table table;
  table.defining_line = reader.line_number();
  const std::string_view first = fields.front();
  const bool joined =
      first.ends_with("j)") || (first.size() > 1 && is_digit(first[first.size() - 2]) &&
                                (first.back() == 'j' || first.back() == 'i'));
  if (joined) {
    table.field = Field::joined_complex;
  } else if (fields.size() == 2) {
    table.field = Field::complex;
  }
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
std::variant<NpyHeader, Table> read_header(Reader& reader) {
  if (has_npy_magic(reader)) return read_npy_header(reader);
  const bool has_banner = has_market_banner(reader);
  const std::string extension = format_extension(reader.path());
  if (has_banner || extension == ".mtx") return read_market_header(reader);
  if (extension == ".npy" || extension == ".npz") {
    reader.refuse("this is not a .npy file; write it with numpy.save.");
  }
  return describe_text(reader);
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

}  // namespace
}  // namespace detail

bool holds_complex(const std::filesystem::path& path) {
  if (detail::is_stream(path)) return false;
  detail::Reader reader(path, Context({.threads = 1}));
  return std::visit([](const auto& header) { return header.holds_complex(); },
                    detail::read_header(reader));
}

template <Scalar T>
Vector<T> read_vector(const std::filesystem::path& path, const Context& context) {
  detail::Reader reader(path, context);
  const auto header = detail::read_header(reader);
  if (const auto* npy = std::get_if<detail::NpyHeader>(&header)) {
    return detail::read_npy_values<T>(reader, *npy);
  }
  const auto& table = std::get<detail::Table>(header);
  if (table.rows != 1 && table.columns != 1) {
    reader.refuse(
        table.defining_line,
        fmt::format("this is a matrix of {} by {}, but a vector has one column or one row.",
                    table.rows, table.columns));
  }
  reader.require_type<T>(table.holds_complex());
  const bool in_order = table.indices == 0 && table.symmetry == detail::Symmetry::general;
  return in_order ? detail::read_in_order<T>(reader, table)
                  : detail::read_scattered<T>(reader, table);
}

#define SPILLWAY_INSTANTIATE(T) \
  template Vector<T> read_vector(const std::filesystem::path&, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
