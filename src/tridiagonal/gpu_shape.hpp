#pragma once

#include <bit>
#include <initializer_list>
#include <optional>

#include "tridiagonal/links.hpp"

namespace spillway::detail::tridiagonal {

/// What a card gives a block. The defaults are the least.
struct BlockLimits {
  Index shared_bytes = 48 << 10;
  int cluster = 1;
};

/// A tree in shared memory.
template <class V>
struct TreeShape {
  int links;
  int systems;

  /// Sixteen nodes in a row lie in different banks.
  [[nodiscard]] SPILLWAY_KERNEL int mixed_bits() const {
    if (systems > 4) return systems > 8 ? 0 : 1;
    return systems > 2 ? 2 : 5 - systems;
  }
  [[nodiscard]] SPILLWAY_KERNEL int nodes() const {
    return (((links - 1) | ((1 << mixed_bits()) - 1)) + 1) * systems;
  }
  [[nodiscard]] Index bytes() const { return Index{sizeof(Node<V>)} * nodes(); }
};

/// What a block of the GPU holds in shared memory: `leaves` leaves of each of `systems` systems,
/// one a thread.
template <class V>
struct TileShape {
  static constexpr int most_threads = 256;
  static constexpr int longest_leaf = sizeof(V) > sizeof(double) ? 9 : 17;

  /// Whether neighbouring threads take neighbouring systems, here and in memory.
  bool is_interleaved = false;
  int systems = 1;
  int leaves = 1;
  /// Odd, so that a warp's leaves start in different banks.
  int leaf_length = longest_leaf;
  /// If over 1, so many blocks hold whole systems between them, and exchange their links.
  int cluster = 1;

  [[nodiscard]] SPILLWAY_KERNEL int rows() const { return leaves * leaf_length; }
  [[nodiscard]] SPILLWAY_KERNEL int elements() const { return systems * rows(); }
  [[nodiscard]] SPILLWAY_KERNEL TreeShape<V> tree() const { return {leaves, systems}; }
  [[nodiscard]] int threads() const {
    return static_cast<int>(divide_up(systems * leaves, 32) * 32);
  }
  [[nodiscard]] Index bytes() const {
    return Index{sizeof(V)} * band_count * elements() + tree().bytes() +
           (cluster > 1 ? Index{sizeof(Node<V>)} * cluster * systems : 0);
  }

  /// Small tiles share a multiprocessor, so that some load while the others work. Larger ones are
  /// still better than reading a system twice.
  static TileShape of(const Systems<V>& all, BlockLimits limits) {
    const Chooser chooser{all, limits};
    // Systems side by side should fill a line of the cache, or else half of one.
    const std::optional<TileShape> whole =
        all.are_interleaved()
            ? chooser.first_to_fit({{128, third, 1},
                                    {64, over_third, 1},
                                    {128, third, 3},
                                    {128, half, 3},
                                    {64, third, 3},
                                    {64, fifth, 8}})
            : chooser.first_to_fit(
                  {{0, third, 1}, {0, fifth, 8}, {0, half, 8}, {0, limits.shared_bytes, 1}});
    if (whole) return *whole;

    // A job of a few waves of tiles waits mostly for the tree above them.
    const bool is_brief = all.rows * all.count() * Index{sizeof(V)} <= 12 << 20;
    const Index room = std::min(is_brief ? half : fifth, limits.shared_bytes);
    TileShape shape{all.are_interleaved(), chooser.systems_in(128)};
    while (TileShape{false, shape.systems, 2 * shape.leaves}.fits(room)) shape.leaves *= 2;
    return shape;
  }

 private:
  /// Of an H100's shared memory.
  static constexpr Index fifth = 46 << 10;
  static constexpr Index third = 75 << 10;
  static constexpr Index over_third = 82 << 10;
  static constexpr Index half = 112 << 10;

  [[nodiscard]] bool fits(Index room) const {
    return systems * leaves <= most_threads && bytes() <= room;
  }

  struct Candidate {
    /// Of systems side by side.
    int bytes_abreast;
    Index room;
    int most_blocks;
  };

  struct Chooser {
    const Systems<V>& all;
    BlockLimits limits;

    [[nodiscard]] int most_systems() const {
      return static_cast<int>(std::bit_ceil<std::size_t>(std::min<Index>(all.counts[0], 32)));
    }
    [[nodiscard]] int systems_in(int bytes) const {
      return all.are_interleaved() ? std::min<int>(bytes / sizeof(V), most_systems()) : 1;
    }

    /// For whole systems.
    [[nodiscard]] std::optional<TileShape> first_to_fit(
        std::initializer_list<Candidate> candidates) const {
      for (const Candidate& candidate : candidates) {
        for (int blocks = 1; blocks <= std::min(candidate.most_blocks, limits.cluster); ++blocks) {
          if (all.rows > Index{most_threads} * longest_leaf * blocks) continue;
          const Index room = std::min(candidate.room, limits.shared_bytes);
          const TileShape shape = cut_into(blocks, systems_in(candidate.bytes_abreast));
          if (shape.fits(room)) return blocks == 1 ? widened(shape, room) : shape;
        }
      }
      return std::nullopt;
    }

    [[nodiscard]] TileShape cut_into(int blocks, int systems) const {
      const Index rows = divide_up(all.rows, blocks);
      TileShape shape{all.are_interleaved(), systems};
      shape.leaf_length =
          static_cast<int>(std::max<Index>(3, divide_up(rows, divide_up(rows, longest_leaf)) | 1));
      shape.leaves = static_cast<int>(divide_up(rows, shape.leaf_length));
      shape.cluster = static_cast<int>(divide_up(all.rows, shape.rows()));
      return shape;
    }

    /// A block's tree takes as many steps for several systems as for one, and idle lanes are lost.
    [[nodiscard]] TileShape widened(TileShape shape, Index room) const {
      const auto use = [](const TileShape& one) {
        return one.systems * one.leaves / static_cast<double>(one.threads());
      };
      for (TileShape wider = shape;
           wider.systems <= most_systems() && wider.fits(std::min(room, fifth));) {
        if (use(wider) > 1.1 * use(shape) || wider.threads() == shape.threads()) shape = wider;
        wider.systems += shape.is_interleaved ? wider.systems : 1;
      }
      return shape;
    }
  };
};

/// The most that one block merges.
template <class V>
[[nodiscard]] Index most_links_in_block(Index links, BlockLimits limits) {
  constexpr Index top = 512;
  const bool fits_one =
      links <= top && TreeShape<V>{static_cast<int>(links), 1}.bytes() <= limits.shared_bytes;
  return fits_one ? links : 128;
}

}  // namespace spillway::detail::tridiagonal
