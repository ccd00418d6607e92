#include "solve/engine.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "amg/amg.hpp"
#include "ilu/ilu.hpp"
#include "multigrid/multigrid.hpp"
#include "tridiagonal/method.hpp"

namespace spillway::detail {

template <Scalar T>
Engine<T>::Engine(const Outline<T>& outline, const Options& options, const Recipe& recipe,
                  Partition partition, Place vectors)
    : executor_(options.context.runtime(), std::move(partition)),
      matrix_(layout_, executor_, outline, recipe.balanced),
      iterate_(layout_, matrix_, vectors),
      recipe_(recipe) {
  if (recipe.elimination) {
    auto factors =
        std::make_unique<Factors<T>>(layout_, matrix_, recipe.elimination, options.context);
    factors_ = factors.get();
    inverse_ = std::move(factors);
  } else if (recipe.diagonal) {
    inverse_ = make_diagonal_inverse(layout_, matrix_, *recipe.diagonal);
  } else if (recipe.preconditioner == Preconditioner::multigrid) {
    inverse_ = make_multigrid(layout_, matrix_);
  } else if (recipe.preconditioner == Preconditioner::ilu) {
    inverse_ = make_ilu(layout_, matrix_, recipe.method);
  } else if (recipe.preconditioner == Preconditioner::amg) {
    inverse_ = make_amg(layout_, matrix_, options.nodes, recipe.is_roomy);
  } else if (const Operator<T>* user = options.preconditioner.template inverse<T>()) {
    inverse_ = make_users_inverse(executor_, *user);
  }
  const System<T> system{executor_, matrix_, inverse_.get(), iterate_.correction()};
  if (recipe.method == Method::cg) {
    method_ = make_cg(layout_, system);
  } else if (recipe.method == Method::bicgstab) {
    method_ = make_bicgstab(layout_, system);
  } else if (recipe.method == Method::minres) {
    method_ = make_minres(layout_, system);
  } else if (recipe.method == Method::tridiagonal) {
    method_ = make_tridiagonal(layout_, system);
  } else {
    // It also refines the direct solver's answers, where it seldom needs more than a few steps.
    const int longest = recipe.method == Method::direct ? 6 : options.restart;
    const Index restart = std::clamp<Index>(outline.rows, 1, longest);
    method_ = make_gmres(layout_, system, static_cast<int>(restart));
  }
  executor_.declare_sums(layout_);
}

template <Scalar T>
void Engine<T>::set_up(const Matrix<T>& matrix, Remains<T> spent) {
  if (outline().rows == 0) return;
  Runtime& runtime = executor_.runtime();
  std::exception_ptr failure;
  try {
    arena_ = Arena(runtime, layout_, std::move(spent.arena));
  } catch (const Error&) {
    failure = std::current_exception();
  }
  runtime.communicator().agree(failure);
  if (!matrix_.has_entries() || recipe_.preconditioner == Preconditioner::Kind::user) {
    Arena::clear(runtime, layout_);
  }
  executor_.start();
  matrix_.load(matrix);
  iterate_.set_up(method_->starting_residual());
  if (factors_ != nullptr) factors_->factorise(matrix);
  if (inverse_ && spent.inverse && arena_.is_inherited()) inverse_->inherit(*spent.inverse);
  if (inverse_) inverse_->set_up();
  executor_.wait();
  arena_.end_setup();
}

template <Scalar T>
Index Engine<T>::longest_burst() const {
  if (!recipe_.is_lean()) return 1;
  // About a millisecond of memory traffic: looking at the scalars then costs under 1%.
  constexpr Index burst_bytes = Index{3} << 30;
  return burst_bytes / (10 * outline().rows * Index{sizeof(T)} +
                        (matrix_.recomputes() ? 0 : stored_bytes(outline())));
}

#define SPILLWAY_INSTANTIATE(T) template class Engine<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
