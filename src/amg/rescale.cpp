// A level's matrix is taken as ties, which cancel on the constants, and an excess, which does not.
// With s for the growth of a row's ties, entry (i, j) is multiplied by sᵢ or sⱼ, and the diagonal
// then gives the row its new sum.
#include "amg/rescale.hpp"

#include <algorithm>
#include <cmath>

#include "amg/cycle_rows.hpp"

namespace spillway::detail {
namespace {

/// How a row differs from the one that the coarse levels were made from.
struct alignas(16) Change {
  /// The size of its ties then, or 0 if they are lost beside the rest; and their growth.
  float ties;
  float growth;
  float old_excess;
  float excess;

  /// Only so much of the excess reaches the next level as interpolation gives the row.
  [[nodiscard]] SPILLWAY_KERNEL Change seen_through(const QuadRows& weights, Index row) const {
    float share = 0;
    if (weights.quads != nullptr) {
      for (const float weight : weights.row(row)->weights) share += weight;
    }
    return {ties, growth, share * old_excess, share * excess};
  }
};

/// What to do to a coarse row: the factor of its ties since the baseline, and what its sum gains
/// beyond that, towards the diagonal's sign.
struct Order {
  float factor;
  float addition;
};

/// Counts the rows that have changed their sign, or have become or ceased to be null.
struct FindFinestChange {
  using Totals = Count;
  RowFacts before;
  RowFacts after;
  QuadRows P;
  Change* changes;

  SPILLWAY_KERNEL static float ties_of(const RowFacts& facts, Index row) {
    constexpr float least_share = 1e-5F;
    const float size = 1 / std::fabs(facts.inverse[row]);
    const float ties = size - facts.excess[row];
    return ties > least_share * size ? ties : 0;
  }

  SPILLWAY_KERNEL void operator()(Index row, Count& unfit) const {
    const float old_inverse = before.inverse[row];
    const float inverse = after.inverse[row];
    unfit.count += (old_inverse > 0) != (inverse > 0) || (old_inverse < 0) != (inverse < 0) ? 1 : 0;
    const float old_ties = ties_of(before, row);
    const float ties = ties_of(after, row);
    const bool is_known = old_ties > 0 && ties > 0;
    const Change change{is_known ? old_ties : 0, is_known ? ties / old_ties : 1, before.excess[row],
                        after.excess[row]};
    changes[row] = change.seen_through(P, row);
  }
};

/// Counts the coarse rows that scaling cannot serve.
struct RestrictChange {
  using Totals = Count;
  /// The most that the growths' arithmetic mean may be over their harmonic one, as at a jump of
  /// four. The true factor of a coarse tie lies between the two.
  static constexpr double greatest_doubt = 1.6;
  /// An excess that falls further behind the ties would lay bare what it had hidden.
  static constexpr double greatest_lag = 8;

  SparseRows R;
  const Change* fine;
  const Baseline* baselines;
  /// An excess under this share of its row can go unnoticed.
  double negligible;
  /// To the next level; without quads if there is none.
  QuadRows P;
  Change* changes;
  Order* orders;

  SPILLWAY_KERNEL void operator()(Index row, Count& unfit) const {
    double ties = 0;
    double grown = 0;
    double old_excess = 0;
    double excess = 0;
    float count = 0;
    float growths = 0;
    float inverse_growths = 0;
    R.for_each_in(R.entries(row), [&](std::int32_t member, double weight) {
      const Change change = fine[member];
      ties += std::fabs(weight) * change.ties;
      grown += std::fabs(weight) * change.ties * change.growth;
      old_excess += weight * change.old_excess;
      excess += weight * change.excess;
      const float share = change.ties > 0 ? std::fabs(static_cast<float>(weight)) : 0;
      count += share;
      growths += share * change.growth;
      inverse_growths += share / change.growth;
    });
    const double growth = ties > 0 ? grown / ties : 1;
    const double size = baselines[row].size;
    // Taking a lumped excess from a row that is mostly excess would leave it indefinite. So where
    // the excess lags, it holds the whole row back by its share.
    const double lag = std::max(0.0, growth * old_excess - excess);
    const double factor = lag > 0 ? growth - lag / std::max(size, old_excess) : growth;
    const bool is_fit =
        growths * inverse_growths <= greatest_doubt * count * count && (size > 0 || excess == 0) &&
        (old_excess <= negligible * size || greatest_lag * excess >= growth * old_excess);
    const double addition =
        std::max(excess - factor * old_excess, -factor * baselines[row].diagonal / 2);
    orders[row] = {static_cast<float>(factor), static_cast<float>(addition)};
    unfit.count += is_fit && orders[row].factor > 0 && is_finite(orders[row].factor) ? 0 : 1;
    const Change change{static_cast<float>(std::max(0.0, size - old_excess)),
                        static_cast<float>(growth), static_cast<float>(old_excess),
                        static_cast<float>(excess)};
    changes[row] = change.seen_through(P, row);
  }
};

SPILLWAY_KERNEL double reciprocal(float inverse) { return inverse != 0 ? 1.0 / inverse : 0; }

struct FindSparseBaseline {
  const float* inverse;
  Baseline* baselines;

  SPILLWAY_KERNEL void operator()(const CycleRow& row) const {
    double sum = 0;
    double diagonal = 0;
    row.for_each_entry([&](std::int32_t column, float value) {
      const double entry = value * reciprocal(inverse[column]);
      sum += entry;
      diagonal += column == row.number ? entry : 0;
    });
    baselines[row.number] = {static_cast<float>(std::fabs(reciprocal(inverse[row.number]))),
                             static_cast<float>(std::fabs(diagonal)), static_cast<float>(sum), 1};
  }
};

/// The factor of an entry between two rows. Erring towards strong ties keeps the matrix definite.
template <class R>
SPILLWAY_KERNEL R factor_between(R one, R other, bool is_tie) {
  return is_tie ? std::max(one, other) : std::min(one, other);
}

/// The steps on a sparse level, whose columns are divided by the smoother's diagonal.
struct SparseLevelScaling {
  struct alignas(16) Row {
    float old_factor;
    float factor;
    float old_size;
    float inverse;
  };
  const Order* orders;
  Baseline* baselines;
  float* inverse;
  Row* rows;
  float* diagonals;

  /// What a stored entry off the diagonal is to be, before its column is divided again.
  [[nodiscard]] SPILLWAY_KERNEL static float renewed(float stored, const Row& row,
                                                     const Row& column) {
    const bool is_tie = stored < 0;
    return stored * column.old_size *
           (factor_between(row.factor, column.factor, is_tie) /
            factor_between(row.old_factor, column.old_factor, is_tie));
  }
};

struct StartRow : SparseLevelScaling {
  SPILLWAY_KERNEL void operator()(Index row) const {
    rows[row] = {baselines[row].factor, orders[row].factor,
                 static_cast<float>(reciprocal(inverse[row])), 0};
    baselines[row].factor = orders[row].factor;
  }
};

struct FindDiagonal : SparseLevelScaling {
  SPILLWAY_KERNEL void operator()(const CycleRow& row) const {
    const Row own = rows[row.number];
    double sum = 0;
    float size = 0;
    row.for_each_entry([&](std::int32_t column, float value) {
      const float entry = renewed(column != row.number ? value : 0, own, rows[column]);
      sum += entry;
      size += std::fabs(entry);
    });
    const float sign = own.old_size < 0 ? -1 : 1;
    const auto diagonal = static_cast<float>(double{own.factor} * baselines[row.number].sum +
                                             sign * orders[row.number].addition - sum);
    diagonals[row.number] = diagonal;
    inverse[row.number] = own.old_size != 0 ? sign / (std::fabs(diagonal) + size) : 0;
  }
};

struct TakeInverse : SparseLevelScaling {
  SPILLWAY_KERNEL void operator()(Index row) const { rows[row].inverse = inverse[row]; }
};

struct ScaleRow : SparseLevelScaling {
  SPILLWAY_KERNEL void operator()(const CycleRow& row) const {
    const Row own = rows[row.number];
    float diagonal = diagonals[row.number];
    row.for_each_entry([&](std::int32_t column, float& value) {
      const Row other = rows[column];
      const bool is_own = column == row.number;
      value = (is_own ? diagonal : renewed(value, own, other)) * other.inverse;
      diagonal = is_own ? 0 : diagonal;
    });
  }
};

struct FindDenseBaseline {
  DenseMatrix A;
  double rounding;
  Baseline* baselines;

  SPILLWAY_KERNEL void operator()(Index row) const {
    double size = 0;
    for (Index column = 0; column < A.size; ++column)
      size += std::fabs(A.entries[row * A.size + column]);
    const bool is_null = size <= rounding * A.entries[A.size * A.size + row];
    baselines[row] = {is_null ? 0 : static_cast<float>(size),
                      static_cast<float>(std::fabs(A.entries[row * A.size + row])), 0, 1};
  }
};

/// In double precision, so that a null space stays one.
struct ScaleDenseRow {
  DenseMatrix before;
  const Order* orders;
  double* after;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Index size = before.size;
    const double factor = orders[row].factor;
    const double sign = before.entries[row * size + row] < 0 ? -1 : 1;
    double surplus = 0;
    for (Index column = 0; column < size; ++column) {
      const double entry = before.entries[row * size + column];
      after[row * size + column] =
          entry * factor_between<double>(factor, orders[column].factor, sign * entry < 0);
      surplus += after[row * size + column] - factor * entry;
    }
    after[row * size + row] += sign * orders[row].addition - surplus;
    after[size * size + row] = factor * before.entries[size * size + row];
  }
};

void find_baselines(Workshop& shop, const Units& units, Hierarchy& hierarchy) {
  const std::vector<SparseLevel>& levels = hierarchy.cycle.levels;
  for (std::size_t depth = 1; depth <= hierarchy.joints.size(); ++depth) {
    const Index rows = hierarchy.joints[depth - 1].transfers.R.count;
    Baseline* baselines = hierarchy.baselines.emplace_back(shop.keep<Baseline>(rows));
    if (depth < levels.size()) {
      for_each_row(shop, levels[depth].scaled,
                   FindSparseBaseline{levels[depth].inverse, baselines});
    } else {
      shop.for_each(rows, FindDenseBaseline{hierarchy.coarsest, units.rounding, baselines});
    }
  }
  hierarchy.bytes_before_finest = shop.mark().kept;
}

void scale_sparse_level(Workshop& shop, const SparseLevel& level, const Order* orders,
                        Baseline* baselines) {
  const Workshop::Scope scope(shop);
  const Index rows = level.scaled.rows;
  const SparseLevelScaling scaling{orders, baselines, level.inverse,
                                   shop.scratch<SparseLevelScaling::Row>(rows),
                                   shop.scratch<float>(rows)};
  shop.for_each(rows, StartRow{scaling});
  for_each_row(shop, level.scaled, FindDiagonal{scaling});
  shop.for_each(rows, TakeInverse{scaling});
  for_each_row(shop, level.scaled, ScaleRow{scaling});
}

}  // namespace

bool rescale(Workshop& shop, const Units& units, const RowFacts& facts, Hierarchy& hierarchy) {
  if (hierarchy.has_nodes) return false;
  const Workshop::Scope scope(shop);
  const std::vector<Hierarchy::Joint>& joints = hierarchy.joints;
  SparseCycle& cycle = hierarchy.cycle;
  const QuadRows& finest = joints.front().transfers.P;
  auto* changes = shop.scratch<Change>(finest.count);
  if (shop.reduce(finest.count, FindFinestChange{hierarchy.reference, facts, finest, changes})
          .count > 0)
    return false;
  if (hierarchy.baselines.empty()) find_baselines(shop, units, hierarchy);
  cycle.levels.front().gain = 1;

  for (std::size_t depth = 1; depth <= joints.size(); ++depth) {
    const SparseRows& R = joints[depth - 1].transfers.R;
    const bool is_last = depth == joints.size();
    const RestrictChange restriction{R,
                                     changes,
                                     hierarchy.baselines[depth - 1],
                                     is_last ? 0 : 1e-4,
                                     is_last ? QuadRows() : joints[depth].transfers.P,
                                     shop.scratch<Change>(R.count),
                                     shop.scratch<Order>(R.count)};
    if (shop.reduce(R.count, restriction).count > 0) return false;
    changes = restriction.changes;
    if (depth == cycle.levels.size()) {
      const DenseMatrix scaled{R.count, shop.scratch<double>(hierarchy.coarsest.count())};
      shop.for_each(R.count, ScaleDenseRow{hierarchy.coarsest, restriction.orders, scaled.entries});
      cycle.coarsest_inverse = invert(shop, scaled, units);
    } else {
      scale_sparse_level(shop, cycle.levels[depth], restriction.orders,
                         hierarchy.baselines[depth - 1]);
    }
  }
  return true;
}

}  // namespace spillway::detail
