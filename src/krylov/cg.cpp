// Conjugate gradients (Hestenes and Stiefel, 1952), for Hermitian definite matrices.
// The correction lags behind, so that its updates share passes with those of other vectors.
#include "krylov/cg_state.hpp"
#include "krylov/krylov.hpp"
#include "krylov/precondition.hpp"

namespace spillway::detail {
namespace {

/// ρ = r·z
template <class V>
struct Weigh {
  using State = CgState;
  struct Totals {
    double rho;
  };

  SPILLWAY_KERNEL Totals operator()(Applied<V> r) const { return {real_dot(r.x, r.product)}; }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) { state.set_rho(totals.rho); }
};

/// p = r + β p; α = ρ / p·Ap, in one pass, by expanding (r + β p)·A(r + β p). `Descend` measures
/// the old p·Ap afresh, so no error builds up.
template <class V>
struct TurnAndCurve {
  using State = CgState;
  struct Totals {
    double r_r;
    double p_r;
  };
  Part<V> beta{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    beta = static_cast<Part<V>>(state.beta);
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> r, V& p) const {
    const Totals terms{real_dot(r.x, r.product), real_dot(p, r.product)};
    p = r.x + beta * p;
    return terms;
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    state.overdue = beta != 0 ? state.alpha / beta : 0;
    state.expand_curvature(totals.r_r, totals.p_r, beta);
  }
};

/// d += α p + overdue·(p − r)
template <class V>
struct CatchUp {
  Part<V> alpha{};
  Part<V> overdue{};

  SPILLWAY_KERNEL static CatchUp from(const CgState& state) {
    return {static_cast<Part<V>>(state.alpha), static_cast<Part<V>>(state.overdue)};
  }
  SPILLWAY_KERNEL void operator()(V p, V r, V& d) const { d += alpha * p + overdue * (p - r); }
};

/// r −= α A p
template <class V, bool measures_curvature>
struct Descend {
  using State = CgState;
  struct Totals {
    double r_r;
    double curvature;
  };
  bool preconditioned = false;
  CatchUp<V> steps{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    steps = CatchUp<V>::from(state);
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> p, V& r) const {
    r -= steps.alpha * p.product;
    return {squared(r), measures_curvature ? real_dot(p.x, p.product) : 0};
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    if (measures_curvature) state.curvature = totals.curvature;
    if (!preconditioned) state.set_rho(totals.r_r);
    state.record(std::sqrt(totals.r_r));
  }
};

template <class V>
struct CatchUpAndDescend {
  using State = CgState;
  using Totals = typename Descend<V, true>::Totals;
  Descend<V, true> descend;

  SPILLWAY_KERNEL bool prepare(const State& state) { return descend.prepare(state); }
  SPILLWAY_KERNEL Totals operator()(Applied<V> p, V& r, V& d) const {
    descend.steps(p.x, r, d);
    return descend(p, r);
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    state.alpha = state.overdue = 0;
    descend.finish(state, totals);
  }
};

template <Scalar T>
class Cg final : public Krylov<T> {
  using V = Number<T>;

 public:
  Cg(Layout& layout, const System<T>& system)
      : system_(system),
        r_(layout.vector<T>("residual", system.executor.partition(), Halo::with)),
        p_(layout.vector<T>("search direction", system.executor.partition(), Halo::with)),
        q_(declare_product(layout, system.matrix, "A times direction")),
        // z is spent before the product is made, so they can share.
        z_(system.inverse != nullptr && q_.empty()
               ? layout.vector<T>("preconditioned residual", system.executor.partition())
               : q_) {
    system.executor.template declare_state<CgState>(layout);
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return r_; }

  void start(const Control& control) override {
    CgState& state = system_.executor.reset_state(CgState{control});
    if (system_.inverse == nullptr) state.rho = control.residual * control.residual;
    system_.executor.zero(p_);
    resume();
  }

  // 7 passes over memory where the matrix recomputes; otherwise 10, and the matrix.
  void iterate(Index k) override {
    const auto& [executor, A, M, d] = system_;
    if (M == nullptr && A.recomputes()) {
      executor.exchange_halos(r_);
      sweep_star(A, TurnAndCurve<V>{}, product(r_, q_), update(p_));  // 3
      executor.exchange_halos(p_);
      // Recovering the old direction magnifies its rounding by 1/√β, so the first steps, which may
      // be steep and are the largest, are not put off.
      if (k % 2 == 0 && k >= 4) {
        sweep_star(A, Descend<V, true>{}, product(p_, q_), update(r_));  // 3
      } else {
        sweep_star(A, CatchUpAndDescend<V>{}, product(p_, q_), update(r_), update(d));  // 5
      }
      return;
    }
    if (M != nullptr) map_preconditioned(*M, Weigh<V>{}, r_, z_);
    map(executor, Turn<V>{}, read(M != nullptr ? z_ : r_), update(p_), update(d));        // 5
    map_new_product(A, Curve<V>{}, product(p_, q_));                                      // 2
    map_known_products(A, Descend<V, false>{M != nullptr}, product(p_, q_), update(r_));  // 3
  }

  void settle() override {
    auto& state = system_.executor.template state<CgState>();
    if (state.alpha == 0 && state.overdue == 0) return;
    map(system_.executor, CatchUp<V>::from(state), read(p_), read(r_), update(system_.correction));
    state.alpha = state.overdue = 0;
  }

  void resume() override { system_.executor.push_state(); }

 private:
  System<T> system_;
  SplitVector<T> r_, p_, q_, z_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Krylov<T>> make_cg(Layout& layout, const System<T>& system) {
  if constexpr (!is_complex<T>) {
    if (system.inverse != nullptr && system.inverse->float_form() != nullptr)
      return make_mixed_cg(layout, system);
  }
  return std::make_unique<Cg<T>>(layout, system);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Krylov<T>> make_cg(Layout&, const System<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
