#include "direct/factors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "direct/estimate.hpp"

namespace spillway::detail {
namespace {

template <class T>
void bring_to_host(const Executor& executor, const SplitVector<T>& from, T* to) {
  for (std::size_t segment = 0; segment < from.size(); ++segment) {
    const Range rows = executor.partition()[segment].rows;
    executor.runtime().copy(to + rows.first, on_host, from[segment].origin() + rows.first,
                            from[segment].place(), rows.size() * Index{sizeof(T)});
  }
}

// Sums that are only rounding can still outweigh the least eigenvalues, and turn their sign.
template <class W>
void cancel_row_sums(HostRows<W>& rows) {
  for (int row = 0; row < rows.size(); ++row) {
    W rest{};
    W* diagonal = nullptr;
    for (int entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      if (rows.columns[entry] == row) {
        diagonal = &rows.values[entry];
      } else {
        rest += rows.values[entry];
      }
    }
    if (diagonal != nullptr) *diagonal = -rest;
  }
}

}  // namespace

template <Scalar T>
Factors<T>::Factors(Layout& layout, const PlacedMatrix<T>& matrix,
                    std::shared_ptr<const Elimination> elimination, Context context)
    : Inverse<T>(matrix.executor()),
      matrix_(matrix),
      elimination_(std::move(elimination)),
      context_(std::move(context)) {
  const Range rows{0, matrix.outline().rows};
  staged_ = layout.buffer<T>("vector for the factors", rows, on_host);
  ordered_ = layout.buffer<W>("vector in the factors' order", rows, on_host);
  layout.buffer<std::byte>(elimination_->is_complete() ? "factors, at most" : "factors, at least",
                           {0, static_cast<Index>(std::min(elimination_->bytes, 1e15))}, on_host,
                           Lifetime::library);
}

template <Scalar T>
void Factors<T>::factorise(const Matrix<T>& matrix) {
  try {
    HostRows<W> rows =
        reordered(gather_rows(on_the_host(matrix, context_), entry_count(matrix_.outline())),
                  elimination_->order);
    if (matrix_.outline().is_generator) cancel_row_sums(rows);
    scales_ = equilibrate(rows, elimination_->factoring == Factoring::ldlt);
    const bool is_careful = elimination_->rung == Rung::careful;
    if (!is_careful) result_ = factorise(rows);
    // A tiny pivot may be the fault of the scaling.
    if (is_careful || (is_lu(elimination_->factoring) && seem_singular() &&
                       !is_known_singular(matrix_.outline()))) {
      result_ = {};
      equilibrate_by_matching(rows, scales_);
      result_ = factorise(rows);
    }
    if (matrix_.balanced()) undo_balancing();
  } catch (const std::bad_alloc&) {
    throw DoesNotFit(fmt::format(
        "the host refused memory for the factors, which take up to {}. Free some, or state what "
        "there is (--host-memory).",
        format_bytes(static_cast<Index>(elimination_->bytes))));
  }
}

template <Scalar T>
auto Factors<T>::factorise(const HostRows<W>& rows) const -> Factorised<W> {
  const Outline<T>& outline = matrix_.outline();
  // Rounding gathers over the elimination, which is in double, and was in the entries already.
  const double gathered = 4 * epsilon_of<double> * std::clamp(rows.size(), 4, 1000);
  const Resolution resolution{.least_pivot = std::max(gathered, epsilon_of<T>),
                              .shift = std::pow(epsilon_of<T>, 0.75),
                              .is_known_singular = is_known_singular(outline),
                              .floats = outline.rows_sum_to_zero};
  switch (elimination_->factoring) {
    case Factoring::ldlt:
      return factorise_ldlt(rows, resolution);
    case Factoring::normal_equations:
      return factorise_normal_equations(rows, resolution);
    default:
      return factorise_lu(rows, *elimination_, resolution);
  }
}

// The method hands over each row divided by its largest entry.
template <Scalar T>
void Factors<T>::undo_balancing() {
  std::vector<Real<T>> row_scales(matrix_.outline().rows);
  bring_to_host(this->executor(), matrix_.row_scales(), row_scales.data());
  for (std::size_t k = 0; k < row_scales.size(); ++k) {
    scales_.rows[k] *= row_scales[elimination_->order[k]];
  }
}

template <Scalar T>
void Factors<T>::apply(const SplitVector<T>& r, const SplitVector<T>& z) const {
  const Executor& executor = this->executor();
  if (executor.halted()) return;
  const std::vector<int>& order = elimination_->order;
  T* const staged = staged_.data();
  const std::span<W> x(ordered_.data(), order.size());

  bring_to_host(executor, r, staged);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = W(staged[order[k]]) * scales_.rows[k];
  result_.factors->solve(x);
  W mean{};
  for (std::size_t k = 0; k < x.size(); ++k) mean += x[k] *= scales_.columns[k];
  // A constant in the null space would only take digits from the rest.
  mean = matrix_.outline().rows_sum_to_zero ? mean / static_cast<double>(x.size()) : W{};
  for (std::size_t k = 0; k < x.size(); ++k) staged[order[k]] = static_cast<T>(x[k] - mean);
  for (std::size_t segment = 0; segment < z.size(); ++segment) {
    const Range rows = executor.partition()[segment].rows;
    executor.runtime().copy(z[segment].origin() + rows.first, z[segment].place(),
                            staged + rows.first, on_host, rows.size() * Index{sizeof(T)});
  }
}

#define SPILLWAY_INSTANTIATE(T) template class Factors<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
