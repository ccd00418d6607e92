#pragma once

#include "parallel/cuda_launch.cuh"
#include "parallel/divisor.cuh"
#include "tridiagonal/links.hpp"

namespace spillway::detail::tridiagonal {

template <class V>
__device__ V* shared_memory() {
  extern __shared__ float4 memory[];  // NOLINT(readability-redundant-declaration)
  return reinterpret_cast<V*>(memory);
}

/// A block's threads, with neighbours on neighbouring systems.
class BlockTeam {
 public:
  /// Only the first `used` of the systems exist.
  __device__ BlockTeam(const gpu::Divisor& systems, int used)
      : step_(systems.divide(blockDim.x).quotient) {
    const auto [first, system] = systems.divide(threadIdx.x);
    system_ = system;
    first_ = system < used && first < step_ ? first : 1 << 30;
  }

  /// Every kernel starts with this. One that substitutes needs the one before it only for its ends,
  /// and that has already waited for all the rest.
  __device__ static void start(Stage stage) {
    if (stage != Stage::substitute) gpu::follow_previous_kernel();
  }
  __device__ static void await(Stage stage) {
    if (stage == Stage::substitute) gpu::follow_previous_kernel();
  }

  template <class Work>
  __device__ __forceinline__ void for_each(int count, const Work& work) const {
#pragma unroll 1
    for (int at = first_; at < count; at += step_) work(at, system_);
    __syncthreads();
  }

 private:
  int step_;
  int system_;
  int first_;
};

struct Cluster {
  /// A block's shared memory may be written only once it runs. Each says so as it starts.
  __device__ static void announce() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed;");
#endif
  }
  __device__ static void await_announcements() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
  }
  /// What any block wrote before this, all see after it.
  __device__ static void meet() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
  }
  /// The same place in another block's shared memory.
  template <class T>
  __device__ static T* in_block([[maybe_unused]] int block, T* own) {
#if __CUDA_ARCH__ >= 900
    return static_cast<T*>(__cluster_map_shared_rank(own, block));
#else
    return own;
#endif
  }
};

/// Starts to copy an element into shared memory, or writes a zero without reading it.
template <class V>
__device__ __forceinline__ void copy_or_clear(V* to, const V* from, bool copies) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from), "n"(sizeof(V)), "r"(copies ? int{sizeof(V)} : 0));
#else
  store(to, copies ? load(from) : V{});
#endif
}

/// Waits for the whole block's copies.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace spillway::detail::tridiagonal
