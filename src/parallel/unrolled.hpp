#pragma once

/// Goes before a loop of fixed length over arrays that the GPU should keep in registers. The CPU
/// vectorises such a loop only if it stays one.
#ifdef __CUDA_ARCH__
#define SPILLWAY_UNROLLED _Pragma("unroll")
#else
#define SPILLWAY_UNROLLED _Pragma("GCC unroll 1")
#endif
#ifdef __NVCC__
#pragma nv_diag_suppress 1675  // nvcc hands that pragma on, but says that it does not know it
#endif
