// A 9- or 27-point stencil agrees with its star on smooth vectors, so one step of smoothing with
// the stencil itself, before and after the star's cycle, is all that it needs.
#include <algorithm>
#include <limits>
#include <span>

#include "matrix/row_summary.hpp"
#include "multigrid/cycles.hpp"
#include "multigrid/weigh.hpp"
#include "parallel/for_each.hpp"
#include "parallel/sweep.hpp"

namespace spillway::detail {
namespace {

// Jacobi on the rows' sums of magnitudes (Baker, Falgout, Kolev and Yang, 2011) converges for any
// weight below 2.
SPILLWAY_KERNEL float step_length(double absolute_sum) {
  constexpr double weight = 1.7;
  return absolute_sum > std::numeric_limits<float>::min()
             ? static_cast<float>(weight / absolute_sum)
             : 0;
}

template <class V>
struct FindStepLengths {
  StencilRows<V> stencil;
  double scale;
  float* lengths;

  SPILLWAY_KERNEL void operator()(Index row) const {
    lengths[row] = step_length(scale * summarise_row(stencil, row).absolute_sum);
  }
};

template <class V>
struct NarrowWeights {
  Surrogate<V> surrogate;
  const V* weights;
  float* narrow;

  SPILLWAY_KERNEL void operator()(Index row) const {
    narrow[row] = static_cast<float>(surrogate.real(widen(load(weights + row))));
  }
};

/// u = length·f
struct FirstStep {
  SPILLWAY_KERNEL void operator()(float length, float f, float& u) const { u = length * f; }
};

/// t = f − A u. Where all steps have one length, it is given f for u.
struct FirstResidual {
  float length;

  SPILLWAY_KERNEL void operator()(Applied<float> u, float f, float& t) const {
    t = f - length * u.product;
  }
};

/// z = u + e + length·(t − A e), in t's place
template <class Base>
struct LastStep : Base {
  float uniform_length;

  SPILLWAY_KERNEL auto operator()(Applied<float> e, float f, float& t, float length) const {
    t = e.x + length * (f + t - e.product);
    return Base::operator()(f, t);
  }
  SPILLWAY_KERNEL auto operator()(Applied<float> e, float f, float& t) const {
    return (*this)(e, f, t, uniform_length);
  }
};

struct Unweighed {
  SPILLWAY_KERNEL void operator()(float /*r*/, float /*z*/) const {}
};

class BoxCycle : public FloatCycle {
 public:
  BoxCycle(Layout& layout, Executor& executor, Index arrays, std::unique_ptr<FloatCycle> star_cycle)
      : executor_(executor),
        star_cycle_(std::move(star_cycle)),
        inner_(layout.vector<float>("multigrid solution for the star", executor.partition())) {
    if (arrays == 0) return;
    lengths_ = layout.vector<float>("multigrid step lengths", executor.partition());
    weights_ = layout.buffer<float>("multigrid stencil weights",
                                    {0, arrays * Packing::padded(rows())}, place());
  }

  void apply(const SplitVector<float>& r, const SplitVector<float>& z, bool weighs) const override {
    if (!lengths_.empty()) map(executor_, FirstStep{}, read(lengths_), read(r), write(inner_));
    sweep_with(FirstResidual{uniform_length_}, lengths_.empty() ? r : inner_, read(r), write(z));
    star_cycle_->apply(z, inner_, false);
    const auto finish = [&](const auto& step) {
      lengths_.empty() ? sweep_with(step, inner_, read(r), update(z))
                       : sweep_with(step, inner_, read(r), update(z), read(lengths_));
    };
    weighs ? finish(LastStep<WeighResidual>{{}, uniform_length_})
           : finish(LastStep<Unweighed>{{}, uniform_length_});
  }

 protected:
  template <class V>
  void set_up_from(const StencilRows<V>& stencil, const Surrogate<V>& surrogate) {
    star_cycle_->set_up();
    const double scale = magnitude(surrogate.factor);
    std::vector<const V*> narrowed;
    const auto narrow = [&](const V* weights) -> const float* {
      if (weights == nullptr) return nullptr;
      const auto index = std::ranges::find(narrowed, weights) - narrowed.begin();
      float* array = weights_.data() + index * Packing::padded(rows());
      if (index < std::ssize(narrowed)) return array;
      narrowed.push_back(weights);
      for_each(executor_.runtime(), place(), {0, rows()},
               NarrowWeights<V>{surrogate, weights, array});
      return array;
    };
    stencil_ = {stencil.lattice, stencil.count, {}};
    double absolute_sum = 0;
    for (int index = 0; index < stencil.count; ++index) {
      const StencilTerm<V>& term = stencil.terms[index];
      const auto constant = static_cast<float>(surrogate.real(widen(term.constant)));
      stencil_.terms[index] = StencilTerm<float>{
          term.dx, term.dy, term.dz, term.mirrored, narrow(term.weights), constant};
      absolute_sum += scale * magnitude(term.constant);
    }
    uniform_length_ = lengths_.empty() ? step_length(absolute_sum) : 1;
    if (lengths_.empty()) return;
    for_each(executor_.runtime(), place(), {0, rows()},
             FindStepLengths<V>{stencil, scale, lengths_.front().data()});
  }

 private:
  [[nodiscard]] Index rows() const { return inner_.front().range().size(); }
  [[nodiscard]] Place place() const { return inner_.front().place(); }

  template <class Step, class... Operands>
  void sweep_with(const Step& step, const SplitVector<float>& x,
                  const Operands&... operands) const {
    executor_.run(step, [&](std::size_t segment, const Launch& launch) {
      sweep(executor_.runtime(), place(), launch, stencil_, step,
            ProductStream<float>{x[segment].origin(), nullptr}, operands.on(segment)...);
    });
  }

  Executor& executor_;
  std::unique_ptr<FloatCycle> star_cycle_;
  SplitVector<float> inner_;
  /// Both empty for a constant stencil.
  SplitVector<float> lengths_;
  Buffer<float> weights_;
  StencilRows<float> stencil_{};
  float uniform_length_ = 1;
};

template <Scalar T>
class BoxCycleOf final : public BoxCycle {
 public:
  BoxCycleOf(Layout& layout, const GridMatrix<T>& source, std::unique_ptr<FloatCycle> star_cycle)
      : BoxCycle(layout, source.matrix.executor(),
                 std::ranges::count(source.matrix.outline().stencil.value().points,
                                    WeightKind::per_cell, &PointOutline<T>::kind),
                 std::move(star_cycle)),
        source_(source) {}

  void set_up() override { set_up_from(squeezed(source_.rows()), source_.surrogate); }

 private:
  GridMatrix<T> source_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<FloatCycle> make_box_cycle(Layout& layout, const GridMatrix<T>& source,
                                           std::unique_ptr<FloatCycle> star_cycle) {
  return std::make_unique<BoxCycleOf<T>>(layout, source, std::move(star_cycle));
}

#define SPILLWAY_INSTANTIATE(T)                                                      \
  template std::unique_ptr<FloatCycle> make_box_cycle(Layout&, const GridMatrix<T>&, \
                                                      std::unique_ptr<FloatCycle>);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
