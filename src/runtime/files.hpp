#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "spillway/scalar.hpp"

// Files as the operating system offers them. Failures throw `BadInput` with the path and the cause.
namespace spillway::detail {

/// Owns a file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// Whether `path` is a pipe, socket or terminal, whose bytes are gone once read.
[[nodiscard]] bool is_stream(const std::filesystem::path& path);

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Known only for a regular file.
  [[nodiscard]] std::optional<Index> size() const { return size_; }
  /// Fills `bytes` from `offset` on, within `size()`. Threads may call it at once.
  void read_at(Index offset, std::span<char> bytes) const;
  /// A second descriptor, for a library that reads the file in order.
  [[nodiscard]] Descriptor duplicate() const;

 private:
  std::string name_;
  Descriptor file_;
  std::optional<Index> size_;
};

/// A file that takes the place of `path` on `commit`, and otherwise leaves no trace. Pipes, devices
/// and the process's own descriptors (/dev/stdout) are written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  void write(std::string_view bytes);
  void commit();

  /// Throws as the constructor would, but never opens a pipe, whose reader would see it end.
  static void check(const std::filesystem::path& path);

 private:
  void open_replacement();

  std::string name_;
  Descriptor file_;
  /// What `commit` replaces; empty when writing directly.
  std::filesystem::path target_;
  /// Empty while the new file has no name.
  std::filesystem::path temporary_;
};

}  // namespace spillway::detail
