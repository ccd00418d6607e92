#include <algorithm>
#include <optional>

#include "multigrid/cycles.hpp"
#include "multigrid/finest_level.hpp"
#include "multigrid/grid_cycle.hpp"
#include "multigrid/line_smoother.hpp"
#include "multigrid/transposition.hpp"
#include "multigrid/varying_level.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

struct LimitLastInverse {
  const float* before;
  float* last;

  SPILLWAY_KERNEL void operator()(Index /*row*/) const {
    if (*before > 0) *last = std::min(*last, *before / least_last_diagonal);
  }
};

/// Hands out the arrays of a buffer in turn. Without a buffer it only counts.
class Shelf {
 public:
  explicit Shelf(float* start = nullptr) : start_(start) {}

  [[nodiscard]] Range range() const { return packing_.range(); }
  float* take(const Lattice& lattice) {
    const Index offset = packing_.add(lattice.cells());
    return start_ != nullptr ? start_ + offset : nullptr;
  }

  VaryingMatrix take_matrix(const Lattice& lattice, bool symmetric) {
    VaryingMatrix A;
    A.excess = take(lattice);
    A.mirrored = symmetric ? 1 : 0;
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_long = lattice.extent[axis] > 1;
      A.up[axis] = is_long ? take(lattice) : A.excess;
      A.down[axis] = is_long && !symmetric ? take(lattice) : A.up[axis];
    }
    return A;
  }

 private:
  float* start_;
  Packing packing_;
};

/// Where the levels' arrays lie, and the steps that fill them. The matrices between two levels are
/// needed only during set-up.
struct Arrangement {
  struct Step {
    int axis;
    Halving grids;
    VaryingMatrix from;
    VaryingWeights weights;
    VaryingMatrix to;
  };

  Arrangement(const LevelShapes& shapes, bool symmetric, float* kept_start, float* passing_start)
      : kept(kept_start) {
    for (const LevelShape& shape : shapes) {
      VaryingLevel& level = levels.emplace_back();
      level.grids = {shape.lattice, shape.lattice};
      level.smoothing = shape.smoothing;
      level.A = kept.take_matrix(shape.lattice, symmetric);
      level.A.inverse = kept.take(shape.lattice);
      level.weights.restriction.lower.fill(level.A.excess);
      level.weights.restriction.upper.fill(level.A.excess);
      level.weights.interpolation = level.weights.restriction;
    }
    for (std::size_t depth = 0; depth + 1 < levels.size(); ++depth) {
      VaryingLevel& level = levels[depth];
      const VaryingLevel& next = levels[depth + 1];
      Shelf passing(passing_start);
      VaryingMatrix from = level.A;
      for (const int axis : {2, 1, 0}) {
        if (!shapes[depth].halves[axis]) continue;
        const Halving grids{level.grids.coarse, halved(level.grids.coarse, axis)};
        const bool arrives = grids.coarse.cells() == next.rows();
        const VaryingMatrix to = arrives ? next.A : passing.take_matrix(grids.coarse, symmetric);
        for (const auto side : {&StoredTaps::lower, &StoredTaps::upper}) {
          float* taps = (level.weights.restriction.*side)[axis] = kept.take(grids.coarse);
          (level.weights.interpolation.*side)[axis] = symmetric ? taps : kept.take(grids.coarse);
        }
        level.weights.used[axis] = 1;
        level.grids.coarse = grids.coarse;
        steps.push_back({axis, grids, std::exchange(from, to), level.weights, to});
      }
      most_passing = std::max(most_passing, passing.range().size());
    }
  }

  Shelf kept;
  Index most_passing = 0;
  std::vector<VaryingLevel> levels;
  std::vector<Step> steps;
};

template <Scalar T>
class VaryingCycle final : public GridCycle<VaryingLevel> {
 public:
  VaryingCycle(Layout& layout, const GridMatrix<T>& source, LevelShapes shapes)
      : GridCycle(layout, source.matrix.executor(), rows_of(shapes),
                  source.couplings().line_axis ? 0 : few_rows),
        source_(source),
        line_axis_(source.couplings().line_axis),
        shapes_(std::move(shapes)) {
    const Arrangement sizes = arrange();
    kept_ = layout.buffer<float>("multigrid levels", sizes.kept.range(), place());
    passing_ =
        layout.buffer<float>("multigrid set-up", {0, sizes.most_passing}, place(), Lifetime::setup);
  }

  void set_up() override {
    Runtime& runtime = executor().runtime();
    Arrangement arrays = arrange();
    const VaryingLevel& finest = arrays.levels.front();
    const Range rows{0, finest.rows()};
    const bool transposes = find_finest(finest);
    if (!source_.surrogate.hermitian)
      for_each(runtime, place(), rows, DrainBasins{finest.grids.fine, finest.A});
    for (const auto& [axis, grids, from, weights, to] : arrays.steps) {
      coarsen_along(runtime, place(), axis, grids, from, weights, to);
    }
    for (const VaryingLevel& level : arrays.levels) {
      line_axis_ ? factor_lines(runtime, place(), level, *line_axis_)
                 : invert_diagonal(runtime, place(), level.grids.fine, level.A, &level != &finest);
    }
    if (!arrays.steps.empty() && arrays.levels.back().rows() == 1) {
      const VaryingLevel* last = &arrays.levels.back();

      for_each(runtime, place(), {0, 1}, LimitLastInverse{last[-1].A.inverse + 1, last->A.inverse});
    }
    if (transposes)
      std::ranges::for_each(arrays.levels, [&](VaryingLevel& level) { turn_back(level); });
    if (has_lone_rows_)
      for_each(runtime, place(), rows,
               InvertLoneRows<Number<T>>{source_.rows(), source_.surrogate, finest.A});
    adopt(std::move(arrays.levels));
  }

 protected:
  [[nodiscard]] bool completes() const override { return has_lone_rows_; }
  void complete(const VaryingLevel& finest, LevelVectors v) const override {
    finest.for_each_row(DeviceTeam{executor()}, SolveLoneRows{finest.A, v.f, v.u});
  }

  [[nodiscard]] bool parks_solution(const VaryingLevel& level) const override {
    return !line_axis_ && GridCycle::parks_solution(level);
  }

  void descend_from(const VaryingLevel& level, LevelVectors v) const override {
    if (!line_axis_) {
      GridCycle::descend_from(level, v);
      return;
    }
    solve_lines(executor(), level, *line_axis_, level.smoothing.weights[0], v.f, v.spare, v.u,
                false);

    smooth_by_lines(level, v, 1);
    hand_down(DeviceTeam{executor()}, level, v);
  }

  [[nodiscard]] bool ascend_to(const VaryingLevel& level, LevelVectors v,
                               bool may_weigh) const override {
    if (!line_axis_) return GridCycle::ascend_to(level, v, may_weigh);
    if (level.coarse_u != nullptr) level.add_correction(DeviceTeam{executor()}, v);
    smooth_by_lines(level, v, 0);
    return false;
  }

 private:
  /// Returns true if the level is that of the matrix's transpose.
  bool find_finest(const VaryingLevel& finest) {
    using V = Number<T>;
    Runtime& runtime = executor().runtime();
    const Range rows{0, finest.rows()};
    const Surrogate<V>& surrogate = source_.surrogate;
    const Count short_rows =
        reduce(runtime, place(), rows, FindFinestRow<V>{source_.rows(), surrogate, finest.A});
    has_lone_rows_ =
        reduce(runtime, place(), rows, MarkLoneRows{finest.grids.fine, finest.A}).count > 0;
    if (surrogate.hermitian) return false;
    if (has_lone_rows_)
      for_each(runtime, place(), rows, WallOffLoneRows{finest.grids.fine, finest.A});
    if (short_rows.count == 0) return false;
    const auto shortfall =
        reduce(runtime, place(), rows, MeasureShortfalls<V>{source_.rows(), surrogate, finest.A});
    if (shortfall.columns.total >= shortfall.rows.total / 2) return false;
    for_each(runtime, place(), rows, TakeColumnSums<V>{source_.rows(), surrogate, finest.A});
    for_each(runtime, place(), rows, SwapTies{finest.grids.fine, finest.A});
    return true;
  }

  /// The smoother's diagonal, or its pivots, serve the transpose as they are.
  void turn_back(VaryingLevel& level) const {
    const Range rows{0, level.rows()};
    for_each(executor().runtime(), place(), rows, TakeDiagonal{level.grids.fine, level.A});
    for_each(executor().runtime(), place(), rows, SwapTies{level.grids.fine, level.A});
    level.A.holds_sums = 0;
    std::swap(level.weights.restriction, level.weights.interpolation);
  }

  void smooth_by_lines(const VaryingLevel& level, LevelVectors v, int first_step) const {
    for (int step = first_step; step < level.smoothing.steps; ++step) {
      find_residual(DeviceTeam{executor()}, level, v);
      solve_lines(executor(), level, *line_axis_, level.smoothing.weights[step], v.spare, v.spare,
                  v.u, true);
    }
  }

  [[nodiscard]] Arrangement arrange() const {
    return {shapes_, source_.surrogate.hermitian, kept_.data(), passing_.data()};
  }

  GridMatrix<T> source_;
  std::optional<int> line_axis_;
  bool has_lone_rows_ = false;
  LevelShapes shapes_;
  Buffer<float> kept_;
  Buffer<float> passing_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<FloatCycle> make_varying_cycle(Layout& layout, const GridMatrix<T>& source,
                                               const LevelShapes& shapes) {
  return std::make_unique<VaryingCycle<T>>(layout, source, shapes);
}

#define SPILLWAY_INSTANTIATE(T)                                                          \
  template std::unique_ptr<FloatCycle> make_varying_cycle(Layout&, const GridMatrix<T>&, \
                                                          const LevelShapes&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
