#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "spillway/context.hpp"
#include "spillway/scalar.hpp"

namespace spillway {

namespace detail {
std::shared_ptr<void> allocate(const Context& context, Place place, Index count, Index width);
void copy_bytes(const Context& context, void* to, Place to_place, const void* from,
                Place from_place, Index bytes);
void fill_elements(const Context& context, void* to, Place place, Index count, const void* value,
                   Index width);
[[noreturn]] void refuse_host_access();
void require_equal_sizes(Index from, Index to);

/// Asks for a vector whose elements the library is about to write.
struct Unset {};
}  // namespace detail

/// Contiguous elements that someone else owns, on the host or on the GPU.
template <class T>
class View {
 public:
  using Element = std::remove_const_t<T>;

  View() = default;
  View(T* data, Index size, Place place = on_host) : data_(data), size_(size), place_(place) {}
  View(std::vector<Element>& values) : View(values.data(), std::ssize(values)) {}
  View(const std::vector<Element>& values)
    requires std::is_const_v<T>
      : View(values.data(), std::ssize(values)) {}
  template <class Same, std::size_t extent>
    requires std::same_as<Same, T> || std::same_as<Same, Element>
  View(std::span<Same, extent> values) : View(values.data(), std::ssize(values)) {}
  template <std::same_as<Element> Mutable>
    requires std::is_const_v<T>
  View(View<Mutable> other) : View(other.data(), other.size(), other.place()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Place place() const { return place_; }

  /// Element access throws `BadInput` on the GPU: copies are explicit.
  [[nodiscard]] T* begin() const {
    if (place_ != on_host) detail::refuse_host_access();
    return data_;
  }
  [[nodiscard]] T* end() const { return begin() + size_; }
  T& operator[](Index position) const { return begin()[position]; }

 private:
  T* data_ = nullptr;
  Index size_ = 0;
  Place place_ = on_host;
};

/// Copies between any two places. Throws `BadInput` if the sizes differ.
template <class T>
void copy(std::type_identity_t<View<const T>> from, View<T> to, const Context& context = {}) {
  detail::require_equal_sizes(from.size(), to.size());
  detail::copy_bytes(context, to.data(), to.place(), from.data(), from.place(),
                     from.size() * Index{sizeof(T)});
}

/// Owns contiguous elements on the host or on the GPU. Copying a vector copies its elements.
/// Constructors throw `DoesNotFit` when memory runs out and `DeviceFault` when there is no GPU.
template <class T>
class Vector {
 public:
  Vector() = default;
  explicit Vector(Index size, T value = T{}, Place place = on_host, const Context& context = {})
      : Vector(detail::Unset{}, size, place, context) {
    fill(value);
  }
  Vector(Index size, Place place, const Context& context = {})
      : Vector(size, T{}, place, context) {}
  Vector(std::initializer_list<T> values)
      : Vector(View<const T>(values.begin(), std::ssize(values))) {}
  /// A copy of `values` at `place`.
  explicit Vector(View<const T> values, Place place = on_host, const Context& context = {})
      : Vector(detail::Unset{}, values.size(), place, context) {
    copy(values, view_, context_);
  }
  Vector(detail::Unset /*tag*/, Index size, Place place, Context context)
      : context_(std::move(context)),
        memory_(detail::allocate(context_, place, size, sizeof(T))),
        view_(static_cast<T*>(memory_.get()), size, place) {}

  Vector(const Vector& other) : Vector(other.view(), other.place(), other.context_) {}
  Vector(Vector&& other) noexcept { swap(other); }
  Vector& operator=(Vector other) noexcept {
    swap(other);
    return *this;
  }
  ~Vector() = default;

  [[nodiscard]] Index size() const { return view_.size(); }
  [[nodiscard]] Place place() const { return view_.place(); }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] T* data() { return view_.data(); }
  [[nodiscard]] const T* data() const { return view_.data(); }
  [[nodiscard]] View<T> view() { return view_; }
  [[nodiscard]] View<const T> view() const { return view_; }
  operator View<T>() & { return view_; }
  operator View<const T>() const { return view_; }

  /// Element access throws `BadInput` on the GPU: use `to(on_host)` first.
  T& operator[](Index position) { return view_[position]; }
  const T& operator[](Index position) const { return view_[position]; }
  [[nodiscard]] T* begin() { return view_.begin(); }
  [[nodiscard]] T* end() { return view_.end(); }
  [[nodiscard]] const T* begin() const { return view_.begin(); }
  [[nodiscard]] const T* end() const { return view_.end(); }

  /// A copy at `place`.
  [[nodiscard]] Vector to(Place place) const { return Vector(view(), place, context_); }
  void fill(T value) {
    detail::fill_elements(context_, data(), place(), size(), &value, sizeof(T));
  }

 private:
  void swap(Vector& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(memory_, other.memory_);
    std::swap(view_, other.view_);
  }

  Context context_;
  std::shared_ptr<void> memory_;
  View<T> view_;
};

/// One of a matrix's arrays. It takes over a `Vector` or a `std::vector` (move them in to avoid a
/// copy), or wraps a `View`, whose memory must then outlive the matrix. Copies share the elements.
template <class T>
class Elements : public View<const T> {
 public:
  Elements() = default;
  Elements(View<const T> borrowed) : View<const T>(borrowed) {}
  Elements(View<T> borrowed) : View<const T>(borrowed) {}
  Elements(Vector<T> values) : Elements(std::make_shared<const Vector<T>>(std::move(values))) {}
  Elements(std::vector<T> values)
      : Elements(std::make_shared<const std::vector<T>>(std::move(values))) {}
  Elements(std::initializer_list<T> values) : Elements(std::vector<T>(values)) {}

  /// `count` elements from `first` on, sharing these.
  [[nodiscard]] Elements slice(Index first, Index count) const {
    Elements part(View<const T>(this->data() + first, count, this->place()));
    part.owner_ = owner_;
    return part;
  }

  /// These elements at `place`: shared if they lie there already, and copied otherwise.
  [[nodiscard]] Elements to(Place place, const Context& context = {}) const {
    return place == this->place() ? *this : Elements(Vector<T>(*this, place, context));
  }

 private:
  template <class Owner>
  explicit Elements(const std::shared_ptr<const Owner>& owner)
      : View<const T>(static_cast<View<const T>>(*owner)), owner_(owner) {}

  std::shared_ptr<const void> owner_;
};

}  // namespace spillway
