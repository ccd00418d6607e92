#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "parallel/triple_product.hpp"
#include "parallel/vectorised.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail::cpu {
namespace {

/// A number for each of the rows that are worked out together.
template <int count>
struct alignas(count * sizeof(double)) Lanes {
  std::array<double, count> each{};

  Lanes& operator+=(const Lanes& other) {
    SPILLWAY_UNROLLED
    for (int lane = 0; lane < count; ++lane) each[lane] += other.each[lane];
    return *this;
  }
  Lanes operator*(double factor) const {
    Lanes product;
    for (int lane = 0; lane < count; ++lane) product.each[lane] = each[lane] * factor;
    return product;
  }
};

/// Adds up terms by column. Whether a column is new is too hard to predict to be worth a branch.
template <class Sum>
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
    terms([&](std::int32_t column, const Sum& value) {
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
      visit(std::exchange(columns_[slot], -1), std::exchange(values_[slot], Sum{}));
    }
    drained_ = last;
    if (drained_ == count_) drained_ = count_ = 0;
  }
  [[nodiscard]] int size() const { return count_ - drained_; }

 private:
  static constexpr int slot_bits = 12;
  static constexpr std::uint32_t slots = 1U << slot_bits;

  std::array<Sum, slots> values_{};
  std::array<std::int32_t, slots> columns_{};
  std::array<std::uint16_t, capacity + 1> order_{};
  int count_ = 0;
  int drained_ = 0;
};

template <int lanes>
class RowMultiplier {
 public:
  explicit RowMultiplier(const TripleProduct& product) : product_(product) {}

  void run(Range rows) {
    for (Index first = rows.first; first < rows.last; first += product_.together) {
      const Range group{first, std::min(rows.last, first + product_.together)};
      add_terms(group);
      spread();
      set_aside();
      write(group);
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
  using Sum = Lanes<lanes>;

  /// A middle row, its first entry, and what the left rows take of it.
  struct Term {
    Sum weight;
    std::int32_t row;
    Index first;
  };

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

  // The rows of a group first merge their terms, in the table that is still idle.
  void add_terms(Range group) {
    for (Index row = group.first; row < group.last; ++row) {
      const Range terms = product_.left.entries(row);
      for (Index term = terms.first; term < terms.last; ++term) {
        prefetch_middle(term);
        Sum weight;
        weight.each[row - group.first] = product_.left.value(term);
        if constexpr (lanes == 1) {
          add_middle_rows(std::array{Term{weight, product_.left.columns[term], 0}});
        } else {
          if (whole_.room() == 0) set_aside();
          whole_.take([&](const auto& add) { add(product_.left.columns[term], weight); });
        }
      }
    }
    if constexpr (lanes > 1) {
      set_aside();
      add_merged_terms();
    }
  }

  // Middle rows with the same columns are added up before the table is touched.
  void add_merged_terms() {
    std::swap(terms_, sums_);
    order_.clear();
    for (const std::int64_t row : terms_.columns) order_.push_back(row << 32 | std::ssize(order_));
    std::ranges::sort(order_);
    std::array<Term, TripleProduct::most_together> alike{};
    std::size_t count = 0;
    for (const std::int64_t key : order_) {
      const auto row = static_cast<std::int32_t>(key >> 32);
      if (count == alike.size() ||
          (count > 0 && !product_.middle.have_same_columns(alike[0].row, row)))
        add_middle_rows(std::span(alike).first(std::exchange(count, 0)));
      alike[count++] = {terms_.values[static_cast<std::uint32_t>(key)], row,
                        product_.middle.entries(row).first};
    }
    if (count > 0) add_middle_rows(std::span(alike).first(count));
    terms_.clear();
  }

  void add_middle_rows(std::span<const Term> alike) {
    const SparseRows middle = product_.middle;
    const QuadRows right = product_.right;
    const Term lead = alike.front();
    for (Range rest = middle.entries(lead.row); rest.size() > 0;) {
      if (partial_.room() == 0) spread();
      const Range part{rest.first, std::min(rest.last, rest.first + partial_.room())};
      partial_.take([&](const auto& add) {
        for (Index entry = part.first; entry < part.last; ++entry) {
          const std::int32_t column = middle.columns[entry];
          __builtin_prefetch(right.row(column));
          Sum sum = lead.weight * middle.value(entry);
          for (const Term& term : alike.subspan(1))
            sum += term.weight * middle.value(entry - lead.first + term.first);
          if (lanes > 1 || product_.counts(lead.row, column)) add(column, sum);
        }
      });
      rest.first = part.last;
    }
  }

  void spread() {
    const QuadRows right = product_.right;
    const int terms_each = right.quads_in_row * Quad::size;
    while (partial_.size() > 0) {
      if (whole_.room() < terms_each) set_aside();
      whole_.take([&](const auto& add) {
        partial_.drain(whole_.room() / terms_each, [&](std::int32_t row, const Sum& sum) {
          for (const Quad* quad = right.row(row); quad != right.row(row + 1); ++quad) {
            if (__builtin_bit_cast(std::array<std::uint64_t, 2>, quad->weights) ==
                std::array<std::uint64_t, 2>{})
              continue;
            for (int at = 0; at < Quad::size; ++at) {
              // A node's quads are alike, which makes this branch easy to predict.
              if (lanes == 1 || quad->weights[at] != 0)
                add(quad->columns[at], sum * quad->weights[at]);
            }
          }
        });
      });
    }
  }

  void set_aside() {
    whole_.drain(whole_.size(), [&](std::int32_t column, const Sum& sum) {
      sums_.columns.push_back(column);
      sums_.values.push_back(sum);
    });
  }

  void write(Range group) {
    for (Index row = group.first; row < group.last; ++row) {
      product_.firsts[row] = std::ssize(columns_);
      columns_.insert(columns_.end(), sums_.columns.begin(), sums_.columns.end());
      values_.resize(columns_.size());
      std::ranges::transform(sums_.values, values_.begin() + product_.firsts[row],
                             [&](const Sum& sum) { return sum.each[row - group.first]; });
      product_.lasts[row] = std::ssize(columns_);
    }
    sums_.clear();
  }

  struct List {
    std::vector<std::int32_t> columns;
    std::vector<Sum> values;

    void clear() {
      columns.clear();
      values.clear();
    }
  };

  /// The group's rows of left·middle, and of the whole product.
  RowSums<Sum> partial_;
  RowSums<Sum> whole_;
  TripleProduct product_;
  List terms_;
  std::vector<std::int64_t> order_;
  List sums_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
};

template <int lanes>
void multiply_in_chunks(int threads, const TripleProduct& product) {
  const Index rows = product.left.count;
  const Index groups = divide_up(rows, product.together);
  const Index length = product.together * std::clamp<Index>(groups / 64, 16, 512 / lanes);
  parallel_for(
      threads, divide_up(rows, length),
      [&](Index chunk) {
        if (add_atomically(product.used, 0) > product.capacity) return;
        const auto multiplier = std::make_unique<RowMultiplier<lanes>>(product);
        vectorised(
            [&] { multiplier->run({chunk * length, std::min(rows, (chunk + 1) * length)}); });
      },
      Schedule::balanced);
}

}  // namespace

void multiply(int threads, const TripleProduct& product) {
  if (product.together == 1) {
    multiply_in_chunks<1>(threads, product);
  } else if (product.together <= 4) {
    multiply_in_chunks<4>(threads, product);
  } else {
    multiply_in_chunks<TripleProduct::most_together>(threads, product);
  }
}

}  // namespace spillway::detail::cpu
