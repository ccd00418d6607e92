#pragma once

#include "arguments.hpp"
#include "monitor.hpp"
#include "output.hpp"

namespace spillway::cli {

/// Carries out the request. Throws what the library does.
[[nodiscard]] Outcome perform(const Request& request, Monitor& monitor);

}  // namespace spillway::cli
