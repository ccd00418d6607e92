#include "memory/strided.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

namespace spillway::detail {
namespace {

// Far above any machine, and low enough that no count of bytes overflows.
constexpr double most_elements = 0x1p50;

/// The span of the axes whose strides are no multiple of `period`, or of all if that is 0.
Range span_within(const Footprint& array, Index period) {
  Range span{0, 1};
  for (int axis = 0; axis < array.extents.size(); ++axis) {
    if (period != 0 && array.strides[axis] % period == 0) continue;
    const Index reach = (array.extents[axis] - 1) * array.strides[axis];
    (reach < 0 ? span.first : span.last) += reach;
  }
  return span;
}

}  // namespace

void Footprint::check(std::string_view name) const {
  double elements = 1;
  double reach = 0;
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] < 0)
      throw BadInput(
          fmt::format("{} has a negative extent: it is {}.", name, format_extents(extents)));
    elements *= static_cast<double>(std::max<Index>(1, extents[axis]));
    reach += static_cast<double>(extents[axis]) * std::fabs(static_cast<double>(strides[axis]));
  }
  if (std::max(elements, reach) > most_elements) {
    throw BadInput(
        fmt::format("{} is {}, and spans over 2^50 elements.", name, format_extents(extents)));
  }
}

Index Footprint::count() const {
  Index count = 1;
  for (int axis = 0; axis < extents.size(); ++axis) count *= extents[axis];
  return count;
}

Range Footprint::span() const { return count() == 0 ? Range{0, 0} : span_within(*this, 0); }

bool Footprint::is_one_to_one() const {
  for (int axis = 0; axis < extents.size(); ++axis) {
    Index reach_below = 0;
    for (int other = 0; other < extents.size(); ++other) {
      if (other != axis && std::abs(strides[other]) <= std::abs(strides[axis]))
        reach_below += (extents[other] - 1) * std::abs(strides[other]);
    }
    if (extents[axis] > 1 && std::abs(strides[axis]) <= reach_below) return count() == 0;
  }
  return true;
}

bool Footprint::is_apart_from(const Footprint& other, Index distance) const {
  const Range mine = span();
  const Range theirs = other.span();
  if (std::min(mine.last, distance + theirs.last) <= std::max(mine.first, distance + theirs.first))
    return true;
  // Columns of one table, or fields of one array of structs, keep to their own part of a period.
  for (int axis = 0; axis < extents.size(); ++axis) {
    const Index period = std::abs(strides[axis]);
    if (period == 0) continue;
    const Range own = span_within(*this, period);
    const Range foreign = span_within(other, period);
    const Index start = ((distance + foreign.first - own.first) % period + period) % period;
    if (start >= own.size() && start + foreign.size() <= period) return true;
  }
  return false;
}

std::string format_extents(const Axes& extents) {
  std::string text = std::to_string(extents[0]);
  for (int axis = 1; axis < extents.size(); ++axis) text += fmt::format(" x {}", extents[axis]);
  return text;
}

Axes dense_strides(const Axes& extents, Index size) {
  Axes strides = extents;
  for (int axis = 0; axis < extents.size(); ++axis) strides[axis] = 0;
  Footprint{extents, strides}.check("an array");
  Index count = 1;
  for (int axis = extents.size() - 1; axis >= 0; --axis) {
    strides[axis] = count;
    count *= extents[axis];
  }
  if (size != -1 && size != count) {
    throw BadInput(fmt::format("an array of {} needs {} elements, but there are {}.",
                               format_extents(extents), count, size));
  }
  return strides;
}

}  // namespace spillway::detail
