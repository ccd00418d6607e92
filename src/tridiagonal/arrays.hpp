#pragma once

#include "runtime/runtime.hpp"
#include "spillway/tridiagonal.hpp"
#include "tridiagonal/systems.hpp"

namespace spillway::detail::tridiagonal {

inline constexpr std::array<const char*, band_count + 1> array_names{"lower", "diagonal", "upper",
                                                                     "b", "x"};

/// An array's lines along `axis`. If it has fewer than `rows`, it is the first that is missing.
template <Scalar T>
[[nodiscard]] Lines<const Number<T>> lines_of(const Strided<const T>& array, int axis, Index rows) {
  const Index stride = array.strides()[axis];
  // As a number, since the address of an element that is never read need not exist.
  const auto first = reinterpret_cast<std::intptr_t>(array.data()) -
                     (array.extents()[axis] < rows ? stride * Index{sizeof(T)} : 0);
  return {reinterpret_cast<const Number<T>*>(first), stride};  // NOLINT(performance-no-int-to-ptr)
}

/// A caller's arrays, and the systems that they make.
template <Scalar T>
class Arrays {
 public:
  static constexpr int x_index = band_count;

  /// Throws `BadInput` unless their extents agree. The arguments must outlive this.
  Arrays(Bands<T> bands, const Strided<const T>& b, const Strided<T>& x,
         const TridiagonalOptions& options);

  /// Throws `BadInput` unless they can be used where they are said to lie, and x is b or lies apart
  /// from all.
  void check_memory(Runtime& runtime) const;

  /// In the order of `array_names`.
  [[nodiscard]] const Strided<const T>& operator[](int index) const { return *arrays_[index]; }
  [[nodiscard]] const Systems<Number<T>>& systems() const { return systems_; }
  [[nodiscard]] bool is_in_place() const;
  /// The caller's number for a system.
  [[nodiscard]] Index callers_number(Index system) const;

  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() = default;

 private:
  void check_extents(int index) const;
  [[nodiscard]] int row_axis_of(int index) const {
    return (*this)[index].extents().size() == 1 ? 0 : axis_;
  }
  void arrange_batch();

  Strided<const T> x_;
  std::array<const Strided<const T>*, band_count + 1> arrays_;
  int axis_;
  /// The batch's axes that are longer than 1, by x's strides.
  std::array<int, Axes::most - 1> order_{};
  int batch_axes_ = 0;
  Systems<Number<T>> systems_;
};

}  // namespace spillway::detail::tridiagonal
