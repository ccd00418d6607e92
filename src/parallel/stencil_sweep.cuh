#pragma once

#include "parallel/box_sweep.cuh"

namespace spillway::detail {
namespace gpu {

/// A stencil with each term's address worked out for a cell away from the faces.
template <class V>
struct FlatStencil {
  /// Terms are loaded this many at a time.
  static constexpr int group = 9;
  /// Bits 0 to 5 stand for the faces. Every cell has this one, which switches off the padding.
  static constexpr unsigned padding = 1U << 6U;

  struct Term {
    Index offset = 0;
    const V* weights = nullptr;
    V constant{};
    unsigned crosses = padding;
    /// −1 to conjugate the weight.
    float sign = 1;
  };

  explicit FlatStencil(const StencilRows<V>& source) : lattice(source.lattice), rows(source) {
    for (int index = 0; index < rows.count; ++index) {
      const StencilTerm<V>& term = rows.terms[index];
      const Index offset = lattice.row_of(Cell{term.dx, term.dy, term.dz});
      terms[index] = {offset, term.mirrored ? term.weights + offset : term.weights, term.constant,
                      term.crosses, term.mirrored ? -1.0F : 1.0F};
    }
  }

  /// A row of A x, for a cell on the faces `touched`.
  __device__ V product(const V* x, Index row, const Cell& cell, unsigned touched) const {
    V sum{};
#pragma unroll
    for (int first = 0; first < 27; first += group) {
      if (first >= rows.count) break;
      V weights[group];
      V neighbours[group];
#pragma unroll
      for (int k = 0; k < group; ++k) {
        const Term& term = terms[first + k];
        const bool inside = (term.crosses & touched) == 0;
        neighbours[k] = inside ? load_in_line(x + row + term.offset) : V{};
        weights[k] =
            inside && term.weights != nullptr ? load_in_line(term.weights + row) : term.constant;
      }
#pragma unroll
      for (int k = 0; k < group; ++k) {
        if constexpr (parts_of<V> == 2) weights[k].im *= terms[first + k].sign;
        sum += weights[k] * neighbours[k];
      }
    }
    if ((touched & folding_faces) == 0) return sum;
    const Neighbourhood around(lattice, cell);
#pragma unroll 1
    for (int index = 0; index < rows.count; ++index) {
      const StencilTerm<V>& term = rows.terms[index];
      if ((terms[index].crosses & touched) == 0 || !around.exists(term)) continue;
      const Index column = row + around.offset(term);
      sum += term.weight(row, column) * load(x + column);
    }
    return sum;
  }

  Lattice lattice;
  StencilRows<V> rows;
  std::array<Term, 27> terms{};
  unsigned folding_faces = lattice.folding_faces();
};

template <class V, class Step, class... Streams>
__global__ void __launch_bounds__(block_size, 3)
    stencil_kernel(const Launch launch, const March march,
                   const __grid_constant__ FlatStencil<V> stencil, Step step,
                   const ProductStream<V> product, Streams... streams) {
  follow_previous_kernel();
  if (!launch.begin(step)) return;
  Sums<Step> sums{};
  for (unsigned tile = blockIdx.x; tile < march.tiles; tile += gridDim.x) {
    Cell cell;
    int left = march.start(tile, cell);
    const unsigned sides = FlatStencil<V>::padding | stencil.lattice.faces_at(0, cell[0]) |
                           stencil.lattice.faces_at(1, cell[1]);
    for (Index row = stencil.lattice.row_of(cell); left > 0; --left, row += march.stride) {
      const V sum =
          stencil.product(product.x, row, cell, sides | stencil.lattice.faces_at(2, cell[2]));
      run_with_product(step, sums, row, sum, product, streams...);
      cell[1] += march.flat ? 1 : 0;
      cell[2] += march.flat ? 0 : 1;
    }
  }
  end_step(launch, step, sums);
}

}  // namespace gpu

template <class V, class Step, class... Streams>
void cuda_sweep(GpuBackend& card, const Launch& launch, const StencilRows<V>& stencil,
                const Step& step, const ProductStream<V>& product, const Streams&... streams) {
  if constexpr (parts_of<V> == 1) {
    if (const auto box = Box<V>::of(stencil)) {
      gpu::launch_march<gpu::box_kernel<V, Step, Streams...>>(card, launch, *box, 1, step, product,
                                                              streams...);
      return;
    }
  }
  gpu::launch_march<gpu::stencil_kernel<V, Step, Streams...>>(
      card, launch, gpu::FlatStencil<V>(stencil), 1, step, product, streams...);
}

}  // namespace spillway::detail
