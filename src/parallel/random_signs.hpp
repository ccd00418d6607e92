#pragma once

#include "parallel/number.hpp"

namespace spillway::detail {

/// Fills a vector with random signs, under `for_each`.
template <class V>
struct RandomSigns {
  V* values;

  SPILLWAY_KERNEL void operator()(Index row) const {
    store(values + row, from_parts<V>((mix_bits(row) & 1U) != 0 ? 1 : -1, 0));
  }
};

}  // namespace spillway::detail
