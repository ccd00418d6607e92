#pragma once

#include <string>

#include "io/reader.hpp"

// NumPy's .npy format, as its `numpy.lib.format` module describes it.
namespace spillway::detail {

struct NpyHeader {
  Index length = 0;
  /// 'f', 'c', 'i' or 'u'.
  char kind = 'f';
  /// Bytes an element.
  int width = 8;
  bool swapped = false;

  [[nodiscard]] bool holds_complex() const { return kind == 'c'; }
};

[[nodiscard]] bool has_npy_magic(Reader& reader);

/// Throws `BadInput` unless the file holds a vector of numbers.
[[nodiscard]] NpyHeader read_npy_header(Reader& reader);

template <Scalar T>
[[nodiscard]] Vector<T> read_npy_values(Reader& reader, const NpyHeader& header);

/// What comes before `length` elements of type T, as they lie in memory.
template <Scalar T>
[[nodiscard]] std::string npy_preamble(Index length);

}  // namespace spillway::detail
