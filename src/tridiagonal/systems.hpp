#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "memory/partition.hpp"
#include "parallel/number.hpp"

// A batch of tridiagonal systems, as kernels see it.
namespace spillway::detail::tridiagonal {

/// Where a system lies along each axis of its batch. The first axis has the shortest stride.
using Position = std::array<Index, 3>;

/// One line of numbers for each system.
template <class V>
struct Lines {
  V* data = nullptr;
  Index row_stride = 1;
  Position strides{};

  [[nodiscard]] SPILLWAY_KERNEL V* of(const Position& system) const {
    return data + (system[0] * strides[0] + system[1] * strides[1] + system[2] * strides[2]);
  }
};

/// The arrays that make a system, in the order in which they are listed.
enum Band : std::uint8_t { lower_band, diagonal_band, upper_band, rhs_band, band_count };

template <class V>
struct Systems {
  Index rows = 0;
  Position counts{1, 1, 1};
  bool periodic = false;
  /// Element i of each belongs to row i.
  std::array<Lines<const V>, band_count> bands;
  Lines<V> x;

  [[nodiscard]] SPILLWAY_KERNEL Index count() const { return counts[0] * counts[1] * counts[2]; }
  [[nodiscard]] SPILLWAY_KERNEL Position position_of(Index number) const {
    if (number < counts[0]) return {number, 0, 0};
    const Index outer = number / counts[0];
    return {number - outer * counts[0], outer % counts[1], outer / counts[1]};
  }
  /// The row whose element of this band must not be read, and counts as zero; or −1.
  [[nodiscard]] SPILLWAY_KERNEL Index missing_row(int band) const {
    if (periodic || (band != lower_band && band != upper_band)) return -1;
    return band == lower_band ? 0 : rows - 1;
  }
  /// Whether neighbouring systems lie closer together than neighbouring rows.
  [[nodiscard]] bool are_interleaved() const {
    return counts[0] > 1 && std::abs(x.strides[0]) < std::abs(x.row_stride);
  }
  [[nodiscard]] bool is_in_place() const { return x.data == bands[rhs_band].data; }
};

enum class Outcome : std::uint8_t {
  solved,
  /// A pivot is rounding, or a number is not finite. x has not been written.
  doubtful,
  /// x has been written, and is vast or not finite.
  suspect,
};

struct Outcomes {
  /// For each system.
  Outcome* each;
  /// Starts at 0, and lies where the host can read it.
  int* any_trouble;

  SPILLWAY_KERNEL void note(Index system, Outcome outcome) const {
#ifdef __CUDA_ARCH__
    each[system] = outcome;
    if (outcome != Outcome::solved) *any_trouble = 1;
#else
    __atomic_store(each + system, &outcome, __ATOMIC_RELAXED);
    if (outcome != Outcome::solved) __atomic_store_n(any_trouble, 1, __ATOMIC_RELAXED);
#endif
  }
};

/// Cuts two rows or more into pieces of `size` ≥ 3, but for the last two. None has only one row.
template <class Integer>
struct Cut {
  Integer rows;
  Integer size;

  [[nodiscard]] SPILLWAY_KERNEL Integer count() const { return (rows + size - 1) / size; }
  [[nodiscard]] SPILLWAY_KERNEL Integer first(Integer piece) const {
    return piece * size >= rows ? rows : std::min<Integer>(piece * size, rows - 2);
  }
  [[nodiscard]] SPILLWAY_KERNEL Integer length(Integer piece) const {
    return first(piece + 1) - first(piece);
  }
};

}  // namespace spillway::detail::tridiagonal
