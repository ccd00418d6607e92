// The CPU's lanes hold the leaves of one system, or the same leaf of many.
#include <vector>

#include "runtime/threads.hpp"
#include "tridiagonal/cpu_copy.hpp"
#include "tridiagonal/cpu_prefetch.hpp"
#include "tridiagonal/leaves.hpp"
#include "tridiagonal/tiles.hpp"

namespace spillway::detail::tridiagonal {
namespace {

// Several vectors, so that one's division overlaps the others'.
constexpr int lanes = 32;
constexpr Index fewest_systems_in_lanes = 8;
constexpr Index fewest_rows_in_lanes = 8 * lanes;
// From here a system's own leaves fill the lanes well, and its memory is read in order.
constexpr Index rows_for_own_lanes = 512;
constexpr int usual_leaf = 63;
// A whole system may take all of the second cache, and a part leaves room for the next.
constexpr Index whole_bytes = 1 << 20;
constexpr Index part_bytes = 1 << 18;

template <class V>
struct Tiling {
  explicit Tiling(const Systems<V>& all)
      : systems(all.counts[0] >= fewest_systems_in_lanes &&
                        (all.rows < rows_for_own_lanes || all.are_interleaved())
                    ? lanes
                    : 1),
        rows{all.rows, rows_in(all.rows <= rows_in(whole_bytes) ? 2 * whole_bytes : part_bytes)},
        line(all.counts[0]),
        sets_in_line(divide_up(line, systems)),
        sets(sets_in_line * all.counts[1] * all.counts[2]) {}

  [[nodiscard]] Index rows_in(Index bytes) const {
    const Index step = usual_leaf * lanes / systems;
    return divide_up(bytes / (band_count * Index{sizeof(V)} * systems), step) * step;
  }

  [[nodiscard]] Range systems_of(Index set) const {
    const Index start = set / sets_in_line * line;
    const Index first = start + set % sets_in_line * systems;
    return {first, std::min(first + systems, start + line)};
  }

  /// The most in a tile.
  int systems;
  Cut<Index> rows;
  /// A *set* is the systems that share tiles. They lie in one line along the first axis.
  Index line;
  Index sets_in_line;
  Index sets;
};

struct SerialTeam {
  int systems;

  static void await(Stage /*stage*/) {}
  template <class Work>
  void for_each(int count, const Work& work) const {
    for (int at = 0; at < count; ++at) {
      for (int system = 0; system < systems; ++system) work(at, system);
    }
  }
};

/// The leaves that fill the lanes at one time.
struct Group {
  int first_leaf;
  int leaves;
  int first_row;
  int length;
  bool is_dominant = false;
};

struct alignas(64) CacheLine {
  std::byte bytes[64];
};

/// Each thread keeps this, since fresh pages would cost more than a tile's work.
struct Bench {
  std::vector<CacheLine> memory;
  std::vector<Group> groups;
};

template <class V>
class Tile {
 public:
  /// Four calls come to a row of all lanes.
  struct Pace {
    Prefetcher<V>* next;
    bool writes;

    void operator()() const { next->ask(lanes * sizeof(V) / 4, writes); }
  };

  Tile(const Systems<V>& all, const Tiling<V>& tiling, Index set, Index piece, Bench& bench,
       Pace pace)
      : all_(all), pace_(pace), groups_(bench.groups), first_row_(tiling.rows.first(piece)) {
    const Range systems = tiling.systems_of(set);
    first_system_ = systems.first;
    position_ = all.position_of(first_system_);
    tree_.systems = static_cast<int>(systems.size());
    leaves_in_group_ = lanes / tiling.systems;
    units_.fill(unit_of(all, position_));
    for (int system = 1; system < tree_.systems; ++system)
      units_[system] = unit_of(all, {position_[0] + system, position_[1], position_[2]});
    const int rows = form_groups(static_cast<int>(tiling.rows.length(piece)));

    const std::size_t elements = std::size_t{band_count + 1} * lanes * rows;
    const std::size_t lines = divide_up(
        elements * sizeof(V) + sizeof(Node<V>) * tree_.links * tree_.systems, sizeof(CacheLine));
    if (bench.memory.size() < lines) bench.memory.resize(lines);
    rows_ = reinterpret_cast<V*>(bench.memory.data());
    tree_.nodes = reinterpret_cast<Node<V>*>(rows_ + elements);
  }

  /// `above` has a node for each of the tile's systems.
  void run(Stage stage, Node<V>* above, Outcomes outcomes) {
    V* rows = rows_;
    for (Group& group : groups_) {
      reduce(group, leaves_at(rows, group));
      if (stage != Stage::reduce) rows += size_of(group);
    }
    tree_.run(SerialTeam{tree_.systems}, {stage, all_.rows, outcomes, first_system_, above, 1});
    if (stage == Stage::reduce) return;
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      rows -= size_of(*group);
      substitute(*group, leaves_at(rows, *group), outcomes);
    }
  }

 private:
  using Side = Leaves<V, lanes, Pace>;

  /// Returns the sum of their lengths.
  int form_groups(int rows) {
    groups_.clear();
    tree_.links = 0;
    int next_row = 0;
    int lengths = 0;
    const auto add = [&](int leaves, int length) {
      groups_.push_back({tree_.links, leaves, next_row, length});
      tree_.links += leaves;
      next_row += leaves * length;
      lengths += length;
    };
    int steps = rows / leaves_in_group_ - (rows % leaves_in_group_ == 1 ? 1 : 0);
    for (int left = std::max(1, (steps + usual_leaf / 2) / usual_leaf); left > 0 && steps > 1;
         --left) {
      add(leaves_in_group_, steps / left);
      steps -= steps / left;
    }
    // A group costs the same however few lanes it fills, so the rest goes into the shortest leaves.
    if ((rows - next_row) % 2 != 0) add(1, 3);
    if (next_row < rows) add((rows - next_row) / 2, 2);
    return lengths;
  }

  [[nodiscard]] Side leaves_at(V* rows, const Group& group) const {
    const int band = lanes * group.length;
    return {rows,  rows + band,  rows + 2 * band, rows + 3 * band,
            lanes, group.length, units_.data(),   rows + 4 * band,
            pace_};
  }
  [[nodiscard]] static int size_of(const Group& group) {
    return (band_count + (group.is_dominant ? 0 : 1)) * lanes * group.length;
  }
  [[nodiscard]] int lanes_of(const Group& group) const { return group.leaves * tree_.systems; }
  [[nodiscard]] Node<V>* nodes_of(const Group& group) const {
    return &tree_.at(group.first_leaf, 0);
  }

  /// Its columns are the lanes.
  template <class Element>
  [[nodiscard]] Sheet<Element> sheet_of(const Lines<Element>& lines, const Group& group) const {
    return {lines.of(position_) + (first_row_ + group.first_row) * lines.row_stride,
            leaves_in_group_ > 1 ? group.length * lines.row_stride : lines.strides[0],
            lines.row_stride};
  }

  void fetch(const Group& group, int band, V* rows) const {
    const Sheet<V> to{rows, 1, lanes};
    const Sheet<const V> from = sheet_of(all_.bands[band], group);
    const int used = lanes_of(group);
    if (used < lanes) std::fill_n(rows, lanes * group.length, V(band == diagonal_band ? 1 : 0));
    const Index missing = all_.missing_row(band) - first_row_ - group.first_row;
    const bool lacks_top = missing == 0;
    const bool lacks_bottom = missing == Index{group.leaves} * group.length - 1;
    const int first = lacks_top ? 1 : 0;
    copy_sheet<V>({to.at(0, first), 1, lanes}, {from.at(0, first), from.across, from.down}, used,
                  group.length - (lacks_top || lacks_bottom ? 1 : 0), pace_);
    if (!lacks_top && !lacks_bottom) return;
    const int edge = lacks_top ? 0 : group.length - 1;
    for (int lane = 0; lane < used; ++lane) {
      const bool is_missing = group.leaves == 1 || lane == (lacks_top ? 0 : used - 1);
      *to.at(lane, edge) = is_missing ? V{} : *from.at(lane, edge);
    }
  }

  void reduce(Group& group, const Side& leaves) const {
    for (int band = 0; band < band_count; ++band)
      fetch(group, band, leaves.lower + band * lanes * group.length);
    typename Side::template Each<Link<V>> links;
    group.is_dominant = leaves.reduce(links);
    for (int lane = 0; lane < lanes_of(group); ++lane) nodes_of(group)[lane].link = links.get(lane);
  }

  void substitute(const Group& group, const Side& leaves, Outcomes outcomes) const {
    const Node<V>* nodes = nodes_of(group);
    const int used = lanes_of(group);
    typename Side::template Each<Ends<V>> ends;
    for (int lane = 0; lane < lanes; ++lane)
      ends.set(lane, lane < used ? nodes[lane].ends : Ends<V>{});
    leaves.substitute(group.is_dominant, ends);
    leaves.check(group.is_dominant, ends, [&](int lane) {
      if (lane < used && nodes[lane].ends.are_sound())
        outcomes.note(first_system_ + lane % tree_.systems, Outcome::suspect);
    });

    // The lanes between two doubtful ones go out together.
    const Sheet<V> x = sheet_of(all_.x, group);
    for (int first = 0, lane = 0; lane <= used; ++lane) {
      if (lane < used && nodes[lane].ends.are_sound()) continue;
      copy_sheet<V>({x.at(first, 0), x.across, x.down}, {leaves.rhs + first, 1, lanes},
                    lane - first, group.length, pace_);
      first = lane + 1;
    }
  }

  alignas(64) std::array<Part<V>, lanes> units_;
  const Systems<V>& all_;
  Pace pace_;
  std::vector<Group>& groups_;
  Index first_row_;
  Index first_system_;
  Position position_;
  int leaves_in_group_;
  V* rows_;
  Tree<V> tree_;
};

template <class V>
void run_tiles(int threads, const Systems<V>& all, const Tiling<V>& tiling, Stage stage,
               Node<V>* nodes, Outcomes outcomes) {
  constexpr Index rows_in_task = 1 << 15;
  const Index pieces = tiling.rows.count();
  const Index tiles = tiling.sets * pieces;
  const Index in_task =
      divide_up(rows_in_task, std::min(all.rows, tiling.rows.size) * tiling.systems);
  // Tiles follow each other as their memory does.
  const auto set_of = [&](Index tile) {
    return all.are_interleaved() ? tile % tiling.sets : tile / pieces;
  };
  const auto piece_of = [&](Index tile) {
    return all.are_interleaved() ? tile / tiling.sets : tile % pieces;
  };
  const bool is_cached = all.count() * all.rows * Index{sizeof(V)} < whole_bytes;
  parallel_for(threads, divide_up(tiles, in_task), [&](Index task) {
    thread_local Bench bench;
    cpu::vectorised([&] {
      for (Index tile = task * in_task; tile < std::min(tiles, (task + 1) * in_task); ++tile) {
        Prefetcher<V> next;
        if (!is_cached && tile + 1 < tiles) {
          const Index piece = piece_of(tile + 1);
          next = {all,
                  tiling.systems_of(set_of(tile + 1)),
                  {tiling.rows.first(piece), tiling.rows.first(piece + 1)}};
        }
        Node<V>* above = stage == Stage::solve
                             ? nullptr
                             : nodes + (set_of(tile) * pieces + piece_of(tile)) * tiling.systems;
        Tile<V>(all, tiling, set_of(tile), piece_of(tile), bench, {&next, stage != Stage::reduce})
            .run(stage, above, outcomes);
      }
    });
  });
}

}  // namespace

template <class V>
bool suit_cpu_tiles(const Systems<V>& systems) {
  return systems.rows >= fewest_rows_in_lanes ||
         (systems.rows >= 2 && systems.counts[0] >= fewest_systems_in_lanes);
}

template <class V>
void solve_in_cpu_tiles(int threads, const Systems<V>& all, Outcomes outcomes) {
  const Tiling<V> tiling(all);
  const Index pieces = tiling.rows.count();
  if (pieces == 1) return run_tiles<V>(threads, all, tiling, Stage::solve, nullptr, outcomes);

  std::vector<Node<V>> nodes(tiling.sets * pieces * tiling.systems);
  run_tiles(threads, all, tiling, Stage::reduce, nodes.data(), outcomes);
  parallel_for(threads, tiling.sets, [&](Index set) {
    const Range own = tiling.systems_of(set);
    const Tree<V> tree{nodes.data() + set * pieces * tiling.systems, static_cast<int>(pieces),
                       tiling.systems};
    tree.run(SerialTeam{static_cast<int>(own.size())},
             {Stage::solve, all.rows, outcomes, own.first, nullptr, 0});
  });
  run_tiles(threads, all, tiling, Stage::substitute, nodes.data(), outcomes);
}

#define SPILLWAY_INSTANTIATE(T)                            \
  template bool suit_cpu_tiles(const Systems<Number<T>>&); \
  template void solve_in_cpu_tiles(int, const Systems<Number<T>>&, Outcomes);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
