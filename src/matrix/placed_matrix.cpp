#include "matrix/placed_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "matrix/csr_tiling.hpp"
#include "matrix/grid_axes.hpp"
#include "matrix/views.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
std::string weights_name(const PointOutline<T>& point) {
  return fmt::format("stencil weights ({}, {}, {})", point.dx, point.dy, point.dz);
}

template <Scalar T>
bool is_star(const StencilOutline<T>& stencil) {
  // The GPU's sweep keeps offsets within a plane in 32 bits.
  const Grid& grid = stencil.grid;
  const bool flat = grid.nx == 1 || grid.ny == 1 || grid.nz == 1;
  if ((flat ? grid.cells() : grid.nx * grid.ny) > std::numeric_limits<int>::max()) return false;
  return std::ranges::all_of(stencil.points, [](const PointOutline<T>& point) {
    return point.kind == WeightKind::constant &&
           std::abs(point.dx) + std::abs(point.dy) + std::abs(point.dz) <= 1;
  });
}

template <class V>
Star<V> star_of(const StencilRows<V>& stencil) {
  Star<V> star{.lattice = stencil.lattice};
  for (const StencilTerm<V>& term : std::span(stencil.terms).first(stencil.count)) {
    const int step = term.dx + term.dy + term.dz;
    const int axis = std::abs(term.dy) + 2 * std::abs(term.dz);
    if (step == 0) {
      star.centre += term.constant;
    } else {
      (step < 0 ? star.down : star.up)[axis] = term.constant;
    }
  }
  return star;
}

// Where element 0 of the caller's array, or of its copy in `buffer`, lies.
template <class Stored, class T>
const T* placed(Runtime& runtime, const Buffer<Stored>& buffer, const View<const T>& whole) {
  if (!buffer) return whole.data();
  constexpr Index width = std::is_same_v<Stored, std::byte> ? sizeof(T) : 1;
  buffer.load(runtime,
              {reinterpret_cast<const Stored*>(whole.data()), whole.size() * width, whole.place()});
  return reinterpret_cast<const T*>(buffer.origin());
}

Range in_bytes(Range range, Index width) { return {range.first * width, range.last * width}; }

}  // namespace

template <Scalar T>
Index stored_bytes(const Outline<T>& outline) {
  constexpr Index width = sizeof(T);
  if (outline.storage == Storage::user) return 0;
  if (outline.storage == Storage::csr) {
    return outline.entries * width + (outline.entries + outline.rows + 1) * outline.index_width;
  }
  return outline.rows * width *
         std::ranges::count(outline.stencil.value().points, WeightKind::per_cell,
                            &PointOutline<T>::kind);
}

template <Scalar T>
PlacedMatrix<T>::PlacedMatrix(Layout& layout, Executor& executor, Outline<T> outline, bool balanced)
    : executor_(executor),
      outline_(std::move(outline)),
      source_(outline_.place.value_or(executor.partition().front().place)),
      balanced_(balanced),
      recomputes_(!balanced && !outline_.has_unknown_range() && outline_.stencil &&
                  is_star(*outline_.stencil)) {
  if (!has_entries()) return;
  declare_given(layout);
  for (const Segment& segment : executor.partition()) {
    if (outline_.stencil) {
      declare_stencil(layout, segment, parts_.emplace_back());
    } else {
      declare_csr(layout, segment, parts_.emplace_back());
    }
  }
  if (outline_.least_row_scale != outline_.greatest_row_scale || outline_.first_zero_row) {
    row_scales_ = layout.vector<Real<T>>("row scales", executor.partition());
  }
}

template <Scalar T>
void PlacedMatrix<T>::declare_given(Layout& layout) const {
  const auto declare = [&](std::string name, Index count, Index width) {
    layout.buffer<std::byte>(std::move(name), {0, count * width}, source_, Lifetime::given);
  };
  if (outline_.storage == Storage::csr) {
    declare("matrix values", outline_.entries, sizeof(T));
    declare("matrix column indices", outline_.entries, outline_.index_width);
    declare("matrix row offsets", outline_.rows + 1, outline_.index_width);
    return;
  }
  for (const PointOutline<T>& point : outline_.stencil.value().points) {
    if (point.kind == WeightKind::per_cell) declare(weights_name(point), outline_.rows, sizeof(T));
  }
}

template <Scalar T>
void PlacedMatrix<T>::declare_csr(Layout& layout, const Segment& segment, Part& part) const {
  const Place place = segment.place;
  if (place != source_) {
    const Index width = outline_.index_width;
    part.values = layout.buffer<T>("copy of matrix values", segment.entries, place);
    part.columns = layout.buffer<std::byte>("copy of matrix column indices",
                                            in_bytes(segment.entries, width), place);
    part.offsets = layout.buffer<std::byte>(
        "copy of matrix row offsets", in_bytes({segment.rows.first, segment.rows.last + 1}, width),
        place);
  }
  if (place == on_gpu) {
    part.tiles = layout.buffer<CsrTile>("matrix tiles", {0, tile_count(segment) + 1}, place);
    part.carries = layout.buffer<T>("sums of long rows", {0, tile_count(segment)}, place);
  }
}

template <Scalar T>
void PlacedMatrix<T>::declare_stencil(Layout& layout, const Segment& segment, Part& part) {
  const bool extracted = outline_.storage == Storage::csr;
  const bool direct = segment.place == source_ && executor_.partition().size() == 1;
  for (const PointOutline<T>& point : outline_.stencil.value().points) {
    Buffer<T>& weights = part.weights.emplace_back();
    if (point.kind != WeightKind::per_cell || (!extracted && segment.place == source_)) continue;
    // The halo serves the mirrored points.
    weights = layout.buffer<T>("copy of " + weights_name(point), segment.reach, segment.place);
    if (extracted && !direct && !staging_) {
      staging_ = layout.buffer<T>("stencil weights in transit", {0, outline_.rows}, source_,
                                  Lifetime::setup);
    }
  }
}

template <Scalar T>
void PlacedMatrix<T>::load(const Matrix<T>& matrix) {
  user_ = std::get_if<Operator<T>>(&matrix.form());
  fuses_ = user_ == nullptr && !balanced_;
  if (outline_.stencil) load_stencil(matrix);
  for (std::size_t index = 0; !outline_.stencil && index < parts_.size(); ++index) {
    const auto& csr = std::get<Csr<T>>(matrix.form());
    if (outline_.index_width == sizeof(std::int32_t)) {
      load_csr<std::int32_t>(csr, executor_.partition()[index], parts_[index]);
    } else {
      load_csr<std::int64_t>(csr, executor_.partition()[index], parts_[index]);
    }
  }
  find_row_scales();
}

template <Scalar T>
template <class I>
void PlacedMatrix<T>::load_csr(const Csr<T>& csr, const Segment& segment, Part& part) {
  Runtime& runtime = executor_.runtime();
  const CsrRows<V, I> rows{placed(runtime, part.offsets, csr.offsets().template as<I>()),
                           placed(runtime, part.columns, csr.column_indices().template as<I>()),
                           numbers(placed(runtime, part.values, csr.values()))};
  TiledCsr<V, I> tiled{
      .csr = rows, .entries = segment.entries, .some_column = static_cast<I>(segment.reach.first)};
  if (part.tiles) {
    tiled.tiles = part.tiles.data();
    tiled.count = tile_count(segment);
    if (find_tiles(runtime, segment, rows.offsets, part.tiles.data()) > 0) {
      tiled.carries = numbers(part.carries.data());
      fuses_ = false;
    }
  }
  part.entries = rows;
  part.kernel = tiled;
}

template <Scalar T>
void PlacedMatrix<T>::load_stencil(const Matrix<T>& matrix) {
  Runtime& runtime = executor_.runtime();
  const StencilOutline<T>& outline = outline_.stencil.value();
  std::vector<std::vector<StencilPoint<T>>> points(parts_.size());
  for (std::size_t index = 0; index < outline.points.size(); ++index) {
    const PointOutline<T>& point = outline.points[index];
    View<const T> whole;
    if (point.kind == WeightKind::per_cell && outline_.storage == Storage::csr) {
      T* target = staging_ ? staging_.data() : parts_.front().weights[index].data();
      extract_weights(runtime, std::get<Csr<T>>(matrix.form()), outline, point, target);
      whole = {target, outline_.rows, source_};
    } else if (point.kind == WeightKind::per_cell) {
      whole = std::get<Elements<T>>(std::get<Stencil<T>>(matrix.form()).points()[index].weight);
    }
    for (std::size_t segment = 0; segment < parts_.size(); ++segment) {
      StencilPoint<T> here{point.dx, point.dy, point.dz, point.constant};
      if (point.kind == WeightKind::mirrored) here.weight = mirrored;
      if (point.kind == WeightKind::per_cell) {
        here.weight = Elements<T>(
            View<const T>(placed(runtime, parts_[segment].weights[index], whole), outline_.rows));
      }
      points[segment].push_back(std::move(here));
    }
  }
  for (std::size_t segment = 0; segment < parts_.size(); ++segment) {
    const auto rows = rows_of(Stencil<T>(outline.grid, std::move(points[segment]), outline.faces));
    parts_[segment].entries = rows;
    parts_[segment].kernel = recomputes_ ? Kernel(star_of(squeezed(rows))) : Kernel(squeezed(rows));
  }
}

#define SPILLWAY_INSTANTIATE(T)   \
  template class PlacedMatrix<T>; \
  template Index stored_bytes(const Outline<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
