#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "parallel/number.hpp"

// Nothing here branches, so that it vectorises. Trouble travels as NaN.
namespace spillway::detail::tridiagonal {

template <class V>
inline constexpr Part<V> epsilon = std::numeric_limits<Part<V>>::epsilon();
/// Among entries near 1, a pivot under this may be the rounding of the many steps that made it. A
/// false doubt costs only time, but single precision has few digits to spare.
template <class V>
inline constexpr Part<V> least_pivot =
    (sizeof(Part<V>) == sizeof(double) ? 1 << 16 : 32) * epsilon<V>;

/// What a null vector that spans a whole system leaves in its last pivot.
template <class V>
SPILLWAY_KERNEL Part<V> rounding_of(Index rows) {
  return std::min<Part<V>>(static_cast<Part<V>>(16 + rows) * epsilon<V> / 2, 1e-3F);
}

/// |x|², in x's own precision.
template <class V>
SPILLWAY_KERNEL Part<V> square_of(V x) {
  if constexpr (parts_of<V> == 1) {
    return x * x;
  } else {
    return x.re * x.re + x.im * x.im;
  }
}

/// From |x| to √2 |x|.
template <class V>
SPILLWAY_KERNEL Part<V> size_of(V x) {
  if constexpr (parts_of<V> == 1) {
    return std::fabs(x);
  } else {
    return std::fabs(x.re) + std::fabs(x.im);
  }
}

/// NaN unless `holds`.
template <class V>
SPILLWAY_KERNEL V only_if(bool holds, V x) {
  if constexpr (parts_of<V> == 1) {
    return holds ? x : std::numeric_limits<V>::quiet_NaN();
  } else {
    return {only_if(holds, x.re), x.im};
  }
}

/// For an x whose square is in range. On the GPU it may be an ulp off, and skips the special cases.
template <class V>
SPILLWAY_KERNEL V reciprocal(V x) {
  if constexpr (parts_of<V> == 2) {
    return conjugate(x) * reciprocal(square_of(x));
  } else {
#ifdef __CUDA_ARCH__
    V guess = 0;
    if constexpr (sizeof(V) == sizeof(double)) {
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    } else {
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
    }
    const V error = std::fma(-x, guess, V{1});
    return std::fma(guess, std::fma(error, error, error), guess);
#else
    return 1 / x;
#endif
  }
}

template <class R>
SPILLWAY_KERNEL R reciprocal_root(R x) {
#ifdef __CUDA_ARCH__
  R guess = 0;
  if constexpr (sizeof(R) == sizeof(double)) {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  } else {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
  }
  const R error = std::fma(-x * guess, guess, R{1});
  return std::fma(guess * error, std::fma(error, R{0.375}, R{0.5}), guess);
#else
  return 1 / std::sqrt(x);
#endif
}

/// The power of two that brings the largest part of these numbers near 1.
template <class V, class... More>
SPILLWAY_KERNEL Part<V> unit_scale(V first, More... more) {
  using R = Part<V>;
  using Bits = std::conditional_t<sizeof(R) == sizeof(std::int64_t), std::int64_t, std::int32_t>;
  constexpr Bits step = Bits{1} << (std::numeric_limits<R>::digits - 1);
  constexpr Bits top = (2 * std::numeric_limits<R>::max_exponent - 1) * step;
  Bits exponent = 0;
  const auto take = [&](R part) {
    const Bits own = __builtin_bit_cast(Bits, part) & top;
    exponent = own > exponent ? own : exponent;
  };
  ((take(real_part(first)), take(imaginary_part(first))), ...,
   (take(real_part(more)), take(imaginary_part(more))));
  return __builtin_bit_cast(R,
                            top - step - (exponent < top - 2 * step ? exponent : top - 2 * step));
}

/// Whether |diagonal| ≥ |one| + |other| to rounding, far enough inside the range for `reciprocal`.
template <class V>
SPILLWAY_KERNEL bool dominates(V diagonal, V one, V other) {
  using R = Part<V>;
  constexpr bool is_wide = sizeof(R) == sizeof(double);
  constexpr R slack = 1 + 4 * epsilon<V>;
  if constexpr (parts_of<V> == 1) {
    constexpr R range = is_wide ? R(0x1p900) : R(0x1p100);
    const R size = std::fabs(diagonal);
    return (slack * size >= std::fabs(one) + std::fabs(other)) & (size < range) &
           (size > 1 / range);
  } else {
    constexpr R range = is_wide ? R(0x1p400) : R(0x1p56);
    const R square = square_of(diagonal);
    const R spare = slack * slack * square - square_of(one) - square_of(other);
    return (spare >= 0) & (spare * spare >= 4 * square_of(one) * square_of(other)) &
           (square < range) & (square > 1 / range);
  }
}

/// Givens's rotation of two rows, which gathers their entries f and g in the first.
template <class V>
struct Rotation {
  V cosine;
  V sine;
  /// Of the entry that it leaves.
  Part<V> length;
  Part<V> inverse_length;

  /// For a pair that may be zero.
  SPILLWAY_KERNEL static Rotation of(V f, V g) {
    constexpr Part<V> negligible = std::numeric_limits<Part<V>>::min() / epsilon<V>;
    const Part<V> square = square_of(f) + square_of(g);
    const bool is_zero = square < negligible;
    const Part<V> inverse = reciprocal_root(is_zero ? 1 : square);
    return {f * inverse + V(is_zero ? 1 : 0), g * inverse, square * inverse, inverse};
  }
  /// For a pair that makes a pivot. If that is under `least`, all that it touches becomes NaN.
  SPILLWAY_KERNEL static Rotation to_pivot(V f, V g, Part<V> least = least_pivot<V>) {
    const Part<V> square = square_of(f) + square_of(g);
    const Part<V> inverse = reciprocal_root(only_if(square > least * least, square));
    return {f * inverse, g * inverse, square * inverse, inverse};
  }

  SPILLWAY_KERNEL void apply(V& first, V& second) const {
    const V gathered = conjugate(cosine) * first + conjugate(sine) * second;
    second = cosine * second - sine * first;
    first = gathered;
  }
  /// These two return the entry that was zero.
  SPILLWAY_KERNEL V spread_first(V& first) const {
    const V second = -(sine * first);
    first = conjugate(cosine) * first;
    return second;
  }
  SPILLWAY_KERNEL V spread_second(V& second) const {
    const V first = conjugate(sine) * second;
    second = cosine * second;
    return first;
  }
};

}  // namespace spillway::detail::tridiagonal
