#include "memory/budget.hpp"

#include <fmt/core.h>

namespace spillway::detail {
namespace {

// Measured on an H100 with CUDA 13. Smaller cards take less.
constexpr Index cuda_context_bytes = Index{526} << 20;

bool over(Index bytes, std::optional<Index> budget) { return budget && bytes > *budget; }

}  // namespace

std::string shortage(const Plan& plan) {
  const bool gpu = plan.device == "gpu" && over(plan.memory.gpu_bytes, plan.gpu_budget);
  const Index needed = gpu ? plan.memory.gpu_bytes : plan.memory.host_bytes;
  const Index allowed = (gpu ? plan.gpu_budget : plan.host_budget).value_or(0);
  const bool alike = format_bytes(needed) == format_bytes(allowed);
  const auto text = [&](Index bytes) {
    return alike ? fmt::format("{} bytes", bytes) : format_bytes(bytes);
  };
  return fmt::format("it needs {} of {} memory, and {} is allowed", text(needed),
                     gpu ? "GPU" : "host", text(allowed));
}

void hold_against_budgets(Plan& plan) {
  plan.gpu_context_bytes = plan.memory.gpu_bytes > 0 ? cuda_context_bytes : 0;
  plan.fits = !over(plan.memory.gpu_bytes, plan.gpu_budget) &&
              !over(plan.memory.host_bytes, plan.host_budget);
  if (!plan.fits)
    plan.message = fmt::format("this solve does not fit: {}. {}", shortage(plan), budget_advice);
}

}  // namespace spillway::detail
