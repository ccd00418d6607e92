#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "spillway/plan.hpp"

namespace spillway {

enum class Status : std::uint8_t {
  /// ‖b − Ax‖₂ ≤ max(tolerance·‖b‖₂, absolute_tolerance), recomputed from the returned x. Where
  /// A's entries are known, the relative test also holds with each row divided by its largest.
  converged,
  /// The tolerance lies below what the scalar type can reach: the backward error is at rounding
  /// level, and a further step of refinement changes x by under 1%. It counts as success.
  at_precision_limit,
  /// The iteration limit, or stagnation, came first.
  not_converged,
  /// There is no solution, or none that the scalar type can tell from noise.
  singular,
  /// A method that the caller forced cannot go on.
  breakdown,
  /// The progress callback returned false.
  cancelled,
  /// One of several right-hand sides, or its guess, is not finite. A single one throws `BadInput`.
  bad_input,
};

[[nodiscard]] std::string_view name(Status status);
std::ostream& operator<<(std::ostream& stream, Status status);

/// One method's turn in a solve.
struct Attempt {
  Method method = Method::automatic;
  Preconditioner::Kind preconditioner = Preconditioner::none;
  std::string device;
  /// Why it was tried, such as "the system is small".
  std::string reason;
  /// What went wrong, such as "stagnated", or else the name of the status that it gave.
  std::string outcome;
  /// Its own.
  Index iterations = 0;
  /// Of the x that it left.
  double relative_residual = 0;
};

struct Report {
  Status status = Status::not_converged;
  /// Of all methods together. The direct solver counts each use of its factors.
  Index iterations = 0;
  /// ‖b − Ax‖₂/‖b‖₂ of the returned x; 0 where b is 0.
  double relative_residual = 0;
  /// The same with each row divided by its largest entry.
  double scaled_residual = 0;
  /// False where A was seen to be singular.
  bool unique = true;
  /// The method and preconditioner that ran last.
  Method method = Method::automatic;
  Preconditioner::Kind preconditioner = Preconditioner::none;
  /// "cpu" or "gpu".
  std::string device;
  int ranks = 1;
  /// Analysis, planning, allocation and copies of A. A `Solver` reports them with its next solve.
  double setup_seconds = 0;
  /// Everything else, up to the verified x. Neither counts starting CUDA or loading its kernels.
  double solve_seconds = 0;
  Memory memory;
  /// The running relative residual at the start and after each iteration.
  std::vector<double> history;
  /// Why the solve ended as it did, and which methods gave way to others. Often empty.
  std::string message;
  /// Every method that ran, in order.
  std::vector<Attempt> attempts;

  [[nodiscard]] bool succeeded() const {
    return status == Status::converged || status == Status::at_precision_limit;
  }
};

std::ostream& operator<<(std::ostream& stream, const Report& report);

}  // namespace spillway
