// Aggregates round a maximal independent set at distance two (Bell, Dalton and Olson, 2012). No
// kernel reads what another thread of it writes, so the result is the same on any schedule.
#include <span>

#include "amg/graph.hpp"

namespace spillway::detail {
namespace {

/// Undecided nodes hold their priority, which lies between these.
struct Rank {
  static constexpr std::uint32_t follower = 0;
  static constexpr std::uint32_t root = 0xFFFFFFFFU;

  SPILLWAY_KERNEL static bool is_decided(std::uint32_t rank) { return rank + 1 <= 1; }
};

/// Each node's strong neighbours, in the place of its row.
struct StrongTies {
  SparseRows A;
  std::int32_t* neighbours;
  std::uint16_t* counts;

  template <class T>
  [[nodiscard]] SPILLWAY_KERNEL T greatest_around(Index node, const T* values) const {
    const std::int32_t* next = neighbours + A.entries(node).first;
    T greatest = values[node];
    for (int at = 0; at < counts[node]; ++at) greatest = std::max(greatest, values[next[at]]);
    return greatest;
  }
};

struct FindStrongTies {
  Graph graph;
  float threshold;
  StrongTies strong;
  std::uint32_t* ranks;
  std::uint32_t* nearby;

  SPILLWAY_KERNEL void operator()(Index node) const {
    const float* strength = graph.facts.strength;
    const float least = threshold * strength[node];
    const double factor = graph.tie_factor(node);
    const Range entries = graph.entries(node);
    std::uint32_t count = 0;
    graph.A.for_each_in(entries, [&](std::int32_t other, double value) {
      strong.neighbours[entries.first + count] = other;
      count += static_cast<float>(factor * value) > least * strength[other] ? 1 : 0;
    });
    strong.counts[node] = static_cast<std::uint16_t>(count);
    // Nodes with many ties come first, which makes the aggregates more even.
    const auto random = static_cast<std::uint32_t>(mix_bits(node) >> 37U);
    ranks[node] = count == 0 ? Rank::follower : std::min(count, 30U) << 27U | random;
    nearby[node] = Rank::follower + 1;
  }
};

/// Takes the nodes of a slab in order, and makes a root of each that can be one whatever the other
/// slabs hold. On the CPU that leaves the rounds little to do.
struct FindRootsInSlab {
  StrongTies strong;
  std::uint32_t* ranks;
  std::uint32_t* nearby;

  void operator()(Range slab) const {
    for (Index node = slab.first; node < slab.last; ++node) {
      if (ranks[node] == Rank::follower) continue;
      const std::span around(strong.neighbours + strong.A.entries(node).first, strong.counts[node]);
      bool is_inside = true;
      std::uint32_t greatest = nearby[node];
      for (const Index other : around) {
        const Index nearest = std::clamp(other, slab.first, slab.last - 1);
        is_inside &= nearest == other;
        greatest = std::max(greatest, nearby[nearest == other ? other : node]);
      }
      if (greatest == Rank::root) {
        ranks[node] = Rank::follower;
      } else if (is_inside) {
        ranks[node] = nearby[node] = Rank::root;
        for (const Index other : around) nearby[other] = Rank::root;
      }
    }
  }
};

/// The greatest rank within one tie. Once that is decided, it stays.
struct SpreadRanks {
  StrongTies strong;
  const std::uint32_t* ranks;
  std::uint32_t* nearby;

  SPILLWAY_KERNEL void operator()(Index node) const {
    if (!Rank::is_decided(nearby[node])) nearby[node] = strong.greatest_around(node, ranks);
  }
};

/// Counts the nodes that are still undecided.
struct DecideRanks {
  using Totals = Count;
  StrongTies strong;
  std::uint32_t* ranks;
  const std::uint32_t* nearby;

  SPILLWAY_KERNEL void operator()(Index node, Count& undecided) const {
    const std::uint32_t rank = ranks[node];
    if (Rank::is_decided(rank)) return;
    const std::uint32_t greatest = strong.greatest_around(node, nearby);
    const std::uint32_t unless_leading = greatest == Rank::root ? Rank::follower : rank;
    const std::uint32_t next = greatest == rank ? Rank::root : unless_leading;
    ranks[node] = next;
    undecided.count += next == rank ? 1 : 0;
  }
};

struct MarkRoots {
  const std::uint32_t* ranks;
  std::int32_t* numbers;

  SPILLWAY_KERNEL void operator()(Index node) const {
    numbers[node] = ranks[node] == Rank::root ? 1 : 0;
  }
};

struct NumberRoots {
  const std::uint32_t* ranks;
  std::int32_t* numbers;

  SPILLWAY_KERNEL void operator()(Index node) const {
    numbers[node] = ranks[node] == Rank::root ? numbers[node] : -1;
  }
};

struct JoinRoot {
  StrongTies strong;
  const std::int32_t* numbers;
  std::int32_t* aggregates;

  SPILLWAY_KERNEL void operator()(Index node) const {
    aggregates[node] = numbers[node] >= 0 ? numbers[node] : strong.greatest_around(node, numbers);
  }
};

/// Counts the nodes that found no aggregate to join.
struct JoinNeighbours {
  using Totals = Count;
  Graph graph;
  const std::int32_t* before;
  std::int32_t* after;

  SPILLWAY_KERNEL void operator()(Index node, Count& alone) const {
    std::int32_t own = before[node];
    if (own < 0 && !graph.is_easy(node)) {
      TiesByAggregate ties;
      graph.for_each_tie(node, [&](std::int32_t other, float tie) {
        if (before[other] >= 0) ties.add(before[other], tie);
      });
      own = ties.strongest<1>()[0].aggregate;
      alone.count += own < 0 ? 1 : 0;
    }
    after[node] = own;
  }
};

}  // namespace

Aggregates aggregate(Workshop& shop, const Graph& graph, float threshold) {
  const SparseRows& A = graph.A;
  const Index nodes = A.count;
  auto* aggregates = shop.scratch<std::int32_t>(nodes);
  const Workshop::Scope scope(shop);

  auto* room = shop.scratch<std::int32_t>(A.entry_count);

  const StrongTies strong{A, room + (A.is_in_order() ? 0 : A.entry_count),
                          shop.scratch<std::uint16_t>(nodes)};
  auto* ranks = shop.scratch<std::uint32_t>(nodes);
  auto* nearby = shop.scratch<std::uint32_t>(nodes);
  shop.for_each(nodes, FindStrongTies{graph, threshold, strong, ranks, nearby});
  if (shop.place() == on_host) {
    const Index slabs = std::clamp<Index>(nodes >> 16, 1, 16);
    parallel_for(shop.runtime().threads(), slabs, [&](Index slab) {
      FindRootsInSlab{strong, ranks, nearby}({nodes * slab / slabs, nodes * (slab + 1) / slabs});
    });
  }
  // The last few nodes would take many rounds. They join their neighbours instead.
  constexpr int most_rounds = 40;
  for (int round = 0; round < most_rounds; ++round) {
    shop.for_each(nodes, SpreadRanks{strong, ranks, nearby});
    if (shop.reduce(nodes, DecideRanks{strong, ranks, nearby}).count <= nodes / 1024) break;
  }

  auto* numbers = shop.scratch<std::int32_t>(nodes + 1);
  shop.for_each(nodes, MarkRoots{ranks, numbers});
  const Index count = shop.add_up(numbers, nodes);
  shop.for_each(nodes, NumberRoots{ranks, numbers});
  auto* joined = reinterpret_cast<std::int32_t*>(nearby);
  shop.for_each(nodes, JoinRoot{strong, numbers, joined});
  if (shop.reduce(nodes, JoinNeighbours{graph, joined, aggregates}).count > 0) {
    (void)shop.reduce(nodes, JoinNeighbours{graph, aggregates, joined});
    (void)shop.reduce(nodes, JoinNeighbours{graph, joined, aggregates});
  }
  return {aggregates, count};
}

}  // namespace spillway::detail
