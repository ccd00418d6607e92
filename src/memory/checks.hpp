#pragma once

#include <functional>
#include <string_view>

#include "runtime/runtime.hpp"
#include "spillway/vector.hpp"

namespace spillway::detail {

void check_memory(Runtime& runtime, const void* data, Index count, Place place, Index alignment,
                  std::string_view name);

/// Throws `BadInput` unless kernels can use the caller's array `name` where it is said to lie.
template <class T>
void check_memory(Runtime& runtime, View<const T> array, std::string_view name) {
  check_memory(runtime, array.data(), array.size(), array.place(),
               array.place() == on_gpu ? sizeof(T) : alignof(T), name);
}

template <class T>
[[nodiscard]] bool overlap(View<const T> a, View<const T> b) {
  const std::less<const T*> before;
  return a.place() == b.place() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

}  // namespace spillway::detail
