// What spilling and MPI will rely on: segments, the communicator, and faults at any call.
#include "runtime/runtime.hpp"
#include "solve/session.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

// Cuts the rows in two at a whole slice of the grid, if there is one.
detail::Partition halves(const Matrix<double>& A, const detail::Outline<double>& outline,
                         std::array<Place, 2> places) {
  const Index n = outline.rows;
  Index slice = 1;
  bool wraps = false;
  if (outline.stencil) {
    const Grid& grid = outline.stencil->grid;
    slice = n / (grid.nz > 1 ? grid.nz : grid.ny);
    wraps = std::ranges::count(outline.stencil->faces, Boundary::periodic) > 0;
  }
  const Index cut = n / 3 / slice * slice;
  detail::Partition partition{{places[0], {0, cut}, {0, wraps ? n : cut + slice}, {}},
                              {places[1], {cut, n}, {wraps ? 0 : cut - slice, n}, {}}};
  if (outline.stencil) return partition;
  const auto& csr = std::get<Csr<double>>(A.form());
  for (detail::Segment& segment : partition) {
    segment.entries = {csr.offsets()[segment.rows.first], csr.offsets()[segment.rows.last]};
    for (Index entry = segment.entries.first; entry < segment.entries.last; ++entry) {
      segment.reach = {std::min(segment.reach.first, csr.column_indices()[entry]),
                       std::max(segment.reach.last, csr.column_indices()[entry] + 1)};
    }
  }
  return partition;
}

class Segments : public WithSystems {};
SPILLWAY_ON_EVERY_DEVICE(Segments);

TEST_P(Segments, EveryMethodTakesTheSameStepsOnTwoAsOnOne) {
  auto shifted = gallery::poisson7(1, 1, 1).points();
  for (auto& point : shifted) {
    if (point.dx == 0 && point.dy == 0 && point.dz == 0) point.weight = 7.0;
  }
  const std::vector<Matrix<double>> matrices{
      gallery::poisson7(9, 8, 10),
      gallery::poisson5(21, 19),
      gallery::poisson27(6, 5, 9),
      gallery::jump7(4, 5, 30),
      to_csr(gallery::jump7(4, 5, 30)),
      Stencil<double>({5, 6, 9}, shifted, all_faces(Boundary::periodic)),
      csr_of(3000, 3000, random_system<double>(3000, true, 1))};
  for (const Matrix<double>& A : matrices) {
    const Vector<double> b = gallery::random_vector(A.rows());
    for_each_recipe([&](Options options) {
      if (options.method == Method::automatic) options.preconditioner = Preconditioner::none;
      options.max_iterations = 8;
      options.restart = 5;
      const auto whole = attempt(A, b, options);
      for (const auto places : {std::array{place(), on_host}, std::array{place(), place()}}) {
        detail::Job<double> job;
        job.vectors = on_host;
        job.split = [&](const auto& outline) { return halves(A, outline, places); };
        Vector<double> x(A.rows());
        const Report report = detail::Session<double>(A, here(options), job).solve(b, x, true);
        EXPECT_THAT(report.history,
                    testing::Pointwise(testing::DoubleNear(1e-7), whole.report.history));
        EXPECT_NEAR(report.relative_residual, whole.report.relative_residual, 1e-7);
        EXPECT_LT(relative_distance(x, {whole.x.begin(), whole.x.end()}), 1e-7);
      }
    });
  }
}

// Stands for a second rank that holds an identical, separate system.
class Twin final : public detail::Communicator {
 public:
  [[nodiscard]] int ranks() const override { return 2; }
  void sum(std::span<double> values) override {
    for (double& value : values) value *= 2;
  }
};

TEST(Ranks, EverySumOfEveryMethodGoesThroughTheCommunicator) {
  const auto A = gallery::poisson7(9, 8, 7);
  const Vector<double> b = gallery::random_vector(A.rows());
  const Context twins(std::make_shared<detail::Runtime>(ContextOptions{}, Simulation().gpu,
                                                        std::make_shared<Twin>()));
  for (const Method method : all_methods) {
    Options options{.max_iterations = 8,
                    .method = method,
                    .preconditioner = Preconditioner::none,
                    .device = Device::cpu,
                    .fixed_iterations = true};
    const Report alone = solve(A, b, options).report;
    options.context = twins;
    options.device = Device::gpu;
    const Report together = solve(A, b, options).report;
    EXPECT_EQ(together.ranks, 2);
    EXPECT_THAT(together.history, testing::Pointwise(testing::DoubleNear(1e-10), alone.history));
  }
}

TEST(ResidentLoop, NeverWaitsForTheCardInAnIteration) {
  const auto A = gallery::scrambled7(17, 17, 17);
  for (const Method method : {Method::cg, Method::bicgstab, Method::minres}) {
    const auto waits = [&](Index iterations) {
      const Simulation simulation;
      solve(A, Vector<double>(A.rows(), 1.0),
            {.tolerance = 0,
             .max_iterations = iterations,
             .method = method,
             .preconditioner = Preconditioner::none,
             .device = Device::gpu,
             .fixed_iterations = true,
             .context = simulation.context});
      return simulation.gpu->waits();
    };
    EXPECT_EQ(waits(5), waits(60)) << name(method);
  }
}

TEST(Faults, AtAnyCallAreThrownAndLeakNothing) {
  const auto A = to_csr(gallery::jump7(23, 2, 2));
  const Vector<double> b(A.rows(), 1.0);
  for (const Method method : all_methods) {
    const Simulation simulation;
    const Options options{.max_iterations = 4,
                          .method = method,
                          .device = Device::gpu,
                          .restart = 3,
                          .fixed_iterations = true,
                          .context = simulation.context};
    const auto expected = solve(A, b, options);
    for (Index call = simulation.gpu->calls(); call > 0; --call) {
      simulation.gpu->fail_call(call);
      EXPECT_THROW(solve(A, b, options), DeviceFault) << "call " << call;
      EXPECT_EQ(simulation.gpu->live_bytes(), 0);
    }
    EXPECT_EQ(values_of(solve(A, b, options).x), values_of(expected.x));
  }
}

}  // namespace
}  // namespace spillway::test
