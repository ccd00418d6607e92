#pragma once

#include <memory>
#include <utility>

#include "direct/factors.hpp"
#include "krylov/krylov.hpp"
#include "solve/choice.hpp"
#include "solve/iterate.hpp"

namespace spillway::detail {

/// What an engine leaves to the next: its memory, and a preconditioner that may be partly reused.
template <Scalar T>
struct Remains {
  Arena arena;
  std::unique_ptr<Inverse<T>> inverse;
};

/// One recipe on one partition: everything that a solve holds. Making it declares every buffer and
/// allocates none, which is how a plan is drawn up; `set_up` then allocates that very list.
template <Scalar T>
class Engine {
 public:
  Engine(const Outline<T>& outline, const Options& options, const Recipe& recipe,
         Partition partition, Place vectors);

  [[nodiscard]] Memory memory() const { return layout_.memory(); }
  /// `matrix` must outlive this. It uses the memory of `spent` if that fits. Throws `DoesNotFit`.
  void set_up(const Matrix<T>& matrix, Remains<T> spent = {});
  /// Ends this engine's use.
  [[nodiscard]] Remains<T> give_up() {
    const bool is_reusable = recipe_.preconditioner == Preconditioner::amg;
    return {std::move(arena_), is_reusable ? std::move(inverse_) : nullptr};
  }
  /// Whether its preconditioner was partly taken over from the last engine's.
  [[nodiscard]] bool is_inherited() const { return inverse_ && inverse_->is_inherited(); }

  [[nodiscard]] const Outline<T>& outline() const { return matrix_.outline(); }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] bool balanced() const { return matrix_.balanced(); }
  [[nodiscard]] PlacedMatrix<T>& matrix() { return matrix_; }
  [[nodiscard]] Executor& executor() { return executor_; }
  [[nodiscard]] Iterate<T>& iterate() { return iterate_; }
  [[nodiscard]] Krylov<T>& method() { return *method_; }
  /// Null unless the method is direct.
  [[nodiscard]] const Factors<T>* factors() const { return factors_; }
  /// The most iterations to queue on the card between two looks at the residual.
  [[nodiscard]] Index longest_burst() const;

 private:
  Layout layout_;
  Arena arena_;
  Executor executor_;
  PlacedMatrix<T> matrix_;
  Iterate<T> iterate_;
  std::unique_ptr<Inverse<T>> inverse_;
  Factors<T>* factors_ = nullptr;
  Recipe recipe_;
  std::unique_ptr<Krylov<T>> method_;
};

}  // namespace spillway::detail
