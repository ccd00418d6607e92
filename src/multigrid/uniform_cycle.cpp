#include "multigrid/cycles.hpp"
#include "multigrid/fused_legs.hpp"
#include "multigrid/grid_cycle.hpp"

namespace spillway::detail {
namespace {

class UniformCycle final : public GridCycle<UniformLevel> {
 public:
  UniformCycle(Layout& layout, Executor& executor, const UniformStar& star, LevelShapes shapes)
      : GridCycle(layout, executor, rows_of(shapes)), star_(star), shapes_(std::move(shapes)) {}

  void set_up() override { adopt(uniform_levels(star_, shapes_)); }

 protected:
  [[nodiscard]] bool parks_solution(const UniformLevel& level) const override {
    return !fuses(level) && GridCycle::parks_solution(level);
  }

  void descend_from(const UniformLevel& level, LevelVectors v) const override {
    if (!fuses(level)) {
      GridCycle::descend_from(level, v);
      return;
    }
    run_guarded(
        executor(), NoStep{}, [&] { cpu::descend_fused(threads(), level, v.f); },
        [&](auto& card, const Launch& launch) { gpu::descend_fused(card, launch, level, v.f); });
  }

  [[nodiscard]] bool ascend_to(const UniformLevel& level, LevelVectors v,
                               bool may_weigh) const override {
    if (!fuses(level)) return GridCycle::ascend_to(level, v, may_weigh);
    bool weighs = false;
#ifdef SPILLWAY_CUDA
    weighs = may_weigh && place() == on_gpu && gpu::can_weigh(level, executor().sum_room(0));
#endif
    const auto run = [&](auto step) {
      run_guarded(
          executor(), step, [&] { cpu::ascend_fused(threads(), level, v.f, v.u); },
          [&](auto& card, const Launch& launch) {
            gpu::ascend_fused(card, launch, level, v.f, v.u, weighs);
          });
    };
    weighs ? run(WeighResidual{}) : run(NoStep{});
    return weighs;
  }

 private:
  [[nodiscard]] bool fuses(const UniformLevel& level) const {
#ifdef SPILLWAY_CUDA
    if (on_real_card()) return can_fuse(level) && gpu::fusing_pays(level);
#endif
    return place() == on_host && can_fuse(level);
  }

  UniformStar star_;
  LevelShapes shapes_;
};

}  // namespace

std::unique_ptr<FloatCycle> make_uniform_cycle(Layout& layout, Executor& executor,
                                               const UniformStar& star, const LevelShapes& shapes) {
  return std::make_unique<UniformCycle>(layout, executor, star, shapes);
}

}  // namespace spillway::detail
