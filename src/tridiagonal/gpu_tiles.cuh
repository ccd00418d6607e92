#pragma once

#include "tridiagonal/gpu_links.cuh"
#include "tridiagonal/leaves.hpp"

namespace spillway::detail::tridiagonal {

/// How a block's threads share the copying of a tile. Neighbours take neighbours in memory, and
/// each has two loops, over systems and rows, of which the longer is inside.
struct Walk {
  /// So many threads lie side by side.
  gpu::Divisor abreast;
  int system_step;
  int row_step;
  bool has_rows_inside;

  template <class V>
  static Walk of(const TileShape<V>& shape) {
    const int threads = shape.threads();
    if (shape.is_interleaved)
      return {gpu::Divisor(shape.systems), shape.systems, threads / shape.systems, true};
    const int longest =
        shape.leaves == 1 ? static_cast<int>(std::bit_ceil<unsigned>(shape.leaf_length)) : 32;
    const int abreast = shape.rows() >= 4 * threads ? threads : longest;
    return {gpu::Divisor(abreast), threads / abreast, abreast,
            shape.rows() / abreast >= shape.systems * abreast / threads};
  }
};

template <class V>
struct TileLaunch {
  Systems<V> all;
  TileShape<V> shape;
  Cut<Index> cut;
  /// Blocks run through a system's pieces and a line's sets of systems, in the order of memory.
  gpu::Divisor first_count;
  gpu::Divisor second_count;
  gpu::Divisor lines;
  gpu::Divisor systems;
  gpu::Divisor leaves;
  gpu::Divisor leaf_length;
  Walk walk;
  Stage stage;
  Outcomes outcomes;
  /// For each system, a node for each piece.
  Node<V>* nodes;
  bool has_pieces_first;
};

/// One block's share of a `TileLaunch`.
template <class V, bool interleaved>
class Tile {
 public:
  __device__ explicit Tile(const TileLaunch<V>& launch) : launch_(launch), shape_(launch.shape) {
    // The second pass starts where the first ended, which is still in the cache.
    const auto [rest, first] = launch.first_count.divide(
        launch.stage == Stage::substitute ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
    const auto [line, second] = launch.second_count.divide(rest);
    const auto [plane, in_plane] = launch.lines.divide(line);
    piece_ = launch.has_pieces_first ? first : second;
    position_ = {Index{launch.has_pieces_first ? second : first} * shape_.systems, in_plane, plane};
    first_system_ = line * launch.all.counts[0] + position_[0];
    systems_ =
        static_cast<int>(std::min<Index>(shape_.systems, launch.all.counts[0] - position_[0]));
    first_row_ = launch.cut.first(piece_);
    rows_ = static_cast<int>(launch.cut.length(piece_));
  }

  __device__ void run() const {
    BlockTeam::start(launch_.stage);
    if (shape_.cluster > 1) Cluster::announce();
    fetch();
    const Cut<int> cut{rows_, shape_.leaf_length};
    const Tree<V> tree{reinterpret_cast<Node<V>*>(band(band_count)),
                       launch_.leaf_length.divide(rows_ + cut.size - 1).quotient, shape_.systems,
                       shape_.tree().mixed_bits()};
    const auto [slow, fast] = (interleaved ? launch_.systems : launch_.leaves).divide(threadIdx.x);
    const int system = interleaved ? fast : slow;
    const int leaf = interleaved ? slow : fast;
    const bool has_leaf = system < systems_ && leaf < tree.links;
    const Part<V> unit =
        has_leaf ? unit_of(launch_.all, {position_[0] + system, position_[1], position_[2]}) : 1;
    const int start = slot(system, cut.first(leaf));
    const Leaves<V, 1> own{band(lower_band) + start,
                           band(diagonal_band) + start,
                           band(upper_band) + start,
                           band(rhs_band) + start,
                           slot(0, 1),
                           cut.length(leaf),
                           &unit};
    const BlockTeam team(launch_.systems, systems_);
    const Index pieces =
        (launch_.has_pieces_first ? launch_.first_count : launch_.second_count).value();
    const Crown<V> crown{launch_.stage,
                         launch_.all.rows,
                         launch_.outcomes,
                         first_system_,
                         launch_.nodes + first_system_ * pieces + piece_,
                         pieces};
    finish_copies();

    bool is_dominant = false;
    if (has_leaf) {
      PerLane<Link<V>, Part<V>, 1> link;
      is_dominant = own.reduce(link);
      tree.at(leaf, system).link = link.get(0);
    }
    __syncthreads();
    tree.merge_all(team);
    if (shape_.cluster > 1) {
      close_in_cluster(tree, team, crown);
    } else {
      BlockTeam::await(crown.stage);
      tree.put_on(team, crown);
    }
    if (launch_.stage == Stage::reduce) return;
    tree.split_all(team);

    const bool is_sound = has_leaf && tree.at(leaf, system).ends.are_sound();
    if (is_sound) {
      PerLane<Ends<V>, Part<V>, 1> ends;
      ends.set(0, tree.at(leaf, system).ends);
      own.substitute(is_dominant, ends);
      own.check(is_dominant, ends, [&](int /*lane*/) {
        launch_.outcomes.note(first_system_ + system, Outcome::suspect);
      });
    }
    const bool are_all_sound = __syncthreads_and(static_cast<int>(is_sound || !has_leaf)) != 0;
    const V* solution = band(rhs_band);
    if (are_all_sound) {
      walk([&](int /*system*/, int /*row*/, int at, V* x) { store(x, load(solution + at)); },
           launch_.all.x);
    } else {
      walk(
          [&](int owner, int /*row*/, int at, V* x) {
            if (tree.at(0, owner).ends.are_sound()) store(x, load(solution + at));
          },
          launch_.all.x);
    }
  }

 private:
  __device__ void fetch() const {
    const auto& bands = launch_.all.bands;
    const int no_lower = first_row_ == launch_.all.missing_row(lower_band) ? 0 : -1;
    const int no_upper =
        first_row_ + rows_ - 1 == launch_.all.missing_row(upper_band) ? rows_ - 1 : -1;
    const auto copy = [&](int /*system*/, int row, int at, const V* lower, const V* diagonal,
                          const V* upper, const V* rhs) {
      copy_or_clear(band(lower_band) + at, lower, row != no_lower);
      copy_or_clear(band(diagonal_band) + at, diagonal, true);
      copy_or_clear(band(upper_band) + at, upper, row != no_upper);
      copy_or_clear(band(rhs_band) + at, rhs, true);
    };
    walk(copy, bands[lower_band], bands[diagonal_band], bands[upper_band], bands[rhs_band]);
  }

  /// Each block hands its link to all, and each solves the tree of them.
  __device__ void close_in_cluster(const Tree<V>& own, const BlockTeam& team,
                                   const Crown<V>& crown) const {
    const Tree<V> joined{own.nodes + shape_.tree().nodes(), shape_.cluster, shape_.systems, 0};
    Cluster::await_announcements();
    team.for_each(shape_.cluster, [&](int block, int system) {
      Cluster::in_block(block, &joined.at(piece_, system))->link = own.at(0, system).link;
      // Any later, this might hide another block's suspicion.
      if (block == 0 && piece_ == 0) crown.outcomes.note(first_system_ + system, Outcome::solved);
    });
    Cluster::meet();
    joined.merge_all(team);
    team.for_each(1, [&](int /*link*/, int system) {
      Node<V>& root = joined.at(0, system);
      root.ends = close(root.link, crown.rows);
      if (!root.ends.are_sound()) crown.outcomes.note(first_system_ + system, Outcome::doubtful);
    });
    joined.split_all(team);
    team.for_each(1, [&](int /*link*/, int system) {
      own.at(0, system).ends = joined.at(piece_, system).ends;
    });
  }

  [[nodiscard]] __device__ V* band(int index) const {
    return shared_memory<V>() + index * shape_.elements();
  }
  [[nodiscard]] __device__ int slot(int system, int row) const {
    return interleaved ? row * shape_.systems + system : system * shape_.rows() + row;
  }

  /// An element's address, and the ways from it to the next of each loop.
  template <class Element>
  struct Cursor {
    Element* at;
    Index inner_step;
    Index outer_step;
  };

  /// Calls `visit(system, row, slot, addresses…)` for the thread's share of the tile.
  template <class Visit, class... Elements>
  __device__ __forceinline__ void walk(const Visit& visit, const Lines<Elements>&... lines) const {
    const Walk& way = launch_.walk;
    const auto [slow, fast] = way.abreast.divide(threadIdx.x);
    const int first_system = interleaved ? fast : slow;
    const int first_row = interleaved ? slow : fast;
    const int system_inside = way.has_rows_inside ? 0 : way.system_step;
    const int row_inside = way.has_rows_inside ? way.row_step : 0;
    const int system_outside = way.system_step - system_inside;
    const int row_outside = way.row_step - row_inside;
    const int slot_step = slot(system_inside, row_inside);
    const auto loops = [&](Cursor<Elements>... cursors) {
#pragma unroll 1
      for (int system = first_system, row = first_row; system < systems_ && row < rows_;
           system += system_outside, row += row_outside) {
        [&](Elements*... addresses) {
          const int step = system_inside + row_inside;
          int at = slot(system, row);
          int own_system = system;
          int own_row = row;
#pragma unroll 2
          for (int left = way.has_rows_inside ? rows_ - row : systems_ - system; left > 0;
               left -= step) {
            visit(own_system, own_row, at, addresses...);
            ((addresses += cursors.inner_step), ...);
            at += slot_step;
            own_system += system_inside;
            own_row += row_inside;
          }
        }(cursors.at...);
        ((cursors.at += cursors.outer_step), ...);
      }
    };
    loops(Cursor<Elements>{lines.of(position_) + first_system * lines.strides[0] +
                               (first_row_ + first_row) * lines.row_stride,
                           system_inside * lines.strides[0] + row_inside * lines.row_stride,
                           system_outside * lines.strides[0] + row_outside * lines.row_stride}...);
  }

  const TileLaunch<V>& launch_;
  const TileShape<V>& shape_;
  Position position_;
  Index first_system_;
  Index first_row_;
  int piece_;
  int systems_;
  int rows_;
};

template <class V, bool interleaved>
__global__ void __launch_bounds__(TileShape<V>::most_threads)
    tile_kernel(const __grid_constant__ TileLaunch<V> launch) {
  Tile<V, interleaved>(launch).run();
}

/// It also allows the kernels that much shared memory.
template <class V>
BlockLimits limits_of(GpuBackend& card) {
  card.enter();
  int device = 0;
  check_cuda(cudaGetDevice(&device), "asking which GPU is in use");
  thread_local int known_device = -1;
  thread_local int room = 0;
  if (known_device != device) {
    check_cuda(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
               "asking for the size of shared memory");
    Stopwatch::paused([&] {
      const auto allow = [](auto* kernel) {
        check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
                   "loading a kernel");
      };
      allow(tile_kernel<V, false>);
      allow(tile_kernel<V, true>);
      allow(link_kernel<V>);
    });
    known_device = device;
  }
  // Both came with sm_90, and eight blocks is the size that every such card runs.
  return {room, card.properties().overlaps_launches ? 8 : 1};
}

template <class V>
void launch_tiles(GpuBackend& card, const gpu::LaunchShape& blocks, const TileLaunch<V>& launch) {
  constexpr int threads = TileShape<V>::most_threads;
  if (launch.shape.is_interleaved)
    return gpu::launch_shaped<tile_kernel<V, true>, threads>(card, blocks, launch);
  gpu::launch_shaped<tile_kernel<V, false>, threads>(card, blocks, launch);
}

template <class V>
void solve_in_gpu_tiles(GpuBackend& card, const Systems<V>& all, Outcomes outcomes,
                        Node<V>* nodes) {
  using gpu::Divisor;
  const BlockLimits limits = limits_of<V>(card);
  const auto shape = TileShape<V>::of(all, limits);
  const Cut<Index> cut{all.rows, shape.rows()};
  const Divisor pieces(cut.count());
  const Divisor sets(divide_up(all.counts[0], shape.systems));
  const Index blocks = cut.count() * sets.value() * all.counts[1] * all.counts[2];
  const bool has_pieces_first = !shape.is_interleaved || shape.cluster > 1;
  const auto run = [&](Stage stage) {
    launch_tiles(
        card,
        gpu::LaunchShape{blocks, shape.threads(), static_cast<std::size_t>(shape.bytes()), false,
                         shape.cluster},
        TileLaunch<V>{all, shape, cut, has_pieces_first ? pieces : sets,
                      has_pieces_first ? sets : pieces, Divisor(all.counts[1]),
                      Divisor(shape.systems), Divisor(shape.leaves), Divisor(shape.leaf_length),
                      Walk::of(shape), stage, outcomes, nodes, has_pieces_first});
  };
  if (cut.count() == shape.cluster) return run(Stage::solve);
  run(Stage::reduce);
  solve_links(card, limits, all, outcomes, cut.count(), nodes);
  run(Stage::substitute);
}

}  // namespace spillway::detail::tridiagonal
