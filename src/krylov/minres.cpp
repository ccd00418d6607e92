// MINRES (Paige and Saunders, 1975), for Hermitian matrices, definite or not.
// The Lanczos vectors stay unnormalised; their norms are folded into the scalars.
#include "krylov/krylov.hpp"
#include "krylov/precondition.hpp"

namespace spillway::detail {
namespace {

struct MinresState : Control {
  /// Lanczos coefficients. β is the norm of the newest vector, and `old_beta` of the one before.
  double alpha = 0;
  double beta = 0;
  double old_beta = 0;
  /// The last rotation, what it leaves of the next column, and the residual's norm in M⁻¹.
  double cosine = -1;
  double sine = 0;
  double next_delta = 0;
  double next_epsilon = 0;
  double phi_bar = 0;
  /// The current column of the triangular factor, and the step along the new direction.
  double epsilon = 0;
  double delta = 0;
  double gamma = 0;
  double phi = 0;
  double matrix_norm = 0;

  SPILLWAY_KERNEL void begin(double norm) { beta = phi_bar = norm; }

  SPILLWAY_KERNEL void rotate(double norm, double rounding) {
    old_beta = beta;
    beta = norm;
    matrix_norm = std::fmax(matrix_norm, std::hypot(alpha, beta));
    epsilon = next_epsilon;
    delta = cosine * next_delta + sine * alpha;
    const double pivot = sine * next_delta - cosine * alpha;
    next_epsilon = sine * beta;
    next_delta = -cosine * beta;
    gamma = std::hypot(pivot, beta);
    if (!std::isfinite(gamma)) {
      halt(Stop::breakdown);
    } else if (std::hypot(pivot, next_delta) <= 4 * rounding * matrix_norm) {  // ‖A r‖/‖r‖
      halt(Stop::singular);
    } else {
      cosine = pivot / gamma;
      sine = beta / gamma;
      phi = cosine * phi_bar;
      phi_bar *= sine;
    }
  }
};

/// The step that takes the norm of a Lanczos vector u, with z = M⁻¹u.
template <class V>
struct Normalise {
  using State = MinresState;
  struct Totals {
    double u_z;
  };
  bool is_first = false;

  SPILLWAY_KERNEL Totals operator()(Applied<V> u) const { return {real_dot(u.x, u.product)}; }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    if (is_first) {
      state.begin(std::sqrt(totals.u_z));
    } else {
      state.rotate(std::sqrt(totals.u_z), epsilon_of<V>);
    }
  }
};

/// y = A z/β − (β/β_old) u_old, in u_old's place; α = z·y/β
template <class V>
struct Expand {
  using State = MinresState;
  struct Totals {
    double z_y;
  };
  Part<V> scale{};
  Part<V> behind{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    scale = static_cast<Part<V>>(1 / state.beta);
    behind = static_cast<Part<V>>(state.old_beta > 0 ? state.beta / state.old_beta : 0);
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(Applied<V> z, V& y) const {
    y = scale * z.product - behind * y;
    return {real_dot(z.x, y)};
  }
  SPILLWAY_KERNEL static void finish(State& state, Totals totals) {
    state.alpha = totals.z_y / state.beta;
  }
};

/// y −= (α/β) u, which makes it the next Lanczos vector
template <class V>
struct Orthogonalise {
  using State = MinresState;
  struct Totals {
    double y_y;
  };
  bool preconditioned;
  Part<V> share{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    share = static_cast<Part<V>>(state.alpha / state.beta);
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(V u, V& y) const {
    y -= share * u;
    return {squared(y)};
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    if (!preconditioned) state.rotate(std::sqrt(totals.y_y), epsilon_of<V>);
  }
};

/// w' = (z/β − ε w_old − δ w)/γ, in w_old's place; d += φ w'
template <class V>
struct Advance {
  using State = MinresState;
  struct Totals {
    double r_r;
  };
  bool preconditioned;
  std::array<Part<V>, 3> direction{};
  Part<V> phi{};
  std::array<Part<V>, 2> residual{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    const auto over_gamma = [&](double value) { return static_cast<Part<V>>(value / state.gamma); };
    direction = {over_gamma(1 / state.old_beta), over_gamma(state.epsilon),
                 over_gamma(state.delta)};
    phi = static_cast<Part<V>>(state.phi);
    residual = {static_cast<Part<V>>(state.sine * state.sine), over_gamma(state.phi)};
    return true;
  }
  SPILLWAY_KERNEL Totals operator()(V z, V w, V& old_w, V& d) const {
    old_w = direction[0] * z - direction[1] * old_w - direction[2] * w;
    d += phi * old_w;
    return {0};
  }
  /// A preconditioner changes the norm that the method knows, so the residual is carried too.
  SPILLWAY_KERNEL Totals operator()(V z, V w, V& old_w, V& d, V y, V& r) const {
    (*this)(z, w, old_w, d);
    r = residual[0] * r - residual[1] * y;
    return {squared(r)};
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    state.record(preconditioned ? std::sqrt(totals.r_r) : state.phi_bar);
  }
};

template <Scalar T>
class Minres final : public Krylov<T> {
  using V = Number<T>;

 public:
  Minres(Layout& layout, const System<T>& system) : system_(system) {
    const auto declare = [&](const char* name) {
      return layout.vector<T>(name, system.executor.partition(), Halo::with);
    };
    u_ = z_ = {declare("Lanczos vector"), declare("previous Lanczos vector")};
    w_ = {declare("search direction"), declare("previous search direction")};
    if (system.inverse != nullptr) {
      z_ = {declare("preconditioned vector"), declare("previous preconditioned vector")};
      r_ = declare("residual");
    }
    q_ = declare_product(layout, system.matrix, "A times Lanczos vector");
    system.executor.template declare_state<MinresState>(layout);
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return u_[0]; }

  void start(const Control& control) override {
    Executor& executor = system_.executor;
    executor.reset_state(MinresState{control}).begin(control.residual);
    executor.push_state();
    executor.zero(u_[1]);
    for (const SplitVector<T>& w : w_) executor.zero(w);
    if (system_.inverse == nullptr) return;
    executor.copy(u_[0], r_);
    map_preconditioned(*system_.inverse, Normalise<V>{true}, u_[0], z_[0]);
  }

  // 12 passes over memory where the matrix recomputes; otherwise 13, and the matrix.
  void iterate(Index k) override {
    const auto& [executor, A, M, d] = system_;
    const Index now = k % 2;
    const Index other = 1 - now;
    const Advance<V> advance{M != nullptr};

    map_new_product(A, Expand<V>{}, product(z_[now], q_), update(u_[other]));         // 3
    map(executor, Orthogonalise<V>{M != nullptr}, read(u_[now]), update(u_[other]));  // 3
    if (M == nullptr) {
      map(executor, advance, read(z_[now]), read(w_[now]), update(w_[other]), update(d));  // 6
    } else {
      map_preconditioned(*M, Normalise<V>{}, u_[other], z_[other]);
      map(executor, advance, read(z_[now]), read(w_[now]), update(w_[other]), update(d),
          read(u_[other]), update(r_));
    }
  }

  // A user's preconditioner that was queued past the halt rewrote each z from its own u, so all is
  // as it was.
  void resume() override { system_.executor.push_state(); }

 private:
  System<T> system_;
  std::array<SplitVector<T>, 2> u_, z_, w_;
  SplitVector<T> r_, q_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Krylov<T>> make_minres(Layout& layout, const System<T>& system) {
  return std::make_unique<Minres<T>>(layout, system);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Krylov<T>> make_minres(Layout&, const System<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
