#pragma once

#include "krylov/krylov.hpp"

namespace spillway::detail {

/// Whether the matrix is tridiagonal as it is numbered, or a periodic stencil on a line.
template <Scalar T>
[[nodiscard]] bool is_tridiagonal(const Outline<T>& outline);

/// The tridiagonal solver as a method that ends in one iteration, for a system of one segment. It
/// stops with `Stop::singular` at a pivot of zero.
template <Scalar T>
[[nodiscard]] std::unique_ptr<Krylov<T>> make_tridiagonal(Layout& layout, const System<T>& system);

}  // namespace spillway::detail
