#pragma once

#include "tridiagonal/arithmetic.hpp"
#include "tridiagonal/systems.hpp"

// A run of rows reaches the unknowns before and after it. Eliminating all of its own but the first
// and the last leaves two equations in those four: a *link*. Two neighbouring links merge into one,
// and so on up a tree. By rotations, the whole is a QR factorisation of the matrix with its columns
// reordered (after Wright, "Stable parallel algorithms for two-point boundary value problems",
// 1992). It is backward stable, and no pivot is zero unless the whole matrix is singular.
namespace spillway::detail::tridiagonal {

template <class V>
struct Equation {
  V before, first, last, after, rhs;

  SPILLWAY_KERNEL Equation operator*(Part<V> factor) const {
    return {before * factor, first * factor, last * factor, after * factor, rhs * factor};
  }
};

/// Its equations are in their system's unit: see `unit_of`.
template <class V>
struct Link {
  Equation<V> top, bottom;
  /// The size of the largest right-hand side of its rows. It is a V so that this holds nothing
  /// else.
  V load{};
};

/// The values of a link's unknowns.
template <class V>
struct Ends {
  V before, first, last, after;
  /// The size past which an unknown suggests a singular matrix; or 0 if the system is doubtful.
  V limit;

  [[nodiscard]] SPILLWAY_KERNEL bool are_sound() const { return real_part(limit) != 0; }
  [[nodiscard]] SPILLWAY_KERNEL V residual_of(const Equation<V>& equation) const {
    return equation.rhs - equation.before * before - equation.first * first - equation.last * last -
           equation.after * after;
  }
};

/// What gives the two unknowns that a merge eliminates, once those at its ends are known.
template <class V>
struct Joint {
  Equation<V> left, right;
  /// The right unknown's coefficient in the left one's equation.
  V coupling;
};

/// An equation of two links at once.
template <class V>
struct Joined {
  V left, right;
  Equation<V> rest;

  SPILLWAY_KERNEL static Joined of_left(const Equation<V>& e) {
    return {e.last, e.after, {e.before, e.first, V{}, V{}, e.rhs}};
  }
  SPILLWAY_KERNEL static Joined of_right(const Equation<V>& e) {
    return {e.before, e.first, {V{}, V{}, e.last, e.after, e.rhs}};
  }
};

template <class V>
SPILLWAY_KERNEL void rotate(const Rotation<V>& rotation, Equation<V>& one, Equation<V>& other) {
  rotation.apply(one.before, other.before);
  rotation.apply(one.first, other.first);
  rotation.apply(one.last, other.last);
  rotation.apply(one.after, other.after);
  rotation.apply(one.rhs, other.rhs);
}

template <class V>
SPILLWAY_KERNEL Joint<V> merge_by_rotations(Link<V>& left, const Link<V>& right) {
  using Row = Joined<V>;
  Row rows[4]{Row::of_left(left.top), Row::of_left(left.bottom), Row::of_right(right.top),
              Row::of_right(right.bottom)};
  const auto clear_left = [](const Rotation<V>& rotation, Row& one, Row& other) {
    one.left = V(rotation.length);
    rotation.apply(one.right, other.right);
    rotate(rotation, one.rest, other.rest);
  };
  clear_left(Rotation<V>::of(rows[0].left, rows[1].left), rows[0], rows[1]);
  clear_left(Rotation<V>::of(rows[2].left, rows[3].left), rows[2], rows[3]);
  const auto first = Rotation<V>::to_pivot(rows[0].left, rows[2].left);
  clear_left(first, rows[0], rows[2]);

  const auto between = Rotation<V>::of(rows[1].right, rows[3].right);
  rotate(between, rows[1].rest, rows[3].rest);
  const auto second = Rotation<V>::to_pivot(V(between.length), rows[2].right);
  rotate(second, rows[1].rest, rows[2].rest);
  left = {rows[2].rest, rows[3].rest};
  return {rows[0].rest * first.inverse_length, rows[1].rest * second.inverse_length,
          rows[0].right * first.inverse_length};
}

/// For links whose inner equations are dominant rows of a tridiagonal matrix.
template <class V>
SPILLWAY_KERNEL Joint<V> merge_on_diagonal(Link<V>& left, const Link<V>& right) {
  const Equation<V>& u = left.bottom;
  const Equation<V>& v = right.top;
  const V u_inverse = reciprocal(u.last);
  const V coupling = u.after * u_inverse;
  const V u_first = u.first * u_inverse;
  const V u_rhs = u.rhs * u_inverse;
  const V pivot = v.first - v.before * coupling;
  const V v_inverse = reciprocal(pivot);
  const V v_first = -(v.before * u_first) * v_inverse;
  const V v_last = v.last * v_inverse;
  const bool is_sound = (size_of(u.last) > least_pivot<V>)&(size_of(pivot) > least_pivot<V>);
  const V v_rhs = only_if(is_sound, v.rhs - v.before * u_rhs) * v_inverse;

  const auto eliminate = [&](const Joined<V>& row) {
    const V factor = row.right - row.left * coupling;
    const Equation<V>& e = row.rest;
    return Equation<V>{e.before, e.first - row.left * u_first - factor * v_first,
                       e.last - factor * v_last, e.after,
                       e.rhs - row.left * u_rhs - factor * v_rhs};
  };
  left = {eliminate(Joined<V>::of_left(left.top)), eliminate(Joined<V>::of_right(right.bottom))};
  return {{V{}, u_first, V{}, V{}, u_rhs}, {V{}, v_first, v_last, V{}, v_rhs}, coupling};
}

/// `left` becomes the link of both.
template <class V>
SPILLWAY_KERNEL Joint<V> merge(Link<V>& left, const Link<V>& right) {
  const Equation<V>& u = left.bottom;
  const Equation<V>& v = right.top;
  const bool is_easy = (size_of(u.before) + size_of(v.after) == 0) &
                       dominates(u.last, u.first, u.after) & dominates(v.first, v.before, v.last);
  const Part<V> load = std::max(real_part(left.load), real_part(right.load));
  const Joint<V> joint = is_easy ? merge_on_diagonal(left, right) : merge_by_rotations(left, right);
  left.load = load;
  return joint;
}

/// Solves the link of a whole system. Its last unknown also comes before it, and its first after
/// it, with coefficients of zero unless it is periodic.
template <class V>
SPILLWAY_KERNEL Ends<V> close(const Link<V>& link, Index rows) {
  const Part<V> least = least_pivot<V> + rounding_of<V>(rows);
  const auto rotation = Rotation<V>::to_pivot(link.top.first + link.top.after,
                                              link.bottom.first + link.bottom.after, least);
  V coupling = link.top.last + link.top.before;
  V pivot = link.bottom.last + link.bottom.before;
  V top_rhs = link.top.rhs;
  V bottom_rhs = link.bottom.rhs;
  rotation.apply(coupling, pivot);
  rotation.apply(top_rhs, bottom_rhs);
  const V last = only_if(size_of(pivot) > least, bottom_rhs) * reciprocal(pivot);
  const V first = (top_rhs - coupling * last) * rotation.inverse_length;
  const Part<V> limit = real_part(link.load) / least_pivot<V> + std::numeric_limits<Part<V>>::min();
  return {last, first, last, first, V(is_finite(first) ? limit : 0)};
}

/// A place in a tree. It holds a link, then perhaps the joint of that link's merge with the one on
/// its left, and on the way down the ends.
template <class V>
union Node {
  Link<V> link;
  Joint<V> joint;
  Ends<V> ends;

  SPILLWAY_KERNEL Node() : link() {}
};

/// How far a tree goes with its links.
enum class Stage : std::uint8_t {
  /// They are part of a system. It merges them into one.
  reduce,
  /// They are a whole system, which it solves.
  solve,
  /// They are part of a system, whose ends are now known.
  substitute,
};

/// Where a tree's merged links go, or its ends come from.
template <class V>
struct Crown {
  Stage stage;
  /// Of a whole system.
  Index rows;
  Outcomes outcomes;
  Index first_system;
  /// Unless the stage is `solve`: a node for each system, `stride` apart.
  Node<V>* above;
  Index stride;

  SPILLWAY_KERNEL void operator()(Node<V>& root, int system) const {
    if (stage == Stage::reduce) {
      above[system * stride].link = root.link;
    } else if (stage == Stage::substitute) {
      root.ends = above[system * stride].ends;
    } else {
      root.ends = close(root.link, rows);
      outcomes.note(first_system + system,
                    root.ends.are_sound() ? Outcome::solved : Outcome::doubtful);
    }
  }
};

/// The links of a few systems. `team.for_each(count, work)` calls `work(i, system)` for each i
/// below the count, and returns when all have.
template <class V>
struct Tree {
  Node<V>* nodes;
  int links;
  int systems;
  /// So many of the last bits of a link's number are mixed with those above, which keeps links that
  /// lie a power of two apart in different banks of the GPU's shared memory.
  int mixed_bits = 0;

  [[nodiscard]] SPILLWAY_KERNEL Node<V>& at(int link, int system) const {
    const int above = link >> mixed_bits;
    return nodes[(link ^ ((above ^ (above >> mixed_bits)) & ((1 << mixed_bits) - 1))) * systems +
                 system];
  }

  /// Leaves the link of all in the first place.
  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void merge_all(const Team& team) const {
    for (int level = 0; links > 1 << level; ++level)
      team.for_each(pairs_at(level), Merge{*this, level});
  }

  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void put_on(const Team& team, const Crown<V>& crown) const {
    team.for_each(1, [&](int /*link*/, int system) { crown(at(0, system), system); });
  }

  /// From the ends of all, this leaves each link's own in its place.
  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void split_all(const Team& team) const {
    int level = 0;
    while (links > 1 << level) ++level;
    while (level-- > 0) team.for_each(pairs_at(level), Split{*this, level});
  }

  /// Those three in turn, as far as the stage goes. `team.await(stage)` returns when the crown may
  /// be used.
  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void run(const Team& team, const Crown<V>& crown) const {
    merge_all(team);
    team.await(crown.stage);
    put_on(team, crown);
    if (crown.stage != Stage::reduce) split_all(team);
  }

 private:
  [[nodiscard]] SPILLWAY_KERNEL int pairs_at(int level) const {
    return (links + (1 << level) - 1) >> (level + 1);
  }

  struct Merge;
  struct Split;
};

template <class V>
struct Tree<V>::Merge {
  Tree tree;
  int level;

  SPILLWAY_KERNEL void operator()(int pair, int system) const {
    Node<V>& left = tree.at(2 * pair << level, system);
    Node<V>& right = tree.at((2 * pair + 1) << level, system);
    Link<V> link = left.link;
    right.joint = merge(link, Link<V>(right.link));
    left.link = link;
  }
};

template <class V>
struct Tree<V>::Split {
  Tree tree;
  int level;

  SPILLWAY_KERNEL void operator()(int pair, int system) const {
    Ends<V>& left = tree.at(2 * pair << level, system).ends;
    Node<V>& right = tree.at((2 * pair + 1) << level, system);
    const Ends<V> ends = left;
    const V right_first = ends.residual_of(right.joint.right);
    const V left_last = ends.residual_of(right.joint.left) - right.joint.coupling * right_first;
    left.last = left_last;
    left.after = right_first;
    right.ends = {left_last, right_first, ends.last, ends.after, ends.limit};
  }
};

}  // namespace spillway::detail::tridiagonal
