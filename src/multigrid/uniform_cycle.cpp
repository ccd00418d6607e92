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
  [[nodiscard]] bool descend_at_once(const UniformLevel& level, LevelVectors v) const override {
    return descend_fused(executor(), level, v.f);
  }
  [[nodiscard]] bool ascend_at_once(const UniformLevel& level, LevelVectors v,
                                    bool weighs) const override {
    return ascend_fused(executor(), level, v.f, v.u, weighs);
  }

 private:
  UniformStar star_;
  LevelShapes shapes_;
};

}  // namespace

std::unique_ptr<FloatCycle> make_uniform_cycle(Layout& layout, Executor& executor,
                                               const UniformStar& star, const LevelShapes& shapes) {
  return std::make_unique<UniformCycle>(layout, executor, star, shapes);
}

}  // namespace spillway::detail
