#pragma once

#include "multigrid/grid_legs.hpp"
#include "multigrid/v_cycle.hpp"
#include "parallel/wavefront.hpp"

#ifdef __CUDACC__
#include "multigrid/held_smoothing.cuh"
#endif

namespace spillway::detail {

/// The cycle on `GridLevel`s. It runs each leg as one pass or one launch where that pays. The
/// simulated card never does, so that tests can hold those legs to the plain ones.
template <class Level>
class GridCycle : public VCycle<Level> {
 protected:
  using Plain = VCycle<Level>;
  using Plain::executor;
  using Plain::place;
  using Plain::Plain;

  [[nodiscard]] bool parks_solution([[maybe_unused]] const Level& level) const override {
#ifdef SPILLWAY_CUDA
    if (on_real_card()) return gpu::ColumnLegs<Level>::suit(level);
#endif
    return false;
  }

  void descend_from(const Level& level, LevelVectors v) const override {
#ifdef SPILLWAY_CUDA
    if (parks_solution(level)) return on_card(NoStep{}, gpu::ColumnLegs<Level>::descend, level, v);
    if (runs_jointly(level)) return on_card(NoStep{}, gpu::JointLegs<Level>::descend, level, v);
#endif
    if (!run_as_wavefront(level, [&](const auto& team) { descend(team, level, v); })) {
      Plain::descend_from(level, v);
    }
  }

  [[nodiscard]] bool ascend_to(const Level& level, LevelVectors v, bool may_weigh) const override {
#ifdef SPILLWAY_CUDA
    if (parks_solution(level)) {
      using Legs = gpu::ColumnLegs<Level>;
      const bool weighs =
          may_weigh && Legs::can_weigh(executor().runtime().gpu(), level, executor().sum_room(0));
      weighs ? on_card(WeighResidual{}, Legs::ascend, level, v, true)
             : on_card(NoStep{}, Legs::ascend, level, v, false);
      return weighs;
    }
    if (runs_jointly(level)) {
      on_card(NoStep{}, gpu::JointLegs<Level>::ascend, level, v);
      return false;
    }
#endif
    if (run_as_wavefront(level, [&](const auto& team) { ascend(team, level, v); })) return false;
    return Plain::ascend_to(level, v, may_weigh);
  }

  [[nodiscard]] bool on_real_card() const {
    return place() == on_gpu && !executor().runtime().gpu().simulated();
  }
  [[nodiscard]] int threads() const { return executor().runtime().threads(); }

 private:
#ifdef SPILLWAY_CUDA
  [[nodiscard]] bool runs_jointly(const Level& level) const {
    return on_real_card() && gpu::JointLegs<Level>::suit(executor().runtime().gpu(), level);
  }

  template <class Step, class Leg, class... Arguments>
  void on_card(const Step& step, const Leg& leg, const Arguments&... arguments) const {
    executor().run(step, [&](std::size_t /*segment*/, const Launch& launch) {
      leg(executor().runtime().gpu(), launch, arguments...);
    });
  }
#endif

  /// Returns false, having done nothing, if that does not suit the level.
  template <class Program>
  [[nodiscard]] bool run_as_wavefront(const Level& level, const Program& program) const {
    if (place() != on_host || !cpu::Wavefront::suits(level.grids.fine)) return false;
    executor().run(NoStep{}, [&](std::size_t /*segment*/, const Launch& launch) {
      if (launch.begins()) cpu::Wavefront::run(threads(), level.grids.fine, program);
    });
    return true;
  }
};

}  // namespace spillway::detail
