#include <sstream>

#include "runtime/runtime.hpp"
#include "support/systems.hpp"

namespace spillway::test {
namespace {

using testing::HasSubstr;

Index bytes_at(const Memory& memory, Place place, std::optional<bool> given = {}) {
  Index total = 0;
  for (const MemoryItem& item : memory.items) {
    if (item.place == place && given.value_or(item.given) == item.given) total += item.bytes;
  }
  return total;
}

class Plans : public WithSystems {
 protected:
  // A, b and x all come from this test's context, so its counters see every byte.
  void expect_exact(const Matrix<double>& A, Place vectors, Options options) const {
    options = here(options);
    options.max_iterations = 40;
    options.fixed_iterations = true;
    options.vectors = vectors;
    detail::Backend& host = context().runtime().host();
    detail::Backend& device = context().runtime().backend(place());
    const Vector<double> b(A.rows(), 1.0, vectors, context());
    const Index before = device.live_bytes();
    device.reset_peak();
    const Plan planned = plan(A, options);
    EXPECT_EQ(device.peak_bytes(), before) << "planning allocated";

    host.reset_peak();
    const Report report = solve(A, b, options).report;
    EXPECT_EQ(host.peak_bytes(), planned.memory.host_bytes);
    if (place() == on_gpu) {
      EXPECT_EQ(device.peak_bytes(), planned.memory.gpu_bytes);
    }
    EXPECT_EQ(report.memory.gpu_bytes, planned.memory.gpu_bytes);
    EXPECT_EQ(report.memory.host_bytes, planned.memory.host_bytes);
    EXPECT_EQ(bytes_at(planned.memory, on_gpu), planned.memory.gpu_bytes);
    EXPECT_EQ(bytes_at(planned.memory, on_host), planned.memory.host_bytes);
    EXPECT_EQ(device.live_bytes(), before) << "the solve leaked";
  }
};
SPILLWAY_ON_EVERY_DEVICE(Plans);

TEST_P(Plans, EqualTheMeasuredPeakForEveryMethod) {
  for_each_recipe([&](const Options& options) {
    for (const Place where : {on_host, place()}) {
      for (const char* name :
           {"poisson7:17x16x15", "poisson27:9", "jump7:25x9x8", "scrambled7:17"}) {
        SCOPED_TRACE(name);
        expect_exact(gallery::make(name, where, context()), where, options);
      }
      const auto as_csr = [&] {
        return to_csr(gallery::jump7(25, 9, 8, where, context()), where, context());
      }();
      expect_exact(as_csr, where, options);
    }
  });
}

TEST_P(Plans, EqualTheMeasuredPeakForEveryKindOfCycle) {
  const Options multigrid{.preconditioner = Preconditioner::multigrid};
  for (const char* name : {"anisotropic7:17x16x15", "convection7:14", "poisson9:40"}) {
    SCOPED_TRACE(name);
    expect_exact(gallery::make(name, place(), context()), place(), multigrid);
  }
}

TEST_P(Plans, EqualTheMeasuredPeakForAmgAndEveryFormOfIlu) {
  const Options amg{.preconditioner = Preconditioner::amg};
  for (const Place where : {on_host, place()}) {
    expect_exact(gallery::scrambled7(17, 17, 17, where, context()), where, amg);
    expect_exact(gallery::convection7(19, 18, 17), where, amg);
  }
  const Options ilu{.preconditioner = Preconditioner::ilu};
  for (const Place where : {on_host, place()}) {
    expect_exact(gallery::scrambled7(17, 17, 17, where, context()), where, ilu);
    expect_exact(gallery::convection7(9, 8, 7), where, ilu);
    for (const double back : {1.0, 2.0}) {
      SCOPED_TRACE(back == 1 ? "indefinite" : "permuted");
      expect_exact(Stencil<double>({20, 1, 1}, {{1, 0, 0, 1.0}, {-1, 0, 0, back}}), where, ilu);
    }
  }
}

TEST_P(Plans, OfGalleryNamesEqualThoseOfTheMatrices) {
  for (const std::string& family : gallery::families()) {
    const std::string name = family + ":45";
    const Plan named = gallery::plan(name, here());
    const Plan made = plan(gallery::make(name, place(), context()), here({.vectors = place()}));
    EXPECT_EQ(named.method, made.method) << name;
    EXPECT_EQ(named.memory.gpu_bytes, made.memory.gpu_bytes) << name;
    EXPECT_EQ(named.memory.host_bytes, made.memory.host_bytes) << name;
  }
}

TEST_P(Plans, FitExactlyTheBudgetThatTheyState) {
  const auto A = gallery::poisson7(20, 20, 20);
  const Memory needs = plan(A, here()).memory;
  Options options = here({.preconditioner = Preconditioner::multigrid,
                          .gpu_memory = needs.gpu_bytes,
                          .host_memory = needs.host_bytes});
  const Vector<double> b(A.rows(), 1.0, on_host, context());
  EXPECT_TRUE(solve(A, b, options).report.succeeded());

  (place() == on_gpu ? options.gpu_memory : options.host_memory) =
      (place() == on_gpu ? needs.gpu_bytes : needs.host_bytes) - 1;
  EXPECT_FALSE(plan(A, options).fits);
  EXPECT_THAT([&] { solve(A, b, options); }, throws_with<DoesNotFit>("bytes is allowed"));
}

TEST(Plan, SizesTheLargePoissonProblemWithoutAGpu) {
  const auto A = gallery::poisson7(2500, 2000, 20);
  const Options card{.preconditioner = Preconditioner::none,
                     .device = "gpu",
                     .gpu_memory = "12GB",
                     .host_memory = "4GB"};
  const Plan cg = plan(A, card);
  EXPECT_TRUE(cg.fits);
  EXPECT_EQ(cg.method, Method::cg);
  EXPECT_LT(cg.memory.gpu_bytes, 4'010'000'000);
  Options options = card;
  options.method = Method::bicgstab;
  EXPECT_LT(plan(A, options).memory.gpu_bytes, 5'610'000'000);

  std::ostringstream text;
  text << cg;
  EXPECT_THAT(text.str(), testing::ContainsRegex("search direction +800 MB"));
  EXPECT_THAT(text.str(), HasSubstr("CUDA context"));
}

TEST(Plan, CountsPastThirtyTwoBits) {
  const Plan large =
      plan(gallery::poisson7(1500, 1500, 1500), {.device = "gpu", .gpu_memory = "80GB"});
  EXPECT_FALSE(large.fits);
  EXPECT_EQ(bytes_at(large.memory, on_host, true), Index{1500} * 1500 * 1500 * 8 * 2);
  EXPECT_THAT(large.message, HasSubstr("135 GB of GPU memory, and 80.0 GB is allowed"));
}

TEST(Plan, AStencilFoundInCsrGivesWayWhenOnlyTheCsrFits) {
  const auto A = to_csr(gallery::jump7(30, 30, 30));
  Options options{.device = Device::cpu};
  options.host_memory = plan(A, options).memory.host_bytes - 1;
  const Report report = solve(A, Vector<double>(A.rows(), 1.0), options).report;
  EXPECT_LE(report.memory.host_bytes, options.host_memory->bytes());
}

TEST(AutomaticDevice, KeepsSmallHostJobsOffTheGpu) {
  const Simulation simulation;
  const auto A = gallery::poisson7(20, 20, 20);
  const Options options{.device = Device::automatic, .context = simulation.context};
  EXPECT_EQ(solve(A, Vector<double>(A.rows(), 1.0), options).report.device, "cpu");
  EXPECT_EQ(simulation.gpu->calls(), 0);
  // The simulated card counts as started, so a job of a tenth of a second is worth sending.
  EXPECT_EQ(plan(gallery::poisson7(150, 150, 150), options).device, "gpu");
}

TEST(AutomaticDevice, FollowsDataOnTheGpuUnlessTheJobIsOverItsBudget) {
  const Simulation simulation;
  const auto A = gallery::poisson7(20, 20, 20);
  const Vector<double> b(A.rows(), 1.0, on_gpu, simulation.context);
  Options options{.device = Device::automatic, .context = simulation.context};
  EXPECT_EQ(solve(A, b, options).report.device, "gpu");

  options.gpu_memory = "200kB";
  const auto [x, report] = solve(A, b, options);
  EXPECT_EQ(report.device, "cpu");
  EXPECT_EQ(x.place(), on_gpu);
  EXPECT_LT(true_residual(entries_of(A), x, b), 1e-8);

  options.host_memory = "100kB";
  simulation.gpu->reset_peak();
  const Index before = simulation.gpu->live_bytes();
  EXPECT_THAT([&] { solve(A, b, options); }, throws_with<DoesNotFit>("fits neither device"));
  EXPECT_EQ(simulation.gpu->peak_bytes(), before);
  expect_near<double>(solve(dense({{2}}), Vector<double>{4}, options).x, {2});
}

TEST(AutomaticDevice, MovesToTheCpuWhenTheCardIsFullerThanPlanned) {
  const Simulation simulation(200'000);
  const auto A = gallery::poisson7(20, 20, 20);
  const Vector<double> b(A.rows(), 1.0, on_gpu, simulation.context);
  Options options{.device = Device::automatic, .context = simulation.context};
  EXPECT_EQ(solve(A, b, options).report.device, "cpu");
  options.device = Device::gpu;
  EXPECT_THROW(solve(A, b, options), DoesNotFit);
}

}  // namespace
}  // namespace spillway::test
