#pragma once

#include "spillway/matrix.hpp"
#include "spillway/options.hpp"

namespace spillway::detail {

[[nodiscard]] inline Device::Kind asked_device(const Options& options) {
  return options.device.value_or(Device::automatic).kind();
}

/// Fills in the defaults, and throws `BadInput` for options that make no sense for this matrix,
/// which is null if it has not been made yet.
template <Scalar T>
[[nodiscard]] Options resolve_options(Options options, const Matrix<T>* matrix);

}  // namespace spillway::detail
