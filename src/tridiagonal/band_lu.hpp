#pragma once

#include <utility>

#include "tridiagonal/arithmetic.hpp"
#include "tridiagonal/systems.hpp"

namespace spillway::detail::tridiagonal {

/// Gaussian elimination with partial pivoting, one row after the other, on the host. A
/// periodic matrix is taken from both ends in turn, which makes it a band twice as wide.
template <class V, bool periodic>
class BandLu {
 public:
  static constexpr int width = periodic ? 2 : 1;

  /// Step k takes in row k, and eliminates unknown k − `width`.
  struct Step {
    V inverse;
    V upper[2 * width];
    V multipliers[width];
    Part<V> scale;
    /// Bit i is set if the pivot row changed places with the i-th below it.
    unsigned swaps;
  };

  [[nodiscard]] static Index step_count(Index rows) { return rows + width; }

  /// Unless it `scales` each row to a size near 1, it takes the pivots that LAPACK would.
  BandLu(Step* steps, Index rows, bool scales = false)
      : steps_(steps), rows_(rows), scales_(scales) {}

  /// Returns the row of a pivot that is zero or not finite, or −1. Given `y`, it goes `forward`
  /// too, while it waits for its divisions.
  [[nodiscard]] Index factor(const Systems<V>& all, const Position& system, V* y) const {
    Line bands[band_count];
    for (int band = 0; band < band_count; ++band)
      bands[band] = {all.bands[band].of(system), all.bands[band].row_stride};
    V window[width + 1][2 * width + 1]{};
    for (int row = 0; row < width; ++row) window[row][row] = 1;
    Carried carried;
    for (Index k = 0; k < rows_ + width; ++k) {
      Step step;
      step.scale = take_row(bands, k, window[width]);
      if (!eliminate(window, step)) return row_at(k - width);
      steps_[k] = step;
      if (y != nullptr) y[k] = carried.pass(step, rhs_at(bands[rhs_band], k));
    }
    if constexpr (periodic) {
      // A band's constant null space gives an exact zero, but a ring's does not.
      const Index last = row_at(rows_ - 1);
      const Part<V> diagonal = size_of(bands[diagonal_band][last]) * steps_[rows_ - 1].scale;
      if (rounding_of<V>(rows_) * diagonal * size_of(steps_[rows_ + width - 1].inverse) > 1)
        return last;
    }
    return -1;
  }

  /// `y` has a place for each step.
  void forward(const V* b, Index stride, V* y) const {
    Carried carried;
    for (Index k = 0; k < rows_ + width; ++k)
      y[k] = carried.pass(steps_[k], rhs_at({b, stride}, k));
  }

  /// Turns `y` into the solution. Returns a row in which that is not finite, or −1.
  [[nodiscard]] Index backward(V* y) const {
    V later[2 * width]{};
    for (Index k = rows_ + width - 1; k >= width; --k) {
      V rest = y[k];
      for (int at = 2 * width - 1; at >= 0; --at) {
        rest -= steps_[k].upper[at] * later[at];
        if (at > 0) later[at] = later[at - 1];
      }
      y[k] = later[0] = rest;
      if (!is_finite(rest)) return row_at(k - width);
    }
    return -1;
  }

  void write(const V* y, V* x, Index stride) const {
    for (Index k = 0; k < rows_; ++k) x[row_at(k) * stride] = y[k + width];
  }

  /// The greatest share of its terms that a row's residual has (Oettli and Prager, 1964).
  [[nodiscard]] Part<V> backward_error(const Systems<V>& all, const Position& system,
                                       const V* y) const {
    Part<V> greatest = 0;
    for (Index row = 0; row < rows_; ++row) {
      V residual = all.bands[rhs_band].of(system)[row * all.bands[rhs_band].row_stride];
      Part<V> size = size_of(residual);
      for (const Band band : {lower_band, diagonal_band, upper_band}) {
        if (row == all.missing_row(band)) continue;
        const V term = all.bands[band].of(system)[row * all.bands[band].row_stride] *
                       y[width + step_of(beside(row, band - diagonal_band))];
        residual -= term;
        size += size_of(term);
      }
      if (size_of(residual) > greatest * size) greatest = size_of(residual) / size;
    }
    return greatest;
  }

 private:
  struct Line {
    const V* data;
    Index stride;

    V operator[](Index row) const { return data[row * stride]; }
  };

  /// The right-hand sides of the rows that are not yet pivots.
  struct Carried {
    V rows[width + 1]{};

    V pass(const Step& step, V incoming) {
      rows[width] = incoming * step.scale;
      for (int row = 1; row <= width; ++row) {
        if ((step.swaps >> row & 1U) != 0) std::swap(rows[0], rows[row]);
      }
      const V pivot = rows[0];
      for (int row = 1; row <= width; ++row)
        rows[row - 1] = rows[row] - step.multipliers[row - 1] * pivot;
      return pivot * step.inverse;
    }
  };

  [[nodiscard]] Index row_at(Index k) const {
    if (!periodic) return k;
    return k % 2 == 0 ? k / 2 : rows_ - 1 - k / 2;
  }
  [[nodiscard]] Index step_of(Index row) const {
    if (!periodic) return row;
    return 2 * row < rows_ ? 2 * row : 2 * (rows_ - row) - 1;
  }
  [[nodiscard]] Index beside(Index row, int step) const {
    if (row + step < 0) return rows_ - 1;
    return row + step < rows_ ? row + step : 0;
  }
  [[nodiscard]] V rhs_at(Line b, Index k) const { return k < rows_ ? b[row_at(k)] : V{}; }

  Part<V> take_row(const Line* bands, Index k, V* entries) const {
    std::fill_n(entries, 2 * width + 1, V{});
    if (k >= rows_) return 1;
    const Index row = row_at(k);
    const V lower = periodic || row > 0 ? bands[lower_band][row] : V{};
    const V diagonal = bands[diagonal_band][row];
    const V upper = periodic || row + 1 < rows_ ? bands[upper_band][row] : V{};
    const Part<V> scale = scales_ ? unit_scale(lower, diagonal, upper) : 1;
    entries[width] = diagonal * scale;
    if constexpr (periodic) {
      entries[step_of(beside(row, -1)) - k + width] += lower * scale;
      entries[step_of(beside(row, 1)) - k + width] += upper * scale;
    } else {
      entries[0] = lower * scale;
      entries[2] = upper * scale;
    }
    return scale;
  }

  // A product with the reciprocal would not give 1 for equal numbers, nor then a pivot of zero.
  static V quotient(V a, V b) {
    if constexpr (parts_of<V> == 1) {
      return a / b;
    } else {
      return a * conjugate(b) / square_of(b);
    }
  }

  static bool eliminate(V (&window)[width + 1][2 * width + 1], Step& step) {
    step.swaps = 0;
    for (int row = 1; row <= width; ++row) {
      if (!(size_of(window[row][0]) > size_of(window[0][0]))) continue;
      for (int at = 0; at <= 2 * width; ++at) std::swap(window[0][at], window[row][at]);
      step.swaps |= 1U << row;
    }
    V pivot[2 * width + 1];
    for (int at = 0; at <= 2 * width; ++at) pivot[at] = window[0][at];
    if (!(size_of(pivot[0]) > 0 && is_finite(pivot[0]))) return false;
    const Part<V> scale = parts_of<V> == 1 ? 1 : unit_scale(pivot[0]);
    step.inverse = reciprocal(pivot[0] * scale) * scale;
    for (int at = 0; at < 2 * width; ++at) step.upper[at] = pivot[at + 1] * step.inverse;

    for (int row = 1; row <= width; ++row) {
      const V multiplier = quotient(window[row][0] * scale, pivot[0] * scale);
      step.multipliers[row - 1] = multiplier;
      for (int at = 1; at <= 2 * width; ++at)
        window[row - 1][at - 1] = window[row][at] - multiplier * pivot[at];
      window[row - 1][2 * width] = V{};
      // What is left where the last digit alone differs is rounding.
      if (size_of(window[row - 1][0]) < epsilon<V> * size_of(window[row][1])) [[unlikely]]
        window[row - 1][0] = V{};
    }
    return true;
  }

  Step* steps_;
  Index rows_;
  bool scales_;
};

}  // namespace spillway::detail::tridiagonal
