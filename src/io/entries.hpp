#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/reader.hpp"

// The body of a Matrix Market or text file: one entry a line, parsed by all threads.
namespace spillway::detail {

enum class Field : std::uint8_t {
  real,
  integer,
  complex,
  pattern,
  /// One field such as (1+2j), as NumPy's `savetxt` writes.
  joined_complex,
};

enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

/// What the lines of a file hold.
struct Table {
  Index rows = 0;
  Index columns = 1;
  /// The number of entries that the header promises. Plain text has no header.
  std::optional<Index> entries;
  /// Values on each line of plain text, which then holds its columns side by side.
  Index width = 1;
  /// Indices in front of each value. With none, values come column by column.
  int indices = 0;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  /// The size line, or the first line of plain text.
  Index defining_line = 0;

  [[nodiscard]] bool holds_complex() const {
    return field == Field::complex || field == Field::joined_complex;
  }
  [[nodiscard]] int fields_a_line() const {
    if (field == Field::pattern) return indices;
    return indices + (field == Field::complex ? 2 : 1);
  }
  /// The first row that an array lists in `column`, and the number of values before that one.
  [[nodiscard]] Index first_row(Index column) const {
    if (symmetry == Symmetry::general) return 0;
    return symmetry == Symmetry::skew ? column + 1 : column;
  }
  [[nodiscard]] Index column_start(Index column) const {
    if (symmetry == Symmetry::general) return column * rows;
    return column * (rows - first_row(0)) - column * (column - 1) / 2;
  }
  /// No more entries than this are to come, if the file's size is known; otherwise 0.
  [[nodiscard]] Index likely_entries(const Reader& reader) const;
};

/// Rows and columns count from 0.
template <class R>
struct Entry {
  Index row = 0;
  Index column = 0;
  R real = 1;
  R imaginary = 0;

  template <Scalar T>
  [[nodiscard]] T value() const {
    if constexpr (is_complex<T>) {
      return {real, imaginary};
    } else {
      return real;
    }
  }
};

/// Finds the line of an entry, from the few places where comments and blank lines shift them.
class LineMap {
 public:
  /// Entries come in rising order.
  void note(Index entry, Index line);
  void append(const LineMap& later, Index first_entry, Index first_line);
  [[nodiscard]] Index line_of(Index entry) const;

 private:
  struct Mark {
    Index entry;
    Index line;
  };
  std::vector<Mark> marks_;
};

/// The entries of one run of lines. Threads fill neighbouring batches, hence the alignment.
template <class R>
struct alignas(128) Batch {
  std::vector<Entry<R>> entries;
  /// The number of entries in the file before these.
  Index first = 0;
  /// Entries that lie below and above the diagonal.
  Index below = 0;
  Index above = 0;
};

/// Passes all entries to `take` in the file's order, some batches at a time. Throws `BadInput` for
/// the first bad line. Only entries of a Matrix Market file have a row and a column.
template <class R>
LineMap read_entries(Reader& reader, const Table& table,
                     const std::function<void(std::span<Batch<R>>)>& take);

}  // namespace spillway::detail
