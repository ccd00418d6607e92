#include "amg/graph.hpp"

namespace spillway::detail {
namespace {

/// A random walk along the ties that never steps straight back. On a mesh it soon meets its own
/// path, and along a chain it has no choice. This counts the walks to which neither happens.
struct Walk {
  using Totals = Count;
  static constexpr int steps = 48;
  Graph graph;

  SPILLWAY_KERNEL void operator()(Index walk, Count& free) const {
    std::array<std::int32_t, steps + 1> path{};
    std::uint64_t random = mix_bits(walk);
    path[0] = static_cast<std::int32_t>(random % graph.A.count);
    int choices = 0;
    for (int step = 0; step < steps; ++step) {
      const std::int32_t back = path[step > 0 ? step - 1 : 0];
      std::int32_t next = back;
      std::uint64_t best = 0;
      int ways = 0;
      random = mix_bits(random);
      graph.for_each_tie(path[step], [&](std::int32_t other, float /*tie*/) {
        if (other == back) return;
        const std::uint64_t lot = mix_bits(random + other);
        next = lot >= best ? other : next;
        best = std::max(best, lot);
        ++ways;
      });
      for (int before = 0; before <= step; ++before) {
        if (path[before] == next) return;
      }
      path[step + 1] = next;
      choices += ways > 1 ? 1 : 0;
    }
    free.count += 2 * choices > steps ? 1 : 0;
  }
};

}  // namespace

bool mixes_quickly(Workshop& shop, const Graph& graph) {
  constexpr Index walks = 128;
  return 2 * shop.reduce(walks, Walk{graph}).count > walks;
}

}  // namespace spillway::detail
