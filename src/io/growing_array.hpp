#pragma once

#include <algorithm>
#include <utility>

#include "runtime/threads.hpp"
#include "spillway/vector.hpp"

namespace spillway::detail {

/// An array that grows with what a file really holds, whatever its header promises.
template <class T>
class GrowingArray {
 public:
  /// It first makes room for `likely` elements, and never for more than `most`.
  GrowingArray(Context context, Index likely, Index most)
      : context_(std::move(context)), likely_(likely), most_(most) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() { return room_.data(); }

  /// Adds unset elements.
  void grow_to(Index size) {
    if (size > room_.size()) move_to(std::max(size, std::min(most_, std::max(likely_, 2 * size))));
    if (size > touched_) touch_past(size);
    size_ = size;
  }

  [[nodiscard]] Elements<T> to_elements() && {
    return Elements<T>(std::move(room_)).slice(0, size_);
  }
  [[nodiscard]] Vector<T> to_vector() && {
    if (size_ != room_.size() || size_ == 0) move_to(size_);
    return std::move(room_);
  }

 private:
  void move_to(Index capacity) {
    Vector<T> room(Unset{}, capacity, on_host, context_);
    spillway::copy<T>({room_.data(), size_}, View<T>(room.data(), size_), context_);
    room_ = std::move(room);
    touched_ = size_;
  }

  // The kernel clears a huge page for each thread that is first to write to it, and all but one are
  // wasted. So each thread touches pages of its own, a little ahead of the elements in use.
  void touch_past(Index size) {
    constexpr Index page = (Index{2} << 20) / Index{sizeof(T)};
    const Index last = std::min(room_.size(), size + context_.threads() * page);
    parallel_for(context_.threads(), (last - touched_) / page,
                 [&](Index i) { room_.data()[touched_ + i * page] = T{}; });
    touched_ = last;
  }

  Context context_;
  Index likely_;
  Index most_;
  Index size_ = 0;
  Index touched_ = 0;
  Vector<T> room_;
};

}  // namespace spillway::detail
