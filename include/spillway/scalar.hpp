#pragma once

#include <complex>
#include <concepts>
#include <cstdint>

namespace spillway {

/// Sizes, counts and positions are 64-bit everywhere.
using Index = std::int64_t;

template <class T>
inline constexpr bool is_complex =
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// The types that matrices and solvers are built for.
template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> || is_complex<T>;

/// `float` for `float` and its complex form, `double` for the other two.
template <Scalar T>
using Real = decltype(std::abs(T{}));

}  // namespace spillway
