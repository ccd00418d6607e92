#include "solve/floating_parts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "direct/host_rows.hpp"
#include "matrix/placed_matrix.hpp"
#include "matrix/views.hpp"

namespace spillway::detail {
namespace {

/// Disjoint sets of rows, each named by its first. The *ground* comes before all rows, and is
/// joined to those that do not sum to zero.
class Parts {
 public:
  static constexpr Index ground = -1;

  explicit Parts(Index rows) : links_(rows + 1) { std::iota(links_.begin(), links_.end(), ground); }

  [[nodiscard]] Index first_of(Index row) {
    while (link(row) != row) row = link(row) = link(link(row));
    return row;
  }

  void join(Index one, Index other) {
    const auto [first, second] = std::minmax({first_of(one), first_of(other)});
    link(second) = first;
  }

 private:
  Index& link(Index row) { return links_[row + 1]; }

  std::vector<Index> links_;
};

template <Scalar T>
Parts find_parts(const Matrix<T>& matrix) {
  Parts parts(matrix.rows());
  visit_rows(matrix, [&](const auto& rows) {
    for (Index row = 0; row < matrix.rows(); ++row) {
      Wide<Number<T>> sum{};
      double size = 0;
      rows.for_each_entry(row, [&](Index column, Number<T> value) {
        sum += widen(value);
        size += magnitude(value);
        if (magnitude(value) > 0) parts.join(row, column);
      });
      if (exceeds_rounding<T>(sum, size)) parts.join(row, Parts::ground);
    }
  });
  return parts;
}

template <Scalar T>
struct Load {
  Double<T> sum{};
  Index rows = 0;
};

}  // namespace

template <Scalar T>
Index imbalance_bytes(const Outline<T>& outline, Place b_place) {
  const Index for_row = sizeof(Index) + sizeof(Load<T>) + (b_place == on_gpu ? sizeof(T) : 0);
  return for_row * (outline.rows + 1) + (outline.place == on_gpu ? stored_bytes(outline) : 0);
}

template <Scalar T>
Imbalance find_imbalance(const Matrix<T>& matrix, View<const T> b, double b_norm,
                         const Context& context) {
  Parts parts = find_parts(on_the_host(matrix, context));
  std::vector<T> copy(b.place() == on_gpu ? b.size() : 0);
  if (!copy.empty()) {
    context.runtime().copy(copy.data(), on_host, b.data(), on_gpu, b.size() * Index{sizeof(T)});
  }
  const T* const values = copy.empty() ? b.data() : copy.data();

  std::vector<Load<T>> loads(b.size());
  for (Index row = 0; row < b.size(); ++row) {
    const Index first = parts.first_of(row);
    if (first == Parts::ground) continue;
    loads[first].sum += Double<T>(values[row]) / b_norm;
    ++loads[first].rows;
  }
  Imbalance imbalance;
  double squares = 0;
  double greatest = 0;
  for (Index row = 0; row < b.size(); ++row) {
    if (loads[row].rows == 0) continue;
    const double square = std::norm(loads[row].sum) / static_cast<double>(loads[row].rows);
    squares += square;
    if (square > greatest) imbalance = {0, row, loads[row].rows};
    greatest = std::max(greatest, square);
  }
  imbalance.norm = std::sqrt(squares) * b_norm;
  return imbalance;
}

#define SPILLWAY_INSTANTIATE(T)                             \
  template Index imbalance_bytes(const Outline<T>&, Place); \
  template Imbalance find_imbalance(const Matrix<T>&, View<const T>, double, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
