#include "runtime/cuda.hpp"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

class CudaMailbox final : public Mailbox {
 public:
  CudaMailbox(GpuBackend& gpu, Index capacity) : Mailbox(capacity), gpu_(gpu) {
    gpu_.enter();
    void* memory = nullptr;
    check_cuda(cudaHostAlloc(&memory, capacity, cudaHostAllocMapped), "pinning a mailbox");
    memory_.reset(memory);
    for (auto& event : events_) {
      cudaEvent_t made = nullptr;
      check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "making an event");
      event.reset(made);
    }
  }

  std::byte* data() override { return static_cast<std::byte*>(memory_.get()); }
  void mark(int which) override {
    check_cuda(cudaEventRecord(events_.at(which).get(), static_cast<cudaStream_t>(gpu_.enter())),
               "recording an event");
  }
  void wait_for(int which) override {
    check_cuda(cudaEventSynchronize(events_.at(which).get()), "running kernels");
  }

 private:
  struct Destroy {
    void operator()(void* memory) const { cudaFreeHost(memory); }
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };

  GpuBackend& gpu_;
  std::unique_ptr<void, Destroy> memory_;
  std::array<std::unique_ptr<CUevent_st, Destroy>, marks> events_;
};

class CudaBackend final : public GpuBackend {
 public:
  CudaBackend(int number, void* stream, GpuProperties properties)
      : number_(number),
        stream_(static_cast<cudaStream_t>(stream)),
        properties_(std::move(properties)) {}
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override { drop_spares(); }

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
    const std::scoped_lock lock(mutex_);
    return static_cast<Index>(free) + spare_bytes_;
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
  // Small solves and products would spend most of their time in cudaMalloc and cudaFree, so a few
  // freed blocks are kept. Any request that they cannot serve frees them first, so that they never
  // raise the peak.
  void* acquire(Index bytes) override {
    enter();
    const std::scoped_lock lock(mutex_);
    const auto spare = std::ranges::find(spares_, bytes, &Block::bytes);
    if (spare != spares_.end()) {
      void* memory = spare->memory;
      spare_bytes_ -= bytes;
      spares_.erase(spare);
      return memory;
    }
    drop_spares();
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
    const std::scoped_lock lock(mutex_);
    // Like cudaFree, wait for all streams: the caller's kernels may still be using the block.
    if (spares_.size() < most_spares && spare_bytes_ + bytes <= most_spare_bytes &&
        cudaSetDevice(number_) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess) {
      spares_.push_back({memory, bytes});
      spare_bytes_ += bytes;
    } else {
      cudaFree(memory);
    }
  }

  std::unique_ptr<Mailbox> make_mailbox(Index capacity) override {
    return std::make_unique<CudaMailbox>(*this, capacity);
  }

 private:
  struct Block {
    void* memory;
    Index bytes;
  };
  static constexpr std::size_t most_spares = 8;
  static constexpr Index most_spare_bytes = Index{256} << 20;

  void drop_spares() noexcept {
    for (const Block& block : spares_) cudaFree(block.memory);
    spares_.clear();
    spare_bytes_ = 0;
  }

  int number_;
  cudaStream_t stream_;
  GpuProperties properties_;
  std::mutex mutex_;
  std::vector<Block> spares_;
  Index spare_bytes_ = 0;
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
