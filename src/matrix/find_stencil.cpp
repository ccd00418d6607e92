#include "matrix/find_stencil.hpp"

#include <algorithm>
#include <vector>

#include "matrix/diagonal_rows.hpp"
#include "matrix/stencil_guess.hpp"
#include "matrix/views.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

template <class Rows>
struct CopyRows {
  using V = typename Rows::Value;

  Rows rows;
  Index size;
  std::array<Index, most_sampled_rows> wanted;
  SampledRow<V>* copies;

  SPILLWAY_KERNEL void operator()(Index at) const {
    SampledRow<V>& copy = copies[at];
    int count = 0;
    bool usable = true;
    for_each_summed_entry(rows, wanted[at], [&](Index column, V value) {
      if (value == V{}) return;
      usable = usable && count < point_count && column >= 0 && column < size && is_finite(value);
      if (!usable) return;
      copy.columns[count] = column;
      copy.values[count++] = value;
    });
    copy.row = wanted[at];
    copy.usable = usable;
    copy.count = count;
  }
};

template <class Rows>
struct TestGuess {
  using Totals = Misfit;

  Rows rows;
  StencilGuess<typename Rows::Value> guess;

  SPILLWAY_KERNEL void operator()(Index row, Misfit& misfit) const {
    if (!misfit.refuted) guess.test(rows, row, misfit);
  }
};

template <class Rows>
struct ExtractWeights {
  using V = typename Rows::Value;

  Rows rows;
  Lattice lattice;
  StencilTerm<V> term;
  V* weights;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const Neighbourhood around(lattice, lattice.cell_of(row));
    store(weights + row,
          around.exists(term) ? entry_at(rows, row, row + around.offset(term)) : V{});
  }
};

template <class Rows, class V = typename Rows::Value>
std::vector<SampledRow<V>> copy_rows(Runtime& runtime, Place place, Index size, const Rows& rows,
                                     const std::vector<Index>& wanted) {
  static_assert(most_sampled_rows * sizeof(SampledRow<V>) <= Mailbox::usual_capacity);
  std::vector<SampledRow<V>> copies(wanted.size());
  const auto mailbox = place == on_gpu ? runtime.gpu().borrow_mailbox() : nullptr;
  auto* target = mailbox ? reinterpret_cast<SampledRow<V>*>(mailbox->data()) : copies.data();
  CopyRows<Rows> kernel{rows, size, {}, target};
  std::copy(wanted.begin(), wanted.end(), kernel.wanted.begin());
  for_each(runtime, place, {0, std::ssize(wanted)}, kernel);
  runtime.wait(place);
  if (mailbox) std::copy_n(target, copies.size(), copies.begin());
  return copies;
}

template <Scalar T>
StencilOutline<T> outline_of(const StencilGuess<Number<T>>& guess, PointSet varying) {
  const Cell& extent = guess.stencil.lattice.extent;
  StencilOutline<T> outline{{extent[0], extent[1], extent[2]}, guess.stencil.lattice.faces, {}};
  for (int point = 0; point < point_count; ++point) {
    if ((((guess.points | varying) >> point) & 1U) == 0) continue;
    const bool varies = ((varying >> point) & 1U) != 0;
    outline.points.push_back({step_of(point, 0), step_of(point, 1), step_of(point, 2),
                              varies ? WeightKind::per_cell : WeightKind::constant,
                              varies ? T{} : to_scalar<T>(guess.constants[point])});
  }
  return outline;
}

}  // namespace

template <Scalar T, class Rows>
std::optional<StencilOutline<T>> find_stencil(Runtime& runtime, Place place, Index size,
                                              const Rows& rows) {
  auto guess = guess_stencil<Number<T>>(size, [&](const std::vector<Index>& wanted) {
    return copy_rows(runtime, place, size, rows, wanted);
  });
  if (!guess) return std::nullopt;
  const auto test = [&] {
    return reduce(runtime, place, {0, size}, TestGuess<Rows>{rows, *guess});
  };
  Misfit misfit = test();
  // With per-cell weights, what a Neumann face adds is just more variation.
  Faces& faces = guess->stencil.lattice.faces;
  if ((misfit.refuted || misfit.varying != 0) &&
      std::count(faces.begin(), faces.end(), Boundary::neumann) != 0) {
    for (Boundary& face : faces) {
      if (face == Boundary::neumann) face = Boundary::dirichlet;
    }
    misfit = test();
  }
  if (misfit.refuted || (guess->points | misfit.varying) == 0) return std::nullopt;
  return outline_of<T>(*guess, misfit.varying);
}

template <Scalar T>
void extract_weights(Runtime& runtime, const Csr<T>& matrix, const StencilOutline<T>& stencil,
                     const PointOutline<T>& point, T* weights) {
  const Lattice lattice{{stencil.grid.nx, stencil.grid.ny, stencil.grid.nz}, stencil.faces};
  visit_rows(matrix, [&]<class Rows>(const Rows& rows) {
    for_each(runtime, matrix.place(), {0, matrix.rows()},
             ExtractWeights<Rows>{rows, lattice, {point.dx, point.dy, point.dz}, numbers(weights)});
  });
}

template <Scalar T>
using Found = std::optional<StencilOutline<T>>;
template <Scalar T>
using Banded = DiagonalRows<Number<T>>;
#define SPILLWAY_INSTANTIATE(T)                                                    \
  template Found<T> find_stencil<T>(Runtime&, Place, Index,                        \
                                    const CsrRows<Number<T>, std::int32_t>&);      \
  template Found<T> find_stencil<T>(Runtime&, Place, Index,                        \
                                    const CsrRows<Number<T>, std::int64_t>&);      \
  template Found<T> find_stencil<T>(Runtime&, Place, Index, const Banded<T>&);     \
  template void extract_weights(Runtime&, const Csr<T>&, const StencilOutline<T>&, \
                                const PointOutline<T>&, std::add_pointer_t<T>);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
