#include "multigrid/float_inverse.hpp"

#include "parallel/map.hpp"

namespace spillway::detail {
namespace {

template <class V>
struct TakeParts {
  SPILLWAY_KERNEL void operator()(V r, float& real) const {
    real = static_cast<float>(real_part(r));
  }
  SPILLWAY_KERNEL void operator()(V r, float& real, float& imaginary) const {
    (*this)(r, real);
    imaginary = static_cast<float>(imaginary_part(r));
  }
};

template <class V>
struct JoinParts {
  double scale;

  SPILLWAY_KERNEL void operator()(V& z, float real, float imaginary = 0) const {
    z = from_parts<V>(scale * real, scale * imaginary);
  }
};

}  // namespace

template <Scalar T>
void FloatInverse<T>::adopt(Layout& layout, std::unique_ptr<FloatCycle> cycle, double scale) {
  const Partition& partition = this->executor().partition();
  scale_ = scale;
  cycle_ = std::move(cycle);
  form_ = {cycle_.get(), layout.vector<float>("residual in single precision", partition),
           layout.vector<float>("multigrid solution", partition)};
  if (is_complex<T>)
    imaginary_ = layout.vector<float>("imaginary part in single precision", partition);
}

template <Scalar T>
void FloatInverse<T>::apply(const SplitVector<T>& r, const SplitVector<T>& z) const {
  using V = Number<T>;
  Executor& executor = this->executor();
  if constexpr (is_complex<T>) {
    map(executor, TakeParts<V>{}, read(r), write(form_.r), write(imaginary_));
    cycle_->apply(form_.r, form_.z, false);
    cycle_->apply(imaginary_, form_.r, false);
    map(executor, JoinParts<V>{scale_}, write(z), read(form_.z), read(form_.r));
  } else {
    map(executor, TakeParts<V>{}, read(r), write(form_.r));
    cycle_->apply(form_.r, form_.z, false);
    map(executor, JoinParts<V>{scale_}, write(z), read(form_.z));
  }
}

#define SPILLWAY_INSTANTIATE(T) template class FloatInverse<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
