#include "spillway/tridiagonal.hpp"

#include "memory/budget.hpp"
#include "memory/checks.hpp"
#include "memory/strided.hpp"
#include "runtime/defaults.hpp"
#include "tridiagonal/job.hpp"

namespace spillway {
namespace {

using detail::tridiagonal::Arrays;
using detail::tridiagonal::Job;

/// Checking arrays of any shape takes as long as solving twenty rows, so this takes the plainest
/// case apart. It returns false, with nothing done, for any other and for any trouble.
template <Scalar T>
bool solve_short_vectors(detail::Bands<T> bands, const Strided<const T>& b, const Strided<T>& x,
                         const TridiagonalOptions& options) {
  namespace tridiagonal = detail::tridiagonal;
  const Index rows = b.extents()[0];
  if (rows < 1 || rows > tridiagonal::most_short_rows || options.periodic || options.axis < -1 ||
      options.axis > 0 || options.host_memory ||
      (options.device && options.device->kind() == Device::gpu))
    return false;
  const auto is_plain = [&](const auto& array, Index fewest) {
    return array.extents().size() == 1 && array.strides()[0] == 1 && array.place() == on_host &&
           array.data() != nullptr && array.extents()[0] >= fewest && array.extents()[0] <= rows;
  };
  const auto is_input = [&](const Strided<const T>& array, Index fewest) {
    return is_plain(array, fewest) &&
           ((&array == &b && b.data() == x.data()) ||
            !detail::overlap<T>({array.data(), array.extents()[0]}, {x.data(), rows}));
  };
  if (!is_plain(x, rows) || !is_input(b, rows) || !is_input(bands.diagonal, rows) ||
      !is_input(bands.lower, rows - 1) || !is_input(bands.upper, rows - 1))
    return false;
  return tridiagonal::try_short<detail::Number<T>>({rows,
                                                    {1, 1, 1},
                                                    false,
                                                    {{tridiagonal::lines_of(bands.lower, 0, rows),
                                                      {detail::numbers(bands.diagonal.data())},
                                                      {detail::numbers(bands.upper.data())},
                                                      {detail::numbers(b.data())}}},
                                                    {detail::numbers(x.data())}});
}

/// The extents of a b with one line for each matrix. Those that disagree are refused later.
template <Scalar T>
Axes extents_of_all(detail::Bands<T> bands, int row_axis) {
  Axes all = bands.diagonal.extents();
  for (const Axes& own : {bands.lower.extents(), bands.upper.extents()}) {
    const int rows = row_axis < 0 ? row_axis + own.size() : row_axis;
    if (own.size() == 1 || rows < 0 || rows >= own.size()) continue;
    if (all.size() == 1) {
      const Index count = std::exchange(all, own)[0];
      all[rows] = count;
    }
    for (int axis = 0; axis < std::min(own.size(), all.size()); ++axis) {
      if (axis != rows && all[axis] == 1) all[axis] = own[axis];
    }
  }
  return all;
}

/// Calls `solve(x)` for a new x like b, which a failure then holds.
template <Scalar T, class Solve>
Vector<T> solve_into_new(const Strided<const T>& b, const Context& context, const Solve& solve) {
  const Axes strides = detail::dense_strides(b.extents());
  Vector<T> x(detail::Unset{}, detail::footprint_of(b).count(), b.place(), context);
  try {
    solve(Strided<T>(x.data(), b.extents(), strides, x.place()));
  } catch (TridiagonalNotSolved& failure) {
    failure.keep(std::move(x));
    throw;
  }
  return x;
}

}  // namespace

TridiagonalNotSolved::TridiagonalNotSolved(Report report, std::vector<TridiagonalFault> faults)
    : NotSolved(std::move(report)),
      faults_(std::make_shared<const std::vector<TridiagonalFault>>(std::move(faults))) {}

template <Scalar T>
void detail::solve_tridiagonal(Bands<T> bands, const Strided<const T>& b, const Strided<T>& x,
                               const TridiagonalOptions& options) {
  if (solve_short_vectors(bands, b, x, options)) return;
  const Arrays<T> arrays(bands, b, x, options);
  tridiagonal::Job<T>(arrays, options).run();
}

template <Scalar T>
Vector<T> detail::solve_tridiagonal(Bands<T> bands, const Strided<const T>& b,
                                    const TridiagonalOptions& options) {
  return solve_into_new(b, context_for(options.device.value_or(Device::automatic), options.context),
                        [&](const Strided<T>& x) { solve_tridiagonal(bands, b, x, options); });
}

template <Scalar T>
Plan detail::plan_tridiagonal(Bands<T> bands, const Strided<const T>& b,
                              const TridiagonalOptions& options) {
  T unused{};
  const Arrays<T> arrays(
      bands, b, Strided<T>(&unused, b.extents(), dense_strides(b.extents()), b.place()), options);
  return tridiagonal::Job<T>(arrays, options).plan();
}

/// A long matrix is kept as it is. Tiles eliminate it again in less time than it would take to read
/// its factors, which are larger and must be applied one row after the other.
template <Scalar T>
struct TridiagonalFactors<T>::Kept {
  using Short = detail::tridiagonal::ShortFactors<detail::Number<T>>;

  TridiagonalOptions options;
  std::vector<Vector<T>> memory;
  std::vector<Strided<const T>> arrays;
  std::optional<Short> factors;

  [[nodiscard]] detail::Bands<T> bands() const { return {arrays[0], arrays[1], arrays[2]}; }

  void keep(const Strided<const T>& band, Place place) {
    detail::check_memory(
        options.context.runtime(),
        View<const T>(band.data(), detail::footprint_of(band).count(), band.place()), "a band");
    const detail::Range span = detail::footprint_of(band).span();
    const Vector<T>& copy = memory.emplace_back(
        View<const T>(band.data() + span.first, span.size(), band.place()), place, options.context);
    arrays.emplace_back(copy.data() - span.first, band.extents(), band.strides(), place);
  }
};

template <Scalar T>
TridiagonalFactors<T>::TridiagonalFactors(const Strided<const T>& lower,
                                          const Strided<const T>& diagonal,
                                          const Strided<const T>& upper,
                                          const TridiagonalOptions& options) {
  const Axes extents = extents_of_all<T>({lower, diagonal, upper}, options.axis);
  // A single matrix has its rows along its one axis, whichever axis of b they follow.
  TridiagonalOptions trial = options;
  if (extents.size() == 1) trial.axis = 0;
  trial.context = detail::context_for(options.device.value_or(Device::automatic), options.context);
  const Strided<const T> outline(diagonal.data(), extents, detail::dense_strides(extents),
                                 diagonal.place());
  Plan plan = detail::plan_tridiagonal<T>({lower, diagonal, upper}, outline, trial);
  const Place place = plan.device == "gpu" ? on_gpu : on_host;
  for (const auto* band : {&lower, &diagonal, &upper}) {
    if (band->place() != place) continue;
    const Index bytes = detail::footprint_of(*band).span().size() * Index{sizeof(T)};
    plan.memory.items.push_back({"copy of a band", bytes, place});
    (place == on_gpu ? plan.memory.gpu_bytes : plan.memory.host_bytes) += bytes;
  }
  detail::hold_against_budgets(plan);
  if (!plan.fits) throw DoesNotFit(plan);
  auto kept = std::make_shared<Kept>();
  kept->options = options;
  kept->options.context = trial.context;
  for (const auto* band : {&lower, &diagonal, &upper}) kept->keep(*band, place);

  Vector<T> zeros(detail::footprint_of(outline).count(), place, trial.context);
  const Strided<T> x(zeros, extents);
  const Strided<const T> b = x;
  const Arrays<T> arrays(kept->bands(), b, x, trial);
  Job<T>(arrays, trial).run();
  if (place == on_host && extents.size() == 1 && zeros.size() <= Kept::Short::most_rows)
    kept->factors.emplace(arrays.systems());
  kept_ = std::move(kept);
}

template <Scalar T>
void TridiagonalFactors<T>::solve(const Strided<const T>& b, const Strided<T>& x) const {
  const Arrays<T> arrays(kept_->bands(), b, x, kept_->options);
  if (kept_->factors && arrays.systems().count() == 1 && b.place() == on_host &&
      x.place() == on_host) {
    arrays.check_memory(kept_->options.context.runtime());
    if (kept_->factors->solve(arrays.systems())) return;
  }
  Job<T>(arrays, kept_->options).run();
}

template <Scalar T>
Vector<T> TridiagonalFactors<T>::solve(const Strided<const T>& b) const {
  return solve_into_new(b, kept_->options.context, [&](const Strided<T>& x) { solve(b, x); });
}

#define SPILLWAY_INSTANTIATE(T)                                                                 \
  template class TridiagonalFactors<T>;                                                         \
  template void detail::solve_tridiagonal(Bands<T>, const Strided<const T>&, const Strided<T>&, \
                                          const TridiagonalOptions&);                           \
  template Vector<T> detail::solve_tridiagonal(Bands<T>, const Strided<const T>&,               \
                                               const TridiagonalOptions&);                      \
  template Plan detail::plan_tridiagonal(Bands<T>, const Strided<const T>&,                     \
                                         const TridiagonalOptions&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
