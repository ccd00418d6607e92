// A 9- or 27-point stencil agrees with its star on smooth vectors, so one step of smoothing with
// the stencil itself, before and after the star's cycle, is all that it needs.
#include <algorithm>
#include <array>

#include "multigrid/cycles.hpp"
#include "multigrid/relaxation.hpp"
#include "multigrid/weigh.hpp"
#include "parallel/cells.hpp"
#include "parallel/for_each.hpp"
#include "parallel/map.hpp"

namespace spillway::detail {
namespace {

// Jacobi on the sums of magnitudes (Baker, Falgout, Kolev and Yang, 2011) converges for any weight
// below 2.
constexpr float smoothing_weight = 1.7F;

/// One array for each point, x fastest, and one more for the smoother's diagonal. The centre's
/// holds the row sums. A constant stencil has a row for each combination of stations instead of
/// each cell.
struct BoxArrays {
  float* values;
  Index stride;
  int reach_in_y;

  [[nodiscard]] SPILLWAY_KERNEL int points() const { return 9 * (2 * reach_in_y + 1); }
  [[nodiscard]] SPILLWAY_KERNEL float* point(int dx, int dy, int dz) const {
    return values + stride * (dx + 1 + 3 * (dz + 1 + 3 * (dy + reach_in_y)));
  }
  [[nodiscard]] SPILLWAY_KERNEL float* inverse() const { return values + stride * points(); }
};

template <bool is_constant, int reach_in_y>
struct BoxMatrix {
  float* values;
  Index stride;

  [[nodiscard]] SPILLWAY_KERNEL BoxArrays arrays() const {
    return {values, is_constant ? 27 : stride, reach_in_y};
  }
  SPILLWAY_KERNEL static Index index(const Site& site) {
    return is_constant ? site.station[0] + 3 * (site.station[1] + 3 * site.station[2]) : site.row;
  }

  template <class Vector>
  [[nodiscard]] SPILLWAY_KERNEL float times(const Site& site, const Vector& x) const {
    const float centre = x(site.row);
    const auto along_x = [&](int dy, int dz, Index row) SPILLWAY_INLINED {
      const auto coupling = [&](int dx) { return arrays().point(dx, dy, dz)[index(site)]; };
      return coupling(-1) * (centre - x(row + site.down[0])) +
             coupling(0) * (dy == 0 && dz == 0 ? centre : centre - x(row)) +
             coupling(1) * (centre - x(row + site.up[0]));
    };
    const auto along_z = [&](int dy, Index row) SPILLWAY_INLINED {
      return along_x(dy, -1, row + site.down[2]) + along_x(dy, 0, row) +
             along_x(dy, 1, row + site.up[2]);
    };
    if (reach_in_y == 0) return along_z(0, site.row);
    return along_z(-1, site.row + site.down[1]) + along_z(0, site.row) +
           along_z(1, site.row + site.up[1]);
  }
  [[nodiscard]] SPILLWAY_KERNEL float inverse_diagonal_at(const Site& site) const {
    return arrays().inverse()[index(site)];
  }
};

/// For a constant stencil, `index` stands for three stations.
template <class V>
struct FindBoxRow {
  StencilRows<V> stencil;
  Surrogate<V> surrogate;
  BoxArrays arrays;
  bool is_constant;

  SPILLWAY_KERNEL void operator()(Index index) const {
    const Lattice& lattice = stencil.lattice;
    Cell cell = (is_constant ? Lattice{{3, 3, 3}, {}} : lattice).cell_of(index);
    for (int axis = 0; is_constant && axis < 3; ++axis) {
      if (cell[axis] == Station::last || lattice.extent[axis] == 1)
        cell[axis] = lattice.extent[axis] - 1;
    }
    const Neighbourhood around(lattice, cell);
    const Index row = lattice.row_of(cell);
    for (int point = 0; point < arrays.points(); ++point)
      arrays.values[point * arrays.stride + index] = 0;

    const double excess = surrogate.excess(collapse(stencil, cell, OwnWeights{}));
    double diagonal = excess;
    double others = 0;
    for (int at = 0; at < stencil.count; ++at) {
      const StencilTerm<V>& term = stencil.terms[at];
      if (!around.exists(term) || around.offset(term) == 0) continue;
      const double coupling = -surrogate.real(widen(term.weight(row, row + around.offset(term))));
      arrays.point(term.dx, term.dy, term.dz)[index] += static_cast<float>(coupling);
      diagonal += coupling;
      others += std::fabs(coupling);
    }
    arrays.point(0, 0, 0)[index] = static_cast<float>(excess);
    const double size = std::fabs(diagonal) + others;
    arrays.inverse()[index] =
        size > std::numeric_limits<float>::min() ? static_cast<float>(1 / size) : 0;
  }
};

/// u = weight·D⁻¹f, added to what u holds if `adds`
template <class Matrix, bool adds>
struct FirstStep {
  Matrix A;
  const float* f;
  float* u;

  SPILLWAY_KERNEL void operator()(const Site& site) const {
    const float step = smoothing_weight * A.inverse_diagonal_at(site) * f[site.row];
    u[site.row] = adds ? u[site.row] + step : step;
  }
};

class BoxCycle : public FloatCycle {
 public:
  BoxCycle(Layout& layout, Executor& executor, const Lattice& lattice, bool is_constant,
           std::unique_ptr<FloatCycle> star_cycle)
      : executor_(executor),
        lattice_(lattice),
        is_constant_(is_constant),
        star_cycle_(std::move(star_cycle)),
        inner_(layout.vector<float>("multigrid solution for the star", executor.partition())),
        arrays_{nullptr, is_constant ? 27 : Packing::padded(lattice.cells()),
                lattice.extent[1] > 1 ? 1 : 0},
        values_(layout.buffer<float>("multigrid stencil weights",
                                     {0, (arrays_.points() + 1) * arrays_.stride},
                                     inner_.front().place())) {}

  void apply(const SplitVector<float>& r, const SplitVector<float>& z, bool weighs) const override {
    const auto run = [&]<int reach_in_y>() {
      if (is_constant_) {
        run_with(BoxMatrix<true, reach_in_y>{arrays_.values, arrays_.stride}, r, z);
      } else {
        run_with(BoxMatrix<false, reach_in_y>{arrays_.values, arrays_.stride}, r, z);
      }
    };
    arrays_.reach_in_y == 0 ? run.operator()<0>() : run.operator()<1>();
    if (weighs) map(executor_, WeighResidual{}, read(r), read(z));
  }

 protected:
  template <class V>
  void set_up_from(const StencilRows<V>& stencil, const Surrogate<V>& surrogate) {
    star_cycle_->set_up();
    arrays_.values = values_.data();
    for_each(executor_.runtime(), values_.place(), {0, is_constant_ ? 27 : lattice_.cells()},
             FindBoxRow<V>{stencil, surrogate, arrays_, is_constant_});
  }

 private:
  template <class Matrix>
  void run_with(const Matrix& A, const SplitVector<float>& r, const SplitVector<float>& z) const {
    const DeviceTeam team{executor_};
    const float* f = r.front().data();
    float* inner = inner_.front().data();
    float* outer = z.front().data();
    team.for_each_cell(lattice_, FirstStep<Matrix, false>{A, f, inner});
    team.for_each_cell(lattice_, Residual<Matrix>{A, f, inner, outer});
    star_cycle_->apply(z, inner_, false);
    team.for_each_cell(lattice_, FirstStep<Matrix, true>{A, f, inner});
    team.for_each_cell(lattice_, Relax<Matrix>{A, smoothing_weight, f, inner, outer});
  }

  Executor& executor_;
  Lattice lattice_;
  bool is_constant_;
  std::unique_ptr<FloatCycle> star_cycle_;
  SplitVector<float> inner_;
  BoxArrays arrays_;
  Buffer<float> values_;
};

template <Scalar T>
class BoxCycleOf final : public BoxCycle {
 public:
  BoxCycleOf(Layout& layout, const GridMatrix<T>& source, const Lattice& lattice,
             std::unique_ptr<FloatCycle> star_cycle)
      : BoxCycle(layout, source.matrix.executor(), lattice, source.is_constant(),
                 std::move(star_cycle)),
        source_(source) {}

  void set_up() override { set_up_from(source_.rows(), source_.surrogate); }

 private:
  GridMatrix<T> source_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<FloatCycle> make_box_cycle(Layout& layout, const GridMatrix<T>& source,
                                           const Lattice& lattice,
                                           std::unique_ptr<FloatCycle> star_cycle) {
  return std::make_unique<BoxCycleOf<T>>(layout, source, lattice, std::move(star_cycle));
}

#define SPILLWAY_INSTANTIATE(T)                        \
  template std::unique_ptr<FloatCycle> make_box_cycle( \
      Layout&, const GridMatrix<T>&, const Lattice&, std::unique_ptr<FloatCycle>);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
