#pragma once

#include <cstdint>
#include <memory>

namespace spillway {

/// Where memory lies.
enum class Place : std::uint8_t { host, gpu };
inline constexpr Place on_host = Place::host;
inline constexpr Place on_gpu = Place::gpu;

namespace detail {
class Runtime;
}

struct ContextOptions {
  /// The CUDA device number. Calls that use it leave it as the thread's current device.
  int gpu = 0;
  /// A `cudaStream_t` for all GPU work. By default, the calling thread's own default stream.
  void* stream = nullptr;
  /// CPU threads. 0 means every core that the process may use.
  int threads = 0;
};

/// Names the GPU, the stream and the threads that a call uses. Copies share one state, and making
/// one does not start CUDA. A context may be used from several threads at once.
class Context {
 public:
  /// The default context: GPU 0 (or the one that `SPILLWAY_DEVICE` names) and all cores.
  Context();
  /// Throws `BadInput` for a negative GPU number or thread count.
  explicit Context(const ContextOptions& options);
  explicit Context(std::shared_ptr<detail::Runtime> runtime);

  [[nodiscard]] int gpu() const;
  [[nodiscard]] int threads() const;
  /// The `cudaStream_t` on which the user's own GPU operators should launch.
  [[nodiscard]] void* stream() const;
  /// Whether the GPU can be used. Starts CUDA.
  [[nodiscard]] bool has_gpu() const;
  /// Waits for the work on the stream. Needed only after `multiply` on a stream of the caller's.
  void synchronize() const;

  [[nodiscard]] detail::Runtime& runtime() const { return *runtime_; }

 private:
  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace spillway
