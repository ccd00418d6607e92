#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "multigrid/fused_legs.hpp"
#include "parallel/vectorised.hpp"

// A thread keeps the last few planes of each product of its tile on its stack, in the second cache.
// Lines are padded to whole vectors and lie end to end: what a stencil reads past a line's end is
// finite, and has no weight or spoils only the margin.
namespace spillway::detail::cpu::fused {

inline constexpr int lanes = 16;
inline constexpr int margin = 4;
inline constexpr int widest = 1024;
inline constexpr int plane_capacity = 8192;

struct Interval {
  int first = 0;
  int last = 0;

  [[nodiscard]] int size() const { return last - first; }
  [[nodiscard]] bool has(int at) const { return at >= first && at < last; }
};
using TileCells = std::array<Interval, 3>;
using LineBuffer = std::array<float, widest + 2 * lanes>;

/// The margin ends at a face that does not wrap.
inline Interval widened(const Lattice& lattice, int axis, Interval cells, int below, int above) {
  const Interval wide{cells.first - below, cells.last + above};
  if (lattice.wraps(axis)) return wide;
  return {std::max(wide.first, 0), std::min(wide.last, static_cast<int>(lattice.extent[axis]))};
}

/// Lines are too short to repay a call of `memcpy`.
inline void copy_line(const float* from, int count, float* to) {
  if (count < lanes) {
    std::copy_n(from, count, to);
    return;
  }
  for (int first = 0; first < count; first += lanes) {
    const int at = std::min(first, count - lanes);
    std::memcpy(to + at, from + at, lanes * sizeof(float));
  }
}

/// The cells that one task owns, with their margins and their planes of f and of two products.
class Tile {
 public:
  Tile(const UniformLevel& level, const TileCells& own)
      : level_(level),
        lattice_(level.grids.fine),
        own_(own),
        x_(widened(lattice_, 0, own[0], margin, margin)),
        y_(widened(lattice_, 1, own[1], 3, 3)),
        pitch_(static_cast<int>(divide_up(x_.size(), lanes)) * lanes),
        plane_size_(pitch_ * y_.size() + lanes) {
    std::fill_n(planes_.begin(), lanes + plane_count * plane_size_, 0.0F);
    for (int i = 0; i < pitch_; ++i) {
      const auto row = i < x_.size() ? level.A.rows[0][station_at(lattice_, 0, x_.first + i)]
                                     : UniformMatrix::Row{};
      down_[i] = row.down;
      centre_[i] = row.centre;
      up_[i] = row.up;
    }
  }

  [[nodiscard]] Interval x() const { return x_; }
  [[nodiscard]] int pitch() const { return pitch_; }
  /// The own cells along an axis, and this many more on each side.
  [[nodiscard]] Interval around(int axis, int below, int above) const {
    return widened(lattice_, axis, own_[axis], below, above);
  }

  /// Ring 0 holds four planes of f, and the others three of a product.
  [[nodiscard]] float* line(int ring, int y, int z) {
    const int slot = ring == 0 ? (z + 12) % 4 : 1 + 3 * ring + (z + 12) % 3;
    return planes_.data() + lanes + slot * plane_size_ + (y - y_.first) * pitch_;
  }

  void load(const float* f, int z) {
    const Interval inside{std::max(x_.first, 0),
                          std::min(x_.last, static_cast<int>(lattice_.extent[0]))};
    for (int y = y_.first; y < y_.last; ++y) {
      const float* from =
          f + lattice_.row_of({0, stand_in(lattice_, 1, y), stand_in(lattice_, 2, z)});
      float* to = line(0, y, z) - x_.first;
      copy_line(from + inside.first, inside.size(), to + inside.first);
      for (int at = x_.first; at < inside.first; ++at) to[at] = from[stand_in(lattice_, 0, at)];
      for (int at = inside.last; at < x_.last; ++at) to[at] = from[stand_in(lattice_, 0, at)];
    }
  }

  /// Where the tile's line starts in a whole vector, or would if it had no margin in x.
  [[nodiscard]] const float* line_of(const float* vector, int y, int z) const {
    return vector + lattice_.row_of({std::max(x_.first, 0), stand_in(lattice_, 1, y),
                                     stand_in(lattice_, 2, z)});
  }

  /// out = scale·((A − shift) v + source·f) on one line, where v lies in `ring`. Meanwhile it
  /// fetches the line `ahead`: the processor would not guess it, and the copies would wait.
  void multiply(int ring, int y, int z, ChainLink link, float scale, float* out,
                const float* ahead) {
    const auto in_y = level_.A.rows[1][station_at(lattice_, 1, y)];
    const auto in_z = level_.A.rows[2][station_at(lattice_, 2, z)];
    const float centre = in_y.centre + in_z.centre - link.shift;
    const float* v = line(ring, y, z);
    const float* south = y > y_.first ? v - pitch_ : v;
    const float* north = y + 1 < y_.last ? v + pitch_ : v;
    const float* below = line(ring, y, z - 1);
    const float* above = line(ring, y, z + 1);
    const float* f = line(0, y, z);
    for (int first = 0; first < pitch_; first += lanes) {
      __builtin_prefetch(ahead + first, 0, 2);
      SPILLWAY_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) {
        const Index i = Index{first} + lane;
        const float along = (centre_[i] + centre) * v[i] + down_[i] * v[i - 1] + up_[i] * v[i + 1];
        const float across = link.source * f[i] + in_y.down * south[i] + in_y.up * north[i] +
                             in_z.down * below[i] + in_z.up * above[i];
        out[i] = scale * (along + across);
      }
    }
  }

  /// Fills plane z of the next ring, if the own cells depend on it, and fetches plane `ahead_z` of
  /// `ahead`.
  void advance(int ring, int z, ChainLink link, int below, int above, const float* ahead,
               int ahead_z) {
    if (!around(2, below, above).has(z)) return;
    const Interval lines = around(1, below, above);
    for (int y = lines.first; y < lines.last; ++y) {
      multiply(ring, y, z, link, 1, line(ring + 1, y, z), line_of(ahead, y, ahead_z));
    }
  }

 private:
  static constexpr int plane_count = 10;

  const UniformLevel& level_;
  const Lattice& lattice_;
  TileCells own_;
  Interval x_, y_;
  int pitch_;
  int plane_size_;
  alignas(64) LineBuffer down_, centre_, up_;
  alignas(64) std::array<float, lanes + plane_count*(plane_capacity + lanes)> planes_;
};

}  // namespace spillway::detail::cpu::fused
