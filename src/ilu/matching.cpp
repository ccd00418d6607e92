#include "ilu/matching.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace spillway::detail::ilu {
namespace {

constexpr Index wide_arrays = 3;
constexpr Index narrow_arrays = 6;
constexpr Index unreached = std::numeric_limits<Index>::max();
// The distance of a column from which no path leads to a free one. Searches pass it by.
constexpr Index dead_end = -1;

// A binary heap of columns, nearest first, that knows where each one is.
class Frontier {
 public:
  Frontier(const Index* distances, Node* heap, Node* places)
      : distances_(distances), heap_(heap), places_(places) {}

  [[nodiscard]] Index nearest() const { return size_ > 0 ? distances_[heap_[0]] : unreached; }
  void clear() { size_ = 0; }
  void push(Node column) { rise(column, size_++); }
  void bring_nearer(Node column) { rise(column, places_[column]); }

  Node pop() {
    const Node top = heap_[0];
    const Node last = heap_[--size_];
    Index place = 0;
    for (Index child = 1; child < size_; child = 2 * place + 1) {
      if (child + 1 < size_ && distances_[heap_[child + 1]] < distances_[heap_[child]]) ++child;
      put(heap_[child], std::exchange(place, child));
    }
    rise(last, place);
    return top;
  }

 private:
  void put(Node column, Index place) {
    heap_[place] = column;
    places_[column] = static_cast<Node>(place);
  }

  void rise(Node column, Index place) {
    while (place > 0 && distances_[heap_[(place - 1) / 2]] > distances_[column]) {
      put(heap_[(place - 1) / 2], place);
      place = (place - 1) / 2;
    }
    put(column, place);
  }

  const Index* distances_;
  Node* heap_;
  Node* places_;
  Index size_ = 0;
};

// An entry costs as much as its scaled logarithm lies below 0, so the scales are the dual
// variables.
struct Search {
  Sketch sketch;
  Index* row_scales;
  Index* column_scales;
  Index* distances;
  Node* row_of;
  Node* column_of;
  Node* reached_from;
  Node* reached;
  Frontier frontier;
  // `reached` starts with the dead columns, in the order of the searches that they failed.
  Index dead_count = 0;
  Index reached_count = 0;
  Index work = 0;
  Index shortest = unreached;
  Node free_column = no_node;

  [[nodiscard]] Index cost(Node row, Node column, LogSize size) const {
    return -(size + row_scales[row] + column_scales[column]);
  }

  void pair(Node row, Node column) const {
    row_of[column] = row;
    column_of[row] = column;
  }

  void pair_free_of_cost(bool diagonal_only) const {
    for (Node row = 0; row < sketch.rows; ++row) {
      sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
        if (diagonal_only && column != row) return;
        if (column_of[row] == no_node && row_of[column] == no_node && cost(row, column, size) == 0)
          pair(row, column);
      });
    }
  }

  void scan(Node row, Index distance) {
    work += sketch.slots(row);
    sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
      const Index through = distance + cost(row, column, size);
      if (distances[column] == dead_end || through >= std::min(shortest, distances[column])) return;
      const bool is_new = std::exchange(distances[column], through) == unreached;
      if (is_new) reached[reached_count++] = column;
      reached_from[column] = row;
      if (row_of[column] == no_node) {
        shortest = through;
        free_column = column;
      } else if (is_new) {
        frontier.push(column);
      } else {
        frontier.bring_nearer(column);
      }
    });
  }

  void augment_from(Node root) {
    frontier.clear();
    reached_count = dead_count;
    shortest = unreached;
    scan(root, 0);
    while (frontier.nearest() < shortest) {
      const Node column = frontier.pop();
      scan(row_of[column], distances[column]);
    }
    const bool found = shortest != unreached;
    for (const Node column : std::span(reached + dead_count, reached + reached_count)) {
      const Index slack = shortest - std::exchange(distances[column], found ? unreached : dead_end);
      if (!found) reached_from[column] = root;
      if (!found || slack <= 0) continue;
      column_scales[column] -= slack;
      row_scales[row_of[column]] += slack;
    }
    if (!found) {
      dead_count = reached_count;
      return;
    }
    row_scales[root] += shortest;
    for (Node column = free_column; column != no_node;) {
      const Node row = reached_from[column];
      const Node given_up = column_of[row];
      pair(row, std::exchange(column, given_up));
    }
  }

  // A dead column's distance sinks by as much as its largest entry exceeds 1.
  void note_excess(Node row) const {
    sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
      if (distances[column] > dead_end) return;
      distances[column] = std::min(distances[column], dead_end + cost(row, column, size));
    });
  }

  // Rows went on growing after columns had died. The rows of a failed search have entries only in
  // its own columns and in earlier ones', so each search is rescaled as a whole, the last first.
  void shrink_dead_columns() const {
    if (dead_count == 0) return;
    for (Node row = 0; row < sketch.rows; ++row) note_excess(row);
    for (Index last = dead_count, first = last; last > 0; last = first) {
      const Node root = reached_from[reached[last - 1]];
      Index excess = 0;
      for (; first > 0 && reached_from[reached[first - 1]] == root; --first) {
        excess = std::max(excess, dead_end - distances[reached[first - 1]]);
      }
      for (const Node column : std::span(reached + first, reached + last)) {
        column_scales[column] -= excess;
        row_scales[row_of[column]] += excess;
        note_excess(row_of[column]);
      }
      row_scales[root] += excess;
      note_excess(root);
    }
  }

  void pair_the_rest() const {
    for (Node row = 0, column = 0; row < sketch.rows; ++row) {
      if (column_of[row] != no_node) continue;
      while (row_of[column] != no_node) ++column;
      pair(row, column);
    }
  }
};

}  // namespace

Matching::Matching(Layout& layout, Index rows)
    : wide_(layout.buffer<Index>("ILU matching: distances", {0, wide_arrays * rows}, on_host,
                                 Lifetime::setup)),
      narrow_(layout.buffer<Node>("ILU matching: paths", {0, narrow_arrays * rows}, on_host,
                                  Lifetime::setup)) {}

const Node* Matching::find(const Sketch& sketch, LogSize* row_scales,
                           LogSize* column_scales) const {
  const Index rows = sketch.rows;
  const auto wide = [&](int array) { return wide_.data() + array * rows; };
  const auto narrow = [&](int array) { return narrow_.data() + array * rows; };
  Search search{sketch,    wide(0),   wide(1),
                wide(2),   narrow(0), narrow(1),
                narrow(2), narrow(3), Frontier(wide(2), narrow(4), narrow(5))};
  std::copy_n(row_scales, rows, search.row_scales);
  std::copy_n(column_scales, rows, search.column_scales);
  std::fill_n(search.distances, rows, unreached);
  std::fill_n(search.row_of, rows, no_node);
  std::fill_n(search.column_of, rows, no_node);

  search.pair_free_of_cost(true);
  search.pair_free_of_cost(false);
  const Index most_work = 200 * sketch.offsets[rows] + 10'000'000;
  for (Node row = 0; row < rows && search.work < most_work; ++row) {
    if (search.column_of[row] == no_node) search.augment_from(row);
  }
  search.shrink_dead_columns();
  search.pair_the_rest();

  const auto narrowed = [](Index scale) {
    constexpr Index widest = 4096 * octave;
    return static_cast<LogSize>(std::clamp(scale, -widest, widest));
  };
  std::transform(search.row_scales, search.row_scales + rows, row_scales, narrowed);
  std::transform(search.column_scales, search.column_scales + rows, column_scales, narrowed);
  return search.row_of;
}

}  // namespace spillway::detail::ilu
