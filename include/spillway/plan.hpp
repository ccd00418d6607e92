#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spillway/errors.hpp"
#include "spillway/matrix.hpp"
#include "spillway/options.hpp"

namespace spillway {

struct MemoryItem {
  std::string name;
  Index bytes = 0;
  Place place = on_host;
  /// Whether the caller holds it, as with A, x and b, so that the solve does not allocate it.
  bool given = false;
};

/// Peak bytes, with A, x and b. The CUDA context is not counted.
struct Memory {
  Index gpu_bytes = 0;
  Index host_bytes = 0;
  std::vector<MemoryItem> items;
};

/// What a solve will do, and every buffer that it will hold.
struct Plan {
  bool fits = true;
  Method method = Method::automatic;
  Preconditioner::Kind preconditioner = Preconditioner::none;
  /// "cpu" or "gpu".
  std::string device;
  Memory memory;
  /// The budgets that the plan was held against. Empty where one was not needed or is unknown.
  std::optional<Index> gpu_budget;
  std::optional<Index> host_budget;
  /// About what CUDA itself takes on the card, outside the budget. 0 if the GPU is not used.
  Index gpu_context_bytes = 0;
  /// Why this device; or, if it does not fit, what it needs and what would help.
  std::string message;
};

std::ostream& operator<<(std::ostream& stream, const Plan& plan);

/// A job needs more memory than it may have, or than there is. Nothing was changed.
class DoesNotFit : public Error {
 public:
  using Error::Error;
  explicit DoesNotFit(const Plan& plan)
      : Error(plan.message), plan_(std::make_shared<const Plan>(plan)) {}

  /// The plan that was refused, or null if a plain allocation failed.
  [[nodiscard]] const Plan* plan() const { return plan_.get(); }

 private:
  std::shared_ptr<const Plan> plan_;
};

namespace detail {
template <Scalar T>
Plan plan(const Matrix<T>& matrix, const Options& options);
}

/// Analyses A and plans its solve without allocating for it. With `device` set to the GPU it works
/// on a machine that has none. A job that does not fit is reported in the plan, not thrown.
template <MatrixLike M>
[[nodiscard]] Plan plan(const M& matrix, const Options& options = {}) {
  return detail::plan(detail::as_matrix(matrix, options.context), options);
}

}  // namespace spillway
