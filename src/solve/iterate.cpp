#include "solve/iterate.hpp"

#include <string>
#include <utility>

#include "matrix/product.hpp"
#include "parallel/for_each.hpp"
#include "parallel/map.hpp"
#include "parallel/random_signs.hpp"
#include "solve/exact_residual.hpp"
#include "solve/iterate_steps.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

// The factor that brings a sum of squares back into range: 1 if it is there already.
double rescaling(double squares) {
  if (squares > 1e290) return 0x1p-600;
  return squares < 1e-270 ? 0x1p600 : 1;
}

template <Scalar T>
Wide<T> wide(std::complex<double> value) {
  return from_parts<Wide<T>>(value.real(), value.imag());
}

}  // namespace

template <Scalar T>
Iterate<T>::Iterate(Layout& layout, const PlacedMatrix<T>& matrix, Place callers_place)
    : matrix_(matrix), executor_(matrix.executor()), row_scales_(matrix.row_scales()) {
  const Outline<T>& outline = matrix.outline();
  const Partition& partition = executor_.partition();
  const auto declare_callers = [&](const char* name) {
    return layout.buffer<T>(name, {0, outline.rows}, callers_place, Lifetime::given);
  };
  x_ = {declare_callers("x")};
  b_ = {declare_callers("b")};
  if (partition.size() > 1 || partition.front().place != callers_place) {
    x_ = layout.vector<T>("copy of x", partition, Halo::with);
    b_ = layout.vector<T>("copy of b", partition);
  }
  work_ = layout.vector<T>("correction", partition, Halo::with);
}

template <Scalar T>
void Iterate<T>::set_up(const SplitVector<T>& spare) {
  matrix_scale_ = matrix_.outline().greatest_row_scale;
  // The rounding in a residual's sum comes from its large rows, and would swamp the small ones.
  if (matrix_.outline().columns_sum_to_zero && !matrix_.outline().has_even_rows()) {
    mean_row_scale_ =
        map(executor_, AddUp{1 / static_cast<double>(matrix_.outline().rows)}, read(row_scales_))
            .sum;
  }
  if (matrix_.has_entries()) return;
  const Buffer<T>& probe = work_.front();
  for_each(executor_.runtime(), probe.place(), probe.range(),
           RandomSigns<Number<T>>{numbers(probe.data())});
  matrix_.apply(work_, spare);
  matrix_scale_ = measure(spare).plain / std::sqrt(static_cast<double>(probe.range().size()));
  if (std::isnan(matrix_scale_))
    throw BadInput("the operator gives NaN or infinity for a finite x.");
}

template <Scalar T>
void Iterate<T>::load(View<const T> b, View<T> x, bool from_zero) {
  for (const Buffer<T>& part : b_) part.load(executor_.runtime(), b);
  for (const Buffer<T>& part : x_) {
    if (part.given() || !from_zero) part.load(executor_.runtime(), x);
  }
  x_is_unset_ = from_zero;
}

template <Scalar T>
void Iterate<T>::store(View<T> x) {
  if (x_is_unset_) executor_.zero(x_);
  for (std::size_t segment = 0; segment < x_.size(); ++segment) {
    const Range rows = executor_.partition()[segment].rows;
    executor_.runtime().copy(x.data() + rows.first, x.place(), x_[segment].origin() + rows.first,
                             x_[segment].place(), rows.size() * Index{sizeof(T)});
  }
  executor_.wait();
}

template <Scalar T>
void Iterate<T>::clear_correction() const {
  executor_.zero(work_);
}

// Almost always one pass. Only where the squares left the range does a second one follow.
template <Scalar T>
template <class Step, class... Operands>
Norms Iterate<T>::measure_after(const Step& step, const SplitVector<T>& result,
                                const Operands&... operands) const {
  using V = Number<T>;
  const auto run = [&]<class Change>(Measured<V, Change> measured, const auto&... arguments) {
    const auto launch = [&]<class... All>(const All&... all) {
      if constexpr ((std::is_same_v<All, Product<T>> || ...)) {
        return sweep_star(matrix_, all...);
      } else {
        return map(executor_, all...);
      }
    };
    if (row_scales_.empty()) return launch(measured, arguments...);
    return launch(MeasuredByRow<V, Change>{measured}, read(row_scales_), arguments...);
  };
  NormSums<V> totals = run(Measured<V, Step>{step}, operands...);
  const Measured<V, Unchanged> again{
      {}, rescaling(totals.plain), row_scales_.empty() ? 1 : rescaling(totals.scaled)};
  if (again.plain_factor != 1 || again.scaled_factor != 1) totals = run(again, read(result));

  const double nan = std::numeric_limits<double>::quiet_NaN();
  if (!std::isfinite(totals.plain)) return {nan, nan, {}};
  const double plain = std::sqrt(totals.plain) / again.plain_factor;
  const auto mean = totals.sum / static_cast<double>(matrix_.outline().rows) / again.plain_factor;
  return {
      plain,
      row_scales_.empty() ? plain / matrix_scale_ : std::sqrt(totals.scaled) / again.scaled_factor,
      {real_part(mean), imaginary_part(mean)}};
}

template <Scalar T>
Norms Iterate<T>::measure(const SplitVector<T>& vector) const {
  return measure_after(Unchanged{}, vector, read(vector));
}

template <Scalar T>
Norms Iterate<T>::measure_input(const SplitVector<T>& vector, const char* name) const {
  const Norms norms = measure(vector);
  if (std::isfinite(norms.plain)) return norms;
  FlaggedRows faulty;
  for (std::size_t segment = 0; segment < vector.size(); ++segment) {
    faulty.merge(reduce(executor_.runtime(), vector[segment].place(),
                        executor_.partition()[segment].rows,
                        FindNonFinite<Number<T>>{numbers(vector[segment].origin())}));
  }
  if (!faulty.any())
    throw BadInput(std::string("the norm of ") + name + " overflows; scale it down.");
  throw BadInput("element " + std::to_string(faulty.first) + " (counted from 0) of " + name +
                 " is NaN or infinite.");
}

template <Scalar T>
Norms Iterate<T>::measure_b() const {
  return measure_input(b_, "b");
}

template <Scalar T>
Norms Iterate<T>::measure_x() const {
  return measure_input(x_, "the starting x");
}

template <Scalar T>
Norms Iterate<T>::measure_correction() const {
  return measure(work_);
}

template <Scalar T>
std::optional<Conflict> Iterate<T>::find_conflict(double b_norm) const {
  if (!matrix_.outline().first_zero_row) return std::nullopt;
  FlaggedRows rows;
  for (std::size_t segment = 0; segment < b_.size(); ++segment) {
    const auto& scales = row_scales_[segment];
    rows.merge(
        reduce(executor_.runtime(), scales.place(), scales.range(),
               FindConflicts<Number<T>>{scales.origin(), numbers(b_[segment].origin()), b_norm}));
  }
  if (!rows.any()) return std::nullopt;
  return Conflict{rows.first, std::sqrt(rows.squares) * b_norm};
}

template <Scalar T>
Norms Iterate<T>::find_residual(bool exactly) const {
  if (!exactly && matrix_.recomputes()) {
    const SplitVector<T> not_kept;
    executor_.exchange_halos(x_);
    return measure_after(SubtractFrom<Number<T>>{}, work_, write(work_), read(b_),
                         product(x_, not_kept));
  }
  if (!exactly || !matrix_.has_entries()) {
    matrix_.apply(x_, work_);
    return measure_after(SubtractFrom<Number<T>>{}, work_, update(work_), read(b_));
  }
  find_exact_residual(matrix_, {x_, work_, 0, b_, work_});
  return measure(work_);
}

template <Scalar T>
Norms Iterate<T>::try_correction(double scale, const SplitVector<T>& spare) const {
  find_exact_residual(matrix_, {x_, work_, scale, b_, spare});
  const Norms norms = measure(spare);
  if (!matrix_.outline().columns_sum_to_zero) return norms;
  (void)write_shifted(spare, spare, 1, norms.mean, false);
  return measure(spare);
}

template <Scalar T>
double Iterate<T>::least_of_one_sign(bool x_is_zero, std::complex<double> direction) const {
  const SplitVector<T>& residual = x_is_zero ? b_ : work_;
  Span span;
  for (std::size_t segment = 0; segment < residual.size(); ++segment) {
    span.merge(
        reduce(executor_.runtime(), residual[segment].place(), executor_.partition()[segment].rows,
               FindSpan<Number<T>>{numbers(residual[segment].origin()), wide<T>(direction)}));
  }
  return std::max({0.0, span.least, -span.greatest});
}

template <Scalar T>
Norms Iterate<T>::drop_noise() const {
  return measure_after(DropNoise<Number<T>>{}, work_, update(work_), read(b_));
}

template <Scalar T>
double Iterate<T>::seed(const SplitVector<T>& r, bool x_is_zero, double scale,
                        std::complex<double> shift) const {
  const double squares = write_shifted(x_is_zero ? b_ : work_, r, scale, shift, matrix_.balanced());
  return matrix_.centred() ? matrix_.centre(r) : std::sqrt(squares);
}

template <Scalar T>
double Iterate<T>::write_shifted(const SplitVector<T>& from, const SplitVector<T>& to, double scale,
                                 std::complex<double> shift, bool balances) const {
  const AddShifted<Number<T>> step{scale, wide<T>(shift)};
  if (!balances && mean_row_scale_ == 0) return map(executor_, step, read(from), write(to)).y_y;
  return map(executor_, AddShiftedByRow<Number<T>>{step, mean_row_scale_, balances}, read(from),
             write(to), read(row_scales_))
      .y_y;
}

template <Scalar T>
double Iterate<T>::correct(double scale, std::complex<double> shift) {
  const AddShifted<Number<T>> step{scale, wide<T>(shift)};
  const double squares = std::exchange(x_is_unset_, false)
                             ? map(executor_, step, read(work_), write(x_)).y_y
                             : map(executor_, step, read(work_), update(x_)).y_y;
  return rescaling(squares) == 1 ? std::sqrt(squares) : measure(x_).plain;
}

#define SPILLWAY_INSTANTIATE(T) template class Iterate<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
