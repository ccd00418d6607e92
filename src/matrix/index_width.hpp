#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "spillway/scalar.hpp"

namespace spillway::detail {

/// The bytes of the narrowest index that serves a CSR matrix.
[[nodiscard]] constexpr int index_width_for(Index rows, Index columns, Index entries) {
  return std::max({rows, columns, entries}) <= std::numeric_limits<std::int32_t>::max() ? 4 : 8;
}

/// Calls `function` with a zero of the integer type that is `width` bytes wide.
template <class Function>
auto with_index_type(int width, const Function& function) {
  return width == 4 ? function(std::int32_t{}) : function(std::int64_t{});
}

/// Throws `BadInput` for a negative size, or one with no room for the offsets.
void check_shape(Index rows, Index columns);

}  // namespace spillway::detail
