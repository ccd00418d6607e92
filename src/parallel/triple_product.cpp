#include "parallel/triple_product.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "parallel/dispatch.hpp"
#include "runtime/threads.hpp"

#ifdef __CUDACC__
#include "parallel/triple_product.cuh"
#endif

namespace spillway::detail {
namespace {

/// Adds up terms by column. Whether a column is new is too hard to predict to be worth a branch.
class RowSums {
 public:
  static constexpr int capacity = 2048;

  RowSums() { columns_.fill(-1); }

  /// How many more terms are sure to fit.
  [[nodiscard]] int room() const { return capacity - count_; }

  /// Calls `terms(add)`, where `add(column, value)` takes a term.
  template <class Terms>
  void take(const Terms& terms) {
    int count = count_;
    terms([&](std::int32_t column, double value) {
      std::uint32_t slot = static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - slot_bits);
      // Zero if the slot is free or holds this column.
      while (__builtin_expect(
                 std::min<std::uint32_t>(columns_[slot] + 1, columns_[slot] ^ column) != 0, 0) !=
             0) {
        slot = (slot + 1) % slots;
      }
      order_[count] = static_cast<std::uint16_t>(slot);
      count += static_cast<int>(columns_[slot] < 0);
      columns_[slot] = column;
      values_[slot] += value;
    });
    count_ = count;
  }

  /// Calls `visit(column, sum)` for the first `most` columns that are left, in the order in which
  /// they came. Nothing may be added until all are gone.
  template <class Visit>
  void drain(int most, const Visit& visit) {
    const int last = std::min(count_, drained_ + most);
    for (int at = drained_; at < last; ++at) {
      const int slot = order_[at];
      visit(std::exchange(columns_[slot], -1), std::exchange(values_[slot], 0));
    }
    drained_ = last;
    if (drained_ == count_) drained_ = count_ = 0;
  }
  [[nodiscard]] int size() const { return count_ - drained_; }

 private:
  static constexpr int slot_bits = 12;
  static constexpr std::uint32_t slots = 1U << slot_bits;

  std::array<std::int32_t, slots> columns_{};
  std::array<double, slots> values_{};
  std::array<std::uint16_t, capacity + 1> order_{};
  int count_ = 0;
  int drained_ = 0;
};

class RowMultiplier {
 public:
  explicit RowMultiplier(const TripleProduct& product) : product_(product) {}

  void run(Range rows) {
    for (Index row = rows.first; row < rows.last; ++row) {
      product_.firsts[row] = std::ssize(columns_);
      const Range terms = product_.left.entries(row);
      for (Index term = terms.first; term < terms.last; ++term) {
        prefetch_middle(term);
        add_middle_row(product_.left.columns[term], product_.left.value(term));
      }
      spread();
      write();
      product_.lasts[row] = std::ssize(columns_);
    }
    const Index start = product_.reserve(std::ssize(columns_));
    if (start > 0) return;
    std::ranges::copy(columns_, product_.columns_end + start);
    std::ranges::copy(values_, product_.values_end + start);
    for (Index row = rows.first; row < rows.last; ++row) {
      product_.firsts[row] += start;
      product_.lasts[row] += start;
    }
  }

 private:
  // The left matrix is in row order, so the terms to come are those that follow. GCC
  // drops a call that does nothing but prefetch.
  [[gnu::always_inline]] void prefetch_middle(Index term) const {
    constexpr Index ahead = 16;
    const SparseRows& middle = product_.middle;
    if (term + 2 * ahead >= product_.left.entry_count) return;
    const std::int32_t far = product_.left.columns[term + 2 * ahead];
    __builtin_prefetch(middle.narrow_offsets != nullptr
                           ? static_cast<const void*>(middle.narrow_offsets + far)
                           : middle.firsts + far);
    if (middle.lasts != nullptr) __builtin_prefetch(middle.lasts + far);
    const Range entries = middle.entries(product_.left.columns[term + ahead]);
    __builtin_prefetch(middle.columns + entries.first);
    __builtin_prefetch(middle.columns + entries.last);
    if (middle.wide_values == nullptr) return;
    __builtin_prefetch(middle.wide_values + entries.first);
    __builtin_prefetch(middle.wide_values + std::min(entries.first + 8, entries.last));
  }

  void add_middle_row(std::int32_t row, double weight) {
    const SparseRows middle = product_.middle;
    const QuadRows right = product_.right;
    for (Range rest = middle.entries(row); rest.size() > 0;) {
      if (partial_.room() == 0) spread();
      const Range part{rest.first, std::min(rest.last, rest.first + partial_.room())};
      partial_.take([&](const auto& add) {
        for (Index entry = part.first; entry < part.last; ++entry) {
          const std::int32_t column = middle.columns[entry];
          __builtin_prefetch(right.row(column));
          if (product_.counts(row, column)) add(column, weight * middle.value(entry));
        }
      });
      rest.first = part.last;
    }
  }

  void spread() {
    const QuadRows right = product_.right;
    const int terms_each = right.quads_in_row * Quad::size;
    while (partial_.size() > 0) {
      if (whole_.room() < terms_each) write();
      whole_.take([&](const auto& add) {
        partial_.drain(whole_.room() / terms_each, [&](std::int32_t row, double sum) {
          for (const Quad* quad = right.row(row); quad != right.row(row + 1); ++quad) {
            if (__builtin_bit_cast(std::array<std::uint64_t, 2>, quad->weights) ==
                std::array<std::uint64_t, 2>{})
              continue;
            for (int at = 0; at < Quad::size; ++at) add(quad->columns[at], sum * quad->weights[at]);
          }
        });
      });
    }
  }

  void write() {
    whole_.drain(whole_.size(), [&](std::int32_t column, double sum) {
      columns_.push_back(column);
      values_.push_back(sum);
    });
  }

  TripleProduct product_;
  /// The row of left·middle, and of the whole product.
  RowSums partial_;
  RowSums whole_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
};

void cpu_multiply(int threads, const TripleProduct& product) {
  const Index rows = product.left.count;
  const Index length = std::clamp<Index>(rows / 64, 16, 512);
  parallel_for(
      threads, divide_up(rows, length),
      [&](Index chunk) {
        if (add_atomically(product.used, 0) > product.capacity) return;
        RowMultiplier(product).run({chunk * length, std::min(rows, (chunk + 1) * length)});
      },
      Schedule::balanced);
}

}  // namespace

void multiply(Runtime& runtime, Place place, const TripleProduct& product) {
  dispatch(
      runtime, place, [&] { cpu_multiply(runtime.threads(), product); },
      [&](auto& gpu) { cuda_multiply(gpu, product); });
}

}  // namespace spillway::detail
