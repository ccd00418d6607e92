#include "spillway/stencil.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "matrix/views.hpp"
#include "spillway/errors.hpp"

namespace spillway {
namespace {

template <Scalar T>
const StencilPoint<T>* find_point(const std::vector<StencilPoint<T>>& points, int dx, int dy,
                                  int dz) {
  const auto found = std::ranges::find_if(points, [&](const StencilPoint<T>& point) {
    return point.dx == dx && point.dy == dy && point.dz == dz;
  });
  return found == points.end() ? nullptr : &*found;
}

// The per-cell weights that a mirrored point reads, or null if there are none.
template <Scalar T>
const Elements<T>* opposite_weights(const std::vector<StencilPoint<T>>& points,
                                    const StencilPoint<T>& point) {
  const auto* opposite = find_point(points, -point.dx, -point.dy, -point.dz);
  return opposite != nullptr ? std::get_if<Elements<T>>(&opposite->weight) : nullptr;
}

void check_faces(const Faces& faces) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if ((faces[2 * axis] == Boundary::periodic) != (faces[2 * axis + 1] == Boundary::periodic)) {
      throw BadInput(fmt::format("one {} face is periodic and the other is not.", "xyz"[axis]));
    }
  }
}

}  // namespace

void detail::check_grid(const Grid& grid) {
  const auto refuse = [&](const char* fault) {
    throw BadInput(fmt::format("a grid of {}x{}x{} has {}.", grid.nx, grid.ny, grid.nz, fault));
  };
  double cells = 1;
  for (const Index extent : {grid.nx, grid.ny, grid.nz}) {
    if (extent < 0) refuse("a negative extent");
    cells *= static_cast<double>(std::max<Index>(extent, 1));
  }
  if (cells > 0x1p48) refuse("more than 2^48 cells");
}

template <Scalar T>
Stencil<T>::Stencil(Grid grid, std::vector<StencilPoint<T>> points, Faces faces)
    : grid_(grid), points_(std::move(points)), faces_(faces) {
  detail::check_grid(grid_);
  check_faces(faces_);
  std::optional<Place> place;
  for (const StencilPoint<T>& point : points_) {
    const auto refuse = [&](const std::string& fault) {
      throw BadInput(
          fmt::format("stencil point ({}, {}, {}) {}.", point.dx, point.dy, point.dz, fault));
    };
    const auto [lowest, highest] = std::minmax({point.dx, point.dy, point.dz});
    if (lowest < -1 || highest > 1) refuse("is more than one step away; use a CSR matrix");
    if (find_point(points_, point.dx, point.dy, point.dz) != &point) refuse("is given twice");
    if (const auto* weights = std::get_if<Elements<T>>(&point.weight)) {
      if (weights->size() != rows()) {
        refuse(fmt::format("has {} weights for {} cells", weights->size(), rows()));
      }
      if (place.value_or(weights->place()) != weights->place()) {
        refuse("has its weights in another place than the points before it");
      }
      place = weights->place();
    } else if (std::holds_alternative<Mirrored>(point.weight)) {
      if (opposite_weights(points_, point) == nullptr) {
        refuse("is mirrored, but the opposite point has no per-cell weights");
      }
      if (std::ranges::count(faces_, Boundary::neumann) != 0) {
        refuse("is mirrored, and a Neumann face has no neighbour to take a weight from");
      }
    }
  }
}

template <Scalar T>
Stencil<T> Stencil<T>::to(Place place, const Context& context) const {
  Stencil moved = *this;
  for (StencilPoint<T>& point : moved.points_) {
    if (auto* weights = std::get_if<Elements<T>>(&point.weight)) {
      *weights = weights->to(place, context);
    }
  }
  return moved;
}

template <Scalar T>
detail::StencilRows<detail::Number<T>> detail::rows_of(const Stencil<T>& stencil) {
  const Grid& grid = stencil.grid();
  StencilRows<Number<T>> rows{};
  rows.lattice = {{grid.nx, grid.ny, grid.nz}, stencil.faces()};
  for (const StencilPoint<T>& point : stencil.points()) {
    StencilTerm<Number<T>>& term = rows.terms.at(rows.count++);
    term = {.dx = point.dx, .dy = point.dy, .dz = point.dz};
    if (const T* constant = std::get_if<T>(&point.weight)) {
      term.constant = to_number(*constant);
    } else if (const auto* weights = std::get_if<Elements<T>>(&point.weight)) {
      term.weights = numbers(weights->data());
    } else {
      term.mirrored = true;
      term.weights = numbers(opposite_weights(stencil.points(), point)->data());
    }
  }
  return rows;
}

#define SPILLWAY_INSTANTIATE(T) \
  template class Stencil<T>;    \
  template detail::StencilRows<detail::Number<T>> detail::rows_of(const Stencil<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
