// BiCGSTAB (van der Vorst, 1992), preconditioned from the right, for any matrix.
//
// The shadow residual is random, as in IDR(1), and is hashed from the row's number instead of
// stored. The next ρ comes from the shadow's products with s and t, so that x, r and p are all
// updated in one pass.
#include "krylov/krylov.hpp"
#include "krylov/precondition.hpp"

namespace spillway::detail {
namespace {

template <class V>
struct BicgstabState : Control {
  Wide<V> rho{};
  Wide<V> alpha{};
  Wide<V> omega{};
  Wide<V> beta{};
};

/// The base of the steps that need the shadow residual.
template <class V>
struct Shadowed {
  using State = BicgstabState<V>;
  std::uint32_t seed = 0;

  SPILLWAY_KERNEL bool prepare(const State& state) {
    seed = state.seed;
    return true;
  }
  /// In [0, 2³¹). 32-bit arithmetic keeps it cheap on the GPU and vectorised on the CPU.
  [[nodiscard]] SPILLWAY_KERNEL double shadow(Index row) const {
    std::uint32_t bits = (static_cast<std::uint32_t>(row) + seed) * 0x9E3779B1U;
    bits = (bits ^ (bits >> 15U)) * 0x85EBCA6BU;
    return static_cast<std::int32_t>(bits >> 1U);
  }
};

/// p = r; ρ = r̂·r
template <class V>
struct Begin : Shadowed<V> {
  struct Totals {
    Wide<V> rho;
  };

  SPILLWAY_KERNEL Totals operator()(Index row, V r, V& p) const {
    p = r;
    return {this->shadow(row) * widen(r)};
  }
  SPILLWAY_KERNEL static void finish(BicgstabState<V>& state, Totals totals) {
    state.rho = totals.rho;
  }
};

/// α = ρ / r̂·Ap
template <class V>
struct Pivot : Shadowed<V> {
  struct Totals {
    Wide<V> pivot;
  };

  SPILLWAY_KERNEL Totals operator()(Applied<V> p, Index row) const {
    return {this->shadow(row) * widen(p.product)};
  }
  SPILLWAY_KERNEL static void finish(BicgstabState<V>& state, Totals totals) {
    state.alpha = state.rho / totals.pivot;
    if (!is_finite(static_cast<V>(state.alpha))) state.halt(Stop::breakdown);
  }
};

/// s = r − α A p, in r's place
template <class V>
struct HalfStep {
  using State = BicgstabState<V>;
  V alpha{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    alpha = static_cast<V>(state.alpha);
    return true;
  }
  SPILLWAY_KERNEL void operator()(Applied<V> p, V& r) const { r -= alpha * p.product; }
};

/// With t = A s: ω = t·s / t·t; ρ' = r̂·s − ω r̂·t; β = (ρ'/ρ)(α/ω)
template <class V>
struct Stabilise : Shadowed<V> {
  struct Totals {
    Wide<V> t_s;
    Wide<V> shadow_s;
    Wide<V> shadow_t;
    double t_t;
    double s_s;
  };

  SPILLWAY_KERNEL Totals operator()(Applied<V> z, Index row, V s) const {
    const double shadow = this->shadow(row);
    const V t = z.product;
    return {dot(t, s), shadow * widen(s), shadow * widen(t), squared(t), squared(s)};
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> s, Index row) const { return (*this)(s, row, s.x); }

  SPILLWAY_KERNEL static void finish(BicgstabState<V>& state, Totals totals) {
    if (totals.t_t == 0) {  // s is zero: the half step has solved the system
      state.omega = state.beta = 0;
      return;
    }
    // Where t is orthogonal to s, the best ω is zero and would ruin β. A large one keeps the method
    // going (Sleijpen and van der Vorst, 1995), but slows it on definite matrices if used sooner.
    const double longest = std::sqrt(totals.s_s / totals.t_t);
    Wide<V> omega = totals.t_s / totals.t_t;
    if (magnitude(omega) < std::sqrt(epsilon_of<V>) * longest) omega = 0.7 * longest;
    omega = widen(static_cast<V>(omega));  // ρ' must see the ω that the update will use
    const Wide<V> rho = totals.shadow_s - omega * totals.shadow_t;
    state.beta = rho / state.rho * (state.alpha / omega);
    state.omega = omega;
    state.rho = rho;
    if (!is_finite(static_cast<V>(state.beta))) state.halt(Stop::breakdown);
  }
};

/// With y = M⁻¹p and z = M⁻¹s: d += α y + ω z; r = s − ω A z; p = r + β (p − ω A y)
template <class V>
struct FullStep {
  using State = BicgstabState<V>;
  struct Totals {
    double r_r;
  };
  V alpha{};
  V omega{};
  V beta{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    alpha = static_cast<V>(state.alpha);
    omega = static_cast<V>(state.omega);
    beta = static_cast<V>(state.beta);
    return true;
  }
  /// r and p come in as s and the old p.
  SPILLWAY_KERNEL Totals operator()(Applied<V> y, Applied<V> z, V& d, V& r, V& p) const {
    d += alpha * y.x + omega * z.x;
    r -= omega * z.product;
    p = r + beta * (p - omega * y.product);
    return {squared(r)};
  }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) {
    state.record(std::sqrt(totals.r_r));
  }
};

/// The same where y is p and z is s.
template <class V>
struct PlainFullStep : FullStep<V> {
  SPILLWAY_KERNEL auto operator()(Applied<V> old_p, Applied<V> s, V& d, V& r, V& p) const {
    r = s.x;
    p = old_p.x;
    return FullStep<V>::operator()(old_p, s, d, r, p);
  }
};

template <Scalar T>
class Bicgstab final : public Krylov<T> {
  using V = Number<T>;

 public:
  Bicgstab(Layout& layout, const System<T>& system) : system_(system) {
    const auto declare = [&](const char* name) {
      return layout.vector<T>(name, system.executor.partition(), Halo::with);
    };
    r_[0] = r_[1] = declare("residual");
    p_[0] = p_[1] = declare("search direction");
    if (system.inverse != nullptr) {
      y_ = declare("preconditioned direction");
      z_ = declare("preconditioned residual");
    } else if (system.matrix.recomputes()) {
      // The last step reads the neighbours of both, so it cannot write over them.
      r_[1] = declare("next residual");
      p_[1] = declare("next search direction");
    }
    v_ = declare_product(layout, system.matrix, "A times direction");
    t_ = declare_product(layout, system.matrix, "A times residual");
    system.executor.template declare_state<BicgstabState<V>>(layout);
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return r_[0]; }

  void start(const Control& control) override {
    system_.executor.reset_state(BicgstabState<V>{control});
    resume();
    map(system_.executor, Begin<V>{}, RowNumber{}, read(r_[0]), write(p_[0]));
  }

  // 11 passes over memory where the matrix recomputes; otherwise 15, and the matrix twice.
  void iterate(Index k) override {
    const auto& [executor, A, M, d] = system_;
    const SplitVector<T>& r = r_[k % 2];
    const SplitVector<T>& p = p_[k % 2];
    const Product<T> y = product(M != nullptr ? y_ : p, v_);
    const Product<T> z = product(M != nullptr ? z_ : r, t_);

    if (M != nullptr) M->apply(p, y_);
    map_new_product(A, Pivot<V>{}, y, RowNumber{});      // 1
    map_known_products(A, HalfStep<V>{}, y, update(r));  // 3
    if (M != nullptr) {
      M->apply(r, z_);
      map_new_product(A, Stabilise<V>{}, z, RowNumber{}, read(r));
      map_known_products(A, FullStep<V>{}, y, z, update(d), update(r), update(p));
    } else {
      map_new_product(A, Stabilise<V>{}, z, RowNumber{});  // 1
      map_known_products(A, PlainFullStep<V>{}, y, z, update(d), write(r_[1 - k % 2]),
                         write(p_[1 - k % 2]));  // 6
    }
  }

  void resume() override { system_.executor.push_state(); }

 private:
  System<T> system_;
  std::array<SplitVector<T>, 2> r_, p_;
  SplitVector<T> y_, z_, v_, t_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Krylov<T>> make_bicgstab(Layout& layout, const System<T>& system) {
  return std::make_unique<Bicgstab<T>>(layout, system);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Krylov<T>> make_bicgstab(Layout&, const System<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
