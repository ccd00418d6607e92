#include "tridiagonal/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "memory/budget.hpp"
#include "memory/strided.hpp"
#include "runtime/defaults.hpp"
#include "tridiagonal/batch.hpp"

namespace spillway::detail::tridiagonal {
namespace {

/// Up to this many rows, even a look at the environment would show in the time.
constexpr Index few_rows = 1024;

template <class T>
Index bytes_of(const Strided<const T>& array) {
  return footprint_of(array).span().size() * Index{sizeof(T)};
}

TridiagonalFault describe(Index system, Index row, Cause cause) {
  constexpr std::array causes{"the matrix holds NaN or infinity", "b holds NaN or infinity",
                              "the row is zero", "the pivot is zero", "the solution overflows"};
  const bool is_input = cause == Cause::matrix_not_finite || cause == Cause::rhs_not_finite;
  return {system, row, is_input ? Status::bad_input : Status::singular,
          causes.at(static_cast<std::size_t>(cause))};
}

}  // namespace

template <Scalar T>
Job<T>::Job(const Arrays<T>& arrays, const TridiagonalOptions& options)
    : arrays_(arrays), options_(options) {
  const Systems<Number<T>>& systems = arrays.systems();
  const bool is_slight =
      systems.rows * systems.count() <= few_rows && arrays[rhs_band].place() == on_host;
  Device device = Device::automatic;
  if (options.device || !is_slight) device = options.device ? *options.device : default_device();
  if (device.number()) other_context_ = context_for(device, options.context);
  place_ = device.kind() == Device::gpu ? on_gpu : on_host;
  may_move_ = device.kind() == Device::automatic;
  if (may_move_ && !is_slight) place_ = quicker_place();
  if (place_ == on_host) return;
  gpu_memory_ = options.gpu_memory ? options.gpu_memory : default_gpu_memory();
  if (may_move_ && gpu_memory_ && !plan().fits) place_ = on_host;
}

// A core of the CPU is slower than the bus only for memory that needs no staging.
template <Scalar T>
Place Job<T>::quicker_place() const {
  if (arrays_[rhs_band].place() == on_gpu) return on_gpu;
  Runtime& runtime = context().runtime();
  constexpr double bus_rate = 45e9;
  constexpr double staged_rate = 10e9;
  constexpr double core_rate = 18e9;
  constexpr double waiting_seconds = 80e-6;
  const Systems<Number<T>>& systems = arrays_.systems();
  const auto bytes = static_cast<double>(5 * systems.rows * systems.count() * Index{sizeof(T)});
  double on_cpu = bytes / std::min(core_rate * runtime.threads(), 60e9);
  double on_card = waiting_seconds;
  if (!runtime.gpu_started() || on_cpu < on_card) return on_host;
  for (int index = 0; index <= Arrays<T>::x_index; ++index) {
    const Strided<const T>& array = arrays_[index];
    const auto moved = static_cast<double>(bytes_of(array));
    if (array.place() == on_gpu) {
      on_cpu += moved / staged_rate;
    } else if (moved > 0) {
      on_card += moved / (runtime.gpu().holds(array.data()) ? bus_rate : staged_rate);
    }
  }
  return on_card < on_cpu ? on_gpu : on_host;
}

template <Scalar T>
bool Job<T>::is_copied(int index, Place place) const {
  return arrays_[index].place() != place && !(index == Arrays<T>::x_index && arrays_.is_in_place());
}

template <Scalar T>
Plan Job<T>::plan_at(Place place) const {
  Plan plan;
  plan.method = Method::tridiagonal;
  plan.device = place == on_gpu ? "gpu" : "cpu";
  const auto add = [&](std::string name, Index bytes, Place where, bool given) {
    if (bytes > 0) plan.memory.items.push_back({std::move(name), bytes, where, given});
    (where == on_gpu ? plan.memory.gpu_bytes : plan.memory.host_bytes) += bytes;
  };
  for (int index = 0; index < Arrays<T>::x_index + (arrays_.is_in_place() ? 0 : 1); ++index) {
    const Index bytes = bytes_of(arrays_[index]);
    add(array_names[index], bytes, arrays_[index].place(), true);
    if (is_copied(index, place))
      add(fmt::format("copy of {}", array_names[index]), bytes, place, false);
  }
  if (const auto& x = arrays_[Arrays<T>::x_index]; needs_transit(place))
    add("x in transit", bytes_of(x), x.place(), false);
  add("links and outcomes", work_bytes(arrays_.systems(), place), place, false);
  if (options_.host_memory) plan.host_budget = options_.host_memory->bytes();
  if (gpu_memory_ && place == on_gpu) plan.gpu_budget = gpu_memory_->bytes();
  hold_against_budgets(plan);
  return plan;
}

template <Scalar T>
bool Job<T>::needs_transit(Place place) const {
  const Footprint x = footprint_of(arrays_[Arrays<T>::x_index]);
  return arrays_[Arrays<T>::x_index].place() != place && x.span().size() > x.count();
}

template <Scalar T>
auto Job<T>::allocate_at(Place place) const -> Room {
  Runtime& runtime = context().runtime();
  Room room{place};
  for (int index = 0; index <= Arrays<T>::x_index; ++index) {
    if (is_copied(index, place))
      room.copies[index] = runtime.backend(place).allocate(bytes_of(arrays_[index]));
  }
  room.work = runtime.backend(place).allocate(work_bytes(arrays_.systems(), place));
  const Strided<const T>& x = arrays_[Arrays<T>::x_index];
  if (needs_transit(place)) room.transit = runtime.backend(x.place()).allocate(bytes_of(x));
  return room;
}

template <Scalar T>
auto Job<T>::allocate() const -> Room {
  try {
    return allocate_at(place_);
  } catch (const DoesNotFit&) {
    if (place_ == on_host || !may_move_ || !plan_at(on_host).fits) throw;
    return allocate_at(on_host);
  }
}

template <Scalar T>
Faults Job<T>::solve(const Room& room) const {
  Runtime& runtime = context().runtime();
  Systems<Number<T>> systems = arrays_.systems();
  for (int index = 0; index <= Arrays<T>::x_index; ++index) {
    if (!room.copies[index]) continue;
    const Strided<const T>& array = arrays_[index];
    const Index first = footprint_of(array).span().first;
    Number<T>* origin = static_cast<Number<T>*>(room.copies[index].get()) - first;
    if (index == Arrays<T>::x_index || (index == rhs_band && arrays_.is_in_place()))
      systems.x.data = origin;
    if (index == Arrays<T>::x_index) {
      if (room.transit) runtime.zero(origin + first, room.place, bytes_of(array));
      continue;
    }
    runtime.copy(origin + first, room.place, array.data() + first, array.place(), bytes_of(array));
    systems.bands[index].data = origin + (systems.bands[index].data - numbers(array.data()));
  }
  Faults faults = solve_batch(runtime, room.place, systems, room.work.get());

  const Strided<const T>& x = arrays_[Arrays<T>::x_index];
  if (x.place() == room.place) return faults;
  const Index first = footprint_of(x).span().first;
  Number<T>* back =
      room.transit ? static_cast<Number<T>*>(room.transit.get()) - first : arrays_.systems().x.data;
  runtime.copy(back + first, x.place(), systems.x.data + first, room.place, bytes_of(x));
  if (room.transit) copy_into_x(runtime, x.place(), arrays_.systems(), back);
  return faults;
}

template <Scalar T>
void Job<T>::run() const {
  if (gpu_memory_ || options_.host_memory) {
    if (const Plan planned = plan(); !planned.fits) throw DoesNotFit(planned);
  }
  if (place_ == on_gpu) (void)context().runtime().gpu();
  arrays_.check_memory(context().runtime());
  if (arrays_.systems().rows == 0 || arrays_.systems().count() == 0) return;
  const Room room = allocate();
  if (const Faults faults = solve(room); !faults.empty()) report(faults, room.place);
}

template <Scalar T>
void Job<T>::report(const Faults& faults, Place place) const {
  std::vector<TridiagonalFault> named;
  for (const Fault& fault : faults)
    named.push_back(describe(arrays_.callers_number(fault.system), fault.row, fault.cause));
  std::ranges::sort(named, {}, &TridiagonalFault::system);
  const TridiagonalFault& first = named.front();
  const Index count = arrays_.systems().count();
  Report report;
  report.status = first.status;
  report.relative_residual = report.scaled_residual = std::numeric_limits<double>::quiet_NaN();
  report.unique = first.status != Status::singular;
  report.method = Method::tridiagonal;
  report.device = place == on_gpu ? "gpu" : "cpu";
  report.message = fmt::format("in row {} (counted from 0), {}.", first.row, first.cause);
  if (count == 1 && first.status == Status::bad_input) throw BadInput(report.message);
  if (count > 1) {
    report.message = fmt::format("{} of {} systems were solved. System {} was not: {}",
                                 count - std::ssize(named), count, first.system, report.message);
  }
  throw TridiagonalNotSolved(std::move(report), std::move(named));
}

#define SPILLWAY_INSTANTIATE(T) template class Job<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
