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

  [[nodiscard]] const Context& context() const {
    return other_context_ ? *other_context_ : options_.context;
  }
  [[nodiscard]] Plan plan() const { return plan_at(place_); }
  /// Throws what `solve_tridiagonal` does.
  void run() const;

 private:
  /// All that a run allocates, before it writes anything.
  struct Room {
    Place place;
    std::array<std::shared_ptr<void>, band_count + 1> copies{};
    std::shared_ptr<void> work{};
    std::shared_ptr<void> transit{};
  };

  [[nodiscard]] Place quicker_place() const;
  [[nodiscard]] Plan plan_at(Place place) const;
  [[nodiscard]] bool is_copied(int index, Place place) const;
  /// Whether x has gaps, which a copy straight into it would overwrite.
  [[nodiscard]] bool needs_transit(Place place) const;
  [[nodiscard]] Room allocate_at(Place place) const;
  [[nodiscard]] Room allocate() const;
  [[nodiscard]] Faults solve(const Room& room) const;
  [[noreturn]] void report(const Faults& faults, Place place) const;

  const Arrays<T>& arrays_;
  const TridiagonalOptions& options_;
  /// Set if the device names another GPU than the options' context does.
  std::optional<Context> other_context_;
  std::optional<MemorySize> gpu_memory_;
  Place place_ = on_host;
  bool may_move_ = false;
};

}  // namespace spillway::detail::tridiagonal
