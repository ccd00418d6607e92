#include <fmt/core.h>

#include "matrix/placed_matrix.hpp"
#include "matrix/product_cache.hpp"
#include "memory/checks.hpp"

namespace spillway::detail {
namespace {

template <Scalar T>
class PreparedProduct {
 public:
  PreparedProduct(const Context& context, const Matrix<T>& matrix, Place place)
      : PreparedProduct(context, storage_outline(context.runtime(), matrix), place) {
    if (const auto* csr = std::get_if<Csr<T>>(&matrix.form())) {
      check_pattern(context_.runtime(), *csr);
    }
    arena_ = Arena(context_.runtime(), layout_);
    matrix_.load(matrix);
  }

  void apply(View<const T> x, View<T> y) const {
    x_.front().load(context_.runtime(), x);
    y_.front().load(context_.runtime(), y);
    matrix_.apply(x_, y_);
    if (!context_.runtime().has_callers_stream()) context_.runtime().wait(x.place());
  }

 private:
  PreparedProduct(const Context& context, const Outline<T>& outline, Place place)
      : context_(context),
        executor_(context.runtime(), whole_partition(outline, place)),
        matrix_(layout_, executor_, outline),
        x_(layout_.vector<T>("x", executor_.partition(), Halo::with, Lifetime::given)),
        y_(layout_.vector<T>("y", executor_.partition(), Halo::without, Lifetime::given)) {}

  Context context_;
  Layout layout_;
  Executor executor_;
  PlacedMatrix<T> matrix_;
  SplitVector<T> x_;
  SplitVector<T> y_;
  Arena arena_;
};

}  // namespace

template <Scalar T>
void multiply(const Matrix<T>& matrix, View<const T> x, View<T> y, const Context& context) {
  if (x.size() != matrix.columns() || y.size() != matrix.rows()) {
    throw BadInput(fmt::format("a {} by {} matrix cannot take {} elements to {}.", matrix.rows(),
                               matrix.columns(), x.size(), y.size()));
  }
  if (y.size() == 0) return;
  const Place place = matrix.place().value_or(x.place());
  if ((x.size() > 0 && x.place() != place) || y.place() != place) {
    throw BadInput(
        fmt::format("a product needs all in one place, but A is on the {}, x on the {} "
                    "and y on the {}; move them with to().",
                    name(place), name(x.place()), name(y.place())));
  }
  if (overlap<T>(x, y)) throw BadInput("x and y of a product overlap.");
  check_memory(context.runtime(), x, "x");
  check_memory<T>(context.runtime(), y, "y");

  if (x.size() == 0) {
    const T zero{};
    fill_elements(context, y.data(), place, y.size(), &zero, sizeof zero);
    return;
  }
  const auto* csr = std::get_if<Csr<T>>(&matrix.form());
  if (csr == nullptr) {
    PreparedProduct<T>(context, matrix, place).apply(x, y);
    return;
  }
  ProductCache& cache = csr->product_cache();
  const std::scoped_lock lock(cache.mutex);
  if (cache.runtime != &context.runtime()) {
    cache.prepared = std::make_shared<PreparedProduct<T>>(context, matrix, place);
    cache.runtime = &context.runtime();
  }
  static_cast<const PreparedProduct<T>*>(cache.prepared.get())->apply(x, y);
}

#define SPILLWAY_INSTANTIATE(T) \
  template void multiply(const Matrix<T>&, View<const T>, View<T>, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
