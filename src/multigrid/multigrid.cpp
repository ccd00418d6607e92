#include "multigrid/multigrid.hpp"

#include "multigrid/cycles.hpp"
#include "multigrid/float_inverse.hpp"

namespace spillway::detail {
namespace {

template <class V>
UniformStar star_of(const InteriorRow<V>& interior, const Surrogate<V>& surrogate) {
  const CollapsedRow<V>& row = interior.row;
  return {interior.lattice.faces,
          {surrogate.link(row, 0), surrogate.link(row, 1), surrogate.link(row, 2)},
          surrogate.excess(row)};
}

}  // namespace

template <Scalar T>
std::unique_ptr<Inverse<T>> make_multigrid(Layout& layout, const PlacedMatrix<T>& matrix) {
  using V = Number<T>;
  const Outline<T>& outline = matrix.outline();
  const Couplings& couplings = outline.stencil.value().couplings;
  GridMatrix<T> source{matrix, {{}, outline.hermitian}};
  double scale = central_scale(outline);
  const auto rescale = [&](double factor) {
    scale *= factor;
    source.surrogate.factor =
        from_parts<Wide<T>>(couplings.phase.real() * scale, -couplings.phase.imag() * scale);
  };
  rescale(1);

  std::unique_ptr<FloatCycle> cycle;
  const StencilRows<V> pattern = source.pattern();
  if (source.is_constant()) {
    const InteriorRow<V> interior(pattern);
    const UniformStar star = star_of(interior, source.surrogate);
    if (star.diagonal() > 0) rescale(1 / star.diagonal());
    cycle = make_uniform_cycle(layout, matrix.executor(), star,
                               schedule_levels(interior.lattice, couplings, true));
  } else {
    cycle = make_varying_cycle(layout, source, schedule_levels(pattern.lattice, couplings, false));
  }
  if (has_corners(pattern)) cycle = make_box_cycle(layout, source, std::move(cycle));
  auto inverse = std::make_unique<FloatInverse<T>>(matrix.executor());
  inverse->adopt(layout, std::move(cycle), scale);
  return inverse;
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Inverse<T>> make_multigrid(Layout&, const PlacedMatrix<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
