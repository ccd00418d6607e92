#include "support/devices.hpp"

#include "runtime/host.hpp"
#include "runtime/runtime.hpp"

namespace spillway::test {

Simulation::Simulation(Index capacity, int threads)
    : gpu(std::make_shared<detail::SimulatedGpu>(capacity)),
      context(std::make_shared<detail::Runtime>(ContextOptions{.threads = threads}, gpu)) {}

void OnEveryDevice::SetUp() {
  context_ = GetParam() == "simulated" ? Simulation().context : Context(ContextOptions{});
  if (GetParam() == "gpu" && !context_.has_gpu()) GTEST_SKIP() << "there is no GPU here";
}

Options OnEveryDevice::here(Options options) const {
  options.context = context_;
  options.device = place() == on_gpu ? Device::gpu : Device::cpu;
  return options;
}

std::optional<std::filesystem::path> data_folder() {
  return detail::environment("SPILLWAY_TEST_DATA");
}

}  // namespace spillway::test
