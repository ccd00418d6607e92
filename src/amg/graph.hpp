#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "amg/row_facts.hpp"

namespace spillway::detail {

/// A matrix as nodes and the ties between them.
struct Graph {
  /// Past this a row belongs to a hub, of which a sample says enough.
  static constexpr Index longest_row = 512;

  SparseRows A;
  Units units;
  RowFacts facts;

  [[nodiscard]] SPILLWAY_KERNEL Range entries(Index node) const {
    const Range whole = A.entries(node);
    return {whole.first, std::min(whole.last, whole.first + longest_row)};
  }
  /// An entry times this is its tie.
  [[nodiscard]] SPILLWAY_KERNEL double tie_factor(Index node) const {
    return facts.inverse[node] < 0 ? units.factor : -units.factor;
  }
  [[nodiscard]] SPILLWAY_KERNEL bool is_easy(Index node) const {
    return !is_finite(facts.strength[node]);
  }

  /// Calls `visit(neighbour, tie)` for the ties that are not far weaker than the node's strongest.
  template <class Visit>
  SPILLWAY_KERNEL void for_each_tie(Index node, const Visit& visit) const {
    constexpr float least_share = 0.1F;
    const float least = least_share * facts.strength[node] * facts.strength[node];
    const double factor = tie_factor(node);
#ifdef __CUDA_ARCH__
    A.for_each_in(entries(node), [&](std::int32_t other, double value) {
      const auto tie = static_cast<float>(factor * value);
      if (tie > least) visit(other, tie);
    });
#else
    // On an irregular mesh the CPU cannot predict which ties count, so it lists them first.
    std::int32_t others[longest_row];
    float ties[longest_row];
    int count = 0;
    A.for_each_in(entries(node), [&](std::int32_t other, double value) {
      others[count] = other;
      ties[count] = static_cast<float>(factor * value);
      count += ties[count] > least ? 1 : 0;
    });
    for (int at = 0; at < count; ++at) visit(others[at], ties[at]);
#endif
  }
};

/// A node's ties, added up by aggregate. Where there are too many, the last ones are left out.
class TiesByAggregate {
 public:
  struct Tie {
    std::int32_t aggregate;
    float weight;
  };

  // Whether an aggregate is new is too hard to predict to be worth a branch.
  SPILLWAY_KERNEL void add(std::int32_t aggregate, float weight) {
    const std::int32_t key = aggregate + 1;
    int matches = 0;
    SPILLWAY_UNROLLED
    for (int at = 0; at < capacity; ++at) matches += keys_[at] == key ? 1 : 0;
    const int next = count_ | -matches;
    count_ += 1 - matches;
    SPILLWAY_UNROLLED
    for (int at = 0; at < capacity; ++at) {
      keys_[at] |= at == next ? key : 0;
      weights_[at] += keys_[at] == key ? weight : 0;
    }
  }

  /// Strongest first. Those that are missing have the aggregate −1 and no weight.
  template <std::size_t count>
  [[nodiscard]] SPILLWAY_KERNEL std::array<Tie, count> strongest() const {
    std::array<std::uint64_t, count> best{};
    SPILLWAY_UNROLLED
    for (int at = 0; at < capacity; ++at) {
      if (at == count_) break;
      std::uint64_t next = std::uint64_t{__builtin_bit_cast(std::uint32_t, weights_[at])} << 32U |
                           static_cast<std::uint32_t>(keys_[at]);
      for (std::uint64_t& place : best) {
        const std::uint64_t winner = std::max(place, next);
        next ^= place ^ winner;
        place = winner;
      }
    }
    std::array<Tie, count> ties{};
    for (std::size_t at = 0; at < count; ++at) {
      ties[at] = {static_cast<std::int32_t>(best[at] - 1),
                  __builtin_bit_cast(float, static_cast<std::uint32_t>(best[at] >> 32U))};
    }
    return ties;
  }

 private:
  static constexpr int capacity = 8;

  /// One more than the aggregates, so that 0 is free.
  std::array<std::int32_t, capacity> keys_{};
  std::array<float, capacity> weights_{};
  int count_ = 0;
};

/// Whether the graph is an expander, as many networks are. It then has no smooth errors, and coarse
/// levels would be dense and of no use.
[[nodiscard]] bool mixes_quickly(Workshop& shop, const Graph& graph);

/// The aggregate of each node, or −1.
struct Aggregates {
  const std::int32_t* of_node = nullptr;
  Index count = 0;
};

/// Groups nodes round roots that lie at least three strong ties apart. A tie is strong from
/// `threshold` times the geometric mean of its two nodes' strongest. The result is scratch.
[[nodiscard]] Aggregates aggregate(Workshop& shop, const Graph& graph, float threshold);

/// Writes how each node takes from up to four aggregates: its own alone, unless `smooths`. Returns
/// the drift, from 0 for a symmetric matrix to 1 for pure convection.
double find_weights(Workshop& shop, const Graph& graph, const Aggregates& aggregates, bool smooths,
                    Quad* weights);

}  // namespace spillway::detail
