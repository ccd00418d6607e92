#pragma once

#include <cstdint>

#include "parallel/number.hpp"

namespace spillway::detail {

enum class Reuse : std::uint8_t {
  likely,
  /// Keeps the element from pushing others out of the GPU's caches.
  none,
};

/// `load` for an element whose neighbours in memory will be read too. Where a run of elements is
/// not aligned, warps share cache lines; having the GPU fetch those whole makes a sweep a quarter
/// faster.
template <Reuse reuse = Reuse::likely, class V>
SPILLWAY_KERNEL V load_in_line(const V* from) {
#ifdef __CUDA_ARCH__
  constexpr bool once = reuse == Reuse::none;
  if constexpr (sizeof(V) == 4) {
    std::uint32_t bits;
    if (once) asm volatile("ld.global.cs.L2::128B.b32 %0, [%1];" : "=r"(bits) : "l"(from));
    if (!once) asm volatile("ld.global.L2::128B.b32 %0, [%1];" : "=r"(bits) : "l"(from));
    return __builtin_bit_cast(V, bits);
  } else if constexpr (sizeof(V) == 8) {
    std::uint64_t bits;
    if (once) asm volatile("ld.global.cs.L2::128B.b64 %0, [%1];" : "=l"(bits) : "l"(from));
    if (!once) asm volatile("ld.global.L2::128B.b64 %0, [%1];" : "=l"(bits) : "l"(from));
    return __builtin_bit_cast(V, bits);
  } else {
    V z;
    if (once)
      asm volatile("ld.global.cs.L2::128B.v2.f64 {%0, %1}, [%2];"
                   : "=d"(z.re), "=d"(z.im)
                   : "l"(from));
    if (!once)
      asm volatile("ld.global.L2::128B.v2.f64 {%0, %1}, [%2];"
                   : "=d"(z.re), "=d"(z.im)
                   : "l"(from));
    return z;
  }
#else
  return load(from);
#endif
}

}  // namespace spillway::detail
