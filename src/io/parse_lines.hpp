#pragma once

#include <string_view>

#include "io/entries.hpp"

namespace spillway::detail {

/// How far `parse_lines` got. Lines and entries count from 0 at the start of its text.
struct Parsed {
  Index lines = 0;
  LineMap line_map;
  /// What is wrong with the next line, if it stopped early.
  std::optional<std::string> fault;
};

/// Appends the entries of `text`, whose last line must have a line end too.
template <class R>
[[nodiscard]] Parsed parse_lines(std::string_view text, const Table& table,
                                 std::vector<Entry<R>>& entries);

}  // namespace spillway::detail
