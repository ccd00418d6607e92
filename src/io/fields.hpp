#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "spillway/scalar.hpp"

// The words and numbers of one line of text.
namespace spillway::detail {

/// What is wrong with a line. Whoever knows the file and the line's number makes it a `BadInput`.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The position after the first LF, CRLF or lone CR from `position` on, or the size of `text`.
[[nodiscard]] std::size_t after_line(std::string_view text, std::size_t position = 0);

/// The fields of a line, up to a comment. It gives up after `most_fields`.
[[nodiscard]] std::vector<std::string_view> split_fields(std::string_view line,
                                                         std::size_t most_fields = 8);

[[nodiscard]] std::string lower_case(std::string_view text);

/// A file's text, made fit for a message: in quotes, short, and in printable ASCII.
[[nodiscard]] std::string quote(std::string_view text);

/// `count` with the noun that suits it.
[[nodiscard]] std::string counted(Index count, std::string_view one, std::string_view many);

/// Throws `BadLine`, calling the field `role`, unless it is a whole number within 64 bits.
[[nodiscard]] Index parse_whole(std::string_view field, std::string_view role);

/// The nearest R. Throws `BadLine` for anything but a finite number that R can hold.
template <class R>
[[nodiscard]] R parse_real(std::string_view field);

/// Why a finite number that is not zero became infinity (`large`) or zero as an R.
template <class R>
[[nodiscard]] std::string range_fault(std::string_view number, bool large);

}  // namespace spillway::detail
