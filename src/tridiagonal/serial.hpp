#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/runtime.hpp"
#include "tridiagonal/systems.hpp"

// One row after the other, on the host: for short systems, and for the last word on doubtful ones.
namespace spillway::detail::tridiagonal {

enum class Cause : std::uint8_t {
  matrix_not_finite,
  rhs_not_finite,
  zero_row,
  zero_pivot,
  overflow
};

struct Fault {
  Index system;
  Index row;
  Cause cause;
};
using Faults = std::vector<Fault>;

/// Solves the systems with these `numbers`, or all. One that fails gets an x of zero, unless that
/// is its b. If x is null, it only finds the faults.
template <class V>
[[nodiscard]] Faults solve_serially(Runtime& runtime, const Systems<V>& all,
                                    std::optional<std::span<const Index>> numbers = {});

inline constexpr Index most_short_rows = 512;

/// For one short system that is not periodic. Returns false, with x untouched, if it meets trouble
/// or tiles would be quicker.
template <class V>
[[nodiscard]] bool try_short(const Systems<V>& one);

/// The LU factors of one short, regular matrix.
template <class V>
class ShortFactors {
 public:
  static constexpr Index most_rows = 192;

  /// Of the first system.
  explicit ShortFactors(const Systems<V>& all);

  /// For the first system's b. Returns false, with x untouched, if the solution is not finite.
  [[nodiscard]] bool solve(const Systems<V>& all) const;

 private:
  std::shared_ptr<void> steps_;
};

}  // namespace spillway::detail::tridiagonal
