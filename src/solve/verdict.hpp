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
};

}  // namespace spillway::detail
