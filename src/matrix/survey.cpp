#include "matrix/survey.hpp"

#include <cmath>
#include <cstring>

#include "matrix/row_summary.hpp"
#include "matrix/views.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

__extension__ using Int128 = __int128;

SPILLWAY_KERNEL std::uint64_t bits_of(double number) {
  const double without_negative_zero = number + 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &without_negative_zero, sizeof(bits));
  return bits;
}

// The same for an entry and its mirror image.
SPILLWAY_KERNEL std::uint64_t pair_key(Index row, Index column) {
  return static_cast<std::uint64_t>(std::min(row, column)) * 0xD1342543DE82EF95U +
         static_cast<std::uint64_t>(std::max(row, column)) * 0xA0761D6478BD642FU;
}

template <class V>
SPILLWAY_KERNEL std::uint64_t hash_entry(std::uint64_t key, V value) {
  const std::uint64_t hash = mix_bits(key + bits_of(real_part(value)));
  return parts_of<V> == 1 ? hash : mix_bits(hash + bits_of(imaginary_part(value)));
}

template <class Rows>
struct SurveyRows {
  using V = typename Rows::Value;
  using Totals = Survey;

  Rows rows;
  Index columns;

  SPILLWAY_KERNEL void operator()(Index row, Survey& survey) const {
    RowSummary<V> summary;
    std::uint64_t transpose_hash = 0;
    std::uint64_t adjoint_hash = 0;
    double imbalance = 0;
    Index bandwidth = 0;
    for_each_summed_entry(rows, row, [&](Index column, V value) {
      if (column < 0 || column >= columns || !is_finite(value)) survey.note_bad_entry(row, column);
      summary.add(column == row, value);
      if (column == row || value == V{}) return;
      if (column >= 0) bandwidth = std::max(bandwidth, std::abs(column - row));
      imbalance += column > row ? real_part(value) : -real_part(value);
      const std::uint64_t key = pair_key(row, column);
      const std::uint64_t hash = hash_entry(key, value);
      transpose_hash += column > row ? hash : -hash;
      adjoint_hash += column > row ? hash : -hash_entry(key, conjugate(value));
    });
    const double real = real_part(summary.diagonal);
    const double imaginary = imaginary_part(summary.diagonal);
    survey.imbalance += imbalance;
    survey.bandwidth = std::max(survey.bandwidth, bandwidth);
    survey.absolute_sum += summary.absolute_sum;
    survey.sum += real_part(summary.sum);
    survey.transpose_hash += transpose_hash;
    survey.adjoint_hash += parts_of<V> == 1 ? transpose_hash : adjoint_hash;
    if (imaginary != 0) survey.adjoint_hash += hash_entry(pair_key(row, row), imaginary);

    survey.diagonal_real.include(real);
    survey.diagonal_imaginary.include(imaginary);
    if (std::fabs(imaginary) > 8 * epsilon_of<V> * std::fabs(real)) survey.diagonal_is_real = false;
    if (real == 0 && imaginary == 0 && summary.largest > 0) {
      survey.first_zero_diagonal = std::min(survey.first_zero_diagonal, row);
    }
    if (summary.largest > 0) {
      survey.row_scale.include(summary.largest);
    } else {
      survey.first_zero_row = std::min(survey.first_zero_row, row);
    }
    if (summary.absolute_sum > (2 + 8 * epsilon_of<V>)*magnitude(summary.diagonal))
      survey.diagonal_dominates = false;
    if (exceeds_rounding<V>(summary.sum, summary.absolute_sum)) survey.rows_sum_to_zero = false;
  }
};

// Sums, with random weights, how many units in the last place each entry lies from its mirror
// image. Counting in those units keeps huge entries from hiding the rest, and integers add exactly.
template <class Rows>
struct ProbeSymmetry {
  using V = typename Rows::Value;
  static constexpr std::int64_t least_weight = 1 << 20;

  struct Totals {
    Int128 distance = 0;
    Index entries = 0;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      distance += other.distance;
      entries += other.entries;
    }
  };

  Rows rows;
  /// Smaller entries are measured in this number's last place: they may be mere rounding errors.
  double floor;

  [[nodiscard]] SPILLWAY_KERNEL Int128 weigh(double number, std::uint64_t random) const {
    const auto places =
        static_cast<std::int64_t>(bits_of(std::fabs(number) + floor) - bits_of(floor));
    const auto weight = least_weight + static_cast<std::int64_t>((random >> 1U) % least_weight);
    return Int128{places} * ((number < 0) == (random % 2 == 0) ? weight : -weight);
  }

  SPILLWAY_KERNEL void operator()(Index row, Totals& totals) const {
    for_each_summed_entry(rows, row, [&](Index column, V value) {
      const std::uint64_t random = mix_bits(pair_key(row, column));
      const double real = real_part(value);
      if (column != row) totals.distance += weigh(column > row ? real : -real, random);
      if constexpr (parts_of<V> == 2)
        totals.distance += weigh(imaginary_part(value), random >> 32U);
      ++totals.entries;
    });
  }
};

}  // namespace

template <Scalar T>
Survey survey(Runtime& runtime, const Matrix<T>& matrix) {
  return visit_rows(matrix, [&]<class Rows>(const Rows& rows) {
    return reduce(runtime, matrix.place().value_or(on_host), {0, matrix.rows()},
                  SurveyRows<Rows>{rows, matrix.columns()});
  });
}

template <Scalar T>
bool is_nearly_hermitian(Runtime& runtime, const Matrix<T>& matrix, const Survey& found) {
  // Most unsymmetric matrices show it here, which spares them a second pass.
  if (std::fabs(found.imbalance) > std::sqrt(epsilon_of<T>) * found.absolute_sum) return false;
  const Span& row_scale = found.row_scale;
  // Double has digits to spare, for rounding errors that come from rows well above the least.
  constexpr bool single = sizeof(Part<T>) == sizeof(float);
  constexpr double places_allowed = single ? 8 : 256;
  const double floor = std::min(row_scale.greatest, row_scale.least * (single ? 1 : 1024));
  return visit_rows(matrix, [&]<class Rows>(const Rows& rows) {
    const auto totals = reduce(runtime, matrix.place().value_or(on_host), {0, matrix.rows()},
                               ProbeSymmetry<Rows>{rows, floor});
    const double places = static_cast<double>(totals.distance) / ProbeSymmetry<Rows>::least_weight *
                          (epsilon_of<double> / epsilon_of<T>);
    return std::fabs(places) <= places_allowed * std::sqrt(static_cast<double>(totals.entries));
  });
}

#define SPILLWAY_INSTANTIATE(T)                       \
  template Survey survey(Runtime&, const Matrix<T>&); \
  template bool is_nearly_hermitian(Runtime&, const Matrix<T>&, const Survey&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
