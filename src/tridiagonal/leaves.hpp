#pragma once

#include <array>
#include <utility>

#include "parallel/unrolled.hpp"
#include "parallel/vectorised.hpp"
#include "tridiagonal/links.hpp"

// A *leaf* is a short run of rows in fast memory. A thread of the GPU works on one, and a thread of
// the CPU on many side by side, in its vector lanes.
namespace spillway::detail::tridiagonal {

template <int lanes, class Work>
SPILLWAY_KERNEL void for_each_lane(const Work& work) {
  SPILLWAY_INDEPENDENT
  SPILLWAY_UNROLLED
  for (int lane = 0; lane < lanes; ++lane) work(lane);
}

/// A struct of real numbers R for each lane, stored member by member.
template <class Struct, class R, int lanes>
class PerLane {
 public:
  [[nodiscard]] SPILLWAY_KERNEL Struct get(int lane) const { return get(lane, Members()); }
  SPILLWAY_KERNEL void set(int lane, const Struct& value) { set(lane, value, Members()); }

 private:
  static constexpr std::size_t count = sizeof(Struct) / sizeof(R);
  using Members = std::make_index_sequence<count>;

  template <std::size_t... member>
  [[nodiscard]] SPILLWAY_KERNEL Struct get(int lane, std::index_sequence<member...> /*all*/) const {
    Struct value;
    ((reinterpret_cast<R*>(&value)[member] = members_[member][lane]), ...);
    return value;
  }
  template <std::size_t... member>
  SPILLWAY_KERNEL void set(int lane, const Struct& value, std::index_sequence<member...> /*all*/) {
    ((members_[member][lane] = reinterpret_cast<const R*>(&value)[member]), ...);
  }

  alignas(lanes > 1 ? 64 : alignof(R)) R members_[count][lanes];
};

template <class V>
struct Row {
  V lower, diagonal, upper, rhs;

  SPILLWAY_KERNEL Row operator*(Part<V> factor) const {
    return {lower * factor, diagonal * factor, upper * factor, rhs * factor};
  }
};

/// What brings a system's middle row near 1. Scaling each row by itself would be worse than LAPACK
/// where it is the columns that differ in size.
template <class V>
SPILLWAY_KERNEL Part<V> unit_of(const Systems<V>& all, const Position& system) {
  const auto entry = [&](int band) {
    const Index row = all.rows / 2;
    return row == all.missing_row(band)
               ? V{}
               : load(all.bands[band].of(system) + row * all.bands[band].row_stride);
  };
  return unit_scale(entry(lower_band), entry(diagonal_band), entry(upper_band));
}

struct Unpaced {
  SPILLWAY_KERNEL void operator()() const {}
};

/// Leaves of equal length, at least 2. Row k of each band starts at k·`pitch`.
template <class V, int lanes, class Pace = Unpaced>
struct Leaves {
  template <class Struct>
  using Each = PerLane<Struct, Part<V>, lanes>;

  V* lower;
  V* diagonal;
  V* upper;
  V* rhs;
  int pitch;
  int length;
  /// For each lane.
  const Part<V>* units;
  /// A fifth band, which spares rotations a second sweep. The GPU has no room for one.
  V* spare = nullptr;
  /// Called for each row of a sweep, so that the CPU can meanwhile ask for the next tile.
  Pace pace{};

  /// Returns whether all rows are dominant.
  SPILLWAY_KERNEL bool reduce(Each<Link<V>>& links) const {
    Part<V> misses[lanes]{};
    Part<V> loads[lanes]{};
    for (int k = 0; k < length; ++k) {
      pace();
      for_each_lane<lanes>([&](int lane) {
        const Row<V> r = row(k, lane);
        misses[lane] = dominates(r.diagonal, r.lower, r.upper) ? misses[lane] : 1;
        loads[lane] = size_of(r.rhs) > loads[lane] ? size_of(r.rhs) : loads[lane];
      });
    }
    Part<V> all = 0;
    for (const Part<V> miss : misses) all += miss;
    all == 0 ? reduce_on_diagonal(links) : reduce_by_rotations(links);
    for_each_lane<lanes>([&](int lane) {
      Link<V> link = links.get(lane);
      link.load = loads[lane] * units[lane];
      links.set(lane, link);
    });
    return all == 0;
  }

  /// After `reduce`, this leaves the solution in `rhs`.
  SPILLWAY_KERNEL void substitute(bool dominant, const Each<Ends<V>>& ends) const {
    if (dominant) {
      substitute_backwards<true>(ends);
    } else {
      if constexpr (has_spare) {
        take_off_borders(ends);
      } else {
        rotate_between(ends);
      }
      substitute_backwards<false>(ends);
    }
  }

  /// After `substitute`, calls `suspect(lane)` where the solution is not finite, or is too large.
  /// No rotation's pivot need show a null vector that dies away before the end of a leaf.
  template <class Suspect>
  SPILLWAY_KERNEL void check(bool dominant, const Each<Ends<V>>& ends,
                             const Suspect& suspect) const {
    // Dominant rows have their peak at an end, and a long Laplacian's may well be vast.
    Part<V> peaks[lanes];
    for_each_lane<lanes>(
        [&](int lane) { peaks[lane] = size_of(load(rhs + lane)) * (epsilon<V> / least_pivot<V>); });
    for (int at = 0; !dominant && at < length * pitch; at += pitch) {
      for_each_lane<lanes>([&](int lane) {
        const Part<V> size = size_of(load(rhs + at + lane));
        peaks[lane] = size > peaks[lane] ? size : peaks[lane];
      });
    }
    for (int lane = 0; lane < lanes; ++lane) {
      // Each element has a part in those before it.
      const bool is_in_range = is_finite(rhs[lane]) && is_finite(rhs[pitch + lane]);
      if (!is_in_range || peaks[lane] > real_part(ends.get(lane).limit)) suspect(lane);
    }
  }

 private:
  static constexpr bool has_spare = lanes > 1;

  /// An inner unknown is `rhs`, less `upper` times the next one, less `lower` times the first of
  /// the leaf (on the diagonal) or the one after the next (by rotations).
  struct Solved {
    V lower, upper, rhs;
  };
  /// The two equations that are not yet pivots, in the unknown to be eliminated and the next.
  struct Front {
    V p_here, p_next, p_rhs, q_here, q_rhs;
  };
  struct Turn {
    Rotation<V> first, second;
    Solved solved;
  };

  [[nodiscard]] SPILLWAY_KERNEL Row<V> row(int k, int lane) const {
    const int at = k * pitch + lane;
    return {load(lower + at), load(diagonal + at), load(upper + at), load(rhs + at)};
  }
  /// Gives the rows of a sweep. A lone lane reads each a step early, or it would wait for it.
  class Feed {
   public:
    SPILLWAY_KERNEL explicit Feed(const Leaves& leaves, int first = 2, int step = 1)
        : leaves_(leaves), step_(step) {
      if constexpr (lanes == 1) ahead_ = within(first);
    }
    SPILLWAY_KERNEL Row<V> operator()(int k, int lane) {
      if constexpr (lanes == 1) {
        const Row<V> own = ahead_;
        ahead_ = within(k + step_);
        return own;
      } else {
        return leaves_.row(k, lane);
      }
    }

   private:
    [[nodiscard]] SPILLWAY_KERNEL Row<V> within(int k) const {
      return leaves_.row(step_ > 0 ? std::min(k, leaves_.length - 1) : k, 0);
    }

    const Leaves& leaves_;
    int step_;
    Row<V> ahead_{};
  };

  SPILLWAY_KERNEL void keep(int k, int lane, const Solved& solved) const {
    const int at = k * pitch + lane;
    store(lower + at, solved.lower);
    store(upper + at, solved.upper);
    store(rhs + at, solved.rhs);
  }

  SPILLWAY_KERNEL void reduce_on_diagonal(Each<Link<V>>& links) const {
    struct Sweep {
      V top_first, top_here, top_rhs;
      /// Its `lower` is the first unknown's coefficient.
      Row<V> pivot;
    };
    Each<Sweep> sweeps;
    for_each_lane<lanes>([&](int lane) {
      const Row<V> top = row(0, lane);
      sweeps.set(lane, {top.diagonal, top.upper, top.rhs, row(1, lane)});
    });
    Feed feed(*this);
    for (int k = 2; k < length; ++k) {
      pace();
      for_each_lane<lanes>([&](int lane) {
        const Sweep s = sweeps.get(lane);
        const Row<V> next = feed(k, lane);
        const V inverse = reciprocal(s.pivot.diagonal);
        const Solved solved{s.pivot.lower * inverse, s.pivot.upper * inverse,
                            s.pivot.rhs * inverse};
        keep(k - 1, lane, solved);
        const V pivot = next.diagonal - next.lower * solved.upper;
        const bool is_sound = size_of(pivot) > least_pivot<V> * size_of(next.diagonal);
        sweeps.set(lane, {s.top_first - s.top_here * solved.lower,
                          -(s.top_here * solved.upper),
                          s.top_rhs - s.top_here * solved.rhs,
                          {-(next.lower * solved.lower), pivot, next.upper,
                           only_if(is_sound, next.rhs) - next.lower * solved.rhs}});
      });
    }
    for_each_lane<lanes>([&](int lane) {
      const Sweep s = sweeps.get(lane);
      const Row<V> top = row(0, lane);
      const Row<V>& p = s.pivot;
      links.set(lane,
                {Equation<V>{top.lower, s.top_first, s.top_here, V{}, s.top_rhs} * units[lane],
                 Equation<V>{V{}, p.lower, p.diagonal, p.upper, p.rhs} * units[lane]});
    });
  }

  /// Takes in the next row, and eliminates an unknown.
  SPILLWAY_KERNEL static Turn advance(Front& front, Row<V> next) {
    const auto first = Rotation<V>::of(front.p_here, front.q_here);
    V p_next = front.p_next;
    V p_rhs = front.p_rhs;
    V q_rhs = front.q_rhs;
    const V q_next = first.spread_first(p_next);
    first.apply(p_rhs, q_rhs);
    const auto second = Rotation<V>::to_pivot(V(first.length), next.lower);
    second.apply(p_next, next.diagonal);
    second.apply(p_rhs, next.rhs);
    const V p_far = second.spread_second(next.upper);
    front = {next.diagonal, next.upper, next.rhs, q_next, q_rhs};
    const Part<V> inverse = second.inverse_length;
    return {first, second, {p_far * inverse, p_next * inverse, p_rhs * inverse}};
  }

  SPILLWAY_KERNEL void reduce_by_rotations(Each<Link<V>>& links) const {
    struct Sweep {
      Front front;
      V p_before, p_first, q_before, q_first;
    };
    Each<Sweep> sweeps;
    for_each_lane<lanes>([&](int lane) {
      const Row<V> q = row(0, lane) * units[lane];
      const Row<V> p = row(1, lane) * units[lane];
      sweeps.set(lane,
                 {{p.diagonal, p.upper, p.rhs, q.upper, q.rhs}, V{}, p.lower, q.lower, q.diagonal});
    });
    Feed feed(*this);
    for (int k = 2; k < length; ++k) {
      pace();
      for_each_lane<lanes>([&](int lane) {
        Sweep s = sweeps.get(lane);
        // GCC would not vectorise this if it were const.
        Turn turn = advance(s.front, feed(k, lane) * units[lane]);
        turn.first.apply(s.p_before, s.q_before);
        turn.first.apply(s.p_first, s.q_first);
        const V before = turn.second.spread_first(s.p_before);
        const V first = turn.second.spread_first(s.p_first);
        if constexpr (has_spare) {
          keep(k - 1, lane, turn.solved);
          store(spare + (k - 1) * pitch + lane, s.p_before * turn.second.inverse_length);
          store(diagonal + (k - 1) * pitch + lane, s.p_first * turn.second.inverse_length);
        }
        sweeps.set(lane, {s.front, before, first, s.q_before, s.q_first});
      });
    }
    for_each_lane<lanes>([&](int lane) {
      const Sweep s = sweeps.get(lane);
      const Front& f = s.front;
      links.set(lane, {{s.q_before, s.q_first, f.q_here, V{}, f.q_rhs},
                       {s.p_before, s.p_first, f.p_here, f.p_next, f.p_rhs}});
    });
  }

  SPILLWAY_KERNEL void take_off_borders(const Each<Ends<V>>& ends) const {
    for (int at = pitch; at < (length - 1) * pitch; at += pitch) {
      for_each_lane<lanes>([&](int lane) {
        Ends<V> known = ends.get(lane);
        store(rhs + at + lane, load(rhs + at + lane) - load(spare + at + lane) * known.before -
                                   load(diagonal + at + lane) * known.first);
      });
    }
  }

  /// The same rotations again, with the known unknowns on the right-hand side.
  SPILLWAY_KERNEL void rotate_between(const Each<Ends<V>>& ends) const {
    Each<Front> fronts;
    for_each_lane<lanes>([&](int lane) {
      const Ends<V> known = ends.get(lane);
      const Row<V> q = row(0, lane) * units[lane];
      const Row<V> p = row(1, lane) * units[lane];
      fronts.set(lane, {p.diagonal, p.upper, p.rhs - p.lower * known.first, q.upper,
                        q.rhs - q.lower * known.before - q.diagonal * known.first});
    });
    Feed feed(*this);
    for (int k = 2; k < length; ++k) {
      pace();
      for_each_lane<lanes>([&](int lane) {
        Front front = fronts.get(lane);
        keep(k - 1, lane, advance(front, feed(k, lane) * units[lane]).solved);
        fronts.set(lane, front);
      });
    }
  }

  template <bool dominant>
  SPILLWAY_KERNEL void substitute_backwards(const Each<Ends<V>>& ends) const {
    struct Known {
      V next, other;
    };
    Each<Known> knowns;
    for_each_lane<lanes>([&](int lane) {
      const Ends<V> known = ends.get(lane);
      store(rhs + lane, known.first);
      store(rhs + (length - 1) * pitch + lane, known.last);
      knowns.set(lane, {known.last, dominant ? known.first : known.after});
    });
    Feed feed(*this, length - 2, -1);
    for (int k = length - 2; k > 0; --k) {
      for_each_lane<lanes>([&](int lane) {
        const Known known = knowns.get(lane);
        const Row<V> solved = feed(k, lane);
        const V x = solved.rhs - solved.lower * known.other - solved.upper * known.next;
        store(rhs + k * pitch + lane, x);
        knowns.set(lane, {x, dominant ? known.other : known.next});
      });
    }
  }
};

}  // namespace spillway::detail::tridiagonal
