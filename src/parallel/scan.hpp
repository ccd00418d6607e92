#pragma once

#include "runtime/runtime.hpp"
#include "spillway/vector.hpp"

namespace spillway::detail {

/// Replaces each element by the sum of those before it. For 32-bit and 64-bit integers.
template <class Integer>
void exclusive_scan(Runtime& runtime, View<Integer> values);

}  // namespace spillway::detail
