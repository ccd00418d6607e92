#pragma once

#include "parallel/cuda_launch.cuh"
#include "parallel/triple_product.hpp"

// A warp works out a row, 32 terms at a time.
namespace spillway::detail {
namespace gpu {

__device__ __forceinline__ int own_lane() { return static_cast<int>(threadIdx.x % warp_size); }

__device__ __forceinline__ bool in_any_lane(bool holds) {
  return __any_sync(whole_warp, static_cast<int>(holds)) != 0;
}

/// A term of a sum. Lanes that have none give a negative column.
struct Term {
  std::int32_t column;
  double value;
};

template <int slots>
struct SumTable {
  double values[slots];
  std::int32_t columns[slots];
  std::uint16_t order[slots];
};

/// Adds up terms by column in shared memory. Lanes with the same column add their terms in the
/// lanes' order, and new columns are listed in that order, so the result is repeatable.
template <int slots>
class WarpSums {
 public:
  __device__ explicit WarpSums(SumTable<slots>& table) : table_(table) {
    for (int slot = own_lane(); slot < slots; slot += warp_size) table_.columns[slot] = -1;
    __syncwarp();
  }

  [[nodiscard]] __device__ int size() const { return count_; }
  [[nodiscard]] __device__ bool is_full() const {
    return count_ > std::min(slots / 4 * 3, slots - warp_size - 8);
  }

  __device__ void add(Term term) {
    const unsigned peers = __match_any_sync(whole_warp, term.column);
    const unsigned below = (1U << own_lane()) - 1;
    const bool leads = term.column >= 0 && (peers & below) == 0;
    // Peers add up in pairs, and every second one then drops out.
    double sum = term.value;
    unsigned above = term.column >= 0 ? peers & (~below << 1U) : 0;
    for (int rank = __popc(peers & below); in_any_lane(above != 0); rank /= 2) {
      const double other = __shfl_sync(whole_warp, sum, __ffs(static_cast<int>(above)) - 1);
      if (above != 0) sum += other;
      above &= __ballot_sync(whole_warp, static_cast<int>(rank % 2 == 0));
    }
    bool is_new = false;
    unsigned slot = __umulhi(static_cast<unsigned>(term.column) * 0x9E3779B1U, slots);
    if (leads) {
      for (;; slot = (slot + 1) % slots) {
        const std::int32_t held = atomicCAS(&table_.columns[slot], -1, term.column);
        is_new = held < 0;
        if (is_new || held == term.column) break;
      }
      table_.values[slot] = is_new ? sum : table_.values[slot] + sum;
    }
    const unsigned new_lanes = __ballot_sync(whole_warp, static_cast<int>(is_new));
    if (is_new) table_.order[count_ + __popc(new_lanes & below)] = static_cast<std::uint16_t>(slot);
    count_ += __popc(new_lanes);
    __syncwarp();
  }

  /// Has all lanes call `visit(position, sum)` until the table is empty.
  template <class Visit>
  __device__ void drain(const Visit& visit) {
    for (int first = 0; first < count_; first += warp_size) {
      const int at = first + own_lane();
      Term sum{-1, 0};
      if (at < count_) {
        const int slot = table_.order[at];
        sum = {table_.columns[slot], table_.values[slot]};
        table_.columns[slot] = -1;
      }
      visit(at, sum);
    }
    count_ = 0;
    __syncwarp();
  }

 private:
  SumTable<slots>& table_;
  int count_ = 0;
};

/// The middle rows that 32 entries of the left matrix name, laid end to end.
class MiddleRows {
 public:
  __device__ MiddleRows(const TripleProduct& product, Index term, Index last_term) {
    Range entries{0, 0};
    if (term < last_term) {
      row_ = product.left.columns[term];
      weight_ = product.left.value(term);
      entries = product.middle.entries(row_);
    }
    end_ = static_cast<unsigned>(entries.size());
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const unsigned before = __shfl_up_sync(whole_warp, end_, distance);
      if (own_lane() >= distance) end_ += before;
    }
    shift_ = entries.last - end_;
    size_ = __shfl_sync(whole_warp, end_, warp_size - 1);
  }

  [[nodiscard]] __device__ unsigned size() const { return size_; }

  [[nodiscard]] __device__ Term term(const TripleProduct& product, unsigned position) const {
    int owner = 0;
    for (int step = warp_size / 2; step > 0; step /= 2) {
      if (__shfl_sync(whole_warp, end_, owner + step - 1) <= position) owner += step;
    }
    const Index entry = __shfl_sync(whole_warp, shift_, owner) + position;
    const double weight = __shfl_sync(whole_warp, weight_, owner);
    const std::int32_t row = __shfl_sync(whole_warp, row_, owner);
    if (position >= size_) return {-1, 0};
    const std::int32_t column = product.middle.columns[entry];
    return {product.counts(row, column) ? column : -1, weight * product.middle.value(entry)};
  }

 private:
  std::int32_t row_ = 0;
  double weight_ = 0;
  unsigned end_;
  unsigned size_;
  Index shift_;
};

template <class Whole, class MakeRoom>
__device__ __forceinline__ void add_right_row(const QuadRows& right, Term sum, Whole& whole,
                                              const MakeRoom& make_room) {
  for (int index = 0; index < right.quads_in_row; ++index) {
    const Quad quad = sum.column >= 0 ? right.row(sum.column)[index] : Quad{};
#pragma unroll
    for (int at = 0; at < Quad::size; ++at) {
      const bool is_used = quad.weights[at] != 0;
      if (!in_any_lane(is_used)) continue;
      if (whole.is_full()) make_room();
      whole.add({is_used ? quad.columns[at] : -1, sum.value * quad.weights[at]});
    }
  }
}

/// Leaves the last of a row's sums in `whole`, and calls `make_room()` whenever that is full.
template <class Partial, class Whole, class MakeRoom>
__device__ void multiply_row(const TripleProduct& product, Index row, Partial& partial,
                             Whole& whole, const MakeRoom& make_room) {
  const auto spread = [&](int /*position*/, Term sum) {
    add_right_row(product.right, sum, whole, make_room);
  };
  const Range terms = product.left.entries(row);
  for (Index first = terms.first; first < terms.last; first += warp_size) {
    const MiddleRows middle(product, first + own_lane(), terms.last);
    Term next = middle.term(product, own_lane());
    for (unsigned done = 0; done < middle.size(); done += warp_size) {
      const Term term = next;
      next = middle.term(product, done + warp_size + own_lane());
      if (partial.is_full()) partial.drain(spread);
      partial.add(term);
    }
  }
  partial.drain(spread);
}

template <int partial_slots, int whole_slots, int warps>
__global__ void __launch_bounds__(warps* warp_size)
    triple_product_kernel(const __grid_constant__ TripleProduct product) {
  __shared__ SumTable<partial_slots> partial_tables[warps];
  __shared__ SumTable<whole_slots> whole_tables[warps];
  const unsigned warp = threadIdx.x / warp_size;
  WarpSums<partial_slots> partial(partial_tables[warp]);
  WarpSums<whole_slots> whole(whole_tables[warp]);
  follow_previous_kernel();
  const Index row = Index{blockIdx.x} * warps + warp;
  if (row >= product.left.count) return;

  // A row that overflows the table is worked out twice: first for its length.
  Index start = 1;
  Index length = 0;
  const auto write = [&] {
    const int count = whole.size();
    whole.drain([&](int position, Term sum) {
      if (start > 0 || sum.column < 0) return;
      product.columns_end[start + length + position] = sum.column;
      product.values_end[start + length + position] = sum.value;
    });
    length += count;
  };
  while (true) {
    multiply_row(product, row, partial, whole, write);
    if (start <= 0) break;
    const bool has_overflowed = length > 0;
    const Index total = length + whole.size();
    if (has_overflowed) write();
    length = 0;
    start = __shfl_sync(whole_warp, own_lane() == 0 ? product.reserve(total) : 0, 0);
    if (start > 0) return;
    if (!has_overflowed) break;
  }
  write();
  if (own_lane() != 0) return;
  product.firsts[row] = start;
  product.lasts[row] = start + length;
}

template <int partial_slots, int whole_slots, int warps>
void launch_triple_product(GpuBackend& card, const TripleProduct& product) {
  launch<triple_product_kernel<partial_slots, whole_slots, warps>, warps * warp_size>(
      card, divide_up(product.left.count, warps), product);
}

}  // namespace gpu

inline void cuda_multiply(GpuBackend& card, const TripleProduct& product) {
  // Larger tables leave room for fewer warps, and smaller ones merge fewer terms.
  const Index length = product.middle.entry_count / (product.middle.count * product.period);
  const bool is_narrow = product.right.quads_in_row == 1;
  if (is_narrow && length < 20) {
    gpu::launch_triple_product<256, 128, 4>(card, product);
  } else if (is_narrow && length < 60) {
    gpu::launch_triple_product<512, 256, 2>(card, product);
  } else if (length < 100) {
    gpu::launch_triple_product<1024, 512, 1>(card, product);
  } else {
    gpu::launch_triple_product<2048, 1024, 1>(card, product);
  }
}

}  // namespace spillway::detail
