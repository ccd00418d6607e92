#pragma once

#include "io/entries.hpp"

namespace spillway::detail {

/// Whether the first line that is not blank claims to be a Matrix Market banner.
[[nodiscard]] bool has_market_banner(Reader& reader);

/// Reads the banner, the comments and the size line.
[[nodiscard]] Table read_market_header(Reader& reader);

}  // namespace spillway::detail
