#pragma once

#include "parallel/cpu_tiling.hpp"
#include "parallel/csr_tiles.hpp"
#include "parallel/rows.hpp"

// The CPU's products. Each writes rows `rows` of A x to `out[0]`, `out[1]`, …, a piece at a time.
namespace spillway::detail::cpu {

template <class V, class S>
void multiply_piece(const Star<V>& star, const S* x, Range rows, V* out);
template <class V>
void multiply_piece(const StencilRows<V>& stencil, const V* x, Range rows, V* out);
template <class V, class I>
void multiply_piece(const TiledCsr<V, I>& matrix, const V* x, Range rows, V* out);

template <class Stencil>
Workload workload_of(const Stencil& stencil, Range /*rows*/) {
  return {.layer = stencil.lattice.extent[0] * stencil.lattice.extent[1]};
}

template <class V, class I>
Workload workload_of(const TiledCsr<V, I>& matrix, Range rows) {
  // A matrix that fits the caches gains more from each thread keeping its rows than from balance.
  constexpr Index cached_entries = Index{1} << 21;
  return {.entries_in_row = matrix.entries.size() / std::max<Index>(1, rows.size()),
          .schedule = matrix.entries.size() > cached_entries ? Schedule::balanced : Schedule::even};
}

}  // namespace spillway::detail::cpu
