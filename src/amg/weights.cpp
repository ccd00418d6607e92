// Smoothed aggregation (Vaněk, Mandel and Brezina, 1996), cut to four weights a node.
#include "amg/graph.hpp"

namespace spillway::detail {
namespace {

struct FindWeights {
  struct Totals {
    double nodes = 0;
    /// The sum of the nodes' shares of their ties that stay within their aggregates.
    double cohesion = 0;
    double drift = 0;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      nodes += other.nodes;
      cohesion += other.cohesion;
      drift = std::max(drift, other.drift);
    }
  };
  static constexpr float least_weight = 0.04F;

  Graph graph;
  const std::int32_t* aggregates;

  /// The weight of the Jacobi step that smooths.
  float damping;
  Quad* weights;

  /// The tie that `from` has to `node`.
  [[nodiscard]] SPILLWAY_KERNEL float tie_back(Index from, Index node) const {
    double sum = 0;
    const Range entries = graph.entries(from);
    for (Index entry = entries.first; entry < entries.last; ++entry) {
      if (graph.A.columns[entry] == node) sum += graph.A.value(entry);
    }
    return static_cast<float>(graph.tie_factor(from) * sum);
  }

  SPILLWAY_KERNEL void operator()(Index node, Totals& totals) const {
    const std::int32_t own = aggregates[node];
    TiesByAggregate ties;
    // Its own aggregate must not be left out.
    if (own >= 0) ties.add(own, 0);
    float all = 0;
    float inside = 0;
    float flow = 0;
    float lost = graph.facts.excess[node];
    // Only the diffusion in a tie smooths. Smoothing the flow would cost coarse rows their
    // dominance.
    graph.for_each_tie(node, [&](std::int32_t other, float tie) {
      const float mutual = graph.units.symmetric || graph.is_easy(other)
                               ? tie
                               : std::clamp(tie_back(other, node), 0.0F, tie);
      const std::int32_t theirs = aggregates[other];
      all += tie;
      flow += tie - mutual;
      inside += theirs == own ? tie : 0;
      theirs >= 0 ? ties.add(theirs, damping * mutual) : void(lost += mutual);
    });
    const float diagonal = all + graph.facts.excess[node];
    if (!(all > 0)) {
      weights[node] = {{std::max(own, 0), std::max(own, 0), std::max(own, 0), std::max(own, 0)},
                       {own >= 0 ? 1.0F : 0.0F, 0, 0, 0}};
      return;
    }
    const float unsmoothed = (1 - damping) * diagonal + damping * flow;
    if (own >= 0) ties.add(own, unsmoothed);
    const float total = 1 - (damping * lost + (own >= 0 ? 0 : unsmoothed)) / diagonal;
    weights[node] = cut(ties, least_weight * diagonal, total);
    totals.merge({1, inside / all, flow / diagonal});
  }

  /// The weights are multiples of 2⁻²⁰, so that a sum of 1 is exact and a null space stays one.
  SPILLWAY_KERNEL static Quad cut(const TiesByAggregate& ties, float least, float total) {
    const auto strongest = ties.strongest<Quad::size>();
    Quad quad{};
    float sum = 0;
    for (int at = 0; at < Quad::size; ++at) {
      const TiesByAggregate::Tie tie = strongest[at];
      const bool stays = tie.weight > (at == 0 ? 0 : least);
      quad.columns[at] = stays ? tie.aggregate : quad.columns[0];
      quad.weights[at] = stays ? tie.weight : 0;
      sum += quad.weights[at];
    }
    if (!(sum > 0)) return quad;
    const auto rounded = [](float weight) { return (weight + 8) - 8; };
    quad.weights[0] = rounded(total);
    for (int at = 1; at < Quad::size; ++at) {
      quad.weights[at] = rounded(quad.weights[at] / sum * total);
      quad.weights[0] -= quad.weights[at];
    }
    return quad;
  }
};

}  // namespace

double find_weights(Workshop& shop, const Graph& graph, const Aggregates& aggregates, bool smooths,
                    Quad* weights) {
  constexpr float damping = 0.85F;
  // Where most ties leave their aggregates, as in a social network, the graph has no smooth errors
  // to speak of, and smoothing would only fill the coarse matrix.
  constexpr double least_cohesion = 0.3;
  const auto run = [&](float weight) {
    return shop.reduce(graph.A.count, FindWeights{graph, aggregates.of_node, weight, weights});
  };
  const FindWeights::Totals totals = run(smooths ? damping : 0);
  if (smooths && totals.cohesion < least_cohesion * totals.nodes) run(0);
  return totals.drift;
}

}  // namespace spillway::detail
