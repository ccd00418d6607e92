#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "spillway/scalar.hpp"

/// Marks code that both the CPU and the GPU run.
#ifdef __CUDACC__
#define SPILLWAY_KERNEL __host__ __device__ __forceinline__
#else
#define SPILLWAY_KERNEL inline
#endif

/// Goes before a `SPILLWAY_KERNEL` template that calls host or device code, as its arguments
/// decide.
#ifdef __NVCC__
#define SPILLWAY_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define SPILLWAY_EITHER_SIDE
#endif

/// Calls `EACH(T)` for the four scalar types, for explicit instantiation.
#define SPILLWAY_FOR_EACH_SCALAR(EACH) \
  EACH(float) EACH(double) EACH(std::complex<float>) EACH(std::complex<double>)

// Arithmetic for kernels, the same for real and complex numbers.
namespace spillway::detail {

/// Laid out like `std::complex`, whose operators neither run on the GPU nor vectorise.
template <class R>
struct Complex {
  R re = 0;
  R im = 0;

  Complex() = default;
  SPILLWAY_KERNEL constexpr Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}
  template <class Other>
  SPILLWAY_KERNEL constexpr explicit Complex(Complex<Other> z)
      : re(static_cast<R>(z.re)), im(static_cast<R>(z.im)) {}

  SPILLWAY_KERNEL friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  SPILLWAY_KERNEL friend Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  SPILLWAY_KERNEL friend Complex operator-(Complex a, Complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  SPILLWAY_KERNEL friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  SPILLWAY_KERNEL friend Complex operator*(R a, Complex b) { return {a * b.re, a * b.im}; }
  SPILLWAY_KERNEL friend Complex operator*(Complex a, R b) { return b * a; }
  SPILLWAY_KERNEL friend Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  SPILLWAY_KERNEL friend Complex operator/(Complex a, Complex b) {
    const R length = std::hypot(b.re, b.im);  // its square might overflow
    return a * Complex(b.re / length, -b.im / length) / length;
  }
  SPILLWAY_KERNEL friend bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }
  SPILLWAY_KERNEL Complex& operator+=(Complex b) { return *this = *this + b; }
  SPILLWAY_KERNEL Complex& operator-=(Complex b) { return *this = *this - b; }
};

template <class T>
struct NumberTraits {
  using Number = T;
  using Part = T;
  using Wide = double;
};
template <class R>
struct NumberTraits<Complex<R>> {
  using Number = Complex<R>;
  using Part = R;
  using Wide = Complex<double>;
};
template <class R>
struct NumberTraits<std::complex<R>> : NumberTraits<Complex<R>> {};

/// The kernels' type for the public scalar T. Kernels name it V.
template <class T>
using Number = typename NumberTraits<T>::Number;
/// Its real type.
template <class T>
using Part = typename NumberTraits<T>::Part;
/// Its double-precision form, in which all sums and scalars are kept.
template <class T>
using Wide = typename NumberTraits<T>::Wide;
/// How many real numbers it holds.
template <class T>
inline constexpr int parts_of = std::is_floating_point_v<T> ? 1 : 2;
template <class T>
inline constexpr double epsilon_of = std::numeric_limits<Part<T>>::epsilon();

template <class T>
Number<T>* numbers(T* values) {
  return reinterpret_cast<Number<T>*>(values);
}
template <class T>
const Number<T>* numbers(const T* values) {
  return reinterpret_cast<const Number<T>*>(values);
}

template <std::floating_point R>
SPILLWAY_KERNEL R real_part(R x) {
  return x;
}
template <class R>
SPILLWAY_KERNEL R real_part(Complex<R> z) {
  return z.re;
}
template <std::floating_point R>
SPILLWAY_KERNEL R imaginary_part(R /*x*/) {
  return 0;
}
template <class R>
SPILLWAY_KERNEL R imaginary_part(Complex<R> z) {
  return z.im;
}

/// Drops the imaginary part if V is real.
template <class V>
SPILLWAY_KERNEL V from_parts(double real, [[maybe_unused]] double imaginary) {
  if constexpr (parts_of<V> == 1) {
    return static_cast<V>(real);
  } else {
    return {static_cast<Part<V>>(real), static_cast<Part<V>>(imaginary)};
  }
}

template <Scalar T>
Number<T> to_number(T value) {
  return from_parts<Number<T>>(std::real(value), std::imag(value));
}
template <Scalar T>
T to_scalar(Number<T> value) {
  if constexpr (is_complex<T>) {
    return {value.re, value.im};
  } else {
    return value;
  }
}

template <class V>
SPILLWAY_KERNEL Wide<V> widen(V x) {
  return static_cast<Wide<V>>(x);
}

template <class V>
SPILLWAY_KERNEL V conjugate(V x) {
  if constexpr (parts_of<V> == 1) {
    return x;
  } else {
    return {x.re, -x.im};
  }
}

/// The real part of conj(a)·b.
template <class V>
SPILLWAY_KERNEL double real_dot(V a, V b) {
  if constexpr (parts_of<V> == 1) {
    return widen(a) * widen(b);
  } else {
    return real_dot(a.re, b.re) + real_dot(a.im, b.im);
  }
}

/// conj(a)·b.
template <class V>
SPILLWAY_KERNEL Wide<V> dot(V a, V b) {
  return conjugate(widen(a)) * widen(b);
}

/// |x|².
template <class V>
SPILLWAY_KERNEL double squared(V x) {
  return real_dot(x, x);
}

/// |x|, without overflow.
template <class V>
SPILLWAY_KERNEL double magnitude(V x) {
  if constexpr (parts_of<V> == 1) {
    return std::fabs(widen(x));
  } else {
    return std::hypot(widen(x.re), widen(x.im));
  }
}

template <class V>
SPILLWAY_KERNEL bool is_finite(V x) {
  return std::isfinite(real_part(x)) && std::isfinite(imaginary_part(x));
}

/// Whether a sum of numbers of type V is more than the rounding of its terms, or they overflow.
template <class V>
SPILLWAY_KERNEL bool exceeds_rounding(Wide<V> sum, double sum_of_magnitudes) {
  return magnitude(sum) > 2 * epsilon_of<V> * sum_of_magnitudes || !is_finite(sum_of_magnitudes);
}

/// Reads one element. On the GPU a complex number is one access, so it must be aligned to its size.
template <class V>
SPILLWAY_KERNEL V load(const V* from) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_class_v<V>) {
    using Pair = std::conditional_t<sizeof(V) == sizeof(float2), float2, double2>;
    const Pair pair = *reinterpret_cast<const Pair*>(from);
    return {pair.x, pair.y};
  } else {
    return *from;
  }
#else
  if constexpr (std::is_class_v<V>) {
    return {from->re, from->im};
  } else {
    return *from;
  }
#endif
}

template <class V>
SPILLWAY_KERNEL void store(V* to, V value) {
  if constexpr (std::is_class_v<V>) {
#ifdef __CUDA_ARCH__
    using Pair = std::conditional_t<sizeof(V) == sizeof(float2), float2, double2>;
    *reinterpret_cast<Pair*>(to) = Pair{value.re, value.im};
#else
    // GCC does not vectorise a copy of the whole struct.
    to->re = value.re;
    to->im = value.im;
#endif
  } else {
    *to = value;
  }
}

/// SplitMix64's mixing function (Steele, Lea and Flood, 2014): a counter in, random bits out.
SPILLWAY_KERNEL std::uint64_t mix_bits(std::uint64_t bits) {
  bits += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

SPILLWAY_KERNEL constexpr Index divide_up(Index count, Index step) {
  return (count + step - 1) / step;
}

}  // namespace spillway::detail
