#pragma once

#include <functional>

#include "spillway/vector.hpp"

namespace spillway {

/// The user's own square matrix or preconditioner, known only by its action.
template <Scalar T>
struct Operator {
  using Value = T;

  Index size = 0;
  /// Sets y = A x. Both lie at `place` and do not overlap. On the GPU it should launch on
  /// `Context::stream()` and need not wait; it may then be called a few more times than the solve
  /// has iterations. Whatever it throws reaches the caller of the solve.
  std::function<void(View<const T> x, View<T> y)> apply{};
  /// Where `apply` works, and therefore where the solve runs.
  Place place = on_host;
  /// Whether A equals its conjugate transpose, which lets `auto` choose CG or MINRES. A
  /// preconditioner that says so must be positive definite too.
  bool hermitian = false;
};

}  // namespace spillway
