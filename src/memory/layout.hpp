#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "memory/partition.hpp"
#include "runtime/runtime.hpp"
#include "spillway/plan.hpp"

namespace spillway::detail {

enum class Lifetime : std::uint8_t {
  /// The caller holds it. The plan counts it, and `Buffer::load` supplies its address.
  given,
  /// Freed once set-up is done.
  setup,
  /// Kept as long as the arena.
  solver,
  /// The same, in a block of its own, so that its contents can pass to an arena whose other buffers
  /// differ.
  heirloom,
  /// A ceiling on what a library allocates for itself. The plan counts it, and it has no address.
  library,
};

struct LayoutEntry {
  MemoryItem item;
  Lifetime lifetime;
  void* address = nullptr;
};

/// A declared array for the elements `range` of something larger. It has an address once an
/// `Arena` has been made from its layout.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(LayoutEntry& entry, Range range) : entry_(&entry), range_(range) {}

  explicit operator bool() const { return entry_ != nullptr; }
  [[nodiscard]] Range range() const { return range_; }
  [[nodiscard]] Place place() const { return entry_->item.place; }
  [[nodiscard]] bool given() const { return entry_->item.given; }
  [[nodiscard]] T* data() const { return entry_ ? static_cast<T*>(entry_->address) : nullptr; }
  /// Where element 0 would lie, so that kernels index every segment by global row.
  [[nodiscard]] T* origin() const { return data() ? data() - range_.first : nullptr; }

  /// Makes the buffer hold its range of `whole`: in place if it is given, else by a copy.
  void load(Runtime& runtime, View<const T> whole) const {
    if (given()) {
      entry_->address = const_cast<T*>(whole.data()) + range_.first;
    } else {
      runtime.copy(data(), place(), whole.data() + range_.first, whole.place(),
                   range_.size() * Index{sizeof(T)});
    }
  }

 private:
  LayoutEntry* entry_ = nullptr;
  Range range_;
};

/// A vector of a system: one buffer for each segment of its partition.
template <class T>
using SplitVector = std::vector<Buffer<T>>;

/// Lays many arrays of floats end to end in one buffer, each on a cache line of its own.
class Packing {
 public:
  /// Arrays a multiple of 4 KiB apart would fight for the same sets of the CPU's cache.
  [[nodiscard]] static Index padded(Index count) {
    constexpr Index line = 32;
    return ((count + line - 1) / line | 1) * line;
  }

  /// Returns where the array starts.
  Index add(Index count) { return std::exchange(size_, size_ + padded(count)); }
  [[nodiscard]] Range range() const { return {0, size_}; }

 private:
  Index size_ = 0;
};

enum class Halo : std::uint8_t { without, with };

/// The named buffers that a job declares before anything is allocated. `memory()` is what the plan
/// prints and `Arena` allocates the same list, so the two cannot disagree.
class Layout {
 public:
  Layout() = default;
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  ~Layout() = default;

  template <class T>
  Buffer<T> buffer(std::string name, Range range, Place place,
                   Lifetime lifetime = Lifetime::solver) {
    return {add(std::move(name), range.size(), sizeof(T), place, lifetime), range};
  }

  /// Vectors that A multiplies need a halo.
  template <class T>
  SplitVector<T> vector(const std::string& name, const Partition& partition,
                        Halo halo = Halo::without, Lifetime lifetime = Lifetime::solver) {
    SplitVector<T> parts;
    for (const Segment& segment : partition) {
      parts.push_back(buffer<T>(name, halo == Halo::with ? segment.reach : segment.rows,
                                segment.place, lifetime));
    }
    return parts;
  }

  [[nodiscard]] Memory memory() const;

 private:
  friend class Arena;

  LayoutEntry& add(std::string name, Index count, Index width, Place place, Lifetime lifetime);

  std::deque<LayoutEntry> entries_;  // buffers point into it
};

/// The memory of a layout: one allocation for each place and lifetime. Throws `DoesNotFit`.
class Arena {
 public:
  Arena() = default;
  /// It takes over the blocks of `spent` that are of the right size, and frees the others first.
  Arena(Runtime& runtime, Layout& layout, Arena spent);
  Arena(Runtime& runtime, Layout& layout) : Arena(runtime, layout, Arena()) {}

  /// Zeroes the solver's buffers, for when the user's code will see them.
  static void clear(Runtime& runtime, const Layout& layout);
  void end_setup() { setup_ = {}; }
  /// Whether the heirlooms hold what those of `spent` did.
  [[nodiscard]] bool is_inherited() const { return is_inherited_; }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    const Backend* backend = nullptr;
    Index bytes = 0;
  };

  /// On the GPU, and on the host.
  std::array<Block, 2> setup_{};
  std::array<Block, 2> solver_{};
  std::array<Block, 2> heirlooms_{};
  bool is_inherited_ = false;
};

}  // namespace spillway::detail
