#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spillway/report.hpp"

namespace spillway::cli {

enum class Exit : std::uint8_t {
  done = 0,
  not_solved = 1,
  bad_input = 2,
  does_not_fit = 3,
  device_fault = 4,
  cancelled = 130,
};

/// How a command ends: what it prints in either form, and its exit code.
struct Outcome {
  Exit exit = Exit::done;
  std::string text{};
  std::string json{};
  /// For standard error.
  std::string complaint{};
};

[[nodiscard]] Outcome outcome_of(const Report& report);
/// For several right-hand sides. `partial` is where x went, if not all of them were solved.
[[nodiscard]] Outcome outcome_of(const std::vector<Report>& reports,
                                 const std::optional<std::string>& partial = {});
[[nodiscard]] Outcome outcome_of(const Plan& plan);
[[nodiscard]] Outcome outcome_of(const Inspection& inspection, bool complex);
/// A failure that left no report. `refused` is the plan that did not fit, if there is one.
[[nodiscard]] Outcome failure(Exit exit, const std::string& message, const Plan* refused = nullptr);

/// Prints the outcome and returns the process's exit code.
[[nodiscard]] int deliver(const Outcome& outcome, bool json);

}  // namespace spillway::cli
