#pragma once

#include <algorithm>
#include <complex>
#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "spillway/spillway.hpp"

namespace spillway::test {

inline void require(bool promise, const char* what) {
  if (!promise) throw std::logic_error(what);
}

template <class T>
void require_sound(const Csr<T>& matrix) {
  require(matrix.offsets()[matrix.rows()] == matrix.nonzeros(), "the offsets miss entries");
  Index row = 0;
  Index previous = -1;
  for (Index entry = 0; entry < matrix.nonzeros(); ++entry) {
    for (; matrix.offsets()[row + 1] <= entry; ++row) previous = -1;
    const Index column = matrix.column_indices()[entry];
    require(column > previous && column < matrix.columns(), "a column is out of place");
    previous = column;
  }
}

template <class T>
void require_sound(const Vector<T>& values) {
  for (const T value : values) {
    require(std::isfinite(std::real(value)) && std::isfinite(std::imag(value)), "not finite");
  }
}

/// Reads a file of any content with each reader, and returns how many accept it. Throws unless each
/// gives a sound result, or a refusal in one short printable line.
inline int read_any_file(const std::filesystem::path& path) {
  static const Context context({.threads = 1});
  const auto attempt = [&](const auto& read) {
    try {
      require_sound(read(path, context));
      return 1;
    } catch (const Error& refusal) {
      const std::string_view message = refusal.what();
      require(message.size() < path.native().size() + 300 && message.ends_with('.') &&
                  std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
              refusal.what());
      return 0;
    }
  };
  const auto read_pairs = [](const std::filesystem::path& file, const Context& where) {
    return read_vectors<double>(file, 2, where);
  };
  return attempt(read_pairs) + attempt(read_matrix<double>) +
         attempt(read_matrix<std::complex<float>>) + attempt(read_vector<float>) +
         attempt(read_vector<std::complex<double>>);
}

}  // namespace spillway::test
