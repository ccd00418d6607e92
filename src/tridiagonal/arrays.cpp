#include "tridiagonal/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "memory/checks.hpp"
#include "memory/strided.hpp"

namespace spillway::detail::tridiagonal {

template <Scalar T>
Arrays<T>::Arrays(Bands<T> bands, const Strided<const T>& b, const Strided<T>& x,
                  const TridiagonalOptions& options)
    : x_(x), arrays_{&bands.lower, &bands.diagonal, &bands.upper, &b, &x_}, axis_(options.axis) {
  const int axes = b.extents().size();
  if (axis_ < -axes || axis_ >= axes) {
    throw BadInput(fmt::format("the axis is {}, but b has {}, counted from 0.", axis_, axes));
  }
  if (axis_ < 0) axis_ += axes;
  systems_.rows = b.extents()[axis_];
  systems_.periodic = options.periodic;
  for (const int index :
       {int{rhs_band}, int{diagonal_band}, int{lower_band}, int{upper_band}, x_index})
    check_extents(index);

  for (int band = 0; band < band_count; ++band) {
    systems_.bands[band] =
        lines_of((*this)[band], row_axis_of(band), band == lower_band ? systems_.rows : 0);
  }
  systems_.x = {numbers(x.data()), x.strides()[axis_]};
  if (axes > 1) arrange_batch();
}

template <Scalar T>
void Arrays<T>::check_extents(int index) const {
  const Axes& own = (*this)[index].extents();
  const Axes& whole = (*this)[rhs_band].extents();
  footprint_of((*this)[index]).check(array_names[index]);
  if (own == whole) return;
  const auto refuse = [&](std::string_view rule) {
    throw BadInput(fmt::format("the size of {} is {}, but that of b is {}; {}.", array_names[index],
                               format_extents(own), format_extents(whole), rule));
  };
  if (index == x_index) refuse("they must be equal");
  if (own.size() != 1 && own.size() != whole.size()) refuse("it needs as many axes, or one");
  const Index rows = own[row_axis_of(index)];
  if (rows != systems_.rows && (index == diagonal_band || systems_.periodic)) {
    refuse(index == diagonal_band ? "it needs an element for each row"
                                  : "a periodic system needs an element for each row");
  }
  if (rows != systems_.rows && rows != systems_.rows - 1)
    refuse("it needs an element for each row, or one fewer");
  for (int axis = 0; own.size() > 1 && axis < own.size(); ++axis) {
    if (axis != axis_ && own[axis] != whole[axis] && own[axis] != 1)
      refuse("across the systems, its extents must be b's or 1");
  }
}

// Axes that carry on from each other in every array become one.
template <Scalar T>
void Arrays<T>::arrange_batch() {
  const Axes& extents = x_.extents();
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (axis == axis_ || extents[axis] == 1) continue;
    int at = batch_axes_++;
    for (; at > 0 && std::abs(x_.strides()[order_.at(at - 1)]) > std::abs(x_.strides()[axis]); --at)
      order_.at(at) = order_.at(at - 1);
    order_.at(at) = axis;
  }
  const auto strides_of = [&](int index) -> Position& {
    return index == x_index ? systems_.x.strides : systems_.bands[index].strides;
  };
  const auto stride_of = [&](int index, int axis) {
    const Strided<const T>& array = (*this)[index];
    return array.extents().size() == 1 || array.extents()[axis] == 1 ? 0 : array.strides()[axis];
  };
  int last = -1;
  for (const int axis : std::span(order_).first(batch_axes_)) {
    bool carries_on = last >= 0;
    for (int index = 0; index <= x_index && carries_on; ++index)
      carries_on = stride_of(index, axis) == strides_of(index)[last] * systems_.counts[last];
    if (!carries_on) ++last;
    for (int index = 0; index <= x_index && !carries_on; ++index)
      strides_of(index)[last] = stride_of(index, axis);
    systems_.counts[last] *= extents[axis];
  }
}

template <Scalar T>
Index Arrays<T>::callers_number(Index system) const {
  Axes extents = x_.extents();
  extents[axis_] = 1;
  const Axes weights = dense_strides(extents);
  Index number = 0;
  for (const int axis : std::span(order_).first(batch_axes_)) {
    number += system % extents[axis] * weights[axis];
    system /= extents[axis];
  }
  return number;
}

template <Scalar T>
bool Arrays<T>::is_in_place() const {
  const Strided<const T>& b = (*this)[rhs_band];
  if (b.data() != x_.data() || b.place() != x_.place()) return false;
  for (int axis = 0; axis < b.extents().size(); ++axis) {
    if (b.extents()[axis] > 1 && b.strides()[axis] != x_.strides()[axis]) return false;
  }
  return true;
}

template <Scalar T>
void Arrays<T>::check_memory(Runtime& runtime) const {
  const Footprint written = footprint_of(x_);
  for (int index = 0; index <= x_index; ++index) {
    const Strided<const T>& array = (*this)[index];
    detail::check_memory(runtime,
                         View<const T>(array.data(), footprint_of(array).count(), array.place()),
                         array_names[index]);
    if (index == x_index || (index == rhs_band && is_in_place()) || array.place() != x_.place())
      continue;
    const Index bytes =
        reinterpret_cast<std::intptr_t>(array.data()) - reinterpret_cast<std::intptr_t>(x_.data());
    if (!written.is_apart_from(footprint_of(array), bytes / Index{sizeof(T)})) {
      throw BadInput(
          fmt::format("x may overlap {}. It must be b itself, with the same strides, or lie apart "
                      "from every input.",
                      array_names[index]));
    }
  }
  if (!written.is_one_to_one())
    throw BadInput("the strides of x may give two of its elements one place.");
}

#define SPILLWAY_INSTANTIATE(T) template class Arrays<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
