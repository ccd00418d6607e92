#pragma once

#include "parallel/march.cuh"

namespace spillway::detail {
namespace gpu {

/// Cells in y for each thread.
template <class V>
inline constexpr int star_height = sizeof(V) > sizeof(double) ? 2 : 4;

/// Where a thread stands, and where its neighbours are. A missing neighbour is read as a cell that
/// exists and is given no weight, so that no load needs a condition.
template <class V>
struct StarPosition {
  static constexpr int height = star_height<V>;

  __device__ StarPosition(const Star<V>& source, const Cell& cell, int count) : star(source) {
    const Lattice& lattice = star.lattice;
    const auto nx = static_cast<int>(lattice.extent[0]);
    const Neighbourhood around(lattice, cell);
    const Steps top(lattice, 1, cell[1] + count - 1);
    rows = {lattice.row_of(cell), nx, count};
#pragma unroll
    for (int k = 0; k <= height; ++k) {
      lines[k] = (rows.has(k) ? k : count - 1) * nx + (rows.has(k) ? 0 : static_cast<int>(top.up));
    }
    cells_with_north = top.has_up ? count : count - 1;
    south = static_cast<int>(around.y.down);
    west = static_cast<int>(around.x.down);
    east = static_cast<int>(around.x.up);
    south_weight = around.y.has_down ? star.down[1] : V{};
    west_weight = around.x.has_down ? star.down[0] : V{};
    east_weight = around.x.has_up ? star.up[0] : V{};
    z = around.z;
  }

  const Star<V>& star;
  RowBatch<height> rows;
  /// The offsets of the thread's cells, and then of the neighbour north of the last.
  int lines[height + 1];
  int cells_with_north;
  int south, west, east;
  V south_weight, west_weight, east_weight;
  Steps z;
  /// The distance to the plane after next, or 0 if the march ends before it.
  Index far_ahead = 0;
};

/// Stores the product where that is all that is asked for. Otherwise it is recomputed.
template <class V, bool keeps>
struct StarOutput {
  using Value = Applied<V>;
  V* kept;

  __device__ void put(Index row, Value value) const {
    if (keeps) store(kept + row, value.product);
  }
};

/// A product in mid-march. Its neighbours in y and z come from registers, and those in x from the
/// first cache.
template <class V, class S, bool keeps, bool prefetches>
class StarProduct {
 public:
  static constexpr int height = star_height<V>;

  __device__ StarProduct(ProductStream<V, S> stream, const StarPosition<V>& at) : stream_(stream) {
    const S* first = stream_.x + at.rows.first;
    load_cells(first + at.z.down, at, below_);
    load_cells(first, at, centre_);
#pragma unroll
    for (V& cell : below_) cell = at.z.has_down ? cell : V{};
  }

  __device__ Fetched<StarOutput<V, keeps>, height> advance(const StarPosition<V>& at) {
    const Star<V>& star = at.star;
    const S* first = stream_.x + at.rows.first;
    V above[height];
    V west[height];
    V east[height];
    load_cells(first + at.z.up, at, above);
    if (prefetches) {  // each lane takes one sector of the warp's cells
      const int line = std::min<int>(threadIdx.x % height, at.rows.count - 1);
      prefetch(first + at.far_ahead + line * at.rows.stride);
    }
    const auto bottom = static_cast<V>(load_in_line(first + at.south));
    const auto top = static_cast<V>(load_in_line(first + at.lines[height]));
    load_cells(first + at.west, at, west);
    load_cells(first + at.east, at, east);

    const V above_weight = at.z.has_up ? star.up[2] : V{};
    Fetched<StarOutput<V, keeps>, height> result{{stream_.kept}, {}};
#pragma unroll
    for (int k = 0; k < height; ++k) {
      V sum = k == 0 ? at.south_weight * bottom : star.down[1] * centre_[(k + height - 1) % height];
      sum = sum + star.down[2] * below_[k] + star.centre * centre_[k] + at.west_weight * west[k] +
            at.east_weight * east[k];
      if (k < at.cells_with_north)
        sum += star.up[1] * (k + 1 < height ? centre_[(k + 1) % height] : top);
      result.values[k] = {centre_[k], sum + above_weight * above[k]};
    }
#pragma unroll
    for (int k = 0; k < height; ++k) {
      below_[k] = centre_[k];
      centre_[k] = above[k];
    }
    return result;
  }

 private:
  __device__ static void load_cells(const S* first, const StarPosition<V>& at, V (&cells)[height]) {
#pragma unroll
    for (int k = 0; k < height; ++k) cells[k] = static_cast<V>(load_in_line(first + at.lines[k]));
  }

  ProductStream<V, S> stream_;
  V centre_[height];
  V below_[height];
};

template <class Stream>
struct PlainSource {
  Stream stream;

  template <class V>
  __device__ PlainSource(const Stream& source, const StarPosition<V>& /*at*/) : stream(source) {}

  template <class V>
  __device__ auto advance(const StarPosition<V>& at) const {
    return fetch(stream, at.rows);
  }
};

template <class V, class Step, class... Sources>
__device__ __forceinline__ void march_band(const Step& step, Sums<Step>& sums, StarPosition<V>& at,
                                           Index stride, int steps, const Steps& end,
                                           Sources... sources) {
#pragma unroll 1
  for (int left = steps; left > 0; --left) {
    at.z.up = left > 1 ? stride : end.up;
    at.z.has_up = left > 1 || end.has_up;
    at.far_ahead = left > 2 ? 2 * stride : 0;
    run_batch(step, sums, at.rows, sources.advance(at)...);
    at.rows.first += stride;
  }
}

template <class Stream>
inline constexpr bool reads_memory = true;
template <>
inline constexpr bool reads_memory<RowNumberStream> = false;

template <class Step, class Stream, class... All>
struct StarSource {
  using Type = PlainSource<Stream>;
};

/// A sweep that reads only one vector, or a narrow one, has too few loads in flight without a
/// prefetch.
template <class Step, class V, class S, class... All>
struct StarSource<Step, ProductStream<V, S>, All...> {
  using Type = StarProduct<V, S, std::is_same_v<Step, KeepProduct>,
                           (int{reads_memory<All>} + ...) == 1 || sizeof(S) < sizeof(V)>;
};

template <class V, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, sizeof(V) == sizeof(float) ? 3 : 2)
    star_kernel(const Launch launch, const March march, const __grid_constant__ Star<V> star,
                Step step, Streams... streams) {
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (unsigned tile = blockIdx.x; tile < march.tiles; tile += gridDim.x) {
    Cell cell;
    const int steps = march.start(tile, cell);
    if (steps == 0) continue;
    const Index count = std::min(Index{star_height<V>}, march.last[1] - cell[1]);
    StarPosition<V> at(star, cell, static_cast<int>(count));
    const Steps end(star.lattice, 2, march.flat ? 0 : cell[2] + steps - 1);
    march_band(step, sums, at, march.stride, steps, end,
               typename StarSource<Step, Streams, Streams...>::Type(streams, at)...);
  }
  end_step(launch, step, sums);
}

}  // namespace gpu

template <class V, class Step, class... Streams>
void cuda_sweep(GpuBackend& card, const Launch& launch, const Star<V>& star, const Step& step,
                const Streams&... streams) {
  gpu::launch_march<gpu::star_kernel<V, Step, Streams...>>(card, launch, star, gpu::star_height<V>,
                                                           step, streams...);
}

}  // namespace spillway::detail
