#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "spillway/options.hpp"

namespace spillway::cli {

enum class Verb : std::uint8_t { solve, plan, inspect, generate };

/// What the command line asks for.
struct Request {
  Verb verb = Verb::solve;
  /// A file or a gallery name.
  std::string system;
  /// A file, "ones" or "random".
  std::optional<std::string> rhs;
  std::optional<std::string> guess;
  std::optional<std::string> out;
  std::optional<std::string> coordinates;
  std::optional<std::string> near_null_vectors;
  bool single_precision = false;
  Options options;
};

/// The request, or the text that `--help` or `--version` asks for. Throws `BadInput`.
[[nodiscard]] std::variant<Request, std::string> parse_arguments(int count, char** arguments);

}  // namespace spillway::cli
