#include "multigrid/cycles.hpp"
#include "multigrid/fused_legs.hpp"
#include "multigrid/v_cycle.hpp"

namespace spillway::detail {
namespace {

class UniformCycle final : public VCycle<UniformLevel> {
 public:
  UniformCycle(Layout& layout, Executor& executor, const UniformStar& star, LevelShapes shapes)
      : VCycle(layout, executor, rows_of(shapes)), star_(star), shapes_(std::move(shapes)) {}

  void set_up() override { adopt(uniform_levels(star_, shapes_)); }

 protected:
  void descend_from(const UniformLevel& level, LevelVectors v) const override {
    if (!fuses(level)) {
      VCycle::descend_from(level, v);
      return;
    }
    run_guarded(
        executor(), NoStep{}, [&] { cpu::descend_fused(threads(), level, v.f); },
        [&](auto& card, const Launch& launch) { gpu::descend_fused(card, launch, level, v.f); });
  }

  [[nodiscard]] bool ascend_to(const UniformLevel& level, LevelVectors v,
                               bool may_weigh) const override {
    if (!fuses(level)) return VCycle::ascend_to(level, v, may_weigh);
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
  [[nodiscard]] int threads() const { return executor().runtime().threads(); }

  // The simulated card never fuses, so that tests can hold the fused legs to the plain ones.
  [[nodiscard]] bool fuses(const UniformLevel& level) const {
#ifdef SPILLWAY_CUDA
    if (place() == on_gpu && !executor().runtime().gpu().simulated()) {
      return can_fuse(level) && gpu::fusing_pays(level);
    }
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
