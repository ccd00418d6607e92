#pragma once

#include "tridiagonal/serial.hpp"

namespace spillway::detail::tridiagonal {

/// What `solve_batch` needs at `place`.
template <class V>
[[nodiscard]] Index work_bytes(const Systems<V>& all, Place place);

/// Solves systems that lie at `place`, and waits. The faults are in no order.
template <class V>
[[nodiscard]] Faults solve_batch(Runtime& runtime, Place place, const Systems<V>& all, void* work);

}  // namespace spillway::detail::tridiagonal
