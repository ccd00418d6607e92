#pragma once

#include <limits>
#include <memory>

#include "krylov/control.hpp"
#include "krylov/inverse.hpp"
#include "matrix/placed_matrix.hpp"

namespace spillway::detail {

/// What a method works on: it improves `correction`, from zero, towards the d of A d = r.
/// The solver scales r to a norm near 1, and adds d to x.
template <Scalar T>
struct System {
  Executor& executor;
  const PlacedMatrix<T>& matrix;
  /// Null without a preconditioner.
  const Inverse<T>* inverse;
  const SplitVector<T>& correction;
};

/// A Krylov method, as the loop sees it. Its constructor declares its buffers and its scalars.
class Iteration {
 public:
  Iteration() = default;
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;
  virtual ~Iteration() = default;

  /// Whether the correction must be zeroed before `start`.
  [[nodiscard]] virtual bool adds_to_correction() const { return true; }
  /// Resets the scalars. The starting residual is in place.
  virtual void start(const Control& control) = 0;
  /// Queues iteration k, counted from the start. It may be called for iterations past a halt.
  virtual void iterate(Index k) = 0;
  /// The first iteration that must not be queued before the next `settle`.
  [[nodiscard]] virtual Index horizon() const { return std::numeric_limits<Index>::max(); }
  /// After a halt, brings the correction up to date.
  virtual void settle() {}
  /// After `settle`, gets ready to go on from the host's copy of the scalars.
  virtual void resume() = 0;
};

template <Scalar T>
class Krylov : public Iteration {
 public:
  /// Where the solver writes r before `start`.
  [[nodiscard]] virtual const SplitVector<T>& starting_residual() const = 0;
};

template <Scalar T>
std::unique_ptr<Krylov<T>> make_cg(Layout& layout, const System<T>& system);
/// What `make_cg` gives for a real system whose preconditioner has a `float_form`.
template <Scalar T>
std::unique_ptr<Krylov<T>> make_mixed_cg(Layout& layout, const System<T>& system);
template <Scalar T>
std::unique_ptr<Krylov<T>> make_bicgstab(Layout& layout, const System<T>& system);
template <Scalar T>
std::unique_ptr<Krylov<T>> make_minres(Layout& layout, const System<T>& system);
template <Scalar T>
std::unique_ptr<Krylov<T>> make_gmres(Layout& layout, const System<T>& system, int restart);

}  // namespace spillway::detail
