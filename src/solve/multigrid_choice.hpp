#pragma once

#include <optional>

#include "solve/choice.hpp"

// When the two kinds of multigrid can be used, and when `auto` tries them.
namespace spillway::detail {

/// These two throw `BadInput`, with the reason, unless it can be used.
template <Scalar T>
void require_multigrid(const Outline<T>& outline);
template <Scalar T>
void require_amg(const Outline<T>& outline);

/// What geometric multigrid must show to stay. Empty if it is not worth trying.
template <Scalar T>
[[nodiscard]] std::optional<Trial> multigrid_trial(const Outline<T>& outline);

/// Whether it lies on a grid, with no waves, phases or constraints to spoil a cycle.
template <Scalar T>
[[nodiscard]] bool is_plain_diffusion(const Outline<T>& outline);

/// Whether its grid seems to hold several unknowns a node, which geometric multigrid would mix.
template <Scalar T>
[[nodiscard]] bool seems_interleaved(const Outline<T>& outline);

template <Scalar T>
[[nodiscard]] bool amg_can_run(const Outline<T>& outline);
template <Scalar T>
[[nodiscard]] bool amg_helps(const Outline<T>& outline, Dominance dominance);

}  // namespace spillway::detail
