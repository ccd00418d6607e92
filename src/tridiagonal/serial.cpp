#include "tridiagonal/serial.hpp"

#include <mutex>

#include "runtime/threads.hpp"
#include "tridiagonal/band_lu.hpp"
#include "tridiagonal/both_ends.hpp"

namespace spillway::detail::tridiagonal {
namespace {

/// Calls `work(lu)` with a null pointer to the kind of factors that the systems need.
template <class V, class Work>
auto with_kind(const Systems<V>& all, const Work& work) {
  if (all.periodic) return work(static_cast<BandLu<V, true>*>(nullptr));
  return work(static_cast<BandLu<V, false>*>(nullptr));
}

/// A plainer cause than the one at which elimination stopped, if there is one.
template <class V>
[[gnu::cold]] Fault diagnose(const Systems<V>& all, Fault found) {
  const Position system = all.position_of(found.system);
  for (Index row = 0; row < all.rows; ++row) {
    bool is_zero = true;
    for (int band = 0; band < band_count; ++band) {
      if (row == all.missing_row(band)) continue;
      const V value = all.bands[band].of(system)[row * all.bands[band].row_stride];
      if (!is_finite(value))
        return {found.system, row,
                band == rhs_band ? Cause::rhs_not_finite : Cause::matrix_not_finite};
      is_zero = is_zero && (band == rhs_band || value == V{});
    }
    if (is_zero && found.cause != Cause::zero_row) found = {found.system, row, Cause::zero_row};
  }
  return found;
}

template <class Lu, class V>
std::optional<Fault> solve_one(const Systems<V>& all, Index number, void* memory) {
  const Position system = all.position_of(number);
  const bool writes = all.x.data != nullptr;
  if (writes && solve_from_both_ends(all, system)) return std::nullopt;
  auto* steps = static_cast<typename Lu::Step*>(memory);
  auto* y = reinterpret_cast<V*>(steps + Lu::step_count(all.rows));
  V* x = writes ? all.x.of(system) : nullptr;
  const auto attempt = [&](const Lu& lu, V* solution) {
    const Fault at_pivot{number, lu.factor(all, system, solution), Cause::zero_pivot};
    return at_pivot.row >= 0 ? at_pivot : Fault{number, lu.backward(solution), Cause::overflow};
  };
  const Lu lu(steps, all.rows);
  Fault fault = attempt(lu, y);
  // Scaled rows do better where it is they that differ in size, and at the ends of the range.
  const Part<V> error = fault.row < 0 ? lu.backward_error(all, system, y) : 2;
  if (error > 64 * epsilon<V> && (fault.row < 0 || fault.cause == Cause::overflow)) {
    V* other = y + Lu::step_count(all.rows);
    if (attempt(Lu(steps, all.rows, true), other).row < 0 &&
        lu.backward_error(all, system, other) < error) {
      y = other;
      fault.row = -1;
    }
  }
  if (fault.row < 0) {
    if (writes) lu.write(y, x, all.x.row_stride);
    return std::nullopt;
  }
  for (Index row = 0; row < all.rows && writes && !all.is_in_place(); ++row)
    x[row * all.x.row_stride] = V{};
  return diagnose(all, fault);
}

/// Returns false, with x untouched, if the solution is not finite.
template <class Lu, class V>
bool finish(const Lu& lu, V* y, const Systems<V>& one) {
  if (lu.backward(y) >= 0) return false;
  lu.write(y, one.x.data, one.x.row_stride);
  return true;
}

}  // namespace

template <class V>
Faults solve_serially(Runtime& runtime, const Systems<V>& all,
                      std::optional<std::span<const Index>> numbers) {
  constexpr Index rows_in_task = 1 << 13;
  constexpr Index stack_bytes = 16 << 10;
  const Index count = numbers ? std::ssize(*numbers) : all.count();
  const auto solve_some = [&](Range some) {
    return with_kind(all, [&]<class Lu>(Lu* /*kind*/) {
      const Index bytes =
          Lu::step_count(all.rows) * Index{sizeof(typename Lu::Step) + 2 * sizeof(V)};
      alignas(64) std::byte stack[stack_bytes];
      const std::shared_ptr<void> heap =
          bytes > stack_bytes ? runtime.host().allocate(bytes) : nullptr;
      Faults faults;
      for (Index at = some.first; at < some.last; ++at) {
        if (const auto fault =
                solve_one<Lu>(all, numbers ? (*numbers)[at] : at, heap ? heap.get() : stack))
          faults.push_back(*fault);
      }
      return faults;
    });
  };
  if (count * all.rows <= rows_in_task) return solve_some({0, count});

  const Index in_task = divide_up(rows_in_task, all.rows);
  Faults faults;
  std::mutex mutex;
  parallel_for(runtime.threads(), divide_up(count, in_task), [&](Index task) {
    const Faults some = solve_some({task * in_task, std::min(count, (task + 1) * in_task)});
    const std::scoped_lock lock(mutex);
    faults.insert(faults.end(), some.begin(), some.end());
  });
  return faults;
}

template <class V>
bool try_short(const Systems<V>& one) {
  if (solve_from_both_ends(one, {})) return true;
  using Lu = BandLu<V, false>;
  constexpr Index most_steps = 256;
  if (Lu::step_count(one.rows) > most_steps) return false;
  alignas(64) std::byte steps[most_steps * sizeof(typename Lu::Step)];
  alignas(64) std::byte memory[most_steps * sizeof(V)];
  const Lu lu(reinterpret_cast<typename Lu::Step*>(steps), one.rows);
  auto* y = reinterpret_cast<V*>(memory);
  return lu.factor(one, {}, y) < 0 && finish(lu, y, one);
}

template <class V>
ShortFactors<V>::ShortFactors(const Systems<V>& all) {
  with_kind(all, [&]<class Lu>(Lu* /*kind*/) {
    const auto steps = std::make_shared<typename Lu::Step[]>(Lu::step_count(all.rows));
    if (Lu(steps.get(), all.rows).factor(all, {}, nullptr) < 0) steps_ = steps;
  });
}

template <class V>
bool ShortFactors<V>::solve(const Systems<V>& all) const {
  return steps_ && with_kind(all, [&]<class Lu>(Lu* /*kind*/) {
           const Lu lu(static_cast<typename Lu::Step*>(steps_.get()), all.rows);
           alignas(V) std::byte memory[(most_rows + Lu::width) * sizeof(V)];
           auto* y = reinterpret_cast<V*>(memory);
           lu.forward(all.bands[rhs_band].data, all.bands[rhs_band].row_stride, y);
           return finish(lu, y, all);
         });
}

#define SPILLWAY_INSTANTIATE(T)                                       \
  template bool try_short(const Systems<Number<T>>&);                 \
  template class ShortFactors<Number<T>>;                             \
  template Faults solve_serially(Runtime&, const Systems<Number<T>>&, \
                                 std::optional<std::span<const Index>>);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
