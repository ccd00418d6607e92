#pragma once

#include <array>
#include <type_traits>

#include "parallel/cpu_products.hpp"
#include "parallel/map.hpp"

#ifdef __CUDACC__
#include "parallel/csr_sweep.cuh"
#include "parallel/star_sweep.cuh"
#include "parallel/stencil_sweep.cuh"
#endif

namespace spillway::detail {
namespace cpu {

/// Makes a stream ready for one piece. Only a product has anything to do.
template <class Stream>
struct PieceSource {
  Stream stream;

  template <class Rows>
  const Stream& ready(const Rows& /*matrix*/, Range /*rows*/) {
    return stream;
  }
};

template <class V, class S>
struct PieceSource<ProductStream<V, S>> {
  explicit PieceSource(ProductStream<V, S> product) : stream(product) {}  // NOLINT(*-member-init)

  template <class Rows>
  ProductStream<V, S> ready(const Rows& matrix, Range rows) {
    V* out =
        stream.kept != nullptr ? stream.kept + rows.first : reinterpret_cast<V*>(buffer.data());
    multiply_piece(matrix, stream.x, rows, out);
    return {stream.x, out - rows.first};
  }

  ProductStream<V, S> stream;
  alignas(64) std::array<Part<V>, Tiling::piece_rows * parts_of<V>> buffer;
};

/// The product of a piece is still in the first cache when the step reads it. That fuses any matrix
/// with any step, and needs no code for the pair.
template <class Rows, class Step, class... Streams>
void sweep(int threads, const Launch& launch, const Rows& matrix, const Step& step,
           const Streams&... streams) {
  run_pieces(threads, launch, step, workload_of(matrix, launch.rows),
             [&](const Step& ready, Lanes<Step>& lanes, Range rows) {
               [&](auto&&... sources) {
                 if constexpr (std::is_same_v<Step, KeepProduct>) {
                   (sources.ready(matrix, rows), ...);
                 } else {
                   map_piece(ready, lanes, rows, sources.ready(matrix, rows)...);
                 }
               }(PieceSource<Streams>{streams}...);
             });
}

}  // namespace cpu

/// Runs `step` on one segment as `map` would, computing its product streams on the way. A `Star`
/// takes any number of products; other matrices take one, first, and CSR must keep it.
template <class Rows, class Step, class... Streams>
void sweep(Runtime& runtime, Place place, const Launch& launch, const Rows& matrix,
           const Step& step, const Streams&... streams) {
  dispatch(
      runtime, place, [&] { cpu::sweep(runtime.threads(), launch, matrix, step, streams...); },
      [&](auto& gpu) { cuda_sweep(gpu, launch, matrix, step, streams...); });
}

}  // namespace spillway::detail
