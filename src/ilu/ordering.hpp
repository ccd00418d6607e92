#pragma once

#include <vector>

#include "ilu/sketch.hpp"
#include "memory/layout.hpp"

namespace spillway::detail::ilu {

/// The matrix as a graph on its rows, on the host.
struct Graph {
  Sketch sketch;
  /// The row whose pivot lies in each column. Null if pivots lie on the diagonal.
  const Node* row_of_column = nullptr;
  /// Marks the rows that are to follow the unmarked ones. It may be null.
  const std::uint8_t* is_deferred = nullptr;

  [[nodiscard]] Node row_of(Node column) const {
    return row_of_column != nullptr ? row_of_column[column] : column;
  }

  template <class Visit>
  void for_each_neighbour(Node row, const Visit& visit) const {
    sketch.for_each_column(row, [&](Node column) {
      if (const Node other = row_of(column); other != row) visit(other);
    });
  }
};

struct Sequence {
  std::vector<Stage> stages;
  /// The new number from which all rows are hubs.
  Index first_hub = 0;
};

/// Numbers rows by the wavefronts of the caller's order, which leaves the factors as they would be
/// in that order. Where there are too many to run one by one, they are dealt out to stages in
/// turn, so that only the entries between one round and the next change sides.
class Ordering {
 public:
  Ordering(Layout& layout, Index rows);

  /// Writes each row's new number, and the offsets of `Factors`.
  Sequence find(int threads, const Graph& graph, Node* numbers, Index* offsets) const;

 private:
  Buffer<Node> levels_;
  Buffer<Node> order_;
  Buffer<Node> counts_;
};

}  // namespace spillway::detail::ilu
