#pragma once

#include "parallel/march.cuh"

namespace spillway::detail::gpu {

/// A thread's march through a constant stencil. Each slice that it reads adds to the products of
/// three cells, so a cell costs nine loads, or three on a flat grid.
template <class V>
class BoxMarch {
 public:
  __device__ BoxMarch(const Box<V>& box, const March& march, const Cell& cell)
      : box_(box), flat_(march.flat), x_(box.lattice, 0, cell[0]), y_(box.lattice, 1, cell[1]) {}

  /// Reads the slice at `centre`, or zeros, and returns the product in the slice before.
  __device__ V take(const V* centre, bool exists) {
    V finished = nearly_;
    nearly_ = begun_;
    begun_ = V{};
    const auto add_line = [&](const V* line, bool line_exists, const auto& weights_of) {
      const V values[3] = {line_exists && x_.has_down ? load_in_line(line + x_.down) : V{},
                           line_exists ? load_in_line(line) : V{},
                           line_exists && x_.has_up ? load_in_line(line + x_.up) : V{}};
#pragma unroll
      for (int dx = 0; dx < 3; ++dx) {
        finished += weights_of(2)[dx] * values[dx];
        nearly_ += weights_of(1)[dx] * values[dx];
        begun_ += weights_of(0)[dx] * values[dx];
      }
    };
    if (flat_) {
      add_line(centre, exists, [&](int dy) { return box_.weights[1][dy]; });
      return finished;
    }
#pragma unroll
    for (int dy = 0; dy < 3; ++dy) {
      add_line(centre + y_.offset(dy - 1), exists && y_.exists(dy - 1),
               [&](int dz) { return box_.weights[dz][dy]; });
    }
    return finished;
  }

 private:
  const Box<V>& box_;
  bool flat_;
  Steps x_, y_;
  V nearly_{};
  V begun_{};
};

template <class V, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, 4)
    box_kernel(const Launch launch, const March march, const __grid_constant__ Box<V> box,
               Step step, const ProductStream<V> product, Streams... streams) {
  constexpr int prefetch_distance = 4;
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (unsigned tile = blockIdx.x; tile < march.tiles; tile += gridDim.x) {
    Cell cell;
    int left = march.start(tile, cell);
    if (left == 0) continue;
    const auto steps_at = [&](int ahead) {
      return march.flat ? Steps(box.lattice, 1, cell[1] + ahead)
                        : Steps(box.lattice, 2, cell[2] + ahead);
    };
    const Steps start = steps_at(0);
    const Steps end = steps_at(left - 1);
    Index row = box.lattice.row_of(cell);
    BoxMarch<V> slices(box, march, cell);
    slices.take(product.x + row + start.down, start.has_down);
    slices.take(product.x + row, true);
#pragma unroll 1
    for (; left > 0; --left, row += march.stride) {
      if (left > prefetch_distance) prefetch(product.x + row + prefetch_distance * march.stride);
      const V sum =
          slices.take(product.x + row + (left > 1 ? march.stride : end.up), left > 1 || end.has_up);
      run_with_product(step, sums, row, sum, product, streams...);
    }
  }
  end_step(launch, step, sums);
}

}  // namespace spillway::detail::gpu
