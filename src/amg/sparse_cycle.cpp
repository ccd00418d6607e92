#include "amg/sparse_cycle.hpp"

#include "multigrid/v_cycle.hpp"
#include "parallel/sweep.hpp"

namespace spillway::detail {
namespace {

/// Calls `body(launch)` for a step on some rows of any level.
template <class Step, class Body>
void run_on_rows(Executor& executor, const Step& step, Range rows, const Body& body) {
  executor.run(step, [&](std::size_t /*segment*/, Launch launch) {
    launch.rows = rows;
    body(executor.partition().front().place, launch);
  });
}

template <class Step, class... Streams>
void map_rows(Executor& executor, Index rows, const Step& step, const Streams&... streams) {
  Runtime& runtime = executor.runtime();
  run_on_rows(executor, step, {0, rows}, [&](Place place, const Launch& launch) {
    dispatch(
        runtime, place, [&] { cpu::map(runtime.threads(), launch, step, streams...); },
        [&](auto& gpu) { cuda_map(gpu, launch, step, streams...); });
  });
}

template <class Step, class... Streams>
void sweep_rows(Executor& executor, const CycleMatrix& matrix, const Step& step,
                const Streams&... streams) {
  if (matrix.bands.empty()) {
    run_on_rows(executor, step, {0, matrix.rows}, [&](Place /*place*/, const Launch& launch) {
      cpu::sweep(executor.runtime().threads(), launch, matrix.sliced, step, streams...);
    });
  }
  for (const CycleMatrix::Band& band : matrix.bands) {
    run_on_rows(executor, step, band.rows, [&](Place place, const Launch& launch) {
      sweep(executor.runtime(), place, launch, band.matrix, step, streams...);
    });
  }
}

void multiply(Executor& executor, const CycleMatrix& matrix, const float* x, float* y) {
  sweep_rows(executor, matrix, KeepProduct{}, ProductStream<float>{x, y});
}

/// The smoother's kernels ask for a row's product, which the sweep has formed by then.
struct SweptRow {
  Index row;
  float product;
};

struct SweptMatrix {
  template <class Vector>
  SPILLWAY_KERNEL static float times(const SweptRow& site, const Vector& /*x*/) {
    return site.product;
  }
  SPILLWAY_KERNEL static float inverse_diagonal(Index /*row*/) { return 1; }
};

template <class Kernel>
struct AfterProduct {
  Kernel kernel;

  SPILLWAY_KERNEL void operator()(Applied<float> x, Index row) const {
    kernel(SweptRow{row, x.product});
  }
};

/// v += D P e
struct AddInterpolated {
  QuadRows P;
  const float* coarse;
  float gain;

  SPILLWAY_KERNEL void operator()(Index row, float inverse, float& v) const {
    float sum = 0;
    for (int index = 0; index < P.quads_in_row; ++index) {
      const Quad quad = P.row(row)[index];
      for (int at = 0; at < Quad::size; ++at) sum += quad.weights[at] * coarse[quad.columns[at]];
    }
    v += inverse != 0 ? gain * sum / inverse : 0;
  }
};

/// u = D⁻¹ v
struct Unscale {
  float sign;

  SPILLWAY_KERNEL void operator()(float inverse, float& v) const { v *= sign * inverse; }
};

struct UnscaleAndWeigh : WeighResidual {
  Unscale unscale;

  SPILLWAY_KERNEL Totals operator()(float inverse, float& v, float r) const {
    unscale(inverse, v);
    return WeighResidual::operator()(r, v);
  }
};

using Read = VectorStream<float, true, false>;
using Update = VectorStream<float, true, true>;

/// A level as v_cycle.hpp wants it.
struct Stage {
  Stage(const SparseLevel& source, float* room)
      : level(source),
        smoothing(source.smoothing),
        coarse_f(source.coarse_f),
        coarse_u(source.coarse_u),
        products(room) {}

  template <class Kernel>
  void for_each_row(const DeviceTeam& team, const Kernel& kernel) const {
    const float* x = kernel.u;
    if constexpr (std::is_same_v<Kernel, FirstSteps<SweptMatrix>>) x = kernel.f;
    const AfterProduct<Kernel> step{kernel};
    if (const std::optional<Star<float>>& star = level.scaled.star) {
      run_on_rows(team.executor, step, {0, level.scaled.rows},
                  [&](Place place, const Launch& launch) {
                    sweep(team.executor.runtime(), place, launch, *star, step,
                          ProductStream<float>{x, nullptr}, RowNumberStream{});
                  });
    } else if (level.scaled.has_cut_rows) {
      multiply(team.executor, level.scaled, x, products);
      map_rows(team.executor, level.scaled.rows, step, ProductStream<float>{x, products},
               RowNumberStream{});
    } else {
      sweep_rows(team.executor, level.scaled, step, ProductStream<float>{x, nullptr},
                 RowNumberStream{});
    }
  }
  void restrict_residual(const DeviceTeam& team, const float* residual) const {
    multiply(team.executor, level.R, residual, coarse_f);
  }
  void add_correction(const DeviceTeam& team, LevelVectors v) const {
    map_rows(team.executor, level.P.count, AddInterpolated{level.P, coarse_u, level.gain},
             RowNumberStream{}, Read{level.inverse}, Update{v.u});
  }

  const SparseLevel& level;
  SweptMatrix A;
  const Smoothing& smoothing;
  float* coarse_f;
  float* coarse_u;
  float* products;
};

}  // namespace

void SparseCycle::apply(Executor& executor, const float* r, float* z, bool weighs) const {
  const DeviceTeam team{executor};
  const auto vectors = [&](int depth) { return vectors_of(levels.data(), depth, {r, z, spare}); };
  const auto count = static_cast<int>(levels.size());
  for (int depth = 0; depth < count; ++depth)
    descend(team, Stage(levels[depth], products), vectors(depth));
  if (coarsest_inverse) multiply(executor, *coarsest_inverse, vectors(count).f, vectors(count).u);
  for (int depth = count - 1; depth >= 0; --depth) {
    const SparseLevel& level = levels[depth];
    const LevelVectors v = vectors(depth);
    ascend(team, Stage(level, products), v);
    const Unscale unscale{depth == 0 ? sign : 1};
    if (depth == 0 && weighs) {
      map_rows(executor, level.scaled.rows, UnscaleAndWeigh{{}, unscale}, Read{level.inverse},
               Update{v.u}, Read{const_cast<float*>(v.f)});
    } else {
      map_rows(executor, level.scaled.rows, unscale, Read{level.inverse}, Update{v.u});
    }
  }
}

}  // namespace spillway::detail
