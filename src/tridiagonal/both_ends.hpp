#pragma once

#include "tridiagonal/arithmetic.hpp"
#include "tridiagonal/serial.hpp"

namespace spillway::detail::tridiagonal {

/// Thomas's algorithm from both ends of a short system at once, so that two divisions are under
/// way. Returns false, with x untouched, unless the rows are dominant and all goes well.
template <class V>
bool solve_from_both_ends(const Systems<V>& all, const Position& system) {
  const Index rows = all.rows;
  if (all.periodic || rows > most_short_rows) return false;
  const auto line = [&](int band) {
    return [data = all.bands[band].of(system), stride = all.bands[band].row_stride](Index row) {
      return data[row * stride];
    };
  };
  const auto lower = line(lower_band);
  const auto diagonal = line(diagonal_band);
  const auto upper = line(upper_band);
  const auto rhs = line(rhs_band);

  /// An unknown is `value`, less `factor` times the next one inwards.
  struct Solved {
    V factor, value;
  };
  alignas(Solved) std::byte memory[most_short_rows * sizeof(Solved)];
  auto* solved = reinterpret_cast<Solved*>(memory);
  bool is_sound = true;
  const auto eliminate = [&](Solved& last, Index row, V outwards, V inwards) {
    const V pivot = diagonal(row) - outwards * last.factor;
    is_sound &= dominates(diagonal(row), outwards, inwards) &
                (size_of(pivot) > least_pivot<V> * size_of(diagonal(row)));
    const V inverse = reciprocal(pivot);
    solved[row] = last = {inwards * inverse, (rhs(row) - outwards * last.value) * inverse};
  };
  const Index middle = rows / 2;
  Solved top{};
  Solved bottom{};
  for (Index row = 0, other = rows - 1; row < middle && is_sound; ++row, --other) {
    eliminate(top, row, row > 0 ? lower(row) : V{}, upper(row));
    if (other > middle) eliminate(bottom, other, row > 0 ? upper(other) : V{}, lower(other));
  }
  const V below = middle > 0 ? lower(middle) : V{};
  const V above = middle + 1 < rows ? upper(middle) : V{};
  const V pivot = diagonal(middle) - below * top.factor - above * bottom.factor;
  if (!is_sound || !dominates(diagonal(middle), below, above) ||
      !(size_of(pivot) > (least_pivot<V> + rounding_of<V>(rows)) * size_of(diagonal(middle))))
    return false;

  V upwards = solved[middle].value =
      (rhs(middle) - below * top.value - above * bottom.value) * reciprocal(pivot);
  V downwards = upwards;
  for (Index row = middle - 1, other = middle + 1; row >= 0; --row, ++other) {
    upwards = solved[row].value -= solved[row].factor * upwards;
    if (other < rows) downwards = solved[other].value -= solved[other].factor * downwards;
  }
  if (!is_finite(upwards) || !is_finite(downwards)) return false;
  V* x = all.x.of(system);
  for (Index row = 0; row < rows; ++row) x[row * all.x.row_stride] = solved[row].value;
  return true;
}

}  // namespace spillway::detail::tridiagonal
