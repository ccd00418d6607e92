#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "spillway/vector.hpp"

namespace spillway {

namespace detail {
struct ProductCache;
}

/// An array of 32-bit or 64-bit indices, counted from 0. It owns or wraps as `Elements` does.
class Indices {
 public:
  Indices() = default;
  Indices(std::initializer_list<Index> values) : Indices(values.begin(), values.end()) {}
  /// Other integer types are copied.
  template <std::integral Other>
    requires(!std::same_as<Other, std::int32_t> && !std::same_as<Other, std::int64_t>)
  Indices(const std::vector<Other>& values)
      : Indices(values.data(), values.data() + values.size()) {}
  template <class Array>
    requires std::convertible_to<Array, Elements<std::int32_t>>
  Indices(Array values) : array_(Elements<std::int32_t>(std::move(values))) {}
  template <class Array>
    requires std::convertible_to<Array, Elements<std::int64_t>>
  Indices(Array values) : array_(Elements<std::int64_t>(std::move(values))) {}

  /// Calls `function` with the `Elements` of whichever width these have.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return std::visit(std::forward<Function>(function), array_);
  }
  template <class Integer>
  [[nodiscard]] const Elements<Integer>& as() const {
    return std::get<Elements<Integer>>(array_);
  }

  /// Bytes an index: 4 or 8.
  [[nodiscard]] int width() const { return array_.index() == 0 ? 4 : 8; }
  [[nodiscard]] Index size() const {
    return visit([](const auto& array) { return array.size(); });
  }
  [[nodiscard]] Place place() const {
    return visit([](const auto& array) { return array.place(); });
  }
  Index operator[](Index position) const {
    return visit([=](const auto& array) -> Index { return array[position]; });
  }
  [[nodiscard]] Indices to(Place place, const Context& context = {}) const {
    return visit([&](const auto& array) { return Indices(array.to(place, context)); });
  }

 private:
  // In the narrower width, if that holds them.
  template <class Integer>
  Indices(const Integer* first, const Integer* last) {
    if (std::all_of(first, last,
                    [](Integer index) { return std::in_range<std::int32_t>(index); })) {
      array_ = Elements<std::int32_t>(std::vector<std::int32_t>(first, last));
    } else {
      array_ = Elements<std::int64_t>(std::vector<std::int64_t>(first, last));
    }
  }

  std::variant<Elements<std::int32_t>, Elements<std::int64_t>> array_;
};

/// Compressed sparse rows. Row i holds entries `offsets[i]` to `offsets[i + 1] - 1`. Columns may
/// come in any order, and repeated ones add up. Copies share the arrays. Wrapped values may change
/// between calls (tell a `Solver` with `update`); wrapped offsets and columns may not.
template <Scalar T>
class Csr {
 public:
  using Value = T;

  Csr() : Csr(0, 0, {0}, {}, {}) {}
  /// Throws `BadInput` unless the arrays agree in size and place. If the index arrays differ in
  /// width, the narrow one is copied. Their contents are checked when the matrix is first used.
  Csr(Index rows, Index columns, Indices offsets, Indices column_indices, Elements<T> values);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  /// Stored entries.
  [[nodiscard]] Index nonzeros() const { return values_.size(); }
  [[nodiscard]] Place place() const { return offsets_.place(); }
  [[nodiscard]] const Indices& offsets() const { return offsets_; }
  [[nodiscard]] const Indices& column_indices() const { return column_indices_; }
  [[nodiscard]] const Elements<T>& values() const { return values_; }

  [[nodiscard]] Csr to(Place place, const Context& context = {}) const {
    return {rows_, columns_, offsets_.to(place, context), column_indices_.to(place, context),
            values_.to(place, context)};
  }

  [[nodiscard]] detail::ProductCache& product_cache() const { return *product_cache_; }

 private:
  Index rows_;
  Index columns_;
  Indices offsets_;
  Indices column_indices_;
  Elements<T> values_;
  std::shared_ptr<detail::ProductCache> product_cache_;
};

/// Entries as (row, column, value) in any order. Repeated ones add up.
template <Scalar T>
struct Coo {
  using Value = T;
  Index rows = 0;
  Index columns = 0;
  Indices row_indices;
  Indices column_indices;
  Elements<T> values;
};

/// Compressed sparse columns: `Csr` with the roles of rows and columns exchanged.
template <Scalar T>
struct Csc {
  using Value = T;
  Index rows = 0;
  Index columns = 0;
  Indices offsets;
  Indices row_indices;
  Elements<T> values;
};

/// Whole diagonals: `values[d * rows + i]` is A(i, i + offsets[d]). Slots outside the matrix are
/// never used, and may hold anything.
template <Scalar T>
struct Diagonals {
  using Value = T;
  Index rows = 0;
  Index columns = 0;
  std::vector<Index> offsets;
  Elements<T> values;
};

/// Conversions give sorted columns without repeats, at the place where the input lies, with 32-bit
/// indices wherever they suffice. They throw `BadInput` for an index outside the matrix.
template <Scalar T>
Csr<T> to_csr(const Coo<T>& matrix, const Context& context = {});
template <Scalar T>
Csr<T> to_csr(const Csc<T>& matrix, const Context& context = {});
template <Scalar T>
Csr<T> to_csr(const Diagonals<T>& matrix, const Context& context = {});

}  // namespace spillway
