#pragma once

#include "tridiagonal/gpu_shape.hpp"
#include "tridiagonal/gpu_team.cuh"

namespace spillway::detail::tridiagonal {

/// A block takes `in_block` of one system's `links`, or all of them for each of several systems.
template <class V>
struct LinkLaunch {
  Index system_count;
  Index links;
  int in_block;
  gpu::Divisor pieces;
  gpu::Divisor systems_in_block;
  Node<V>* nodes;
  /// With the first system's first node above.
  Crown<V> crown;
};

template <class V>
__global__ void __launch_bounds__(gpu::block_size)
    link_kernel(const __grid_constant__ LinkLaunch<V> launch) {
  const auto [set, piece] = launch.pieces.divide(blockIdx.x);
  Crown<V> crown = launch.crown;
  crown.first_system = Index{set} * launch.systems_in_block.value();
  crown.above += crown.first_system * crown.stride + piece;
  const Index first_link = Index{piece} * launch.in_block;
  const Tree<V> tree{shared_memory<Node<V>>(),
                     static_cast<int>(std::min<Index>(launch.in_block, launch.links - first_link)),
                     launch.systems_in_block.value(),
                     TreeShape<V>{1, launch.systems_in_block.value()}.mixed_bits()};
  const BlockTeam team(
      launch.systems_in_block,
      static_cast<int>(std::min<Index>(tree.systems, launch.system_count - crown.first_system)));
  Node<V>* nodes = launch.nodes + crown.first_system * launch.links + first_link;

  BlockTeam::start(crown.stage);
  team.for_each(tree.links, [&](int link, int system) {
    tree.at(link, system).link = nodes[system * launch.links + link].link;
  });
  tree.run(team, crown);
  if (crown.stage == Stage::reduce) return;
  team.for_each(tree.links, [&](int link, int system) {
    nodes[system * launch.links + link].ends = tree.at(link, system).ends;
  });
}

/// Turns the `links` nodes of each system into their ends. The levels above follow them in memory.
template <class V>
// NOLINTNEXTLINE(misc-no-recursion): each level is a hundredth of the last
void solve_links(GpuBackend& card, BlockLimits limits, const Systems<V>& all, Outcomes outcomes,
                 Index links, Node<V>* nodes) {
  const Index pieces = divide_up(links, most_links_in_block<V>(links, limits));
  const auto in_block = static_cast<int>(divide_up(links, pieces));
  const auto systems = static_cast<int>(std::clamp<Index>(128 / in_block, 1, all.count()));
  Node<V>* above = nodes + all.count() * links;
  const auto run = [&](Stage stage) {
    const int threads = std::min<int>(gpu::block_size, divide_up(systems * in_block, 32) * 32);
    gpu::launch_shaped<link_kernel<V>, gpu::block_size>(
        card,
        gpu::LaunchShape{divide_up(all.count(), systems) * pieces, threads,
                         static_cast<std::size_t>(TreeShape<V>{in_block, systems}.bytes()), false,
                         1},
        LinkLaunch<V>{all.count(), links, in_block, gpu::Divisor(pieces), gpu::Divisor(systems),
                      nodes, Crown<V>{stage, all.rows, outcomes, 0, above, pieces}});
  };
  if (pieces == 1) return run(Stage::solve);
  run(Stage::reduce);
  solve_links(card, limits, all, outcomes, pieces, above);
  run(Stage::substitute);
}

}  // namespace spillway::detail::tridiagonal
