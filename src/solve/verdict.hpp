#pragma once

#include <cstdint>
#include <string>

#include "spillway/report.hpp"

namespace spillway::detail {

/// Whether a recipe that failed is worth another turn.
enum class Retry : std::uint8_t { never, if_factors_fail, with_more_room };

/// How one method's turn ended.
struct Verdict {
  Status status = Status::converged;
  std::string message{};
  /// What went wrong, if another method might do better; null if the status is final.
  const char* fault = nullptr;
  Retry retry = Retry::never;
  /// Whether A was seen to be singular, though it may have solutions.
  bool met_zero_pivot = false;
};

}  // namespace spillway::detail
