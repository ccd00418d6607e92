#include "parallel/triple_product.hpp"

#include "parallel/dispatch.hpp"

#ifdef __CUDACC__
#include "parallel/triple_product.cuh"
#endif

namespace spillway::detail {

void multiply(Runtime& runtime, Place place, const TripleProduct& product) {
  dispatch(
      runtime, place, [&] { cpu::multiply(runtime.threads(), product); },
      [&](auto& gpu) { cuda_multiply(gpu, product); });
}

}  // namespace spillway::detail
