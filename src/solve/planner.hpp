#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "solve/engine.hpp"

namespace spillway::detail {

/// A system to plan for, and how much of it exists already. What exists is not free, so it counts
/// towards the default budgets.
template <Scalar T>
struct Job {
  Outline<T> outline;
  Dominance dominance;
  /// Where b and x lie. Empty if they are yet to be made on the plan's device.
  std::optional<Place> vectors;
  bool matrix_exists = true;
  int vectors_existing = 0;
  /// Of b and of x.
  Index columns = 1;
  /// How many solves are thought to share the set-up.
  int solves = 1;
  /// The buffers of an engine that will be freed before the new one is set up.
  Memory released;
  /// Tests cut the rows into segments with this, in place of the choice of a device.
  std::function<Partition(const Outline<T>&)> split;
};

template <Scalar T>
struct Planned {
  Plan plan;
  std::unique_ptr<Engine<T>> engine;
  /// Its place in the list of recipes.
  std::size_t recipe = 0;
};

template <Scalar T>
[[nodiscard]] Place device_of(const Planned<T>& planned) {
  return planned.plan.device == "gpu" ? on_gpu : on_host;
}

/// Fills in what `job` says of the matrix. Throws `BadInput` unless that is square and well formed.
template <Scalar T>
void analyse_system(const Matrix<T>& matrix, const Options& options, Job<T>& job);

/// Chooses the device and holds the recipe's buffers against the budgets. `options` are resolved.
template <Scalar T>
[[nodiscard]] Planned<T> make_plan(const Job<T>& job, const Options& options, const Recipe& recipe);

}  // namespace spillway::detail
