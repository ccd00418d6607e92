#pragma once

#include "tridiagonal/arrays.hpp"
#include "tridiagonal/serial.hpp"

namespace spillway::detail::tridiagonal {

/// One call: where it runs, the memory that it takes there, and the copies.
template <Scalar T>
class Job {
 public:
  /// The arguments must outlive this.
  Job(const Arrays<T>& arrays, const TridiagonalOptions& options);

  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] const Context& context() const {
    return other_context_ ? *other_context_ : options_.context;
  }
  [[nodiscard]] Plan plan() const { return plan_at(place_); }
  /// Throws what `solve_tridiagonal` does.
  void run() const;

 private:
  [[nodiscard]] Place quicker_place() const;
  [[nodiscard]] Plan plan_at(Place place) const;
  [[nodiscard]] bool is_copied(int index, Place place) const;
  [[nodiscard]] Faults solve() const;
  [[noreturn]] void report(const Faults& faults) const;

  const Arrays<T>& arrays_;
  const TridiagonalOptions& options_;
  /// Set if the device names another GPU than the options' context does.
  std::optional<Context> other_context_;
  std::optional<MemorySize> gpu_memory_;
  Place place_ = on_host;
};

}  // namespace spillway::detail::tridiagonal
