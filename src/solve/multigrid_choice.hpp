#pragma once

#include <optional>

#include "solve/choice.hpp"

// When geometric multigrid can be used, and when `auto` tries it.
namespace spillway::detail {

/// Throws `BadInput`, with the reason, unless it can be used.
template <Scalar T>
void require_multigrid(const Outline<T>& outline);

/// What it must show to stay. Empty if it is not worth trying.
template <Scalar T>
[[nodiscard]] std::optional<Trial> multigrid_trial(const Outline<T>& outline);

}  // namespace spillway::detail
