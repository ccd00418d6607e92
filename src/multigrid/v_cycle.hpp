#pragma once

#include <string>
#include <vector>

#include "krylov/inverse.hpp"
#include "multigrid/relaxation.hpp"
#include "multigrid/weigh.hpp"
#include "parallel/cells.hpp"
#include "parallel/map.hpp"

// The V-cycle (Trottenberg, Oosterlee and Schüller, "Multigrid", 2001), for any kind of level that
// has the members of `GridLevel`. It is symmetric and positive definite if the levels are.
namespace spillway::detail {

template <class Team, class Level>
using MatrixIn = typename Team::template Held<decltype(Level::A)>;

SPILLWAY_EITHER_SIDE
template <class Team, class Level>
SPILLWAY_KERNEL void smooth(const Team& team, const Level& level, LevelVectors v, int first_step) {
  for (int step = first_step; step < level.smoothing.steps; ++step) {
    const bool back = step % 2 != 0;
    level.for_each_row(team,
                       Relax<MatrixIn<Team, Level>>{level.A, level.smoothing.weights[step], v.f,
                                                    back ? v.spare : v.u, back ? v.u : v.spare});
  }
}

SPILLWAY_EITHER_SIDE
template <class Team, class Level>
SPILLWAY_KERNEL void find_residual(const Team& team, const Level& level, LevelVectors v) {
  level.for_each_row(team, Residual<MatrixIn<Team, Level>>{level.A, v.f, v.u, v.spare});
}

SPILLWAY_EITHER_SIDE
template <class Team, class Level>
SPILLWAY_KERNEL void hand_down(const Team& team, const Level& level, LevelVectors v) {
  if (level.coarse_f == nullptr) return;
  find_residual(team, level, v);
  level.restrict_residual(team, v.spare);
}

/// Smooths from zero, and hands the residual to the next level.
SPILLWAY_EITHER_SIDE
template <class Team, class Level>
SPILLWAY_KERNEL void descend(const Team& team, const Level& level, LevelVectors v) {
  const auto& weights = level.smoothing.weights;
  level.for_each_row(team,
                     FirstSteps<MatrixIn<Team, Level>>{level.A, weights[0], weights[1], v.f, v.u});
  smooth(team, level, v, 2);
  hand_down(team, level, v);
}

/// Adds the next level's solution, and smooths again.
SPILLWAY_EITHER_SIDE
template <class Team, class Level>
SPILLWAY_KERNEL void ascend(const Team& team, const Level& level, LevelVectors v) {
  if (level.coarse_u != nullptr) level.add_correction(team, v);
  smooth(team, level, v, 0);
}

template <class Level>
SPILLWAY_KERNEL LevelVectors vectors_of(const Level* levels, int depth, LevelVectors top) {
  if (depth == 0) return top;
  return {levels[depth - 1].coarse_f, levels[depth - 1].coarse_u, top.spare};
}

/// The cycle on the last levels, as one kernel.
template <class Level>
struct SmallLevels {
  const Level* levels;
  int count;
  LevelVectors top;

  SPILLWAY_EITHER_SIDE
  template <class Team>
  SPILLWAY_KERNEL void operator()(const Team& team) const {
    for (int at = 0; at < count; ++at) descend(team, levels[at], vectors_of(levels, at, top));
    for (int at = count - 1; at >= 0; --at) ascend(team, levels[at], vectors_of(levels, at, top));
  }
};

/// The vectors of a hierarchy, and its cycle. A subclass works out the levels.
template <class Level>
class VCycle : public FloatCycle {
 public:
  void apply(const SplitVector<float>& r, const SplitVector<float>& z, bool weighs) const override {
    const LevelVectors top{r.front().data(), z.front().data(), spare_.data()};
    std::vector<LevelVectors> vectors{top};
    for (int depth = 0; depth < large_; ++depth) {
      const Level& level = levels_[depth];
      const LevelVectors v = vectors.back();
      descend_from(level, v);
      vectors.push_back({level.coarse_f, level.coarse_u, parks_solution(level) ? v.u : v.spare});
    }
    if (const auto count = static_cast<int>(small_levels_.range().size()); count > 0) {
      run_in_small_team(executor_, SmallLevels<Level>{small_levels_.data(), count, vectors.back()});
    }
    for (int depth = large_ - 1; depth >= 0; --depth) {
      if (ascend_to(levels_[depth], vectors[depth], weighs && depth == 0 && !completes())) return;
    }
    if (completes()) complete(levels_.front(), top);
    if (weighs) map(executor_, WeighResidual{}, read(r), read(z));
  }

 protected:
  /// Up to here a step takes one block of the GPU less time than a launch would. It is also the
  /// most that `run_in_small_team` takes.
  static constexpr Index few_rows = 2048;

  /// `rows` holds each level's size, finest first. Levels of up to `most_small_rows` share a
  /// launch.
  VCycle(Layout& layout, Executor& executor, const std::vector<Index>& rows,
         Index most_small_rows = few_rows)
      : executor_(executor),
        spare_(layout.buffer<float>("multigrid work vector", {0, rows.front()}, place())),
        large_(static_cast<int>(
            std::ranges::count_if(rows, [=](Index count) { return count > most_small_rows; }))),
        small_levels_(layout.buffer<Level>("multigrid small levels", {0, std::ssize(rows) - large_},
                                           place())) {
    Packing packing;
    for (std::size_t depth = 1; depth < rows.size(); ++depth) {
      starts_.push_back({packing.add(rows[depth]), packing.add(rows[depth])});
    }
    coarse_vectors_ = layout.buffer<float>("multigrid coarse vectors", packing.range(), place());
  }

  /// Takes the levels, and gives them their vectors.
  void adopt(std::vector<Level> levels) {
    levels_ = std::move(levels);
    for (std::size_t depth = 0; depth < starts_.size(); ++depth) {
      levels_[depth].coarse_f = coarse_vectors_.data() + starts_[depth][0];
      levels_[depth].coarse_u = coarse_vectors_.data() + starts_[depth][1];
    }
    executor_.runtime().copy(small_levels_.data(), place(), levels_.data() + large_, on_host,
                             small_levels_.range().size() * Index{sizeof(Level)});
  }

  /// The two legs of a level that is not small. A subclass may have its own, for both or neither.
  virtual void descend_from(const Level& level, LevelVectors v) const {
    descend(DeviceTeam{executor_}, level, v);
  }
  /// Returns true if it has also run `WeighResidual`, which `may_weigh` allows.
  [[nodiscard]] virtual bool ascend_to(const Level& level, LevelVectors v,
                                       bool /*may_weigh*/) const {
    ascend(DeviceTeam{executor_}, level, v);
    return false;
  }

  /// Whether a level's solution waits between its legs in `spare`. The next levels then get its `u`
  /// as their spare vector.
  [[nodiscard]] virtual bool parks_solution(const Level& /*level*/) const { return false; }

  /// Whether `complete` has the last word on the solution.
  [[nodiscard]] virtual bool completes() const { return false; }
  virtual void complete(const Level& /*finest*/, LevelVectors /*v*/) const {}

  [[nodiscard]] Executor& executor() const { return executor_; }
  [[nodiscard]] Place place() const { return executor_.partition().front().place; }

 private:
  Executor& executor_;
  Buffer<float> spare_;
  int large_;
  Buffer<Level> small_levels_;
  Buffer<float> coarse_vectors_;
  std::vector<std::array<Index, 2>> starts_;
  std::vector<Level> levels_;
};

}  // namespace spillway::detail
