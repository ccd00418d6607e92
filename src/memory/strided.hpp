#pragma once

#include <string>
#include <string_view>

#include "memory/partition.hpp"
#include "spillway/strided.hpp"

namespace spillway::detail {

/// Where an array's elements lie, counted in elements.
struct Footprint {
  const Axes& extents;
  const Axes& strides;

  /// Throws `BadInput` for a negative extent, or an array that no machine could hold.
  void check(std::string_view name) const;
  [[nodiscard]] Index count() const;
  /// From its lowest element to past its highest.
  [[nodiscard]] Range span() const;
  /// Whether it is plain from the strides that no two elements share a place.
  [[nodiscard]] bool is_one_to_one() const;
  /// Whether it is plain that no element is shared with `other`, whose element 0 lies `distance`
  /// on.
  [[nodiscard]] bool is_apart_from(const Footprint& other, Index distance) const;
};

template <class T>
[[nodiscard]] Footprint footprint_of(const Strided<T>& array) {
  return {array.extents(), array.strides()};
}

/// Such as "3 x 5".
[[nodiscard]] std::string format_extents(const Axes& extents);

}  // namespace spillway::detail
