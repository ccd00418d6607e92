#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/files.hpp"

struct archive;
struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace spillway::detail {

/// The extension that names a file's format, in lower case: ".mtx" for a.MTX and for a.mtx.gz.
[[nodiscard]] std::string format_extension(const std::filesystem::path& path);

/// A file's bytes in order, decompressed if they are gzip, bzip2, xz or zstd.
class Source {
 public:
  Source(const std::filesystem::path& path, int threads);
  Source(const Source&) = delete;
  Source(Source&&) = delete;
  Source& operator=(const Source&) = delete;
  Source& operator=(Source&&) = delete;
  ~Source() = default;

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  /// Known only for a regular file that is not compressed.
  [[nodiscard]] std::optional<Index> size() const { return size_; }
  /// Returns the number of bytes read, which falls short of `bytes` only at the end.
  Index read(std::span<char> bytes);

 private:
  Index refill_block() noexcept;
  [[noreturn]] void refuse() const;

  InputFile file_;
  int threads_;
  std::optional<Index> size_;
  Index position_ = 0;
  bool ended_ = false;
  std::vector<char> block_;
  int system_error_ = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// A new file, compressed if its name ends in .gz, .bz2, .xz or .zst. It appears on `commit`.
class Sink {
 public:
  explicit Sink(const std::filesystem::path& path);
  Sink(const Sink&) = delete;
  Sink(Sink&&) = delete;
  Sink& operator=(const Sink&) = delete;
  Sink& operator=(Sink&&) = delete;
  ~Sink() = default;

  void write(std::string_view bytes);
  void commit();

 private:
  Index pass_on(std::string_view bytes) noexcept;
  void require(bool success) const;

  OutputFile file_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace spillway::detail
