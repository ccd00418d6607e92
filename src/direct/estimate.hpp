#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "direct/elimination.hpp"
#include "matrix/analysis.hpp"
#include "spillway/options.hpp"

namespace spillway::detail {

/// Asking how much memory is free takes longer than a solve that needs less than this.
inline constexpr Index always_free = Index{16} << 20;

/// Whether all entries lie so near the diagonal that the matrix needs no ordering.
template <Scalar T>
[[nodiscard]] bool is_narrow(const Outline<T>& outline);

/// What factorising a matrix would take, found no more closely than a question needs: from its
/// sizes, then from ever larger parts of it, and last from an ordering of the whole. It gives up as
/// soon as a part shows that the whole is over the host's budget.
template <Scalar T>
class FillEstimate {
 public:
  /// `source` is called only when the entries are needed.
  FillEstimate(Outline<T> outline, std::function<Matrix<T>()> source, const Options& options);

  /// Whether `holds` is true of the quick rung's cost, or its factors do not fit. It must stay true
  /// as the figures grow.
  [[nodiscard]] bool exceeds(const std::function<bool(const Elimination&)>& holds);
  /// Whether what is known so far shows that no factors fit.
  [[nodiscard]] bool is_hopeless() { return !fits(*stage(Rung::quick).known); }
  /// It is complete unless it is over the budget.
  [[nodiscard]] std::shared_ptr<const Elimination> finish(Rung rung);
  /// Gives factors that outgrew their ceiling a higher one.
  void widen(Rung rung);
  /// Takes over the orders of an earlier matrix, if this one proves to have its pattern.
  void inherit(const FillEstimate& earlier);

 private:
  struct Stage {
    std::shared_ptr<const Elimination> known;
    /// The unknowns of the part to be ordered next.
    Index next_part = 0;
    /// Of the pattern that the order was made for.
    std::uint64_t hash = 0;
  };

  Stage& stage(Rung rung);
  /// Returns false if there is no more to learn.
  bool refine(Rung rung);
  [[nodiscard]] Elimination eliminate(Rung rung, const Graph& graph) const;
  [[nodiscard]] std::shared_ptr<const Elimination> priced(Elimination elimination) const;
  [[nodiscard]] bool fits(const Elimination& elimination);

  Outline<T> outline_;
  std::function<Matrix<T>()> source_;
  Context context_;
  std::optional<Index> budget_;
  std::array<Stage, 3> stages_;
  std::array<Stage, 3> inherited_;
};

}  // namespace spillway::detail
