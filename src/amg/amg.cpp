#include "amg/amg.hpp"

#include <utility>

#include "amg/hierarchy.hpp"
#include "amg/real_rows.hpp"
#include "multigrid/float_inverse.hpp"

namespace spillway::detail {
namespace {

class AlgebraicCycle final : public FloatCycle {
 public:
  AlgebraicCycle(Executor& executor, Buffer<std::byte> block, AmgProblem problem)
      : executor_(executor), block_(block), problem_(std::move(problem)) {}

  void inherit(const AlgebraicCycle& spent) {
    hierarchy_ = spent.hierarchy_;
    is_inherited_ = spent.memory_ == memory() &&
                    spent.problem_.units.symmetric == problem_.units.symmetric &&
                    !hierarchy_.joints.empty();
  }
  [[nodiscard]] bool is_inherited() const { return is_inherited_; }

  void set_up() override {
    memory_ = memory();
    Workshop shop(executor_, block_);
    try {
      if (is_inherited_) refresh_hierarchy(shop, problem_, hierarchy_);
    } catch (const OutOfRoom&) {
      is_inherited_ = false;
    }
    if (!is_inherited_) hierarchy_ = build_hierarchy(shop, problem_);
  }

  void apply(const SplitVector<float>& r, const SplitVector<float>& z, bool weighs) const override {
    hierarchy_.cycle.apply(executor_, r.front().data(), z.front().data(), weighs);
  }

 private:
  [[nodiscard]] std::pair<const std::byte*, Index> memory() const {
    return {block_.data(), block_.range().size()};
  }

  Executor& executor_;
  Buffer<std::byte> block_;
  /// Where the block lay at set-up, which outlasts the layout.
  std::pair<const std::byte*, Index> memory_;
  AmgProblem problem_;
  Hierarchy hierarchy_;
  bool is_inherited_ = false;
};

template <Scalar T>
class Amg final : public FloatInverse<T> {
 public:
  Amg(Layout& layout, const PlacedMatrix<T>& matrix, const Nodes& nodes, bool is_roomy)
      : FloatInverse<T>(matrix.executor()), rows_(layout, matrix) {
    const Outline<T>& outline = matrix.outline();
    const Units units{central_scale(outline), std::max(1e-14, 2 * epsilon_of<T>),
                      outline.hermitian || outline.exactly_symmetric};
    const Place place = matrix.executor().partition().front().place;
    const Index bytes =
        (is_roomy ? 2 : 1) * hierarchy_bytes(outline.rows, rows_.most_entries(), nodes, place) +
        rows_.scratch_bytes();
    const auto block = layout.buffer<std::byte>("multigrid levels, at most", {0, bytes}, place,
                                                Lifetime::heirloom);

    auto cycle = std::make_unique<AlgebraicCycle>(
        matrix.executor(), block,
        AmgProblem{[this](Workshop& shop) { return rows_.load(shop); },
                   [this] { return rows_.star(); }, units, nodes});
    cycle_ = cycle.get();
    this->adopt(layout, std::move(cycle), units.factor);
  }

  void inherit(Inverse<T>& spent) override {
    if (const auto* before = dynamic_cast<const Amg*>(&spent)) cycle_->inherit(*before->cycle_);
  }
  [[nodiscard]] bool is_inherited() const override { return cycle_->is_inherited(); }

 private:
  RealRows<T> rows_;
  AlgebraicCycle* cycle_ = nullptr;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Inverse<T>> make_amg(Layout& layout, const PlacedMatrix<T>& matrix,
                                     const Nodes& nodes, bool is_roomy) {
  return std::make_unique<Amg<T>>(layout, matrix, nodes, is_roomy);
}

#define SPILLWAY_INSTANTIATE(T)                                                                \
  template std::unique_ptr<Inverse<T>> make_amg(Layout&, const PlacedMatrix<T>&, const Nodes&, \
                                                bool);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
