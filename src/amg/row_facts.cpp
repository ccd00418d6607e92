#include "amg/row_facts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace spillway::detail {
namespace {

struct FindRowFacts {
  struct Totals {
    Index negative = 0;
    /// Rows whose diagonal is lost among the rest.
    Index lopsided = 0;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      negative += other.negative;
      lopsided += other.lopsided;
    }
  };
  /// A diagonal this many times the rest of its row needs no coarse level (Notay, 2010).
  static constexpr double dominance = 5;

  SparseRows A;
  Units units;
  const float* sizes;
  RowFacts facts;

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    double diagonal = 0;
    double rest = 0;
    double rest_size = 0;
    double least = 0;
    double greatest = 0;
    A.for_each_in(A.entries(row), [&](std::int32_t column, double value) {
      const double other = value * (column != row ? 1.0 : 0.0);
      diagonal += value - other;
      rest += other;
      rest_size += std::fabs(other);
      least = other < least ? other : least;
      greatest = other > greatest ? other : greatest;
    });
    const double sign = diagonal < 0 ? -1 : 1;
    const double size = units.factor * (std::fabs(diagonal) + rest_size);
    const bool is_null = !(size > std::numeric_limits<float>::min()) ||
                         (sizes != nullptr && size <= units.rounding * sizes[row]);
    totals.merge({diagonal < 0 ? 1 : 0, !is_null && rest_size > 8 * std::fabs(diagonal) ? 1 : 0});
    facts.inverse[row] = is_null ? 0 : static_cast<float>(sign / size);
    const double excess = units.factor * sign * (diagonal + rest);
    facts.excess[row] = excess > units.rounding * size ? static_cast<float>(excess) : 0;
    if (facts.strength == nullptr) return;

    const auto strongest = static_cast<float>(units.factor * (diagonal < 0 ? greatest : -least));
    const bool is_easy = is_null || std::fabs(diagonal) >= dominance * rest_size;
    facts.strength[row] = is_easy ? std::numeric_limits<float>::infinity() : std::sqrt(strongest);
  }
};

struct FindRootOfDiagonal {
  SparseRows A;
  double factor;
  float* roots;

  SPILLWAY_KERNEL void operator()(Index row) const {
    double diagonal = 0;
    A.for_each_in(A.entries(row), [&](std::int32_t column, double value) {
      diagonal += column == row ? value : 0;
    });
    roots[row] = static_cast<float>(std::sqrt(std::fabs(factor * diagonal)));
  }
};

/// Sums the magnitudes of the matrix as scaled to a unit diagonal.
struct BalanceInverse {
  SparseRows A;
  double factor;
  const float* roots;
  float* inverse;

  SPILLWAY_KERNEL void operator()(Index row) const {
    if (inverse[row] == 0 || roots[row] == 0) return;
    double sum = 0;
    A.for_each_in(A.entries(row), [&](std::int32_t column, double value) {
      sum += std::fabs(value) / (roots[column] > 0 ? roots[column] : roots[row]);
    });
    inverse[row] = std::copysign(static_cast<float>(1 / (factor * sum * roots[row])), inverse[row]);
  }
};

struct CompareRows {
  using Totals = Span;
  double rounding;
  RowFacts before;
  RowFacts after;

  SPILLWAY_KERNEL void operator()(Index row, Span& growth) const {
    const float old_inverse = before.inverse[row];
    const float new_inverse = after.inverse[row];
    if (old_inverse == 0 && new_inverse == 0) return;
    growth.include(old_inverse / new_inverse);
    const float greater_share = std::max(std::fabs(before.excess[row] * old_inverse),
                                         std::fabs(after.excess[row] * new_inverse));
    if (greater_share > 8 * rounding) growth.include(after.excess[row] / before.excess[row]);
  }
};

struct FindCoarseSize {
  SparseRows R;
  const float* sizes;
  const float* inverse;
  float* coarse_sizes;

  SPILLWAY_KERNEL void operator()(Index row) const {
    float sum = 0;
    R.for_each_in(R.entries(row), [&](std::int32_t fine, double weight) {
      const auto squared_weight = static_cast<float>(weight * weight);
      if (sizes != nullptr) {
        sum += squared_weight * sizes[fine];
      } else if (inverse[fine] != 0) {
        sum += squared_weight / std::fabs(inverse[fine]);
      }
    });
    coarse_sizes[row] = sum;
  }
};

}  // namespace

Index find_row_facts(Workshop& shop, const SparseRows& matrix, const Units& units,
                     const float* sizes, const RowFacts& facts) {
  const FindRowFacts::Totals totals =
      shop.reduce(matrix.count, FindRowFacts{matrix, units, sizes, facts});
  if (units.symmetric && totals.lopsided > matrix.count / 100) {
    const Workshop::Scope scope(shop);
    auto* roots = shop.scratch<float>(matrix.count);
    shop.for_each(matrix.count, FindRootOfDiagonal{matrix, units.factor, roots});
    shop.for_each(matrix.count, BalanceInverse{matrix, units.factor, roots, facts.inverse});
  }
  return totals.negative;
}

Span compare_rows(Workshop& shop, Index rows, const Units& units, const RowFacts& before,
                  const RowFacts& after) {
  return shop.reduce(rows, CompareRows{units.rounding, before, after});
}

void find_coarse_sizes(Workshop& shop, const SparseRows& restriction, const float* sizes,
                       const float* inverse, float* coarse_sizes) {
  shop.for_each(restriction.count, FindCoarseSize{restriction, sizes, inverse, coarse_sizes});
}

}  // namespace spillway::detail
