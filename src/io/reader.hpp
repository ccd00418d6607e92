#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/compression.hpp"
#include "spillway/vector.hpp"

namespace spillway::detail {

/// A window that slides over a file. Its sizes do not depend on the number of threads, so neither
/// does the fault that is met first. Each view that it returns lasts until the next call.
class Reader {
 public:
  /// Also the longest line.
  static constexpr Index widest_window = Index{16} << 20;

  Reader(const std::filesystem::path& path, Context context);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Bytes in the whole file, where that is known before reading it.
  [[nodiscard]] std::optional<Index> size() const { return source_.size(); }

  /// The unread bytes in the window: at least `count`, unless the file ends first.
  [[nodiscard]] std::string_view bytes(Index count);
  /// The unread whole lines in the window, of which the last too has a line end. Empty at the end.
  [[nodiscard]] std::string_view lines();
  /// The first of `lines()`.
  [[nodiscard]] std::string_view line();
  /// Passes over what has been read, which held `line_count` lines.
  void skip(Index byte_count, Index line_count = 0);
  /// Passes over blank lines, and over comments if asked to. Returns `line()`.
  std::string_view skip_to_content(bool comments_too = true);

  /// The number of the first unread line, counted from 1.
  [[nodiscard]] Index line_number() const { return line_number_; }

  /// These throw `BadInput` with the file's name in front.
  [[noreturn]] void refuse(std::string_view fault) const;
  [[noreturn]] void refuse(Index line, std::string_view fault) const;
  /// Throws `BadInput` if a file of complex numbers is being read as a real `T`.
  template <Scalar T>
  void require_type(bool complex) const {
    if (complex && !is_complex<T>) refuse_complex();
  }

 private:
  void slide();
  [[noreturn]] void refuse_complex() const;

  std::filesystem::path path_;
  Context context_;
  Source source_;
  Vector<char> window_;
  std::string_view unread_;
  /// How many of the unread bytes are known to be whole lines.
  Index whole_ = 0;
  bool ended_ = false;
  Index line_number_ = 1;
};

}  // namespace spillway::detail
