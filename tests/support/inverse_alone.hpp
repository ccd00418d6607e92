#pragma once

#include <memory>
#include <vector>

#include "krylov/inverse.hpp"

namespace spillway::test {

/// A preconditioner alone. `make(layout, placed_matrix)` declares it.
template <class T>
class InverseAlone {
 public:
  template <class Make>
  InverseAlone(Matrix<T> matrix, const Context& context, Place place, const Make& make)
      : runtime_(context.runtime()),
        matrix_(std::move(matrix)),
        outline_(detail::analyse(runtime_, matrix_)),
        executor_(runtime_, detail::whole_partition(outline_, place)),
        placed_(layout_, executor_, outline_),
        inverse_(make(layout_, placed_)),
        r_(layout_.vector<T>("r", executor_.partition())),
        z_(layout_.vector<T>("z", executor_.partition())) {
    executor_.declare_sums(layout_);
    arena_ = detail::Arena(runtime_, layout_);
    executor_.start();
    placed_.load(matrix_);
    inverse_->set_up();
    executor_.wait();
    arena_.end_setup();
  }

  std::vector<T> operator()(const std::vector<T>& r) {
    r_.front().load(runtime_, r);
    inverse_->apply(r_, z_);
    std::vector<T> z(r.size());
    runtime_.copy(z.data(), on_host, z_.front().data(), z_.front().place(),
                  std::ssize(z) * Index{sizeof(T)});
    return z;
  }

 private:
  detail::Runtime& runtime_;
  Matrix<T> matrix_;
  detail::Outline<T> outline_;
  detail::Layout layout_;
  detail::Executor executor_;
  detail::PlacedMatrix<T> placed_;
  std::unique_ptr<detail::Inverse<T>> inverse_;
  detail::SplitVector<T> r_, z_;
  detail::Arena arena_;
};

}  // namespace spillway::test
