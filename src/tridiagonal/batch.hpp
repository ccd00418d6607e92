#pragma once

#include "tridiagonal/serial.hpp"

namespace spillway::detail::tridiagonal {

/// What `solve_batch` needs at `place`.
template <class V>
[[nodiscard]] Index work_bytes(const Systems<V>& all, Place place);

/// Solves systems that lie at `place`, and waits. The faults are in no order.
template <class V>
[[nodiscard]] Faults solve_batch(Runtime& runtime, Place place, const Systems<V>& all, void* work);

/// Writes x, and nothing between its elements, from an array with the same strides. It waits.
template <class V>
void copy_into_x(Runtime& runtime, Place place, const Systems<V>& all, const V* from);

}  // namespace spillway::detail::tridiagonal
