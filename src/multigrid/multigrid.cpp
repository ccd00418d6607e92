#include "multigrid/multigrid.hpp"

#include <cmath>

#include "multigrid/cycles.hpp"
#include "parallel/map.hpp"

namespace spillway::detail {
namespace {

template <class V>
struct TakeParts {
  SPILLWAY_KERNEL void operator()(V r, float& real) const {
    real = static_cast<float>(real_part(r));
  }
  SPILLWAY_KERNEL void operator()(V r, float& real, float& imaginary) const {
    (*this)(r, real);
    imaginary = static_cast<float>(imaginary_part(r));
  }
};

template <class V>
struct JoinParts {
  double scale;

  SPILLWAY_KERNEL void operator()(V& z, float real, float imaginary = 0) const {
    z = from_parts<V>(scale * real, scale * imaginary);
  }
};

template <class V>
UniformStar star_of(const InteriorRow<V>& interior, const Surrogate<V>& surrogate) {
  const CollapsedRow<V>& row = interior.row;
  return {interior.lattice.faces,
          {surrogate.link(row, 0), surrogate.link(row, 1), surrogate.link(row, 2)},
          surrogate.excess(row)};
}

/// Runs a real cycle in single precision, on each part of a complex vector in turn.
template <Scalar T>
class Multigrid final : public Inverse<T> {
  using V = Number<T>;

 public:
  Multigrid(Layout& layout, const PlacedMatrix<T>& matrix) : Inverse<T>(matrix.executor()) {
    const Outline<T>& outline = matrix.outline();
    const Couplings& couplings = outline.stencil.value().couplings;
    const Partition& partition = matrix.executor().partition();
    GridMatrix<T> source{matrix, {{}, outline.hermitian}};
    const auto rescale = [&](double scale) {
      scale_ = scale;
      source.surrogate.factor =
          from_parts<Wide<T>>(couplings.phase.real() * scale, -couplings.phase.imag() * scale);
    };
    // The middle of the rows' scales leaves single precision the most room on both sides.
    rescale(1 / (std::sqrt(outline.least_row_scale) * std::sqrt(outline.greatest_row_scale)));

    const StencilRows<V> pattern = source.pattern();
    if (source.is_constant()) {
      const InteriorRow<V> interior(pattern);
      const UniformStar star = star_of(interior, source.surrogate);
      if (star.diagonal() > 0) rescale(scale_ / star.diagonal());
      cycle_ = make_uniform_cycle(layout, matrix.executor(), star,
                                  schedule_levels(interior.lattice, couplings, true));
    } else {
      cycle_ =
          make_varying_cycle(layout, source, schedule_levels(pattern.lattice, couplings, false));
    }
    if (has_corners(pattern)) {
      cycle_ = make_box_cycle(layout, source, std::move(cycle_));
    }
    form_ = {cycle_.get(), layout.vector<float>("residual in single precision", partition),
             layout.vector<float>("multigrid solution", partition)};
    if (is_complex<T>)
      imaginary_ = layout.vector<float>("imaginary part in single precision", partition);
  }

  void set_up() override { cycle_->set_up(); }

  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override {
    Executor& executor = this->executor();
    if constexpr (is_complex<T>) {
      map(executor, TakeParts<V>{}, read(r), write(form_.r), write(imaginary_));
      cycle_->apply(form_.r, form_.z, false);
      cycle_->apply(imaginary_, form_.r, false);
      map(executor, JoinParts<V>{scale_}, write(z), read(form_.z), read(form_.r));
    } else {
      map(executor, TakeParts<V>{}, read(r), write(form_.r));
      cycle_->apply(form_.r, form_.z, false);
      map(executor, JoinParts<V>{scale_}, write(z), read(form_.z));
    }
  }

  [[nodiscard]] const FloatForm* float_form() const override {
    return is_moderate<T>(scale_) ? &form_ : nullptr;
  }

 private:
  /// The cycle inverts A times this.
  double scale_ = 1;
  std::unique_ptr<FloatCycle> cycle_;
  FloatForm form_;
  SplitVector<float> imaginary_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Inverse<T>> make_multigrid(Layout& layout, const PlacedMatrix<T>& matrix) {
  return std::make_unique<Multigrid<T>>(layout, matrix);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Inverse<T>> make_multigrid(Layout&, const PlacedMatrix<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
