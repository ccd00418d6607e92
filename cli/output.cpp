#include "output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>

namespace spillway::cli {
namespace {

using Json = nlohmann::ordered_json;

// Numbers that are not finite become null, and bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& object) {
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Printable>
std::string readable(const Printable& value) {
  std::ostringstream stream;
  stream << value;
  std::string text = stream.str();
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

Json to_json(const Memory& memory) {
  Json items = Json::array();
  for (const MemoryItem& item : memory.items) {
    items.push_back({{"name", item.name}, {"bytes", item.bytes}, {"place", name(item.place)}});
  }
  return {{"gpu_bytes", memory.gpu_bytes}, {"host_bytes", memory.host_bytes}, {"items", items}};
}

Json to_json(const std::vector<Attempt>& attempts) {
  Json list = Json::array();
  for (const Attempt& attempt : attempts) {
    list.push_back({{"method", name(attempt.method)},
                    {"preconditioner", name(attempt.preconditioner)},
                    {"device", attempt.device},
                    {"reason", attempt.reason},
                    {"outcome", attempt.outcome},
                    {"iterations", attempt.iterations},
                    {"relative_residual", attempt.relative_residual}});
  }
  return list;
}

Json to_json(std::optional<Index> budget) { return budget ? Json(*budget) : Json(); }

Json to_json(const Plan& plan) {
  return {{"fits", plan.fits},
          {"method", name(plan.method)},
          {"preconditioner", name(plan.preconditioner)},
          {"device", plan.device},
          {"memory", to_json(plan.memory)},
          {"gpu_budget", to_json(plan.gpu_budget)},
          {"host_budget", to_json(plan.host_budget)},
          {"gpu_context_bytes", plan.gpu_context_bytes},
          {"message", plan.message}};
}

Json to_json(const Report& report) {
  return {{"status", name(report.status)},
          {"iterations", report.iterations},
          {"relative_residual", report.relative_residual},
          {"scaled_residual", report.scaled_residual},
          {"unique", report.unique},
          {"method", name(report.method)},
          {"preconditioner", name(report.preconditioner)},
          {"device", report.device},
          {"ranks", report.ranks},
          {"setup_seconds", report.setup_seconds},
          {"solve_seconds", report.solve_seconds},
          {"memory", to_json(report.memory)},
          {"message", report.message},
          {"attempts", to_json(report.attempts)}};
}

// The worst column's report, with the totals and the peaks of all.
Report summary_of(const std::vector<Report>& reports) {
  const auto gravity = [](const Report& report) {
    if (report.status == Status::cancelled) return 3;
    if (!report.succeeded()) return 2;
    return report.status == Status::at_precision_limit ? 1 : 0;
  };
  Report whole = *std::ranges::max_element(reports, {}, gravity);
  whole.iterations = 0;
  whole.setup_seconds = whole.solve_seconds = 0;
  for (const Report& report : reports) {
    whole.iterations += report.iterations;
    whole.setup_seconds += report.setup_seconds;
    whole.solve_seconds += report.solve_seconds;
    whole.relative_residual = std::max(whole.relative_residual, report.relative_residual);
    whole.scaled_residual = std::max(whole.scaled_residual, report.scaled_residual);
    whole.unique = whole.unique && report.unique;
    whole.memory.gpu_bytes = std::max(whole.memory.gpu_bytes, report.memory.gpu_bytes);
    whole.memory.host_bytes = std::max(whole.memory.host_bytes, report.memory.host_bytes);
  }
  return whole;
}

Exit exit_of(const Report& report) {
  if (report.succeeded()) return Exit::done;
  if (report.status == Status::bad_input) return Exit::bad_input;
  return report.status == Status::cancelled ? Exit::cancelled : Exit::not_solved;
}

const char* status_of(Exit exit) {
  switch (exit) {
    case Exit::does_not_fit:
      return "does_not_fit";
    case Exit::device_fault:
      return "device_fault";
    case Exit::cancelled:
      return "cancelled";
    default:
      return "bad_input";
  }
}

void complain(const std::string& message) {
  const std::string line = "spillway: " + message + '\n';
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

Outcome outcome_of(const Report& report) {
  return {.exit = exit_of(report), .text = readable(report), .json = to_text(to_json(report))};
}

Outcome outcome_of(const std::vector<Report>& reports, const std::optional<std::string>& partial) {
  const Report whole = summary_of(reports);
  Json object = to_json(whole);
  std::string text;
  for (std::size_t column = 0; column < reports.size(); ++column) {
    const Report& report = reports[column];
    object["columns"].push_back(to_json(report));
    object["columns"].back().erase("memory");
    text += fmt::format("column {}: {}, residual {:.3g}{}{}\n", column, name(report.status),
                        report.relative_residual, report.succeeded() ? "" : "; ",
                        report.succeeded() ? "" : report.message);
  }
  if (partial) object["partial"] = *partial;
  return {.exit = exit_of(whole), .text = text + readable(whole), .json = to_text(object)};
}

Outcome outcome_of(const Plan& plan) {
  Outcome outcome = plan.fits ? Outcome{.json = to_text(to_json(plan))}
                              : failure(Exit::does_not_fit, plan.message, &plan);
  outcome.text = readable(plan);
  return outcome;
}

Outcome outcome_of(const Inspection& inspection, bool complex) {
  const Json facts{{"rows", inspection.rows},
                   {"columns", inspection.columns},
                   {"nonzeros", inspection.nonzeros},
                   {"field", complex ? "complex" : "real"},
                   {"symmetric", inspection.symmetric},
                   {"hermitian", inspection.hermitian},
                   {"structure", inspection.structure},
                   {"frobenius_norm", inspection.frobenius_norm},
                   {"sum", inspection.sum}};
  const char* symmetry = inspection.hermitian ? "Hermitian" : "not symmetric";
  if (inspection.symmetric) symmetry = "symmetric";
  return {.text = fmt::format("{} x {}, {}, {}\n"
                              "  structure       {}\n"
                              "  nonzeros        {}\n"
                              "  Frobenius norm  {}\n"
                              "  sum             {}\n",
                              inspection.rows, inspection.columns, complex ? "complex" : "real",
                              symmetry, inspection.structure, inspection.nonzeros,
                              inspection.frobenius_norm, inspection.sum),
          .json = to_text(facts)};
}

Outcome failure(Exit exit, const std::string& message, const Plan* refused) {
  Json object{{"status", status_of(exit)}};
  if (refused) object.update(to_json(*refused));
  object["message"] = message;
  return {.exit = exit, .json = to_text(object), .complaint = message};
}

int deliver(const Outcome& outcome, bool json) {
  const std::string& text = json ? outcome.json : outcome.text;
  Exit exit = outcome.exit;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    complain("cannot write to standard output: " + std::generic_category().message(errno) + '.');
    if (exit == Exit::done) exit = Exit::bad_input;
  }
  if (!outcome.complaint.empty()) complain(outcome.complaint);
  return static_cast<int>(exit);
}

}  // namespace spillway::cli
