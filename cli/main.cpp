#include <algorithm>
#include <new>
#include <string_view>

#include "spillway/solve.hpp"
#include "verbs.hpp"

namespace spillway::cli {
namespace {

Outcome run(int count, char** arguments, bool json) {
  try {
    const auto parsed = parse_arguments(count, arguments);
    if (const auto* help = std::get_if<std::string>(&parsed)) return {.text = *help, .json = *help};
    Monitor monitor(json);
    return perform(std::get<Request>(parsed), monitor);
  } catch (const NotSolved& error) {
    Outcome outcome = outcome_of(error.report());
    outcome.complaint = error.what();
    return outcome;
  } catch (const DoesNotFit& error) {
    return failure(Exit::does_not_fit, error.what(), error.plan());
  } catch (const std::bad_alloc&) {
    return failure(Exit::does_not_fit,
                   "the host ran out of memory; free some, or raise the process's limit.");
  } catch (const DeviceFault& error) {
    return failure(Exit::device_fault, error.what());
  } catch (const std::exception& error) {
    return failure(Exit::bad_input, error.what());
  }
}

}  // namespace
}  // namespace spillway::cli

int main(int count, char** arguments) {
  const bool json = std::any_of(arguments, arguments + count,
                                [](std::string_view word) { return word == "--json"; });
  return spillway::cli::deliver(spillway::cli::run(count, arguments, json), json);
}
