#pragma once

#include <string>

#include "io/reader.hpp"

// NumPy's .npy format, as its `numpy.lib.format` module describes it.
namespace spillway::detail {

struct NpyHeader {
  /// An array of one dimension is a column.
  Index rows = 0;
  Index columns = 1;
  bool by_columns = false;
  /// 'f', 'c', 'i' or 'u'.
  char kind = 'f';
  /// Bytes an element.
  int width = 8;
  bool swapped = false;

  [[nodiscard]] Index length() const { return rows * columns; }
  [[nodiscard]] bool holds_complex() const { return kind == 'c'; }
};

[[nodiscard]] bool has_npy_magic(Reader& reader);

/// Throws `BadInput` unless the file holds numbers in one or two dimensions.
[[nodiscard]] NpyHeader read_npy_header(Reader& reader);

/// In the order of the file.
template <Scalar T>
[[nodiscard]] Vector<T> read_npy_values(Reader& reader, const NpyHeader& header);

/// What comes before columns of type T, as they lie in memory. One is an array of one dimension.
template <Scalar T>
[[nodiscard]] std::string npy_preamble(Index rows, Index columns);

}  // namespace spillway::detail
