#pragma once

#include <functional>

#include "runtime/runtime.hpp"
#include "spillway/vector.hpp"

namespace spillway::detail {

/// Lends so many bytes on the card, until the work that is queued there has ended.
using Scratch = std::function<void*(Index)>;

/// Replaces each element by the sum of those before it. For 32-bit and 64-bit integers. Without
/// `scratch` it allocates its own.
template <class Integer>
void exclusive_scan(Runtime& runtime, View<Integer> values, const Scratch& scratch = {});

}  // namespace spillway::detail
