#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/communicator.hpp"

namespace spillway::detail {

/// What a `Context` stands for: the host, a GPU that starts on first use, threads and ranks.
class Runtime {
 public:
  /// Tests pass a simulated `gpu` or their own `communicator`.
  explicit Runtime(const ContextOptions& options, std::shared_ptr<GpuBackend> gpu = nullptr,
                   std::shared_ptr<Communicator> communicator = nullptr);

  [[nodiscard]] int gpu_number() const { return options_.gpu; }
  [[nodiscard]] int threads() const { return options_.threads; }
  [[nodiscard]] void* stream() const;
  [[nodiscard]] bool has_callers_stream() const { return options_.stream != nullptr; }
  [[nodiscard]] Communicator& communicator() const { return *communicator_; }

  [[nodiscard]] Backend& host() const { return *host_; }
  /// Starts the GPU if need be. Throws `DeviceFault` with the reason if there is none to use.
  [[nodiscard]] GpuBackend& gpu();
  [[nodiscard]] bool has_gpu();
  [[nodiscard]] bool gpu_started() const { return started_; }
  [[nodiscard]] Backend& backend(Place place) { return place == on_gpu ? gpu() : host(); }

  /// Copies between any places. Only a copy within the card may still be running on return.
  void copy(void* to, Place to_place, const void* from, Place from_place, Index bytes);
  void zero(void* to, Place place, Index bytes);
  /// Waits for the work queued at `place`.
  void wait(Place place);

 private:
  ContextOptions options_;
  std::shared_ptr<Backend> host_ = make_host_backend();
  std::shared_ptr<Communicator> communicator_;
  std::mutex start_mutex_;
  std::shared_ptr<GpuBackend> gpu_;
  std::atomic<bool> started_;
  std::string why_no_gpu_;
};

}  // namespace spillway::detail
