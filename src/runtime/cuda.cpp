#include "runtime/cuda.hpp"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <utility>
#include <vector>

#include "runtime/prefault.hpp"
#include "runtime/spare_blocks.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

struct Destroy {
  void operator()(void* pinned) const { cudaFreeHost(pinned); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Pinned = std::unique_ptr<void, Destroy>;

// Reads the answer to a query of a stream or an event.
bool has_ended(cudaError_t answer) {
  if (answer == cudaErrorNotReady) {
    // The caller's own checks must not find this among the errors.
    if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
    return false;
  }
  check_cuda(answer, "running kernels");
  return true;
}

class CudaMailbox final : public Mailbox {
 public:
  CudaMailbox(GpuBackend& gpu, Pinned memory, Index capacity)
      : Mailbox(capacity), gpu_(gpu), memory_(std::move(memory)) {}

  std::byte* data() override { return static_cast<std::byte*>(memory_.get()); }
  void mark(int which) override {
    check_cuda(cudaEventRecord(event(which), static_cast<cudaStream_t>(gpu_.enter())),
               "recording an event");
  }
  bool reached(int which) override { return has_ended(cudaEventQuery(event(which))); }
  void wait_for(int which) override {
    PrefaultWhileWaiting::use_wait(gpu_, [&] { return !reached(which); });
    check_cuda(cudaEventSynchronize(event(which)), "running kernels");
  }

 private:
  cudaEvent_t event(int which) {
    while (std::ssize(events_) <= which) {
      gpu_.enter();
      cudaEvent_t made = nullptr;
      check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "making an event");
      events_.emplace_back(made);
    }
    return events_[which].get();
  }

  GpuBackend& gpu_;
  Pinned memory_;
  std::vector<std::unique_ptr<CUevent_st, Destroy>> events_;
};

class CudaBackend final : public GpuBackend {
 public:
  CudaBackend(int number, void* stream, GpuProperties properties)
      : number_(number),
        stream_(static_cast<cudaStream_t>(stream)),
        properties_(std::move(properties)) {}

  void* enter() override {
    int current = -1;
    if (cudaGetDevice(&current) != cudaSuccess || current != number_) {
      check_cuda(cudaSetDevice(number_), "choosing the GPU");
    }
    return stream_;
  }

  Index free_bytes() override {
    enter();
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "asking for free memory");
    return static_cast<Index>(free) + spares_.bytes();
  }

  void copy(void* to, const void* from, Index bytes) override {
    enter();
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying");
  }

  void zero(void* to, Index bytes) override {
    enter();
    check_cuda(cudaMemsetAsync(to, 0, bytes, stream_), "clearing memory");
  }

  void wait() override {
    enter();
    PrefaultWhileWaiting::use_wait(*this, [&] { return !has_ended(cudaStreamQuery(stream_)); });
    check_cuda(cudaStreamSynchronize(stream_), "running kernels");
  }

  bool holds(const void* pointer) override {
    enter();
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, pointer), "asking where a pointer lies");
    return attributes.type == cudaMemoryTypeDevice ? attributes.device == number_
                                                   : attributes.type != cudaMemoryTypeUnregistered;
  }

  [[nodiscard]] const GpuProperties& properties() const override { return properties_; }

 protected:
  void* acquire(Index bytes) override {
    enter();
    if (void* spare = spares_.take(bytes)) return spare;
    void* memory = nullptr;
    const cudaError_t error = cudaMalloc(&memory, bytes);
    if (error == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check_cuda(error, "allocating");
    return memory;
  }

  void release(void* memory, Index bytes) noexcept override {
    // Like cudaFree, wait for all streams: the caller's kernels may still be using the block.
    if (cudaSetDevice(number_) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess) {
      spares_.give(memory, bytes);
    } else {
      cudaFree(memory);
    }
  }

  std::unique_ptr<Mailbox> make_mailbox(Index capacity) override {
    enter();
    void* memory = nullptr;
    const cudaError_t error = cudaHostAlloc(&memory, capacity, cudaHostAllocMapped);
    if (error == cudaErrorMemoryAllocation || error == cudaErrorOperatingSystem) {
      cudaGetLastError();
      return nullptr;
    }
    check_cuda(error, "pinning a mailbox");
    return std::make_unique<CudaMailbox>(*this, Pinned(memory), capacity);
  }

 private:
  int number_;
  cudaStream_t stream_;
  GpuProperties properties_;
  SpareBlocks spares_{Index{256} << 20, [](void* memory, Index /*bytes*/) { cudaFree(memory); }};
};

[[noreturn]] void refuse(const std::string& reason) {
  throw DeviceFault("no GPU can be used: " + reason + ".");
}

void require_card(int number) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    refuse("no NVIDIA driver is installed");
  }
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    refuse(fmt::format("the driver serves CUDA {}.{}, and this build needs {}.0", driver / 1000,
                       driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  if (error != cudaSuccess) refuse(cudaGetErrorString(error));
  if (number >= count) {
    refuse(fmt::format("GPU {} was asked for, but this machine has {}, counted from 0", number,
                       count));
  }
}

}  // namespace

void check_cuda(int error, std::string_view operation) {
  const auto code = static_cast<cudaError_t>(error);
  if (code == cudaSuccess) return;
  cudaGetLastError();
  throw DeviceFault(fmt::format("the GPU failed while {}: {} ({}, code {}).", operation,
                                cudaGetErrorString(code), cudaGetErrorName(code), error));
}

std::shared_ptr<GpuBackend> make_cuda_backend(int number, void* stream) {
  require_card(number);
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, number), "reading its properties");
  const std::string name = static_cast<const char*>(card.name);
  check_cuda(cudaSetDevice(number), "starting");
  const int architecture = loaded_architecture();
  if (architecture == 0) {
    refuse(
        fmt::format("this build has no code for the {0} (compute capability {1}.{2}); if the CUDA "
                    "toolkit supports it, build with CMAKE_CUDA_ARCHITECTURES={1}{2}",
                    name, card.major, card.minor));
  }
  return std::make_shared<CudaBackend>(number, stream,
                                       GpuProperties{.name = name,
                                                     .multiprocessors = card.multiProcessorCount,
                                                     .overlaps_launches = architecture >= 90});
}

}  // namespace spillway::detail
