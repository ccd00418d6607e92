#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <initializer_list>
#include <type_traits>

#include "spillway/errors.hpp"
#include "spillway/vector.hpp"

namespace spillway {

/// One number for each of up to four axes.
class Axes {
 public:
  static constexpr int most = 4;

  /// Throws `BadInput` unless there are from one to four.
  Axes(std::initializer_list<Index> numbers) : Axes(std::span(numbers.begin(), numbers.size())) {}
  explicit Axes(std::span<const Index> numbers) : count_(static_cast<int>(numbers.size())) {
    if (numbers.empty() || numbers.size() > most) throw BadInput("an array has from 1 to 4 axes.");
    for (int axis = 0; axis < count_; ++axis) numbers_[axis] = numbers[axis];
  }

  [[nodiscard]] int size() const { return count_; }
  Index operator[](int axis) const { return numbers_[axis]; }
  Index& operator[](int axis) { return numbers_[axis]; }
  friend bool operator==(const Axes&, const Axes&) = default;

 private:
  std::array<Index, most> numbers_{};
  int count_;
};

namespace detail {
/// The strides of a C array. Throws `BadInput` unless it has `size` elements, where that is not −1.
Axes dense_strides(const Axes& extents, Index size = -1);
}  // namespace detail

/// An array of one to four axes that someone else owns, on the host or on the GPU. Element
/// (i, j, …) lies at `data()` + i·`strides()[0]` + j·`strides()[1]` + …, counted in elements.
template <class T>
class Strided {
 public:
  /// A `Vector`, a `std::vector`, a `std::span` or a `View`, as one axis.
  template <class Contiguous>
    requires std::convertible_to<Contiguous, View<T>>
  Strided(
      Contiguous&& values) {  // NOLINT(bugprone-forwarding-reference-overload): it is constrained
    const View<T> view = std::forward<Contiguous>(values);
    data_ = view.data();
    extents_[0] = view.size();
    place_ = view.place();
  }
  /// Laid out as in C or NumPy: the last index runs fastest. Throws `BadInput` if the sizes differ.
  Strided(View<T> values, const Axes& extents)
      : Strided(values.data(), extents, detail::dense_strides(extents, values.size()),
                values.place()) {}
  /// A stride may be negative, and in an array that is only read it may be 0.
  Strided(T* data, const Axes& extents, const Axes& strides, Place place = on_host)
      : data_(data), extents_(extents), strides_(strides), place_(place) {
    if (extents.size() != strides.size())
      throw BadInput("an array needs one stride for each extent.");
  }
  template <std::same_as<std::remove_const_t<T>> Mutable>
    requires std::is_const_v<T>
  Strided(const Strided<Mutable>& other)
      : data_(other.data()),
        extents_(other.extents()),
        strides_(other.strides()),
        place_(other.place()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] const Axes& extents() const { return extents_; }
  [[nodiscard]] const Axes& strides() const { return strides_; }
  [[nodiscard]] Place place() const { return place_; }

 private:
  T* data_ = nullptr;
  Axes extents_{0};
  Axes strides_{1};
  Place place_ = on_host;
};

namespace detail {
/// The elements of anything that has `data()`, const if they cannot be written.
template <class Array>
using ElementOf = std::remove_pointer_t<decltype(std::declval<Array>().data())>;
}  // namespace detail

template <class Contiguous>
Strided(Contiguous&&, const Axes&) -> Strided<detail::ElementOf<Contiguous>>;

}  // namespace spillway
