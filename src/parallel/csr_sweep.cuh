#pragma once

#include "parallel/csr_tiles.hpp"
#include "parallel/map.cuh"

namespace spillway::detail {
namespace gpu {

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

/// Each group of `width` lanes sums its run of `terms`. The whole warp helps with any run that is
/// far longer than its group.
template <class V, class Terms>
__device__ __forceinline__ V sum_run(const Terms& terms, int first, int last, int width) {
  const auto sum_share = [&](int from, int to, int lanes) {
    V sum{};
#pragma unroll 4
    for (int at = from + (threadIdx.x & (lanes - 1)); at < to; at += lanes) sum += load(&terms[at]);
    return sum_over_lanes(sum, lanes);
  };
  const bool is_long = width < warp_size && last - first > 32 * width;
  V sum = sum_share(first, is_long ? first : last, width);
  const bool asks = is_long && (threadIdx.x & (width - 1)) == 0;
  for (unsigned asking = __ballot_sync(whole_warp, static_cast<int>(asks)); asking != 0;
       asking &= asking - 1) {
    const int lane = __ffs(static_cast<int>(asking)) - 1;
    const V shared = sum_share(__shfl_sync(whole_warp, first, lane),
                               __shfl_sync(whole_warp, last, lane), warp_size);
    if (lane == static_cast<int>(threadIdx.x % warp_size)) sum = shared;
  }
  return sum;
}

/// A tile's terms a·x in shared memory, padded so that rows of even length use different banks.
template <class V>
struct TileTerms {
  static constexpr int bank_row = 128 / sizeof(V);
  static constexpr int capacity = CsrTile::most_entries + CsrTile::most_entries / bank_row;

  V* terms;

  __device__ V& operator[](unsigned entry) const { return terms[entry + entry / bank_row]; }

  /// All threads read the tile's entries in order, whatever the lengths of its rows. Within one
  /// row, each warp leaves only its sum.
  template <class I>
  __device__ void fill(const CsrRows<V, I>& csr, const V* x, I spare, Index first, int count,
                       bool within_one_row) const {
    constexpr int each = CsrTile::most_entries / block_size;
    const I* column_source = csr.columns + first + threadIdx.x;
    const V* value_source = csr.values + first + threadIdx.x;
    const int mine = count - static_cast<int>(threadIdx.x);
    I columns[each];
    V values[each];
#pragma unroll
    for (int k = 0; k < each; ++k) {
      columns[k] =
          k * block_size < mine ? load_in_line<Reuse::none>(column_source + k * block_size) : spare;
    }
#pragma unroll
    for (int k = 0; k < each; ++k) {
      values[k] =
          k * block_size < mine ? load_in_line<Reuse::none>(value_source + k * block_size) : V{};
    }
    // Slots past the tile's end multiply x[spare], and are never summed.
#pragma unroll
    for (int k = 0; k < each; ++k) values[k] = values[k] * load(x + columns[k]);
    if (within_one_row) {
      V sum{};
#pragma unroll
      for (int k = 0; k < each; ++k) sum += k * block_size < mine ? values[k] : V{};
      sum = sum_over_lanes(sum, warp_size);
      if (threadIdx.x % warp_size == 0) store(&(*this)[threadIdx.x / warp_size], sum);
      return;
    }
    V* out = &(*this)[threadIdx.x];
#pragma unroll
    for (int k = 0; k < each; ++k) store(out + k * (block_size + block_size / bank_row), values[k]);
  }
};

/// As many blocks on a multiprocessor as leave registers for a tile's loads.
template <class V, class I>
inline constexpr int csr_blocks = std::min<int>(6, 64 / (sizeof(V) + sizeof(I)));

template <class V, class I, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, csr_blocks<V, I>)
    csr_kernel(const Launch launch, const TiledCsr<V, I> matrix, Step step,
               const ProductStream<V> product, Streams... streams) {
  __shared__ alignas(16) char storage[TileTerms<V>::capacity * sizeof(V)];
  const TileTerms<V> terms{reinterpret_cast<V*>(storage)};
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (unsigned index = blockIdx.x; index < matrix.count; index += gridDim.x) {
    const CsrTile tile = matrix.tiles[index];
    const CsrTile next = matrix.tiles[index + 1];
    const auto entries = static_cast<int>(next.entry - tile.entry);
    const auto whole_rows = static_cast<int>(next.row - tile.row);
    // The start of a row that goes on into the next tile is summed as one more row.
    const int rows = whole_rows + (matrix.carries != nullptr ? 1 : 0);
    const bool within_one_row = whole_rows == 0;
    const int terms_count = within_one_row ? warps_in_block : entries;
    const int lanes_shift = std::max(0, std::min(5, __clz(rows - 1) - __clz(block_size - 1)));
    const auto edge = [&](int row) {
      return row > whole_rows ? terms_count
                              : static_cast<int>(std::max(
                                    matrix.csr.offsets[tile.row + row] - tile.entry, Index{0}));
    };
    int row = static_cast<int>(threadIdx.x) >> lanes_shift;
    int first = edge(row);
    int last = edge(row + 1);
    terms.fill(matrix.csr, product.x, matrix.some_column, tile.entry, entries, within_one_row);
    __syncthreads();
    for (int done = block_size >> lanes_shift;; done += block_size >> lanes_shift) {
      const V sum = sum_run<V>(terms, first, last, 1 << lanes_shift);
      const bool leads = (threadIdx.x & ((1U << lanes_shift) - 1)) == 0;
      if (leads && row < whole_rows) {
        run_with_product(step, sums, tile.row + row, sum, product, streams...);
      } else if (leads && row < rows) {
        store(matrix.carries + index, sum);
      }
      if (done >= rows) break;
      row += block_size >> lanes_shift;
      first = edge(row);
      last = edge(row + 1);
    }
    __syncthreads();
  }
  end_step(launch, step, sums);
}

/// A thread for each tile: if a cut row ends in it, adds that row's carries to the product.
template <class V, class I>
__global__ void __launch_bounds__(block_size)
    carry_kernel(const Launch launch, const TiledCsr<V, I> matrix, V* product) {
  // The pattern is fixed, so all this can be looked up while the product is still running.
  const auto index =
      static_cast<int>(std::min<Index>(blockIdx.x * block_size + threadIdx.x, matrix.count));
  const CsrTile tile = matrix.tiles[index];
  const Index row_start = matrix.csr.offsets[tile.row];
  const bool ends_cut_row = tile.entry > row_start && matrix.tiles[index + 1].row != tile.row;
  const Index first_item = tile.row - launch.rows.first + row_start - matrix.entries.first;
  const int first = ends_cut_row ? static_cast<int>(first_item / CsrTile::items) : index;

  follow_previous_kernel();
  KeepProduct step;
  if (!launch.begin(step)) return;
  const V rest = ends_cut_row ? load(product + tile.row) : V{};
  const V sum = sum_run<V>(matrix.carries, first, index, 1);
  if (ends_cut_row) store(product + tile.row, rest + sum);
}

}  // namespace gpu

/// Where rows are cut, the step must be `KeepProduct`.
template <class V, class I, class Step, class... Streams>
void cuda_sweep(GpuBackend& card, const Launch& launch, const TiledCsr<V, I>& matrix,
                const Step& step, const ProductStream<V>& product, const Streams&... streams) {
  constexpr auto body = gpu::csr_kernel<V, I, Step, Streams...>;
  // Tiles of uneven rows differ in cost, so the card deals them out one by one.
  const bool is_cut = matrix.carries != nullptr && std::is_same_v<Step, KeepProduct>;
  const Index blocks =
      is_cut ? matrix.count
             : std::min({matrix.count, gpu::resident_blocks<body>(card), launch.most_blocks});
  gpu::launch<body>(card, blocks, launch, matrix, step, product, streams...);
  if constexpr (std::is_same_v<Step, KeepProduct>) {
    if (!is_cut) return;
    gpu::launch<gpu::carry_kernel<V, I>>(card, divide_up(matrix.count, gpu::block_size), launch,
                                         matrix, product.kept);
  }
}

}  // namespace spillway::detail
