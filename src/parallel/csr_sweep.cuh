#pragma once

#include "parallel/csr_tiles.hpp"
#include "parallel/map.cuh"

namespace spillway::detail {
namespace gpu {

/// Reads what is needed only once, without pushing x out of the caches.
template <class V>
__device__ __forceinline__ V load_once(const V* from) {
  if constexpr (std::is_class_v<V>) {
    using Pair = std::conditional_t<sizeof(V) == sizeof(float2), float2, double2>;
    const Pair pair = __ldcs(reinterpret_cast<const Pair*>(from));
    return {pair.x, pair.y};
  } else {
    return __ldcs(from);
  }
}

/// Gives every lane of each group of `width` neighbouring lanes the group's sum.
template <class V>
__device__ __forceinline__ V sum_over_lanes(V value, int width) {
  for (int distance = width / 2; distance > 0; distance /= 2) {
    if constexpr (std::is_class_v<V>) {
      value += V(__shfl_xor_sync(whole_warp, value.re, distance),
                 __shfl_xor_sync(whole_warp, value.im, distance));
    } else {
      value += __shfl_xor_sync(whole_warp, value, distance);
    }
  }
  return value;
}

/// A tile's terms a·x in shared memory, padded so that rows of even length use different banks.
template <class V>
struct TileTerms {
  static constexpr int bank_row = 128 / sizeof(V);
  static constexpr int capacity = CsrTile::most_entries + CsrTile::most_entries / bank_row;

  V* terms;

  __device__ V& operator[](unsigned entry) const { return terms[entry + entry / bank_row]; }

  /// All threads read the tile's entries in order, whatever the lengths of its rows.
  template <class I>
  __device__ void fill(const CsrRows<V, I>& csr, const V* x, Index first, int count) const {
    constexpr int each = CsrTile::most_entries / block_size;
    const I* column_source = csr.columns + first + threadIdx.x;
    const V* value_source = csr.values + first + threadIdx.x;
    const int mine = count - static_cast<int>(threadIdx.x);
    I columns[each];
    V values[each];
#pragma unroll
    for (int k = 0; k < each; ++k) {
      columns[k] = k * block_size < mine ? load_once(column_source + k * block_size) : 0;
    }
#pragma unroll
    for (int k = 0; k < each; ++k) {
      values[k] = k * block_size < mine ? load_once(value_source + k * block_size) : V{};
    }
#pragma unroll
    for (int k = 0; k < each; ++k) {
      values[k] = values[k] * (k * block_size < mine ? load(x + columns[k]) : V{});
    }
#pragma unroll
    for (int k = 0; k < each; ++k) store(&(*this)[threadIdx.x + k * block_size], values[k]);
  }

  __device__ V sum_share(int first, int last, int width) const {
    V sum{};
#pragma unroll 4
    for (int entry = first + (threadIdx.x & (width - 1)); entry < last; entry += width) {
      sum += load(&(*this)[entry]);
    }
    return sum_over_lanes(sum, width);
  }

  /// Each group of `width` lanes sums its row. The whole warp helps with any that is far longer.
  __device__ V sum_row(int first, int last, int width) const {
    const bool is_long = width < warp_size && last - first > 32 * width;
    V sum = sum_share(first, is_long ? first : last, width);
    const bool leads = (threadIdx.x & (width - 1)) == 0;
    for (unsigned asking = __ballot_sync(whole_warp, is_long && leads); asking != 0;
         asking &= asking - 1) {
      const int lane = __ffs(static_cast<int>(asking)) - 1;
      const V shared = sum_share(__shfl_sync(whole_warp, first, lane),
                                 __shfl_sync(whole_warp, last, lane), warp_size);
      if (lane == threadIdx.x % warp_size) sum = shared;
    }
    return sum;
  }
};

template <class V, class I, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, sizeof(V) > sizeof(double) ? 2 : 4)
    csr_kernel(const Launch launch, const TiledCsr<V, I> matrix, Step step,
               const ProductStream<V> product, Streams... streams) {
  __shared__ alignas(16) char storage[TileTerms<V>::capacity * sizeof(V)];
  const TileTerms<V> terms{reinterpret_cast<V*>(storage)};
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (Index index = blockIdx.x; index < matrix.count; index += gridDim.x) {
    const CsrTile tile = matrix.tiles[index];
    const CsrTile next = matrix.tiles[index + 1];
    const auto entries = static_cast<int>(next.entry - tile.entry);
    const auto whole_rows = static_cast<int>(next.row - tile.row);
    // The start of a row that goes on into the next tile is summed as one more row.
    const int rows = whole_rows + (matrix.carries != nullptr ? 1 : 0);
    const int lanes_shift = std::min(5, 31 - __clz(std::max(1, block_size / std::max(1, rows))));
    const auto edge = [&](int row) {
      return row > whole_rows ? entries
                              : static_cast<int>(std::max(
                                    matrix.csr.offsets[tile.row + row] - tile.entry, Index{0}));
    };
    int row = static_cast<int>(threadIdx.x) >> lanes_shift;
    int first = edge(row);
    int last = edge(row + 1);
    terms.fill(matrix.csr, product.x, tile.entry, entries);
    __syncthreads();
    for (int done = 0; done < rows; done += block_size >> lanes_shift) {
      const V sum = terms.sum_row(first, last, 1 << lanes_shift);
      const bool leads = (threadIdx.x & ((1U << lanes_shift) - 1)) == 0;
      if (leads && row < whole_rows) {
        run_with_product(step, sums, tile.row + row, sum, product, streams...);
      } else if (leads && row < rows) {
        store(matrix.carries + index, sum);
      }
      row += block_size >> lanes_shift;
      first = edge(row);
      last = edge(row + 1);
    }
    __syncthreads();
  }
  end_step(launch, step, sums);
}

/// A warp for each tile: if a cut row ends in it, adds that row's carries to the product.
template <class V, class I>
__global__ void __launch_bounds__(block_size)
    carry_kernel(const Launch launch, const TiledCsr<V, I> matrix, V* product) {
  follow_previous_kernel();
  KeepProduct step;
  const Index index = Index{blockIdx.x} * warps_in_block + threadIdx.x / warp_size;
  if (!launch.begin(step) || index >= matrix.count) return;
  const CsrTile tile = matrix.tiles[index];
  const Index row_start = matrix.csr.offsets[tile.row];
  if (tile.entry == row_start || matrix.tiles[index + 1].row == tile.row) return;
  const Index first_item = tile.row - launch.rows.first + row_start - matrix.entries.first;
  V sum{};
#pragma unroll 8
  for (Index earlier = first_item / CsrTile::items + threadIdx.x % warp_size; earlier < index;
       earlier += warp_size) {
    sum += load(matrix.carries + earlier);
  }
  sum = sum_over_lanes(sum, warp_size);
  if (threadIdx.x % warp_size == 0) store(product + tile.row, load(product + tile.row) + sum);
}

template <class V, class I, class Step, class... Streams>
void launch_csr(GpuBackend& card, const Launch& launch, const TiledCsr<V, I>& matrix,
                const Step& step, const ProductStream<V>& product, const Streams&... streams) {
  constexpr auto body = csr_kernel<V, I, Step, Streams...>;
  gpu::launch<body>(card, blocks_for(matrix.count, resident_blocks<body>(card), launch), launch,
                    matrix, step, product, streams...);
}

}  // namespace gpu

/// Where rows are cut, the step must be `KeepProduct`.
template <class V, class I, class Step, class... Streams>
void cuda_sweep(GpuBackend& card, const Launch& launch, const TiledCsr<V, I>& matrix,
                const Step& step, const ProductStream<V>& product, const Streams&... streams) {
  gpu::launch_csr(card, launch, matrix, step, product, streams...);
  if constexpr (std::is_same_v<Step, KeepProduct>) {
    if (matrix.carries == nullptr) return;
    gpu::launch<gpu::carry_kernel<V, I>>(card, divide_up(matrix.count, gpu::warps_in_block), launch,
                                         matrix, product.kept);
  }
}

}  // namespace spillway::detail
