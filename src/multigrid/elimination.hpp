#pragma once

#include <algorithm>

#include "parallel/number.hpp"

// Coarsening along one axis, by eliminating the even cells of a line as if it stood alone. It is
// exact in one dimension, follows jumps, and keeps a convective row upwind. Nothing is subtracted,
// so single precision is enough.
namespace spillway::detail {

/// A cell's ties along the axis: to its two neighbours, and to a wall. None is negative.
template <class R>
struct Link {
  R down{};
  R up{};
  R leak{};

  [[nodiscard]] SPILLWAY_KERNEL Link reversed() const { return {up, down, leak}; }
  [[nodiscard]] SPILLWAY_KERNEL Link times(R factor) const {
    return {factor * down, factor * up, factor * leak};
  }
};

/// What an eliminated cell takes from the coarse cells on either side.
template <class R>
struct Shares {
  R from_lower{};
  R from_upper{};
};

/// What a coarse cell collects from the fine cell that it stands on and from the two beside it.
struct Taps {
  float lower = 0;
  float centre = 1;
  float upper = 0;
};

/// `link_at(i)` gives the `Link` of cell i.
template <class R, class LinkAt>
struct Line {
  Index extent;
  bool wraps;
  LinkAt link_at;

  /// For an even cell. They come from the symmetric part of the matrix.
  /// Two even cells meet where an odd line wraps, and each then takes from its own side only.
  [[nodiscard]] SPILLWAY_KERNEL Shares<R> shares(Index cell) const {
    const Link<R> own = link_at(cell);
    const bool has_lower = cell > 0 || (wraps && extent % 2 == 0);
    const R lower = has_lower ? (own.down + link_at(cell > 0 ? cell - 1 : extent - 1).up) / 2 : 0;
    const R upper = cell + 1 < extent ? (own.up + link_at(cell + 1).down) / 2 : 0;
    const R total = lower + upper + own.leak;
    return total > 0 ? Shares<R>{lower / total, upper / total} : Shares<R>{};
  }

  /// The even cell above a coarse one, or −1.
  [[nodiscard]] SPILLWAY_KERNEL Index cell_above(Index coarse) const {
    if (2 * coarse + 2 < extent) return 2 * coarse + 2;
    return wraps ? 0 : -1;
  }

  /// The multiples of three rows whose sum has no even cell left, with 1 as the greatest. They are
  /// the transpose of `shares` only if the matrix is symmetric (after Dendy, 1983): where a flow
  /// starts from a wall, the row at the wall far outweighs the rest.
  [[nodiscard]] SPILLWAY_KERNEL Taps taps(Index coarse) const {
    const Link<R> kept = link_at(2 * coarse + 1);
    const Index above = cell_above(coarse);
    const bool has_seam = wraps && extent % 2 == 1;
    const R lower =
        has_seam && coarse == 0 ? shares(0).from_upper : multiple(kept.down, link_at(2 * coarse));
    R upper = above < 0 ? 0 : multiple(kept.up, link_at(above));
    if (has_seam && above == extent - 1) upper = shares(above).from_lower;
    const R greatest = std::max({R{1}, lower, upper});
    return {static_cast<float>(lower / greatest), static_cast<float>(1 / greatest),
            static_cast<float>(upper / greatest)};
  }

  /// A coarse cell's link, for a centre tap of 1. Its leak is what its ties lose on the way,
  /// without its own.
  [[nodiscard]] SPILLWAY_KERNEL Link<R> coarse_link(Index coarse) const {
    const bool has_seam = wraps && extent % 2 == 1;
    const Index above = cell_above(coarse);
    Link<R> lower = link_at(2 * coarse).reversed();
    if (has_seam && coarse == 0) lower = skip(lower, link_at(extent - 1).reversed());
    Link<R> upper = above < 0 ? Link<R>{} : link_at(above);
    if (has_seam && above == extent - 1) upper = skip(upper, link_at(0));

    Link<R> link = link_at(2 * coarse + 1);
    link.leak = 0;
    link = skip(skip(link, upper).reversed(), lower).reversed();
    if (extent < 4) link.down = link.up = 0;  // a lone cell would be tied to itself
    return link;
  }

 private:
  SPILLWAY_KERNEL static R multiple(R tie, const Link<R>& eliminated) {
    constexpr R least_share = 1e-30F;
    const R total = std::max(eliminated.down + eliminated.up + eliminated.leak, least_share * tie);
    return total > 0 ? tie / total : 0;
  }

  /// `link` once the cell above it, `next`, is gone.
  SPILLWAY_KERNEL static Link<R> skip(const Link<R>& link, const Link<R>& next) {
    const R total = next.down + next.up + next.leak;
    if (!(total > 0)) return {link.down, 0, link.leak + link.up};
    return {link.down, link.up * (next.up / total), link.leak + link.up * (next.leak / total)};
  }
};

}  // namespace spillway::detail
