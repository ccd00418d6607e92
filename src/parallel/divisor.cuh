#pragma once

#include <cstdint>

#include "parallel/number.hpp"

namespace spillway::detail::gpu {

/// Divides 32-bit numbers by one multiplication, where the GPU would take twenty steps.
class Divisor {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  explicit Divisor(Index value)
      : inverse_(~std::uint64_t{0} / static_cast<std::uint64_t>(value)),
        value_(static_cast<int>(value)) {}

  [[nodiscard]] SPILLWAY_KERNEL int value() const { return value_; }
  [[nodiscard]] __device__ Result divide(unsigned number) const {
    const auto quotient = static_cast<int>(__umul64hi(number + 1, inverse_));
    return {quotient, static_cast<int>(number) - quotient * value_};
  }

 private:
  std::uint64_t inverse_;
  int value_;
};

}  // namespace spillway::detail::gpu
