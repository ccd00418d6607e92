#include "direct/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

#include "direct/factorisation.hpp"
#include "matrix/placed_matrix.hpp"
#include "parallel/number.hpp"

namespace spillway::detail {
namespace {

constexpr Index narrow_bandwidth = 8;
// Each part is this many times the last, so together they cost little beside the whole.
constexpr Index part_growth = 16;
constexpr Index smallest_part = 4096;
constexpr double most_indices = std::numeric_limits<int>::max();

Index first_part(Index rows) {
  Index part = rows;
  while (part / part_growth >= smallest_part) part /= part_growth;
  return part;
}

std::vector<int> natural_order(int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::uint64_t hash_of(const Graph& graph) {
  std::uint64_t hash = 0;
  for (int row = 0; row < graph.size(); ++row) {
    for (const int column : graph.row(row)) hash += mix_bits(Index{row} << 32 | column);
  }
  return hash;
}

// Nearly all of the diagonal is there, and most other entries have a mirror image.
bool suits_diagonal_pivots(const Graph& graph, const Graph& symmetric) {
  Index diagonal = 0;
  for (int row = 0; row < graph.size(); ++row) diagonal += std::ranges::count(graph.row(row), row);
  return 10 * diagonal >= Index{9} * graph.size() &&
         2 * (symmetric.entries() - graph.size()) <= 3 * (graph.entries() - diagonal);
}

}  // namespace

template <Scalar T>
bool is_narrow(const Outline<T>& outline) {
  if (!outline.stencil) {
    return outline.storage != Storage::user && outline.bandwidth <= narrow_bandwidth;
  }
  const Grid& grid = outline.stencil->grid;
  return std::ranges::all_of(outline.stencil->points, [&](const PointOutline<T>& point) {
    const auto step = [](int offset, Index extent) { return extent > 1 ? std::abs(offset) : 0; };
    const Index plane = step(point.dy, grid.ny) + grid.ny * step(point.dz, grid.nz);
    return step(point.dx, grid.nx) + grid.nx * plane <= narrow_bandwidth;
  });
}

template <Scalar T>
FillEstimate<T>::FillEstimate(Outline<T> outline, std::function<Matrix<T>()> source,
                              const Options& options)
    : outline_(std::move(outline)), source_(std::move(source)), context_(options.context) {
  if (options.host_memory) budget_ = options.host_memory->bytes();
}

template <Scalar T>
bool FillEstimate<T>::exceeds(const std::function<bool(const Elimination&)>& holds) {
  while (!is_hopeless() && !holds(*stage(Rung::quick).known)) {
    if (!refine(Rung::quick)) return false;
  }
  return true;
}

template <Scalar T>
std::shared_ptr<const Elimination> FillEstimate<T>::finish(Rung rung) {
  while (refine(rung)) continue;
  return stage(rung).known;
}

template <Scalar T>
void FillEstimate<T>::widen(Rung rung) {
  Elimination wider = *stage(rung).known;
  wider.fill.entries *= 4;
  stage(rung).known = priced(std::move(wider));
}

template <Scalar T>
void FillEstimate<T>::inherit(const FillEstimate& earlier) {
  if (earlier.outline_.hermitian == outline_.hermitian) inherited_ = earlier.stages_;
}

template <Scalar T>
typename FillEstimate<T>::Stage& FillEstimate<T>::stage(Rung rung) {
  Stage& found = stages_.at(static_cast<std::size_t>(rung));
  if (found.known) return found;
  Elimination least;
  least.rung = rung;
  least.factoring = outline_.hermitian ? Factoring::ldlt : Factoring::diagonal_lu;
  least.fill.entries = static_cast<double>(entry_count(outline_) + outline_.rows) / 2;
  const bool was_ordered = inherited_.at(static_cast<std::size_t>(rung)).hash != 0;
  found = {priced(std::move(least)),
           is_narrow(outline_) || was_ordered ? outline_.rows : first_part(outline_.rows)};
  return found;
}

template <Scalar T>
bool FillEstimate<T>::refine(Rung rung) {
  Stage& current = stage(rung);
  if (current.next_part == 0 || !fits(*current.known)) return false;
  const Matrix<T> matrix = on_the_host(source_(), context_);
  const Index rows = outline_.rows;
  if (2 * current.next_part > rows) {
    const Graph graph = gather_rows(matrix, entry_count(outline_));
    const Stage old = std::exchange(inherited_.at(static_cast<std::size_t>(rung)), {});
    current.hash = hash_of(graph);
    const bool is_same = old.hash != 0 && old.hash == current.hash;
    current.known = priced(is_same ? *old.known : eliminate(rung, graph));
    current.next_part = 0;
    return true;
  }
  // Fill grows at least in proportion to the unknowns, unless this part is the densest. Half of
  // that leaves room for a part that is.
  const auto part = static_cast<int>(current.next_part);
  Elimination scaled = eliminate(rung, gather_neighbourhood(matrix, part));
  const double parts = static_cast<double>(rows) / part / 2;
  scaled.order.clear();
  scaled.fill = {std::max(parts * scaled.fill.entries, current.known->fill.entries),
                 parts * scaled.fill.operations};
  current.known = priced(std::move(scaled));
  current.next_part *= part_growth;
  return true;
}

template <Scalar T>
Elimination FillEstimate<T>::eliminate(Rung rung, const Graph& graph) const {
  Elimination result;
  result.rung = rung;
  // A periodic stencil is narrow but for its corners, and fills in no more than twice as much.
  const bool keeps_order = is_narrow(outline_);
  if (rung == Rung::quick) {
    const Graph symmetric = symmetrised(graph);
    if (outline_.hermitian || (!keeps_order && suits_diagonal_pivots(graph, symmetric))) {
      result.factoring = outline_.hermitian ? Factoring::ldlt : Factoring::diagonal_lu;
      result.order = keeps_order ? natural_order(graph.size()) : minimum_degree_order(symmetric);
      result.fill = count_fill(symmetric, result.order);
      return result;
    }
  }
  const bool is_normal = rung == Rung::least_squares;
  result.factoring = is_normal ? Factoring::normal_equations : Factoring::column_lu;
  result.order = keeps_order ? natural_order(graph.size()) : column_order(graph);
  // One long row makes AᵀA dense, though LU seldom takes it as a pivot until the end.
  const auto long_row = static_cast<Index>(16 + 10 * std::sqrt(graph.size()));
  result.fill = count_column_fill(graph, result.order, is_normal ? graph.size() : long_row);
  for (int row = 0; row < graph.size() && !is_normal; ++row) {
    if (std::ssize(graph.row(row)) > long_row) result.fill.entries += graph.size();
  }
  return result;
}

template <Scalar T>
std::shared_ptr<const Elimination> FillEstimate<T>::priced(Elimination elimination) const {
  constexpr double value_bytes = sizeof(Double<T>);
  constexpr double entry_bytes = value_bytes + sizeof(int);
  const auto rows = static_cast<double>(outline_.rows);
  const auto entries = static_cast<double>(entry_count(outline_));
  const auto [fill, operations] = elimination.fill;
  const Factoring factoring = elimination.factoring;

  // L and U get room for pivots off the diagonal, for padding, and to grow in steps.
  double stored = fill;
  if (is_lu(factoring)) stored = (factoring == Factoring::diagonal_lu ? 4 : 3) * fill + 8 * rows;
  // AᴴA is held up to three times while it is formed, and has at most twice its factor's entries.
  if (factoring == Factoring::normal_equations) stored = 7 * fill;
  const double panel = is_lu(factoring) ? panel_width(elimination.fill, outline_.rows) : 0;
  elimination.factor_bytes = stored * entry_bytes;
  elimination.bytes = elimination.factor_bytes + 4 * (entries + rows) * entry_bytes +
                      rows * (128 + 4 * value_bytes + panel * (8 + 2 * value_bytes)) +
                      panel * 1024 * value_bytes +
                      static_cast<double>(outline_.place == on_gpu ? stored_bytes(outline_) : 0);
  elimination.is_countable =
      std::max(is_lu(factoring) ? 2 * fill : fill, 3 * (entries + rows)) + 8 * rows < most_indices;

  // Pivoting reaches about half of the bound that AᵀA gives.
  const double reached = factoring == Factoring::column_lu ? 0.5 : 1;
  const double arithmetic = is_complex<T> ? 3 : 1;
  elimination.seconds = 30e-9 * entries + (is_lu(factoring) ? 300e-9 : 100e-9) * rows +
                        (is_lu(factoring) ? 30e-9 : 8e-9) * reached * fill +
                        0.25e-9 * arithmetic * reached * reached * operations;
  elimination.solve_seconds = 2e-9 * arithmetic * (reached * fill + entries) + 20e-9 * rows;
  return std::make_shared<const Elimination>(std::move(elimination));
}

template <Scalar T>
bool FillEstimate<T>::fits(const Elimination& elimination) {
  if (!elimination.is_countable) return false;
  if (!budget_ && elimination.bytes <= static_cast<double>(always_free)) return true;
  if (!budget_) budget_ = context_.runtime().host().free_bytes();
  return elimination.bytes <= static_cast<double>(*budget_);
}

#define SPILLWAY_INSTANTIATE(T)               \
  template bool is_narrow(const Outline<T>&); \
  template class FillEstimate<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
