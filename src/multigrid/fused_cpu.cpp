#include <algorithm>
#include <array>
#include <utility>

#include "multigrid/fused_cpu_tile.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail::cpu {
namespace fused {
namespace {

/// A weighted sum of a few lines.
class Blend {
 public:
  void add(float weight, const float* line) {
    if (weight == 0) return;
    weights_[count_] = weight;
    lines_[count_++] = line;
  }

  [[nodiscard]] float at(int x) const {
    float sum = 0;
    for (int k = 0; k < count_; ++k) sum += weights_[k] * lines_[k][x];
    return sum;
  }

  void write(Interval cells, float* out) const {
    if (count_ == 0) std::fill(out + cells.first, out + cells.last, 0.0F);
    for (int k = 0; k < count_; k += 3) {
      const auto term = [&](int at) {
        return std::pair(at < count_ ? weights_[at] : 0, lines_[at < count_ ? at : k]);
      };
      const auto [a, first] = term(k);
      const auto [b, second] = term(k + 1);
      const auto [c, third] = term(k + 2);
      SPILLWAY_INDEPENDENT
      for (int x = cells.first; x < cells.last; ++x) {
        out[x] = (k == 0 ? 0 : out[x]) + a * first[x] + b * second[x] + c * third[x];
      }
    }
  }

 private:
  std::array<float, 9> weights_{};
  std::array<const float*, 9> lines_{};
  int count_ = 0;
};

/// The coarse cells that stand on some fine ones.
Interval kept_of(const Halving& grids, int axis, Interval fine) {
  const bool halves = grids.coarse.extent[axis] < grids.fine.extent[axis];
  return halves ? Interval{fine.first / 2, fine.last / 2} : fine;
}

class Descent {
 public:
  Descent(const UniformLevel& level, const TileCells& own)
      : level_(level),
        grids_(level.grids),
        own_(own),
        x_(kept_of(grids_, 0, own[0])),
        tile_(level, own) {
    for (int at = x_.first; at < x_.last; ++at) {
      const Taps taps = taps_at(0, at);
      lower_[at - x_.first] = chain_.scale * taps.lower;
      centre_[at - x_.first] = chain_.scale * taps.centre;
      upper_[at - x_.first] = chain_.scale * taps.upper;
    }
  }

  void run(const float* f) {
    for (int z = own_[2].first - 2; z < own_[2].last + 3; ++z) {
      if (tile_.around(2, 2, 3).has(z)) tile_.load(f, z);
      tile_.advance(0, z - 1, chain_.links[0], 1, 2, f, z + 1);
      tile_.advance(1, z - 2, chain_.links[1], 0, 1, f, z + 1);
      // The residual now reaches one plane past this one.
      const int centre = z - 3;
      if (own_[2].has(centre) && (!grids_.halves<2>() || centre % 2 == 1)) restrict_plane(centre);
    }
  }

 private:
  [[nodiscard]] Taps taps_at(int axis, int coarse) const {
    return level_.weights.restriction[axis][station_at(grids_.coarse, axis, coarse)];
  }

  void restrict_plane(int z) {
    const int coarse_z = grids_.halves<2>() ? z / 2 : z;
    const Taps in_z = taps_at(2, coarse_z);
    const Interval lines = kept_of(grids_, 1, own_[1]);
    for (int coarse_y = lines.first; coarse_y < lines.last; ++coarse_y) {
      const int y = grids_.halves<1>() ? 2 * coarse_y + 1 : coarse_y;
      const Taps in_y = taps_at(1, coarse_y);
      Blend blend;
      for (const auto& [step, weight] :
           {std::pair{-1, in_z.lower}, {0, in_z.centre}, {1, in_z.upper}}) {
        const float* line = tile_.line(2, y, z + step);
        blend.add(weight * in_y.lower, line - tile_.pitch());
        blend.add(weight * in_y.centre, line);
        blend.add(weight * in_y.upper, line + tile_.pitch());
      }
      blend.write({0, tile_.pitch()}, sums_.data());
      restrict_line(sums_.data() + (own_[0].first - tile_.x().first),
                    level_.coarse_f + grids_.coarse.row_of({x_.first, coarse_y, coarse_z}));
    }
  }

  void restrict_line(const float* fine, float* coarse) const {
    const Index count = x_.size();
    if (!grids_.halves<0>()) {
      SPILLWAY_INDEPENDENT
      for (Index i = 0; i < count; ++i) coarse[i] = centre_[i] * fine[i];
      return;
    }
    alignas(64) LineBuffer even;
    alignas(64) LineBuffer odd;
    for (Index i = 0; i < divide_up(count, lanes) * lanes; ++i) {
      even[i] = fine[2 * i];
      odd[i] = fine[2 * i + 1];
    }
    even[count] = fine[2 * count];
    SPILLWAY_INDEPENDENT
    for (Index i = 0; i < count; ++i) {
      coarse[i] = lower_[i] * even[i] + centre_[i] * odd[i] + upper_[i] * even[i + 1];
    }
  }

  const UniformLevel& level_;
  const Halving& grids_;
  DescentChain chain_{level_.smoothing};
  TileCells own_;
  /// Coarse cells.
  Interval x_;
  alignas(64) LineBuffer lower_, centre_, upper_;
  alignas(64) std::array<float, widest + 4 * lanes> sums_{};
  Tile tile_;
};

class Ascent {
 public:
  Ascent(const UniformLevel& level, const TileCells& own)
      : level_(level), grids_(level.grids), own_(own), tile_(level, own) {
    for (int pair = 0; pair < tile_.pitch() / 2; ++pair) {
      const Shares<float> shares = shares_at(0, tile_.x().first + 2 * pair);
      from_lower_[pair] = shares.from_lower;
      from_upper_[pair] = shares.from_upper;
    }
  }

  void run(const float* f, float* u) {
    for (int z = own_[2].first - 3; z < own_[2].last + 3; ++z) {
      if (tile_.around(2, 3, 3).has(z)) tile_.load(f, z);
      if (tile_.around(2, 2, 2).has(z - 1)) correct_plane(z - 1);
      tile_.advance(1, z - 2, chain_.links[1], 1, 1, u, z - 3);
      for (int y = own_[1].first; own_[2].has(z - 3) && y < own_[1].last; ++y) {
        float* out = u + grids_.fine.row_of({own_[0].first, y, z - 3});
        const bool is_whole = own_[0].size() == tile_.pitch();
        tile_.multiply(2, y, z - 3, chain_.links[2], chain_.scale, is_whole ? out : result_.data(),
                       tile_.line_of(f, y, z + 1));
        if (is_whole) continue;
        copy_line(result_.data() + (own_[0].first - tile_.x().first), own_[0].size(), out);
      }
    }
  }

 private:
  [[nodiscard]] Shares<float> shares_at(int axis, int fine) const {
    return level_.weights.interpolation[axis][station_at(grids_.fine, axis, fine)];
  }

  /// The coarse cells that a fine one takes from, with their weights.
  template <int axis>
  [[nodiscard]] std::array<std::pair<Index, float>, 2> parents(int fine) const {
    const Parents from = grids_.parents<axis>(stand_in(grids_.fine, axis, fine));
    const Shares<float> shares = from.shares(shares_at(axis, fine));
    return {{{from.lower, shares.from_lower}, {from.upper, shares.from_upper}}};
  }

  void correct_plane(int z) {
    const auto in_z = parents<2>(z);
    const Interval lines = tile_.around(1, 2, 2);
    for (int y = lines.first; y < lines.last; ++y) {
      Blend blend;
      for (const auto& [coarse_y, y_share] : parents<1>(y)) {
        for (const auto& [coarse_z, z_share] : in_z) {
          blend.add(chain_.correction * y_share * z_share,
                    level_.coarse_u + grids_.coarse.row_of({0, coarse_y, coarse_z}));
        }
      }
      float* v = tile_.line(1, y, z);
      tile_.multiply(0, y, z, chain_.links[0], 1, v, v);
      add_line(blend, v);
    }
  }

  void add_line(const Blend& blend, float* v) {
    const Interval x = tile_.x();
    const bool halves = grids_.halves<0>();
    const int origin = halves ? x.first / 2 : x.first;
    const Interval needed =
        widened(grids_.coarse, 0, {origin, halves ? (x.last + 1) / 2 : x.last}, halves ? 1 : 0, 0);
    const Interval inside{std::max(needed.first, 0),
                          std::min(needed.last, static_cast<int>(grids_.coarse.extent[0]))};
    float* coarse = coarse_.data() + lanes;
    blend.write(inside, coarse - origin);
    for (int at = needed.first; at < inside.first; ++at)
      coarse[at - origin] = blend.at(stand_in(grids_.coarse, 0, at));
    for (int at = inside.last; at < needed.last; ++at)
      coarse[at - origin] = blend.at(stand_in(grids_.coarse, 0, at));

    const Index pitch = tile_.pitch();
    if (!halves) {
      SPILLWAY_INDEPENDENT
      for (Index i = 0; i < pitch; ++i) v[i] += coarse[i];
      return;
    }
    SPILLWAY_INDEPENDENT
    for (Index i = 0; i < pitch / 2; ++i) {
      v[2 * i] += from_lower_[i] * coarse[i - 1] + from_upper_[i] * coarse[i];
      v[2 * i + 1] += coarse[i];
    }
  }

  const UniformLevel& level_;
  const Halving& grids_;
  AscentChain chain_{level_.smoothing};
  TileCells own_;
  alignas(64) LineBuffer from_lower_, from_upper_, result_;
  alignas(64) LineBuffer coarse_{};
  Tile tile_;
};

/// Calls `visit(own cells)` for each tile, on threads. Only the depth of a tile depends on their
/// number, and no cell's arithmetic depends on that.
template <class Visit>
void for_each_tile(int threads, const Lattice& lattice, const Visit& visit) {
  const auto [nx, ny, nz] = lattice.extent;
  const auto even_share = [](Index extent, Index most) {
    return 2 * divide_up(extent, 2 * divide_up(extent, most / 2 * 2));
  };
  constexpr Index usual_width = 256;
  const Index width = even_share(nx, (ny > 1 ? usual_width + 4 * lanes : widest) - 2 * margin);
  const Index height =
      even_share(ny, plane_capacity / (divide_up(width + 2 * margin, lanes) * lanes) - 6);
  const Index across = divide_up(nx, width);
  const Index tiles = across * divide_up(ny, height);
  constexpr Index cells_for_a_thread = 8192;
  const auto workers =
      static_cast<int>(std::clamp<Index>(lattice.cells() / cells_for_a_thread, 1, threads));
  const Index depth = stack_depth(tiles, nz, workers, 2 * nz);
  parallel_for(workers > 1 ? threads : 1, tiles * divide_up(nz, depth), [&](Index task) {
    const auto part = [](Index index, Index size, Index extent) {
      return Interval{static_cast<int>(index * size),
                      static_cast<int>(std::min((index + 1) * size, extent))};
    };
    const TileCells own{part(task % across, width, nx), part(task % tiles / across, height, ny),
                        part(task / tiles, depth, nz)};
    vectorised([&] { visit(own); });
  });
}

}  // namespace
}  // namespace fused

void descend_fused(int threads, const UniformLevel& level, const float* f) {
  fused::for_each_tile(threads, level.grids.fine,
                       [&](const auto& own) { fused::Descent(level, own).run(f); });
}

void ascend_fused(int threads, const UniformLevel& level, const float* f, float* u) {
  fused::for_each_tile(threads, level.grids.fine,
                       [&](const auto& own) { fused::Ascent(level, own).run(f, u); });
}

}  // namespace spillway::detail::cpu
