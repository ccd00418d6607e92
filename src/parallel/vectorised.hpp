#pragma once

#include "runtime/host.hpp"

namespace spillway::detail::cpu {

// Flattening compiles the whole of `work` once more for each instruction set. Unlike compiling a
// file several times, it cannot leak a wide instruction into a shared inline function.
#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(const Work& work) {
  work();
}

template <class Work>
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma")]] void with_avx512(
    const Work& work) {
  work();
}
#endif

template <class Work>
[[gnu::flatten, gnu::noinline]] void with_baseline(const Work& work) {
  work();
}

/// Runs `work`, built for the widest vector instructions that this processor has.
template <class Work>
void vectorised(const Work& work) {
#ifdef __x86_64__
  if (instruction_set() == InstructionSet::avx512) return with_avx512(work);
  if (instruction_set() == InstructionSet::avx2) return with_avx2(work);
#endif
  with_baseline(work);
}

}  // namespace spillway::detail::cpu

/// Promises that the iterations of the next loop do not depend on each other.
#ifdef __CUDA_ARCH__
#define SPILLWAY_INDEPENDENT
#elif defined(__clang__)
#define SPILLWAY_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define SPILLWAY_INDEPENDENT _Pragma("GCC ivdep")
#endif
