// Restarted GMRES (Saad and Schultz, 1986), preconditioned from the right. It is flexible (Saad,
// 1993) for the user's preconditioner, which may change from one call to the next.
// It orthogonalises by classical Gram-Schmidt, eight vectors a pass, and again after cancellation.
#include <string>
#include <utility>

#include "krylov/arnoldi.hpp"
#include "krylov/krylov.hpp"
#include "krylov/precondition.hpp"

namespace spillway::detail {
namespace {

constexpr int group_size = 8;

template <class V>
using Group = std::array<V, group_size>;

/// A few basis vectors as one argument. A short group repeats its last, which costs no traffic.
template <class V>
struct GroupStream {
  using Value = Group<V>;
  std::array<const V*, group_size> origins;

  [[nodiscard]] SPILLWAY_KERNEL Value get(Index row) const {
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return Value{load(origins[k] + row)...};
    }(std::make_index_sequence<group_size>{});
  }
  SPILLWAY_KERNEL static void put(Index /*row*/, const Value& /*value*/) {}
};

template <Scalar T>
struct GroupOperand {
  const std::vector<SplitVector<T>>* basis;
  int first;
  int last;

  [[nodiscard]] GroupStream<Number<T>> on(std::size_t segment) const {
    GroupStream<Number<T>> stream{};
    for (int k = 0; k < group_size; ++k) {
      stream.origins[k] = numbers((*basis)[std::min(first + k, last - 1)][segment].origin());
    }
    return stream;
  }
};

/// What a pass over the basis is for.
enum class Pass : std::uint8_t { first, second, correction, residual };

/// The new vector w against a group: its entries in the Hessenberg matrix, and their shares.
template <class V>
struct Project {
  using State = ArnoldiState<V>;
  struct Totals {
    Group<Wide<V>> dots;
    double w_w;
  };
  Pass pass;
  int first;

  [[nodiscard]] SPILLWAY_KERNEL bool prepare(const State& state) const {
    return pass == Pass::first || state.repeats;
  }
  SPILLWAY_KERNEL Totals operator()(const Group<V>& basis, V w) const {
    Totals terms{{}, squared(w)};
    for (int k = 0; k < group_size; ++k) terms.dots[k] = dot(basis[k], w);
    return terms;
  }
  SPILLWAY_KERNEL void finish(State& state, const Totals& totals) const {
    // On the first pass w still carries the norm of the vector that it came from.
    const double scale = pass == Pass::first ? state[state.columns].scale : 1;
    if (pass == Pass::first) state.norm_before = std::sqrt(totals.w_w) * scale;
    Wide<V>* entries = state.triangle(state.columns);
    for (int k = 0; k < group_size && first + k <= state.columns; ++k) {
      auto& column = state[first + k];
      const Wide<V> entry = totals.dots[k] * (scale * column.scale);
      entries[first + k] = pass == Pass::first ? entry : entries[first + k] + entry;
      column.share = -entry * column.scale;
    }
  }
};

/// w = keep·w + Σ share·u over a group
template <class V>
struct Combine {
  using State = ArnoldiState<V>;
  struct Totals {
    double w_w;
  };
  Pass pass;
  int first;
  int count;
  bool is_last;
  V keep;
  Group<V> shares{};

  SPILLWAY_KERNEL bool prepare(const State& state) {
    if (pass == Pass::first && first == 0) keep = from_parts<V>(state[state.columns].scale, 0);
    for (int k = 0; k < group_size; ++k) {
      shares[k] = k < count ? static_cast<V>(state[first + k].share) : V{};
    }
    return pass != Pass::second || state.repeats;
  }
  SPILLWAY_KERNEL Totals operator()(const Group<V>& basis, V& w) const {
    w = keep * w;
    for (int k = 0; k < group_size; ++k) w += shares[k] * basis[k];
    return {squared(w)};
  }
  SPILLWAY_KERNEL void finish(State& state, Totals totals) const {
    if (!is_last || pass == Pass::correction) return;
    const double norm = std::sqrt(totals.w_w);
    if (pass == Pass::residual) {
      state.begin_cycle(norm);
      return;
    }
    state.repeats = pass == Pass::first && norm < 0.1 * state.norm_before;
    if (!state.repeats) state.close_column(norm);
  }
};

/// d += M⁻¹w
template <class V>
struct AddScaled {
  SPILLWAY_KERNEL void operator()(V diagonal, V w, V& d) const { d += diagonal * w; }
};

template <Scalar T>
class Gmres final : public Krylov<T> {
  using V = Number<T>;
  using State = ArnoldiState<V>;
  using Basis = std::vector<SplitVector<T>>;

 public:
  Gmres(Layout& layout, const System<T>& system, int restart)
      : system_(system),
        restart_(restart),
        flexible_(system.inverse != nullptr && system.inverse->diagonal().empty()) {
    const auto declare = [&](Basis& basis, const std::string& name, int count) {
      for (int k = 1; k <= count; ++k) {
        basis.push_back(layout.vector<T>(name + " " + std::to_string(k),
                                         system.executor.partition(), Halo::with));
      }
    };
    declare(u_, "basis vector", restart + 1);
    if (system.inverse != nullptr) declare(z_, "preconditioned vector", flexible_ ? restart : 1);
    system.executor.template declare_state<State>(layout, State::extra_bytes(restart));
  }

  [[nodiscard]] const SplitVector<T>& starting_residual() const override { return u_.front(); }

  void start(const Control& control) override {
    State& state = system_.executor.reset_state(State{control});
    state.restart = restart_;
    state.begin_cycle(control.residual);
    system_.executor.push_state();
    cycle_start_ = 0;
  }

  [[nodiscard]] Index horizon() const override { return cycle_start_ + restart_; }

  // With j vectors in the basis: about 2.4 j + 2 passes over memory, and the matrix.
  void iterate(Index k) override {
    const auto& [executor, A, M, d] = system_;
    const auto j = static_cast<int>(k - cycle_start_);
    const SplitVector<T>& w = u_[j + 1];
    const SplitVector<T>& z = M != nullptr ? z_[flexible_ ? j : 0] : u_[j];

    if (M != nullptr) M->apply(u_[j], z);
    A.apply_for_method(z, w);
    for (const Pass pass : {Pass::first, Pass::second}) {
      for (int first = 0; first <= j; first += group_size) {
        map(executor, Project<V>{pass, first}, GroupOperand<T>{&u_, first, j + 1}, read(w));
      }
      combine(pass, u_, {0, j + 1}, V(1), w);
    }
  }

  void settle() override {
    const auto& [executor, A, M, d] = system_;
    auto& state = executor.template state<State>();
    const Range used{0, state.columns};
    if (used.size() == 0) return;
    state.share_for_correction();
    executor.push_state();
    if (M == nullptr || flexible_) {
      combine(Pass::correction, flexible_ ? z_ : u_, used, V(1), d);
      return;
    }
    executor.zero(z_.front());
    combine(Pass::correction, u_, used, V(1), z_.front());
    map(executor, AddScaled<V>{}, read(M->diagonal()), read(z_.front()), update(d));
  }

  // The next cycle starts from the residual that the basis implies.
  void resume() override {
    auto& state = system_.executor.template state<State>();
    cycle_start_ = state.iterations;
    state.share_for_residual();
    system_.executor.push_state();
    combine(Pass::residual, u_, {1, state.columns + 1}, static_cast<V>(state[0].share), u_.front());
  }

 private:
  void combine(Pass pass, const Basis& basis, Range used, V keep, const SplitVector<T>& target) {
    const auto last = static_cast<int>(used.last);
    for (auto first = static_cast<int>(used.first); first < last; first += group_size) {
      const int count = std::min(group_size, last - first);
      map(system_.executor,
          Combine<V>{pass, first, count, first + count == last, std::exchange(keep, V(1))},
          GroupOperand<T>{&basis, first, last}, update(target));
    }
  }

  System<T> system_;
  int restart_;
  bool flexible_;
  Basis u_, z_;
  Index cycle_start_ = 0;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Krylov<T>> make_gmres(Layout& layout, const System<T>& system, int restart) {
  return std::make_unique<Gmres<T>>(layout, system, restart);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Krylov<T>> make_gmres(Layout&, const System<T>&, int);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
