#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/simulated.hpp"
#include "spillway/spillway.hpp"

namespace spillway::test {

/// A context whose GPU is simulated.
struct Simulation {
  explicit Simulation(Index capacity = Index{4} << 30, int threads = 0);

  std::shared_ptr<detail::SimulatedGpu> gpu;
  Context context;
};

/// Runs a test on the CPU, the simulated GPU and the real GPU, skipping the last if there is none.
/// Derive a suite from it and name that in `SPILLWAY_ON_EVERY_DEVICE`.
class OnEveryDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  /// A fresh context for each test, so that its memory counters start at zero.
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] static Place place() { return GetParam() == "cpu" ? on_host : on_gpu; }
  /// `options` with this context, and the device forced.
  [[nodiscard]] Options here(Options options = {}) const;

 private:
  Context context_;
};

#define SPILLWAY_ON_EVERY_DEVICE(Suite)                                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("cpu", "simulated", "gpu"), \
                           [](const auto& device) { return device.param; })

/// The folder of public files that `SPILLWAY_TEST_DATA` names. Tests skip themselves without it.
[[nodiscard]] std::optional<std::filesystem::path> data_folder();

/// Matches a callable that throws `Exception` with `text` in its message.
template <class Exception>
auto throws_with(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace spillway::test
