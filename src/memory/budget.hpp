#pragma once

#include <string>

#include "spillway/plan.hpp"

namespace spillway::detail {

inline constexpr const char* budget_advice =
    "Raise the budget (--gpu-memory, --host-memory), free some memory, or use single precision.";

/// What a plan that does not fit needs, and what it may have.
[[nodiscard]] std::string shortage(const Plan& plan);

/// Fills in what follows from a plan's memory and budgets. The message is set if it does not fit.
void hold_against_budgets(Plan& plan);

}  // namespace spillway::detail
