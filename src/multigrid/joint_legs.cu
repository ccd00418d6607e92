#include "multigrid/grid_legs.hpp"
#include "multigrid/held_smoothing.cuh"
#include "multigrid/v_cycle.hpp"
#include "parallel/joint_team.cuh"

namespace spillway::detail::gpu {
namespace {

template <class Level, bool ascends>
struct PlainLeg {
  Level level;
  LevelVectors v;

  __device__ void operator()(const JointTeam& team) const {
    ascends ? ascend(team, level, v) : descend(team, level, v);
  }
};

}  // namespace

template <class Level>
bool JointLegs<Level>::suit(const GpuBackend& card, const Level& level) {
  return level.rows() <= most_joint_cells(card);
}

template <class Level>
void JointLegs<Level>::descend(GpuBackend& card, const Launch& launch, const Level& level,
                               LevelVectors v) {
  run_jointly(card, launch, level.rows(), PlainLeg<Level, false>{level, v});
}

template <class Level>
void JointLegs<Level>::ascend(GpuBackend& card, const Launch& launch, const Level& level,
                              LevelVectors v) {
  run_jointly(card, launch, level.rows(), PlainLeg<Level, true>{level, v});
}

template struct JointLegs<UniformLevel>;
template struct JointLegs<VaryingLevel>;

}  // namespace spillway::detail::gpu
