#pragma once

#include <cstddef>
#include <exception>

#include "parallel/executor.hpp"
#include "parallel/for_each.hpp"
#include "parallel/scan.hpp"

namespace spillway::detail {

/// Set-up has reached its ceiling, and must coarsen harder.
struct OutOfRoom : std::exception {};

/// Where algebraic multigrid is set up: a device, and one block of its memory. What the levels keep
/// grows from the bottom of the block, and scratch from the top. Both throw `OutOfRoom`.
class Workshop {
 public:
  struct Mark {
    Index kept = 0;
    Index scratch = 0;
  };

  /// Frees the scratch that is taken while it lives.
  class Scope {
   public:
    explicit Scope(Workshop& shop) : shop_(shop), scratch_(shop.mark().scratch) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { shop_.free_scratch(scratch_); }

   private:
    Workshop& shop_;
    Index scratch_;
  };

  Workshop(Executor& executor, const Buffer<std::byte>& block)
      : executor_(executor),
        start_(block.data()),
        size_(block.range().size() / alignment * alignment) {}

  [[nodiscard]] Executor& executor() const { return executor_; }
  [[nodiscard]] Runtime& runtime() const { return executor_.runtime(); }
  [[nodiscard]] Place place() const { return executor_.partition().front().place; }

  template <class T>
  [[nodiscard]] T* keep(Index count) {
    std::byte* first = start_ + mark_.kept;
    mark_.kept += take(count * Index{sizeof(T)});
    return reinterpret_cast<T*>(first);
  }
  template <class T>
  [[nodiscard]] T* scratch(Index count) {
    mark_.scratch += take(count * Index{sizeof(T)});
    return reinterpret_cast<T*>(scratch_start());
  }
  [[nodiscard]] Scratch scratch_source() {
    return [this](Index bytes) { return scratch<std::byte>(bytes); };
  }

  [[nodiscard]] Index free_bytes() const { return size_ - mark_.kept - mark_.scratch; }
  [[nodiscard]] std::byte* scratch_start() const { return start_ + size_ - mark_.scratch; }
  [[nodiscard]] Mark mark() const { return mark_; }
  void return_to(Mark mark) { mark_ = mark; }
  void free_scratch(Index left) { mark_.scratch = left; }

  template <class Kernel>
  void for_each(Index count, const Kernel& kernel) const {
    detail::for_each(runtime(), place(), {0, count}, kernel);
  }
  template <class Kernel>
  [[nodiscard]] typename Kernel::Totals reduce(Index count, const Kernel& kernel) const {
    return detail::reduce(runtime(), place(), {0, count}, kernel);
  }
  template <class T>
  void zero(T* array, Index count) const {
    runtime().zero(array, place(), count * Index{sizeof(T)});
  }
  template <class T>
  void copy(T* to, const T* from, Index count) const {
    runtime().copy(to, place(), from, place(), count * Index{sizeof(T)});
  }
  template <class T>
  [[nodiscard]] T read(const T* element) const {
    T value{};
    runtime().copy(&value, on_host, element, place(), sizeof(T));
    return value;
  }

  /// Turns `count` lengths into one more offsets, and returns the last.
  template <class Integer>
  Integer add_up(Integer* lengths, Index count) {
    const Scope scope(*this);
    zero(lengths + count, 1);
    exclusive_scan(runtime(), View<Integer>(lengths, count + 1, place()), scratch_source());
    return read(lengths + count);
  }

 private:
  static constexpr Index alignment = 256;

  [[nodiscard]] Index take(Index bytes) const {
    // An odd number of lines, so that arrays do not fight for the same sets of the CPU's cache.
    const Index padded = (divide_up(bytes, alignment) | 1) * alignment;
    if (padded > free_bytes()) throw OutOfRoom();
    return padded;
  }

  Executor& executor_;
  std::byte* start_;
  Index size_;
  Mark mark_;
};

}  // namespace spillway::detail
