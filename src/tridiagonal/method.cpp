#include "tridiagonal/method.hpp"

#include <algorithm>

#include "matrix/grid_axes.hpp"
#include "parallel/for_each.hpp"
#include "tridiagonal/batch.hpp"

namespace spillway::detail {
namespace {

constexpr int matrix_bands = tridiagonal::rhs_band;

/// The outline's grid with its long axis first, if it has no more than one.
template <Scalar T>
std::optional<Lattice> line_of(const Outline<T>& outline) {
  if (!outline.stencil) return std::nullopt;
  const Lattice lattice = squeezed(pattern_of(*outline.stencil)).lattice;
  return lattice.extent[1] == 1 ? std::optional(lattice) : std::nullopt;
}

/// Whether its stencil's own arrays are the three bands.
template <Scalar T>
bool holds_its_bands(const Outline<T>& outline) {
  if (!outline.stencil || outline.stencil->grid.nx != outline.rows || outline.rows <= 2)
    return false;
  unsigned steps = 0;
  for (const PointOutline<T>& point : outline.stencil->points) {
    if (point.kind != WeightKind::per_cell || point.dy != 0 || point.dz != 0) return false;
    steps |= 1U << static_cast<unsigned>(point.dx + 1);
  }
  const Faces& faces = outline.stencil->faces;
  return steps == 0b111 && outline.stencil->points.size() == matrix_bands &&
         faces[0] != Boundary::neumann && faces[1] != Boundary::neumann;
}

template <class Rows>
struct CopyBands {
  using V = typename Rows::Value;
  Rows rows;
  V* lower;
  V* diagonal;
  V* upper;

  SPILLWAY_KERNEL void operator()(Index row) const {
    V below{};
    V own{};
    V above{};
    rows.for_each_entry(row, [&](Index column, V value) {
      const bool is_below = column == row - 1 || column > row + 1;
      below += is_below ? value : V{};
      own += column == row ? value : V{};
      above += !is_below && column != row ? value : V{};
    });
    lower[row] = below;
    diagonal[row] = own;
    upper[row] = above;
  }
};

template <Scalar T>
class Tridiagonal final : public Krylov<T> {
 public:
  Tridiagonal(Layout& layout, const System<T>& system)
      : system_(system),
        place_(system.executor.partition().front().place),
        r_(layout.vector<T>("residual", system.executor.partition())) {
    const Outline<T>& outline = system.matrix.outline();
    const std::optional<Lattice> line = line_of(outline);
    systems_.rows = outline.rows;
    systems_.periodic = line && line->wraps(0);
    if (!holds_its_bands(outline)) {
      for (const char* name : {"lower band", "diagonal", "upper band"})
        bands_.push_back(layout.buffer<T>(name, Range{0, outline.rows}, place_));
    }
    work_ = layout.buffer<std::byte>("links", Range{0, tridiagonal::work_bytes(systems_, place_)},
                                     place_);
    system.executor.template declare_state<Control>(layout);
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return r_; }
  [[nodiscard]] bool adds_to_correction() const override { return false; }
  [[nodiscard]] Index horizon() const override { return 1; }

  void start(const Control& control) override {
    system_.executor.reset_state(control);
    if (systems_.x.data == nullptr) load();
  }

  void iterate(Index /*k*/) override {
    const tridiagonal::Faults faults =
        tridiagonal::solve_batch(system_.executor.runtime(), place_, systems_, work_.data());
    auto& control = system_.executor.template state<Control>();
    if (faults.empty()) {
      control.record(0);
    } else {
      const tridiagonal::Cause cause = faults.front().cause;
      const bool is_singular =
          cause == tridiagonal::Cause::zero_pivot || cause == tridiagonal::Cause::zero_row;
      control.halt(is_singular ? Stop::singular : Stop::breakdown);
    }
    system_.executor.push_state();
  }

  // A residual of zero leaves nothing to go on from.
  void resume() override {}

 private:
  using V = Number<T>;

  void load() {
    systems_.bands[tridiagonal::rhs_band].data = numbers(r_.front().data());
    systems_.x.data = numbers(system_.correction.front().data());
    if (bands_.empty()) {
      const auto& stencil = std::get<StencilRows<V>>(system_.matrix.entries(0));
      for (int term = 0; term < matrix_bands; ++term)
        systems_.bands[stencil.terms[term].dx + 1].data = stencil.terms[term].weights;
      return;
    }
    for (int band = 0; band < matrix_bands; ++band)
      systems_.bands[band].data = numbers(bands_[band].data());
    std::visit(
        [&]<class Rows>(const Rows& rows) {
          for_each(system_.executor.runtime(), place_, Range{0, systems_.rows},
                   CopyBands<Rows>{rows, numbers(bands_[0].data()), numbers(bands_[1].data()),
                                   numbers(bands_[2].data())});
        },
        system_.matrix.entries(0));
  }

  System<T> system_;
  Place place_;
  SplitVector<T> r_;
  std::vector<Buffer<T>> bands_;
  Buffer<std::byte> work_;
  tridiagonal::Systems<V> systems_;
};

}  // namespace

template <Scalar T>
bool is_tridiagonal(const Outline<T>& outline) {
  if (!outline.stencil) return outline.storage == Storage::csr && outline.bandwidth <= 1;
  const auto keeps_to_x = [](const PointOutline<T>& point) {
    return point.dy == 0 && point.dz == 0;
  };
  return line_of(outline) || (outline.stencil->faces[0] != Boundary::periodic &&
                              std::ranges::all_of(outline.stencil->points, keeps_to_x));
}

template <Scalar T>
std::unique_ptr<Krylov<T>> make_tridiagonal(Layout& layout, const System<T>& system) {
  return std::make_unique<Tridiagonal<T>>(layout, system);
}

#define SPILLWAY_INSTANTIATE(T)                    \
  template bool is_tridiagonal(const Outline<T>&); \
  template std::unique_ptr<Krylov<T>> make_tridiagonal(Layout&, const System<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
