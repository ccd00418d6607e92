#include "ilu/ordering.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <span>

#include "runtime/threads.hpp"

namespace spillway::detail::ilu {
namespace {

// A stage costs a launch or a barrier, whatever its size.
constexpr Node most_stages = 64;

enum class Tier : std::uint8_t { ordinary, deferred, hub };

Tier tier_of(const Graph& graph, Node row) {
  if (graph.sketch.slots(row) > longest_eliminated_row) return Tier::hub;
  const bool is_deferred = graph.is_deferred != nullptr && graph.is_deferred[row] != 0;
  return is_deferred ? Tier::deferred : Tier::ordinary;
}

template <class Visit>
void in_parallel(int threads, Index count, const Visit& visit) {
  constexpr Index chunk = 4096;
  parallel_for(threads, divide_up(count, chunk), [&](Index task) {
    const Index last = std::min(count, (task + 1) * chunk);
    for (Index i = task * chunk; i < last; ++i) visit(static_cast<Node>(i));
  });
}

Node reversed_bits(Node value, Node power_of_two) {
  Node result = 0;
  for (; power_of_two > 1; power_of_two /= 2, value /= 2) result = 2 * result + value % 2;
  return result;
}

// Gives the rows of one tier their levels, from `base` on, above those of the tiers before.
struct Levelling {
  const Graph& graph;
  std::span<Node> rows;
  Node base;
  /// A row yet to be placed holds the complement of the least level that it may take.
  Node* levels;

  // Puts each row above its neighbours earlier in `rows`, whichever of the two stores the entry.
  [[nodiscard]] Node find_wavefronts() const {
    for (const Node row : rows) levels[row] = ~base;
    Node depth = 0;
    for (const Node row : rows) {
      Node level = ~levels[row];
      graph.for_each_neighbour(row,
                               [&](Node other) { level = std::max(level, levels[other] + 1); });
      graph.for_each_neighbour(row, [&](Node other) {
        if (levels[other] < 0) levels[other] = std::min(levels[other], ~(level + 1));
      });
      levels[row] = level;
      depth = std::max(depth, level + 1 - base);
    }
    return depth;
  }

  [[nodiscard]] bool can_fold(int threads) const {
    std::atomic<bool> can = true;
    in_parallel(threads, std::ssize(rows), [&](Node i) {
      graph.for_each_neighbour(rows[i], [&](Node other) {
        if (levels[other] >= base && (levels[other] - levels[rows[i]]) % most_stages == 0)
          can.store(false, std::memory_order_relaxed);
      });
    });
    return can;
  }

  // Sorts the rows by their places in a round. Rounds are taken in bit-reversed order, so that
  // neighbours with the same place form no long chain.
  void interleave(Node depth, Node* counts, Node* scratch) const {
    const auto rounds =
        static_cast<Node>(std::bit_ceil(static_cast<unsigned>(divide_up(depth, most_stages))));
    const auto key = [&](Node row) {
      const Node level = levels[row] - base;
      return Index{level % most_stages} * rounds + reversed_bits(level / most_stages, rounds);
    };
    const Index keys = Index{most_stages} * rounds;
    std::fill_n(counts, keys, 0);
    for (const Node row : rows) ++counts[key(row)];
    std::exclusive_scan(counts, counts + keys, counts, 0);
    for (const Node row : rows) scratch[counts[key(row)]++] = row;
    std::copy_n(scratch, rows.size(), rows.begin());
  }

  // Returns how many levels it took.
  Node run(int threads, Node* counts, Node* scratch) const {
    const Node depth = find_wavefronts();
    if (depth <= most_stages) return depth;
    if (can_fold(threads)) {
      for (const Node row : rows) levels[row] = base + (levels[row] - base) % most_stages;
      return most_stages;
    }
    interleave(depth, counts, scratch);
    return find_wavefronts();
  }
};

std::vector<Stage> number_by_level(const Sketch& sketch, const Node* levels, Node depth,
                                   Node* numbers) {
  std::vector<Stage> stages(depth);
  for (Node row = 0; row < sketch.rows; ++row) {
    Stage& stage = stages[levels[row]];
    ++stage.rows.last;
    stage.entries += sketch.slots(row);
    stage.longest = std::max(stage.longest, sketch.slots(row));
  }
  Index first = 0;
  for (Stage& stage : stages) {
    const Index count = stage.rows.last;
    stage.rows = {first, first};
    first += count;
  }
  for (Node row = 0; row < sketch.rows; ++row) {
    numbers[row] = static_cast<Node>(stages[levels[row]].rows.last++);
  }
  return stages;
}

void find_offsets(int threads, const Graph& graph, const Node* numbers, Index* offsets) {
  const Index rows = graph.sketch.rows;
  in_parallel(threads, rows, [&](Node row) {
    Index lower = 0;
    Index all = 0;
    graph.for_each_neighbour(row, [&](Node other) {
      lower += numbers[other] < numbers[row] ? 1 : 0;
      ++all;
    });
    offsets[1 + numbers[row]] = lower;
    offsets[1 + rows + numbers[row]] = all - lower;
  });
  offsets[0] = 0;
  std::inclusive_scan(offsets, offsets + 2 * rows + 1, offsets);
}

}  // namespace

Ordering::Ordering(Layout& layout, Index rows)
    : levels_(layout.buffer<Node>("ILU ordering: levels", {0, rows}, on_host, Lifetime::setup)),
      order_(layout.buffer<Node>("ILU ordering: rows", {0, rows}, on_host, Lifetime::setup)),
      counts_(
          layout.buffer<Node>("ILU ordering: counts", {0, 2 * rows}, on_host, Lifetime::setup)) {}

Sequence Ordering::find(int threads, const Graph& graph, Node* numbers, Index* offsets) const {
  const Index rows = graph.sketch.rows;
  std::fill_n(levels_.data(), rows, ~0);
  Node depth = 0;
  Index first_hub = rows;
  for (const Tier tier : {Tier::ordinary, Tier::deferred, Tier::hub}) {
    Index count = 0;
    for (Node row = 0; row < rows; ++row) {
      if (tier_of(graph, row) == tier) order_.data()[count++] = row;
    }
    if (tier == Tier::hub) first_hub -= count;
    const Levelling levelling{graph, std::span(order_.data(), count), depth, levels_.data()};
    depth += levelling.run(threads, counts_.data(), numbers);
  }
  Sequence sequence{number_by_level(graph.sketch, levels_.data(), depth, numbers), first_hub};
  find_offsets(threads, graph, numbers, offsets);
  return sequence;
}

}  // namespace spillway::detail::ilu
