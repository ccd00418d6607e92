#include "runtime/runtime.hpp"

#include <cstring>
#include <utility>

#include "runtime/host.hpp"
#include "runtime/staged_copy.hpp"
#include "runtime/stopwatch.hpp"
#include "runtime/threads.hpp"
#include "spillway/errors.hpp"

#ifdef SPILLWAY_CUDA
#include <cuda_runtime_api.h>

#include "runtime/cuda.hpp"
#endif

namespace spillway::detail {
namespace {

constexpr int most_threads = 4096;

}  // namespace

Runtime::Runtime(const ContextOptions& options, std::shared_ptr<GpuBackend> gpu,
                 std::shared_ptr<Communicator> communicator)
    : options_(options),
      communicator_(communicator ? std::move(communicator) : std::make_shared<Communicator>()),
      gpu_(std::move(gpu)),
      started_(gpu_ != nullptr) {
  if (options.gpu < 0) {
    throw BadInput("the GPU's number is " + std::to_string(options.gpu) + "; they count from 0.");
  }
  if (options.threads < 0 || options.threads > most_threads) {
    throw BadInput(std::to_string(options.threads) + " threads were asked for; use 1 to " +
                   std::to_string(most_threads) + ", or 0 for all cores.");
  }
  if (options.threads == 0) options_.threads = usable_cores();
}

void* Runtime::stream() const {
#ifdef SPILLWAY_CUDA
  // It keeps order with the legacy default stream, yet lets threads run side by side.
  if (options_.stream == nullptr) return cudaStreamPerThread;
#endif
  return options_.stream;
}

bool Runtime::has_gpu() {
  if (started_) return true;
  const std::scoped_lock lock(start_mutex_);
  if (!started_ && why_no_gpu_.empty()) {
#ifdef SPILLWAY_CUDA
    Stopwatch::paused([&] {
      try {
        gpu_ = make_cuda_backend(options_.gpu, stream());
        (void)gpu_->borrow_mailbox();
        started_ = true;
      } catch (const DeviceFault& fault) {
        why_no_gpu_ = fault.what();
      }
    });
#else
    why_no_gpu_ = "no GPU can be used: this copy of Spillway was built without CUDA.";
#endif
  }
  return started_;
}

GpuBackend& Runtime::gpu() {
  if (!has_gpu()) throw DeviceFault(why_no_gpu_);
  return *gpu_;
}

void Runtime::copy(void* to, Place to_place, const void* from, Place from_place, Index bytes) {
  if (bytes == 0 || to == from) return;
  if (to_place != from_place) {
    copy_over_bus(gpu(), threads(), to, to_place, from, bytes);
  } else if (to_place == on_gpu) {
    gpu().copy(to, from, bytes);
  } else {
    copy_on_host(threads(), to, from, bytes);
  }
}

void Runtime::zero(void* to, Place place, Index bytes) {
  if (bytes == 0) return;
  if (place == on_gpu) {
    gpu().zero(to, bytes);
    return;
  }
  parallel_for_bytes(threads(), bytes, [&](Index first, Index count) {
    std::memset(static_cast<char*>(to) + first, 0, count);
  });
}

void Runtime::wait(Place place) {
  if (place == on_gpu) gpu().wait();
}

}  // namespace spillway::detail
