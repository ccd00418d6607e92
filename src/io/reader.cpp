#include "io/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/fields.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {

Reader::Reader(const std::filesystem::path& path, Context context)
    : path_(path), context_(std::move(context)), source_(path, context_.threads()) {
  slide();
  constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
  if (unread_.starts_with(utf8_mark)) skip(std::ssize(utf8_mark));
  if (unread_.starts_with("\xFF\xFE") || unread_.starts_with("\xFE\xFF")) {
    refuse("the text is UTF-16 or UTF-32; save it as UTF-8 or ASCII.");
  }
}

// The window starts narrow, so that small files and a look at the header cost little.
void Reader::slide() {
  constexpr Index first_window = Index{1} << 16;
  const Index kept = std::ssize(unread_);
  const Index old_width = window_.size() - 1;
  const Index width = std::clamp(16 * old_width, first_window, widest_window);
  Vector<char> previous;
  if (width != old_width) {
    // One byte more, for the line end that the file may lack.
    previous = std::exchange(window_, Vector<char>(Unset{}, width + 1, on_host, context_));
  }
  if (kept > 0) std::memmove(window_.data(), unread_.data(), kept);
  const Index filled = kept + source_.read({window_.data() + kept, window_.data() + width});
  ended_ = filled < width;
  unread_ = {window_.data(), window_.data() + filled};
}

std::string_view Reader::bytes(Index count) {
  while (std::ssize(unread_) < std::min(count, widest_window) && !ended_) slide();
  return unread_;
}

std::string_view Reader::lines() {
  while (whole_ == 0 && !(ended_ && unread_.empty())) {
    if (ended_ && !is_line_end(unread_.back())) {
      window_[unread_.data() + unread_.size() - window_.data()] = '\n';
      unread_ = {unread_.data(), unread_.size() + 1};
    }
    // A CR at the window's edge may be half of a CRLF.
    const bool open_ended = !ended_ && unread_.ends_with('\r');
    const auto last =
        std::find_if(unread_.rbegin() + (open_ended ? 1 : 0), unread_.rend(), is_line_end);
    whole_ = unread_.rend() - last;
    if (whole_ > 0) break;
    if (std::ssize(unread_) >= widest_window) {
      refuse(line_number_, fmt::format("the line is longer than {} MiB, which is the limit.",
                                       widest_window >> 20));
    }
    slide();
  }
  return unread_.substr(0, whole_);
}

std::string_view Reader::line() {
  const std::string_view text = lines();
  return text.substr(0, after_line(text));
}

void Reader::skip(Index byte_count, Index line_count) {
  unread_.remove_prefix(byte_count);
  whole_ = std::max<Index>(0, whole_ - byte_count);
  line_number_ += line_count;
}

std::string_view Reader::skip_to_content(bool comments_too) {
  for (std::string_view text = line(); !text.empty(); text = line()) {
    const bool blank = is_line_end(*std::ranges::find_if_not(text, is_blank));
    if (!blank && !(comments_too && split_fields(text).empty())) return text;
    skip(std::ssize(text), 1);
  }
  return {};
}

void Reader::refuse(std::string_view fault) const {
  throw BadInput(fmt::format("{}: {}", source_.name(), fault));
}

void Reader::refuse(Index line, std::string_view fault) const {
  throw BadInput(fmt::format("{}, line {}: {}", source_.name(), line, fault));
}

void Reader::refuse_complex() const {
  refuse(fmt::format("it holds complex numbers, but real ones were asked for; {}.",
                     is_stream(path_) ? "ask for a complex type, or give a file instead of a pipe"
                                      : "ask for a complex type"));
}

}  // namespace spillway::detail
