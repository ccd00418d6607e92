#pragma once

#include "parallel/march.cuh"

namespace spillway::detail {
namespace gpu {

/// Cells in y for each thread: 32 bytes' worth.
template <class V>
inline constexpr int star_height = 32 / sizeof(V);

/// Where a thread stands, and where its neighbours are.
template <class V>
struct StarPosition {
  static constexpr int height = star_height<V>;

  const Star<V>& star;
  RowBatch<height> rows;
  Steps x;
  /// Down from the first of the thread's cells, and up from the last.
  Steps y;
  Steps z;
  /// Whether the march goes on to the plane above.
  bool goes_on;
};

template <class V>
struct StarOutput {
  using Value = Applied<V>;
  V* kept;

  __device__ void put(Index row, Value value) const {
    if (kept != nullptr) store(kept + row, value.product);
  }
};

/// A product in mid-march. Everything that a plane gives is loaded at one time, so its neighbours
/// in x and y come from the first cache, and its neighbours in z from registers.
template <class V>
class StarProduct {
 public:
  static constexpr int height = star_height<V>;

  __device__ StarProduct(ProductStream<V> stream, const StarPosition<V>& at) : stream_(stream) {
    const V* first = stream_.x + at.rows.first;
    V below[height];
    load_cells(first + at.z.down, at.z.has_down, at, below);
    load_cells(first, true, at, centre_);
    add_within_plane(first, true, at, below);
  }

  __device__ Fetched<StarOutput<V>, height> advance(const StarPosition<V>& at) {
    const V* first_above = stream_.x + at.rows.first + at.z.up;
    Fetched<StarOutput<V>, height> result{{stream_.kept}, {}};
    V below[height];
#pragma unroll
    for (int k = 0; k < height; ++k) below[k] = centre_[k];
    load_cells(first_above, at.z.has_up, at, centre_);
#pragma unroll
    for (int k = 0; k < height; ++k) {
      result.values[k] = {below[k], partial_[k] + at.star.up[2] * centre_[k]};
    }
    add_within_plane(first_above, at.goes_on, at, below);
    return result;
  }

 private:
  __device__ static V load_if(bool wanted, const V* from) { return wanted ? load(from) : V{}; }

  __device__ static void load_cells(const V* first, bool wanted, const StarPosition<V>& at,
                                    V (&cells)[height]) {
#pragma unroll
    for (int k = 0; k < height; ++k) {
      cells[k] = load_if(wanted && k < at.rows.count, first + k * at.rows.stride);
    }
  }

  // Sums every term of the plane in `centre_` but the one from the plane above.
  __device__ void add_within_plane(const V* first, bool wanted, const StarPosition<V>& at,
                                   const V (&below)[height]) {
    const Star<V>& star = at.star;
    V west[height];
    V east[height];
    load_cells(first + at.x.down, wanted && at.x.has_down, at, west);
    load_cells(first + at.x.up, wanted && at.x.has_up, at, east);
    const V bottom = load_if(wanted && at.y.has_down, first + at.y.down);
    const V top = load_if(wanted && at.y.has_up, first + at.y.up);
#pragma unroll
    for (int k = 0; k < height; ++k) {
      const V south = k == 0 ? bottom : centre_[k == 0 ? 0 : k - 1];
      const V north = k + 1 < height && k + 1 < at.rows.count ? centre_[(k + 1) % height] : top;
      partial_[k] = star.down[2] * below[k] + star.centre * centre_[k] + star.down[1] * south +
                    star.up[1] * north + star.down[0] * west[k] + star.up[0] * east[k];
    }
  }

  ProductStream<V> stream_;
  V centre_[height];
  V partial_[height];
};

template <class Stream>
struct PlainSource {
  Stream stream;

  template <class V>
  __device__ auto advance(const StarPosition<V>& at) const {
    return fetch(stream, at.rows);
  }
};

template <class V, class Stream>
__device__ PlainSource<Stream> open(const Stream& stream, const StarPosition<V>& /*at*/) {
  return {stream};
}
template <class V>
__device__ StarProduct<V> open(const ProductStream<V>& stream, const StarPosition<V>& at) {
  return {stream, at};
}

template <class V, class Step, class... Sources>
__device__ __forceinline__ void march_column(const Step& step, Sums<Step>& sums,
                                             StarPosition<V>& at, Range planes,
                                             Sources... sources) {
  const Lattice& lattice = at.star.lattice;
  const Index plane = lattice.extent[0] * lattice.extent[1];
  const Steps last(lattice, 2, planes.last - 1);
  for (auto left = static_cast<unsigned>(planes.size()); left > 0; --left) {
    at.goes_on = left > 1;
    at.z.up = at.goes_on ? plane : last.up;
    at.z.has_up = at.goes_on || last.has_up;
    run_batch(step, sums, at.rows, sources.advance(at)...);
    at.rows.first += plane;
  }
}

template <class V, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, 2)
    star_kernel(const Launch launch, const March march, const __grid_constant__ Star<V> star,
                Step step, Streams... streams) {
  constexpr int height = star_height<V>;
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  const Lattice& lattice = star.lattice;
  Sums<Step> sums{};
  for (Index tile = blockIdx.x; tile < march.tiles; tile += gridDim.x) {
    Cell cell;
    if (!march.start(tile, height, cell)) continue;
    const auto count = static_cast<int>(std::min(Index{height}, march.last[1] - cell[1]));
    const Neighbourhood around(lattice, cell);
    StarPosition<V> at{
        star, {lattice.row_of(cell), lattice.extent[0], count}, around.x, around.y, around.z, true};
    const Steps top(lattice, 1, cell[1] + count - 1);
    at.y.up = (count - 1) * lattice.extent[0] + top.up;
    at.y.has_up = top.has_up;
    march_column(step, sums, at, {cell[2], std::min(cell[2] + march.depth, march.last[2])},
                 open(streams, at)...);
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
