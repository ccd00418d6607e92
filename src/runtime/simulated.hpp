#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include "runtime/backend.hpp"

namespace spillway::detail {

/// A stand-in for a card, for tests on machines without one. It runs the CPU's kernels in memory
/// that has a capacity, starts as NaN, and faults when host code touches it. No option or
/// environment variable selects it.
class SimulatedGpu final : public GpuBackend {
 public:
  explicit SimulatedGpu(Index capacity) : capacity_(capacity) {}

  /// Makes the `call`-th allocation, copy, launch or wait from now throw `DeviceFault`.
  void fail_call(Index call);
  [[nodiscard]] Index calls() const { return calls_; }
  /// How often the host has waited for the queue to drain.
  [[nodiscard]] Index waits() const { return waits_; }

  Index free_bytes() override { return capacity_ - live_bytes(); }
  void copy(void* to, const void* from, Index bytes) override;
  void zero(void* to, Index bytes) override;
  void wait() override;
  bool holds(const void* pointer) override;
  [[nodiscard]] const GpuProperties& properties() const override { return properties_; }
  [[nodiscard]] bool simulated() const override { return true; }
  void simulate(const std::function<void()>& kernel) override;

 protected:
  void* acquire(Index bytes) override;
  void release(void* memory, Index bytes) noexcept override;
  std::unique_ptr<Mailbox> make_mailbox(Index capacity) override;

 private:
  void count_call();
  void set_access(bool allowed) noexcept;

  Index capacity_;
  GpuProperties properties_{.name = "simulated GPU", .multiprocessors = 1};
  std::mutex mutex_;
  std::map<std::byte*, Index, std::less<>> blocks_;
  Index calls_ = 0;
  Index waits_ = 0;
  Index failing_call_ = -1;
};

}  // namespace spillway::detail
