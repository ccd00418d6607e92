// Incomplete LU with no fill (Meijerink and van der Vorst, Math. Comp. 31, 1977), shifted where it
// breaks down (Manteuffel, Math. Comp. 34, 1980).
#include "ilu/ilu.hpp"

#include <array>
#include <limits>
#include <string>

#include "ilu/stages.hpp"
#include "ilu/transfer.hpp"
#include "parallel/random_signs.hpp"

namespace spillway::detail {
namespace ilu {
namespace {

// Tried in turn until the factors are sound. The last leaves only the scaling and the permutation.
constexpr std::array shifts{0.0, 0.001, 0.004, 0.016, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 0.9, 1.0};

// A M⁻¹ should be near the identity. Factors that lengthen a vector more than this are unstable.
// CG and MINRES lose less to a few outlying eigenvalues than to a shift.
double most_growth(Form form) { return is_hermitian(form) ? 1e4 : 100; }

template <Scalar T>
Form form_of(const Outline<T>& outline, Method method) {
  if (outline.hermitian && outline.diagonal_of_one_sign) return Form::definite;
  if (outline.hermitian && (method == Method::cg || method == Method::minres)) {
    return Form::indefinite;
  }
  return outline.diagonal_dominates ? Form::dominant : Form::general;
}

template <Scalar T>
Index slots_of(const Outline<T>& outline) {
  return outline.stencil ? outline.rows * std::ssize(outline.stencil->points) : outline.entries;
}

template <Scalar T>
class Ilu final : public Inverse<T> {
  using V = Number<T>;
  using R = Real<T>;

 public:
  Ilu(Layout& layout, const PlacedMatrix<T>& matrix, Method method)
      : Inverse<T>(matrix.executor()),
        matrix_(matrix),
        place_(matrix.executor().partition().front().place),
        rows_{0, matrix.outline().rows},
        form_(form_of(matrix.outline(), method)),
        arrangement_(layout, rows_.size(), slots_of(matrix.outline()), place_, form_),
        values_(layout.buffer<V>("ILU values", {0, slots_of(matrix.outline())}, place_)),
        pivots_(layout.buffer<V>("ILU pivots", rows_, place_)),
        work_(layout.buffer<V>("ILU work vector", rows_, place_)),
        row_scales_(layout.buffer<R>("ILU row scales", rows_, place_)),
        column_scales_(is_hermitian(form_) ? row_scales_
                                           : layout.buffer<R>("ILU column scales", rows_, place_)) {
  }

  void set_up() override {
    if (rows_.size() > std::numeric_limits<Node>::max()) {
      throw BadInput("ILU takes fewer than 2³¹ rows, but this matrix has " +
                     std::to_string(rows_.size()) + "; choose another preconditioner.");
    }
    std::visit([&](const auto& entries) { factorise(entries); }, matrix_.entries(0));
  }

  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override {
    const std::array all{Stage{rows_, rows_.size(), 1}};
    for_each_row(this->executor(), all, Direction::forward,
                 Enter<V>{left(), numbers(r.front().origin()), work_.data()});
    solve_triangles();
    for_each_row(this->executor(), all, Direction::forward,
                 Leave<V>{right(), work_.data(), numbers(z.front().origin())});
  }

 private:
  [[nodiscard]] Side<V> left() const { return {arrangement_.row_numbers(), row_scales_.data()}; }
  [[nodiscard]] Side<V> right() const {
    return {arrangement_.column_numbers(), column_scales_.data()};
  }
  [[nodiscard]] Factors<V> factors() const {
    return {form_,
            rows_.size(),
            arrangement_.sequence().first_hub,
            arrangement_.offsets(),
            arrangement_.columns(),
            values_.data(),
            pivots_.data()};
  }

  template <class Kernel>
  void run(const Kernel& kernel) const {
    for_each(this->executor().runtime(), place_, rows_, kernel);
  }
  template <class Kernel>
  void run_stages(Direction direction, const Kernel& kernel) const {
    for_each_row(this->executor(), arrangement_.sequence().stages, direction, kernel);
  }

  void solve_triangles() const {
    run_stages(Direction::forward, SolveLower<V>{factors(), work_.data()});
    run_stages(Direction::backward, SolveUpper<V>{factors(), work_.data()});
  }

  template <class Rows>
  void factorise(const Rows& entries) {
    Runtime& runtime = this->executor().runtime();
    const Sketch sketch = arrangement_.sketch(reinterpret_cast<LogSize*>(values_.data()));
    run(DrawSketch<Rows>{entries, sketch});
    arrangement_.set_up(runtime, sketch, (std::numeric_limits<R>::max_exponent - 2) * octave);
    run(Exponentiate<R>{arrangement_.row_scales(), row_scales_.data()});
    if (!is_hermitian(form_)) {
      run(Exponentiate<R>{arrangement_.column_scales(), column_scales_.data()});
    }

    const Arranged<Rows> A{entries, left(), right()};
    const double least_pivot = std::pow(epsilon_of<T>, 2.0 / 3);
    for (const double shift : shifts) {
      run(Gather<Rows>{A, factors(), static_cast<R>(shift)});
      run_stages(Direction::forward, Eliminate<V>{factors(), least_pivot});
      if (is_sound(A)) break;
    }
    if (is_hermitian(form_)) run_stages(Direction::forward, Mirror<V>{factors()});
  }

  template <class Rows>
  [[nodiscard]] bool is_sound(const Arranged<Rows>& A) const {
    run(RandomSigns<V>{work_.data()});
    solve_triangles();
    const Soundness found = reduce(this->executor().runtime(), place_, rows_,
                                   Examine<Rows>{A, pivots_.data(), work_.data()});
    const bool has_one_sign = found.negative_pivots == 0 || found.negative_pivots == rows_.size();
    return (form_ != Form::definite || has_one_sign) &&
           std::sqrt(found.response / static_cast<double>(rows_.size())) <= most_growth(form_);
  }

  const PlacedMatrix<T>& matrix_;
  Place place_;
  Range rows_;
  Form form_;
  Arrangement arrangement_;
  Buffer<V> values_;
  Buffer<V> pivots_;
  Buffer<V> work_;
  Buffer<R> row_scales_;
  Buffer<R> column_scales_;
};

}  // namespace
}  // namespace ilu

template <Scalar T>
std::unique_ptr<Inverse<T>> make_ilu(Layout& layout, const PlacedMatrix<T>& matrix, Method method) {
  return std::make_unique<ilu::Ilu<T>>(layout, matrix, method);
}

#define SPILLWAY_INSTANTIATE(T) \
  template std::unique_ptr<Inverse<T>> make_ilu(Layout&, const PlacedMatrix<T>&, Method);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
