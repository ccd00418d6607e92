// Plans and reports as people read them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "spillway/report.hpp"

namespace spillway {
namespace {

std::string recipe(Method method, Preconditioner::Kind preconditioner, const std::string& device) {
  if (method == Method::direct) {
    return device == "gpu" ? "the direct solver, with its residuals on the GPU"
                           : "the direct solver on the CPU";
  }
  if (method == Method::tridiagonal)
    return fmt::format("the tridiagonal solver on the {}", device == "gpu" ? "GPU" : "CPU");
  std::string with = fmt::format(" with {}", name(preconditioner));
  if (preconditioner == Preconditioner::none) with = ", no preconditioner,";
  if (preconditioner == Preconditioner::Kind::user) with = " with the user's preconditioner";
  return fmt::format("{}{} on the {}", name(method), with, device == "gpu" ? "GPU" : "CPU");
}

std::string format_seconds(double seconds) {
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", 1000 * seconds)
                          : fmt::format("{:.2f} s", seconds);
}

}  // namespace

std::string_view name(Status status) {
  constexpr std::array names{"converged", "at_precision_limit", "not_converged", "singular",
                             "breakdown", "cancelled",          "bad_input"};
  return names.at(static_cast<std::size_t>(status));
}

std::ostream& operator<<(std::ostream& stream, Status status) { return stream << name(status); }
std::ostream& operator<<(std::ostream& stream, Method method) { return stream << name(method); }
std::ostream& operator<<(std::ostream& stream, Preconditioner::Kind kind) {
  return stream << name(kind);
}

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  std::size_t width = 14;
  for (const MemoryItem& item : plan.memory.items) width = std::max(width, item.name.size() + 2);
  const auto line = [&](const std::string& label, Index bytes, const std::string& note) {
    stream << fmt::format("{:<{}} {:>8}{}{}\n", label, width, format_bytes(bytes),
                          note.empty() ? "" : "  ", note);
  };
  const auto section = [&](Place place, const char* label, Index total,
                           std::optional<Index> budget) {
    if (total == 0) return;
    stream << '\n';
    line(label, total, budget ? "of " + format_bytes(*budget) + " allowed" : "");
    for (const MemoryItem& item : plan.memory.items) {
      if (item.place == place) line("  " + item.name, item.bytes, item.given ? "yours" : "");
    }
  };

  stream << recipe(plan.method, plan.preconditioner, plan.device)
         << (plan.fits ? ": fits" : ": does not fit") << '\n';
  if (plan.fits && !plan.message.empty()) stream << "This device, because " << plan.message << '\n';
  section(on_gpu, "GPU memory", plan.memory.gpu_bytes, plan.gpu_budget);
  if (plan.gpu_context_bytes > 0) {
    line("CUDA context", plan.gpu_context_bytes, "about; taken by the driver, outside the budget");
  }
  section(on_host, "Host memory", plan.memory.host_bytes, plan.host_budget);
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const Report& report) {
  stream << fmt::format("{} after {} iteration{} of {}\n", name(report.status), report.iterations,
                        report.iterations == 1 ? "" : "s",
                        recipe(report.method, report.preconditioner, report.device));
  stream << fmt::format("  residual  {:.3g} relative, {:.3g} with rows scaled\n",
                        report.relative_residual, report.scaled_residual);
  stream << fmt::format("  time      {} set-up, {} solve\n", format_seconds(report.setup_seconds),
                        format_seconds(report.solve_seconds));
  stream << "  memory    ";
  if (report.memory.gpu_bytes > 0) stream << format_bytes(report.memory.gpu_bytes) << " GPU, ";
  stream << format_bytes(report.memory.host_bytes) << " host\n";
  if (!report.unique && report.succeeded()) {
    stream << "  note      the matrix is singular, so this is one of many solutions.\n";
  }
  if (!report.message.empty()) stream << "  note      " << report.message << '\n';
  return stream;
}

}  // namespace spillway
