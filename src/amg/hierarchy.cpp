#include "amg/hierarchy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "amg/graph.hpp"
#include "amg/nodes.hpp"
#include "amg/rescale.hpp"

namespace spillway::detail {
namespace {

struct Coarsening {
  /// Of a strong tie.
  float threshold;
  /// Levels above this one interpolate from one aggregate alone.
  std::size_t first_smoothed;
  std::size_t most_levels;
};

/// From the best to one that always fits.
constexpr std::array<Coarsening, 5> coarsenings{
    {{0.15F, 0, 32}, {0.15F, 1, 32}, {0.15F, 32, 32}, {0, 32, 32}, {0, 0, 1}}};

// From the third level on, more steps cost next to nothing.
Smoothing smoothing_for(std::size_t depth, double drift) {
  return depth < 2 ? chebyshev_smoothing(2, {0.125, 1, drift / 2})
                   : chebyshev_smoothing(4, {0.045, 1, drift / 2});
}

/// Completes the cycle with its finest matrix and its work vectors.
void add_finest(Workshop& shop, const AmgProblem& problem, const SparseRows& matrix,
                SparseCycle& cycle) {
  SparseLevel& finest = cycle.levels.front();
  const std::optional<Star<double>> star = problem.star();
  finest.scaled = star ? scale_for_cycle(shop, *star, problem.units.factor, finest.inverse)
                       : scale_for_cycle(shop, matrix, problem.units.factor, finest.inverse);
  shop.free_scratch(0);
  cycle.spare = shop.keep<float>(matrix.count);
  Index longest_cut = 0;
  for (const SparseLevel& level : cycle.levels) {
    if (level.scaled.has_cut_rows) longest_cut = std::max(longest_cut, level.scaled.rows);
  }
  cycle.products = shop.keep<float>(longest_cut);
}

/// Levels are made in two stages. First their matrices are worked out, as scratch and in double
/// precision: rounding them would swamp the smoothest errors. Then they are copied for the cycle.
class Builder {
 public:
  Builder(Workshop& shop, const AmgProblem& problem, const SparseRows& matrix, Hierarchy& hierarchy)
      : shop_(shop), problem_(problem), hierarchy_(hierarchy) {
    RowFacts& reference = hierarchy.reference;
    if (reference.inverse == nullptr) {
      reference = {shop.keep<float>(matrix.count), nullptr, shop.keep<float>(matrix.count)};
    }
    drafts_.push_back({matrix, nullptr, reference, false, shop.mark().scratch});
  }

  void coarsen(const Coarsening& coarsening) {
    SparseRows nodes = drafts_.front().A;
    basis_ = find_basis(shop_, problem_.nodes, nodes);
    hierarchy_.has_nodes = basis_.unknowns > 1 || basis_.vectors > 0;
    if (has_nodes()) nodes = find_node_matrix(shop_, nodes, problem_.units, basis_);
    while (drafts_.size() < coarsening.most_levels && !is_dense_level()) {
      std::optional<Hierarchy::Joint> joint = join_nodes(nodes, coarsening);
      if (!joint) break;
      if (has_nodes()) {
        nodes = galerkin_product(shop_, joint->transfers, nodes);
        const QuadRows weights = spread_to_unknowns(shop_, joint->transfers, basis_);
        joint->transfers = with_restriction(shop_, weights, basis_.unknowns);
      }
      hierarchy_.joints.push_back(*joint);
      descend_through(joint->transfers);
      if (!has_nodes()) nodes = drafts_.back().A;
    }
    hierarchy_.bytes_before_coarse = shop_.mark().kept;
  }

  /// Adds the next level's matrix.
  void descend_through(const Transfers& transfers) {
    find_facts();
    const Draft& fine = drafts_.back();
    const Index rows = transfers.R.count;
    auto* sizes = shop_.scratch<float>(rows);
    const RowFacts facts{shop_.scratch<float>(rows), nullptr, shop_.scratch<float>(rows)};
    find_coarse_sizes(shop_, transfers.R, fine.sizes, fine.facts.inverse, sizes);
    const SparseRows coarse = galerkin_product(shop_, transfers, fine.A);
    drafts_.push_back({coarse, sizes, facts, false, shop_.mark().scratch});
  }

  /// From the coarsest level up, each copy making way for the next.
  void finish() {
    SparseCycle& cycle = hierarchy_.cycle = {};
    hierarchy_.baselines.clear();
    if (is_dense_level()) {
      const Draft& last = drafts_.back();
      hierarchy_.coarsest = make_dense(shop_, last.A, problem_.units, last.sizes);
      cycle.coarsest_inverse = invert(shop_, hierarchy_.coarsest, problem_.units);
      drafts_.pop_back();
    }
    cycle.levels.resize(drafts_.size());
    for (; drafts_.size() > 1; drafts_.pop_back()) {
      SparseLevel& level = start_level();
      level.scaled = scale_for_cycle(shop_, drafts_.back().A, problem_.units.factor, level.inverse);
    }
    start_level();
    hierarchy_.bytes_before_finest = shop_.mark().kept;
    const SparseRows& matrix = drafts_.front().A;
    add_finest(shop_, problem_, matrix, cycle);
    cycle.sign = problem_.units.symmetric && 2 * negative_rows_ > matrix.count ? -1 : 1;
  }

 private:
  struct Draft {
    SparseRows A;
    const float* sizes;
    RowFacts facts;
    bool has_facts;
    /// The scratch that it needs.
    Index scratch;
  };

  [[nodiscard]] bool has_nodes() const { return hierarchy_.has_nodes; }
  [[nodiscard]] bool is_dense_level() const {
    return drafts_.size() > 1 && drafts_.back().A.count <= most_dense_rows;
  }

  /// Of the last draft, unless that has been done.
  RowFacts find_facts(float* strength = nullptr) {
    Draft& draft = drafts_.back();
    RowFacts facts = draft.facts;
    facts.strength = strength;
    if (std::exchange(draft.has_facts, true)) return facts;
    const Index negative = find_row_facts(shop_, draft.A, problem_.units, draft.sizes, facts);
    if (drafts_.size() == 1) negative_rows_ = negative;
    return facts;
  }

  [[nodiscard]] Graph graph_of(const SparseRows& nodes) {
    const auto array = [&] { return shop_.scratch<float>(nodes.count); };
    if (!has_nodes()) return {nodes, problem_.units, find_facts(array())};
    const RowFacts facts{array(), array(), array()};
    find_row_facts(shop_, nodes, problem_.units, nullptr, facts);
    return {nodes, problem_.units, facts};
  }

  /// Empty if the nodes do not coarsen.
  [[nodiscard]] std::optional<Hierarchy::Joint> join_nodes(const SparseRows& nodes,
                                                           const Coarsening& coarsening) {
    const Workshop::Scope scope(shop_);
    const Graph graph = graph_of(nodes);
    if (drafts_.size() == 1 && mixes_quickly(shop_, graph)) return std::nullopt;
    const Aggregates aggregates = aggregate(shop_, graph, coarsening.threshold);
    const Index coarse_rows =
        aggregates.count * (basis_.vectors > 0 ? basis_.vectors : basis_.unknowns);
    if (coarse_rows == 0 || 5 * coarse_rows > 4 * drafts_.back().A.count) return std::nullopt;
    const QuadRows weights{nodes.count, aggregates.count, 1, shop_.keep<Quad>(nodes.count)};
    const bool smooths = drafts_.size() > coarsening.first_smoothed;
    const double drift = find_weights(shop_, graph, aggregates, smooths, weights.quads);
    return Hierarchy::Joint{with_restriction(shop_, weights), drift};
  }

  /// All of the last draft's level but its matrix.
  SparseLevel& start_level() {
    const std::size_t depth = drafts_.size() - 1;
    const Index rows = drafts_.back().A.count;
    shop_.free_scratch(drafts_.back().scratch);
    SparseLevel& level = hierarchy_.cycle.levels[depth];
    level.inverse = shop_.keep<float>(rows);
    shop_.copy(level.inverse, find_facts().inverse, rows);
    if (depth == hierarchy_.joints.size()) {
      level.smoothing = smoothing_for(depth, problem_.units.symmetric ? 0 : 1);
      return level;
    }
    const Hierarchy::Joint& joint = hierarchy_.joints[depth];
    level.smoothing = smoothing_for(depth, joint.drift);
    level.P = joint.transfers.P;
    level.R = wrap_for_cycle(shop_, joint.transfers.R);
    level.coarse_f = shop_.keep<float>(level.R.rows);
    level.coarse_u = shop_.keep<float>(level.R.rows);
    return level;
  }

  Workshop& shop_;
  const AmgProblem& problem_;
  Hierarchy& hierarchy_;
  Basis basis_;
  std::vector<Draft> drafts_;
  Index negative_rows_ = 0;
};

// The coarse levels of a matrix that is this near a multiple of the new one are as good as its own.
bool adjust_gain(Workshop& shop, const Units& units, const RowFacts& facts, Hierarchy& hierarchy) {
  constexpr double widest_spread = 1.5;
  if (!hierarchy.baselines.empty()) return false;
  SparseLevel& finest = hierarchy.cycle.levels.front();
  const Span growth = compare_rows(shop, finest.scaled.rows, units, hierarchy.reference, facts);
  if (!(growth.least > 0 && growth.greatest / growth.least <= widest_spread) || growth.empty())
    return false;
  finest.gain = static_cast<float>(1 / std::sqrt(growth.least * growth.greatest));
  return true;
}

bool adapt_coarse_levels(Workshop& shop, const Units& units, const SparseRows& matrix,
                         Hierarchy& hierarchy) {
  const Workshop::Scope scope(shop);
  const RowFacts facts{hierarchy.cycle.levels.front().inverse, nullptr,
                       shop.scratch<float>(matrix.count)};
  find_row_facts(shop, matrix, units, nullptr, facts);
  return adjust_gain(shop, units, facts, hierarchy) || rescale(shop, units, facts, hierarchy);
}

}  // namespace

Index hierarchy_bytes(Index rows, Index entries, const Nodes& nodes, Place place) {
  const Index vectors = outline_basis(nodes, rows).vectors;
  Index bytes = (79 + 70 * vectors) * rows + (vectors > 0 ? 26 : 10) * entries;
  // The CPU's slices hold columns of their own, and a second copy of each restriction.
  if (place == on_host) bytes += (50 + 30 * vectors) * rows + 6 * entries;
  // Small systems coarsen less evenly, and have memory to spare.
  constexpr Index least = Index{1} << 19;
  constexpr Index most_extra = Index{1} << 23;
  return least + bytes + std::min(2 * bytes, most_extra);
}

Hierarchy build_hierarchy(Workshop& shop, const AmgProblem& problem) {
  const auto build = [&](const Coarsening& coarsening) -> std::optional<Hierarchy> {
    try {
      shop.return_to({});
      Hierarchy hierarchy;
      Builder builder(shop, problem, problem.load(shop), hierarchy);
      builder.coarsen(coarsening);
      builder.finish();
      return hierarchy;
    } catch (const OutOfRoom&) {
      return std::nullopt;
    }
  };
  for (const Coarsening& coarsening : coarsenings) {
    if (std::optional<Hierarchy> hierarchy = build(coarsening)) return *std::move(hierarchy);
  }
  throw DoesNotFit("algebraic multigrid does not fit the memory that was planned for it.");
}

void refresh_hierarchy(Workshop& shop, const AmgProblem& problem, Hierarchy& hierarchy) {
  shop.return_to({hierarchy.bytes_before_finest, 0});
  const SparseRows matrix = problem.load(shop);
  if (adapt_coarse_levels(shop, problem.units, matrix, hierarchy)) {
    add_finest(shop, problem, matrix, hierarchy.cycle);
    return;
  }
  shop.return_to({hierarchy.bytes_before_coarse, shop.mark().scratch});
  Builder builder(shop, problem, matrix, hierarchy);
  for (const Hierarchy::Joint& joint : hierarchy.joints) builder.descend_through(joint.transfers);
  builder.finish();
}

}  // namespace spillway::detail
