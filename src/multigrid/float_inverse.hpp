#pragma once

#include <cmath>
#include <memory>

#include "krylov/inverse.hpp"

namespace spillway::detail {

/// One over the middle of the rows' scales, which leaves single precision most room on both sides.
template <Scalar T>
[[nodiscard]] double central_scale(const Outline<T>& outline) {
  return 1 / (std::sqrt(outline.least_row_scale) * std::sqrt(outline.greatest_row_scale));
}

/// Runs a real cycle in single precision, on each part of a complex vector in turn.
template <Scalar T>
class FloatInverse : public Inverse<T> {
 public:
  using Inverse<T>::Inverse;

  /// `cycle` inverts A times `scale`.
  void adopt(Layout& layout, std::unique_ptr<FloatCycle> cycle, double scale);

  void set_up() override { cycle_->set_up(); }
  void apply(const SplitVector<T>& r, const SplitVector<T>& z) const override;
  [[nodiscard]] const FloatForm* float_form() const override {
    return is_moderate<T>(scale_) ? &form_ : nullptr;
  }

 private:
  double scale_ = 1;
  std::unique_ptr<FloatCycle> cycle_;
  FloatForm form_;
  SplitVector<float> imaginary_;
};

}  // namespace spillway::detail
