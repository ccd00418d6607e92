#pragma once

#include "solve/choice.hpp"

// What work costs, in seconds that are reckoned from counts and fixed rates. No clock is read, so
// the same call always makes the same choices.
namespace spillway::detail {

struct IterationCosts {
  /// One iteration of CG with Jacobi.
  double plain = 0;
  /// The recipe's own.
  double set_up = 0;
  double iteration = 0;
};

template <Scalar T>
[[nodiscard]] IterationCosts iteration_costs(const Outline<T>& outline, const Recipe& recipe,
                                             Place device);

/// Whether so many solves of a system that lies on the host should end sooner on the GPU, with the
/// copies counted, and starting CUDA if that is still to do.
template <Scalar T>
[[nodiscard]] bool gpu_pays(const Outline<T>& outline, const Options& options, const Recipe& recipe,
                            int solves);

}  // namespace spillway::detail
