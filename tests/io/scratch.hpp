#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/devices.hpp"

namespace spillway::test {

/// Gives each test an empty folder of its own.
template <class Suite = testing::Test>
class WithFiles : public Suite {
 public:
  WithFiles() {
    std::string pattern = std::filesystem::temp_directory_path() / "spillway-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder");
    folder_ = pattern;
  }
  WithFiles(const WithFiles&) = delete;
  WithFiles& operator=(const WithFiles&) = delete;
  ~WithFiles() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::filesystem::path file(const std::string& bytes,
                                           const std::string& name = "a.mtx") const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }
  [[nodiscard]] Index files_in_folder() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

 private:
  std::filesystem::path folder_;
};

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline std::string market(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}

template <class T>
std::vector<T> elements(const Vector<T>& values) {
  return {values.begin(), values.end()};
}

/// All entries, row by row.
template <class T>
std::vector<T> all_entries(const Csr<T>& matrix) {
  std::vector<T> values(matrix.rows() * matrix.columns());
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index k = matrix.offsets()[row]; k < matrix.offsets()[row + 1]; ++k) {
      values[row * matrix.columns() + matrix.column_indices()[k]] += matrix.values()[k];
    }
  }
  return values;
}

/// A version 1 .npy file, or a later one with its wider length field.
inline std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                       char version = 1, const std::string& fortran = "False") {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }  \n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

}  // namespace spillway::test
