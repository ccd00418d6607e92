#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "spillway/errors.hpp"

namespace spillway::cli {

/// A file that can be read more than once, as it must be to learn its scalar type first. What
/// comes through a pipe is kept in a temporary file that has no name, and so is never left behind.
class InputFile {
 public:
  explicit InputFile(std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Calls `reader` with a path to the contents. Its errors name the file as the user did.
  template <class Reader>
  [[nodiscard]] auto read(const Reader& reader) const {
    try {
      return reader(std::filesystem::path(path_));
    } catch (const BadInput& error) {
      throw BadInput(with_own_name(error.what()));
    }
  }

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  [[nodiscard]] std::string with_own_name(std::string message) const;

  std::string name_;
  std::string path_;
  File copy_{nullptr, std::fclose};
};

}  // namespace spillway::cli
