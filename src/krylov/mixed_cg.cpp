// Conjugate gradients round a cycle in single precision, which reads a copy of the residual.
//
// On a matrix that recomputes, the search directions are kept in single precision too. Rounding a
// direction only turns it a little: its product, the residual and the correction are all formed in
// T from the rounded one, so they stay consistent.
#include <array>

#include "krylov/cg_state.hpp"
#include "krylov/krylov.hpp"
#include "matrix/product.hpp"

namespace spillway::detail {
namespace {

struct MixedCgState : CgState {
  /// How many directions have been made.
  Index turns = 0;
  /// Where no A x has a mean, r's is rounding, and would grow into all of r. Each step takes out
  /// what the one before left: its sum times `mean_share`, which is otherwise 0.
  double mean_share = 0;
  double mean = 0;

  [[nodiscard]] SPILLWAY_KERNEL double next_beta() const { return rho == 0 ? 0 : weight / rho; }
};

/// p = z + β·old p; α = ρ / p·Ap, by expanding as `TurnAndCurve` does
template <class V>
struct TurnNarrow {
  using State = MixedCgState;
  struct Totals {
    double z_z;
    double p_z;
  };
  V beta{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    beta = static_cast<V>(state.next_beta());
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> z, V old_p, V& p) const {
    p = z.x + beta * old_p;
    return {real_dot(z.x, z.product), real_dot(old_p, z.product)};
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    ++state.turns;
    state.rho = state.weight;
    state.overdue = state.alpha;
    state.expand_curvature(totals.z_z, totals.p_z, beta);
  }
};

/// `Turn`, with the β that the cycle's weighing gives.
template <class V>
struct TurnWide : Turn<V> {
  using State = MixedCgState;

  SPILLWAY_KERNEL bool prepare(const State& state) {
    this->alpha = static_cast<V>(state.alpha);
    this->beta = static_cast<V>(state.next_beta());
    return true;
  }
};

template <class V>
struct CurveWide : Curve<V> {
  SPILLWAY_KERNEL static void finish(CgState& state, typename Curve<V>::Totals totals) {
    state.rho = state.weight;
    Curve<V>::finish(state, totals);
  }
};

/// d += α p + overdue·old p
template <class V>
struct CatchUp {
  V alpha{};
  V overdue{};

  SPILLWAY_KERNEL static CatchUp from(const CgState& state) {
    return {static_cast<V>(state.alpha), static_cast<V>(state.overdue)};
  }
  SPILLWAY_KERNEL void operator()(V p, V old_p, V& d) const { d += alpha * p + overdue * old_p; }
};

/// r −= α A p, with a copy for the cycle; given d, it also catches up
template <class V, bool catches_up>
struct Descend {
  using State = MixedCgState;
  struct Totals {
    double r_r;
    double curvature;
    double sum;
  };
  CatchUp<V> steps{};
  V mean{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    steps = CatchUp<V>::from(state);
    mean = static_cast<V>(state.mean);
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> p, V& r, V& copy) const {
    copy = r -= steps.alpha * p.product + mean;
    return {squared(r), real_dot(p.x, p.product), r};
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> p, V& r, V& copy, V old_p, V& d) const {
    steps(p.x, old_p, d);
    return (*this)(p, r, copy);
  }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) {
    if (catches_up) state.alpha = state.overdue = 0;
    state.curvature = totals.curvature;
    state.mean = state.mean_share * totals.sum;
    state.record(std::sqrt(totals.r_r));
  }
};

struct Copy {
  template <class V>
  SPILLWAY_KERNEL void operator()(V from, V& to) const {
    to = from;
  }
};

template <Scalar T>
class MixedCg final : public Krylov<T> {
 public:
  MixedCg(Layout& layout, const System<T>& system)
      : system_(system),
        cycle_(*system.inverse->float_form()->cycle),
        narrow_{system.inverse->float_form()->r, system.inverse->float_form()->z, {}},
        r_(layout.vector<T>("residual", system.executor.partition())),
        q_(declare_product(layout, system.matrix, "A times direction")) {
    if (system.matrix.recomputes()) {
      narrow_[2] = layout.vector<float>("search direction", system.executor.partition());
    } else {
      p_ = layout.vector<T>("search direction", system.executor.partition());
    }
    system.executor.template declare_state<MixedCgState>(layout);
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return r_; }

  [[nodiscard]] bool adds_to_correction() const override { return !system_.matrix.recomputes(); }

  void start(const Control& control) override {
    const Outline<T>& outline = system_.matrix.outline();
    const bool projects = outline.columns_sum_to_zero && outline.has_even_rows();
    system_.executor.reset_state(MixedCgState{{control}}).mean_share =
        projects ? 1 / static_cast<double>(outline.rows) : 0;
    resume();
    p_.empty() ? system_.executor.zero(narrow_[2]) : system_.executor.zero(p_);
    map(system_.executor, Copy{}, read(r_), write_as<T>(narrow_[0]));
  }

  // In passes over a vector of doubles: the cycle, and 5.75 where the matrix recomputes; otherwise
  // 10 and the matrix.
  void iterate(Index k) override {
    const auto& [executor, A, M, d] = system_;
    if (!A.recomputes()) {
      cycle_.apply(narrow_[0], narrow_[1], true);
      map(executor, TurnWide<T>{}, read_as<T>(narrow_[1]), update(p_), update(d));  // 4.5
      map_new_product(A, CurveWide<T>{}, product(p_, q_));                          // 2
      map(executor, Descend<T, false>{}, product(p_, q_), update(r_),
          write_as<T>(narrow_[0]));  // 3.5
      return;
    }
    // Each result takes the place of a spent vector: p that of the copy of r, and the next copy
    // z's.
    const SplitVector<float>& p = direction(k);
    const SplitVector<float>& z = direction(k + 1);
    const SplitVector<float>& old_p = direction(k - 1);
    cycle_.apply(p, z, true);
    sweep_star(A, TurnNarrow<T>{}, product(z, q_), read_as<T>(old_p), write_as<T>(p));  // 1.5
    if (k % 2 == 0) {
      sweep_star(A, Descend<T, false>{}, product(p, q_), update(r_), write_as<T>(z));  // 3
      return;
    }
    with_correction(k, [&](const auto& correction) {
      sweep_star(A, Descend<T, true>{}, product(p, q_), update(r_), write_as<T>(z),
                 read_as<T>(old_p), correction);  // 5.5
    });
  }

  void settle() override {
    const auto& [executor, A, M, d] = system_;
    auto& state = executor.template state<MixedCgState>();
    if (state.alpha == 0 && state.overdue == 0) {
      if (A.recomputes() && state.iterations < 2) executor.zero(d);
      return;
    }
    const auto steps = CatchUp<T>::from(state);
    if (A.recomputes()) {
      const SplitVector<float>& p = direction(state.turns - 1);
      const SplitVector<float>& old_p = direction(state.turns - 2);
      // A direction that is owed nothing is not read: it may not be finite, and costs a pass.
      with_correction(state.iterations, [&](const auto& correction) {
        map(executor, steps, read_as<T>(state.alpha != 0 ? p : old_p),
            read_as<T>(state.overdue != 0 ? old_p : p), correction);
      });
    } else {
      map(executor, steps, read(p_), read(p_), update(d));
    }
    state.alpha = state.overdue = 0;
  }

  void resume() override { system_.executor.push_state(); }

 private:
  /// Where iteration k puts its direction.
  [[nodiscard]] const SplitVector<float>& direction(Index k) const { return narrow_[(k + 3) % 3]; }

  // Nothing is added to the correction before the second iteration, so up to then it is written.
  template <class Use>
  void with_correction(Index iterations_done, const Use& use) const {
    iterations_done < 2 ? use(write(system_.correction)) : use(update(system_.correction));
  }

  System<T> system_;
  const FloatCycle& cycle_;
  std::array<SplitVector<float>, 3> narrow_;
  SplitVector<T> r_, q_, p_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Krylov<T>> make_mixed_cg(Layout& layout, const System<T>& system) {
  return std::make_unique<MixedCg<T>>(layout, system);
}

template std::unique_ptr<Krylov<float>> make_mixed_cg(Layout&, const System<float>&);
template std::unique_ptr<Krylov<double>> make_mixed_cg(Layout&, const System<double>&);

}  // namespace spillway::detail
