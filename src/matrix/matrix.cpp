#include "spillway/matrix.hpp"

#include <fmt/core.h>

#include "matrix/overloaded.hpp"
#include "matrix/product_cache.hpp"
#include "parallel/number.hpp"
#include "spillway/errors.hpp"

namespace spillway {

template <Scalar T>
Csr<T>::Csr(Index rows, Index columns, Indices offsets, Indices column_indices, Elements<T> values)
    : rows_(rows),
      columns_(columns),
      offsets_(std::move(offsets)),
      column_indices_(std::move(column_indices)),
      values_(std::move(values)),
      product_cache_(std::make_shared<detail::ProductCache>()) {
  if (rows < 0 || columns < 0) {
    throw BadInput(fmt::format("a matrix cannot be {} by {}.", rows, columns));
  }
  if (offsets_.size() - 1 != rows) {
    throw BadInput(fmt::format("a CSR matrix needs one more offset than its {} rows, but has {}.",
                               rows, offsets_.size()));
  }
  if (column_indices_.size() != values_.size()) {
    throw BadInput(fmt::format("a CSR matrix has {} column indices but {} values.",
                               column_indices_.size(), values_.size()));
  }
  if (values_.size() == 0) {
    // An empty array has no width or place of its own worth refusing.
    values_ = View<const T>(nullptr, 0, place());
    column_indices_ = offsets_.visit([](const auto& array) { return Indices(array.slice(0, 0)); });
  }
  if (offsets_.width() != column_indices_.width()) {
    Indices& narrow = offsets_.width() == sizeof(std::int32_t) ? offsets_ : column_indices_;
    const auto on_the_host = narrow.as<std::int32_t>().to(on_host);
    narrow = Indices(std::vector<std::int64_t>(on_the_host.begin(), on_the_host.end()))
                 .to(narrow.place());
  }
  if (column_indices_.place() != place() || values_.place() != place()) {
    throw BadInput("a CSR matrix's three arrays must all lie on the host or all on the GPU.");
  }
}

template <Scalar T>
Index Matrix<T>::rows() const {
  return std::visit(detail::Overloaded{[](const Operator<T>& user) { return user.size; },
                                       [](const auto& known) { return known.rows(); }},
                    form_);
}

template <Scalar T>
Index Matrix<T>::columns() const {
  const auto* csr = std::get_if<Csr<T>>(&form_);
  return csr != nullptr ? csr->columns() : rows();
}

template <Scalar T>
std::optional<Place> Matrix<T>::place() const {
  if (const auto* csr = std::get_if<Csr<T>>(&form_)) return csr->place();
  if (const auto* user = std::get_if<Operator<T>>(&form_)) return user->place;
  for (const auto& point : std::get<Stencil<T>>(form_).points()) {
    if (const auto* weights = std::get_if<Elements<T>>(&point.weight)) return weights->place();
  }
  return std::nullopt;
}

#define SPILLWAY_INSTANTIATE(T)              \
  template class Csr<T>;                     \
  template Index Matrix<T>::rows() const;    \
  template Index Matrix<T>::columns() const; \
  template std::optional<Place> Matrix<T>::place() const;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
