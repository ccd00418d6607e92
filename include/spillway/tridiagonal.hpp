#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "spillway/solve.hpp"
#include "spillway/strided.hpp"

// Row i of a system is lower[i]·x[i − 1] + diagonal[i]·x[i] + upper[i]·x[i + 1] = b[i].
//
// `lower` and `upper` have n elements, of which lower[0] and upper[n − 1] are never read; or n − 1,
// without those two. If b has several axes, each line of it along one axis is a system. A band then
// has as many axes, or only one if all systems share it; along another axis, an extent of 1 serves
// every system.
namespace spillway {

struct TridiagonalOptions {
  /// The axis along which the rows run. A negative one counts from the end.
  int axis = -1;
  /// Whether lower[0] multiplies x[n − 1], and upper[n − 1] multiplies x[0].
  bool periodic = false;
  /// As in `Options`. Under `auto`, the solve runs where it should end soonest, copies included.
  std::optional<Device> device{};
  std::optional<MemorySize> gpu_memory{};
  std::optional<MemorySize> host_memory{};
  Context context{};
};

struct TridiagonalFault {
  /// Systems count from 0 in the order of b's other axes, the last running fastest.
  Index system = 0;
  Index row = 0;
  /// `singular` or `bad_input`.
  Status status = Status::singular;
  /// Such as "the row is zero".
  std::string_view cause;
};

/// Some systems are singular or not finite. All others have been solved.
class TridiagonalNotSolved : public NotSolved {
 public:
  TridiagonalNotSolved(Report report, std::vector<TridiagonalFault> faults);

  /// In the order of their systems.
  [[nodiscard]] const std::vector<TridiagonalFault>& faults() const { return *faults_; }

 private:
  std::shared_ptr<const std::vector<TridiagonalFault>> faults_;
};

namespace detail {

template <class Array>
using ScalarOf = std::remove_const_t<ElementOf<const Array&>>;
template <class Array>
using InputLike = Strided<const ScalarOf<Array>>;

template <Scalar T>
struct Bands {
  const Strided<const T>& lower;
  const Strided<const T>& diagonal;
  const Strided<const T>& upper;
};

template <Scalar T>
void solve_tridiagonal(Bands<T> bands, const Strided<const T>& b, const Strided<T>& x,
                       const TridiagonalOptions& options);
template <Scalar T>
Vector<T> solve_tridiagonal(Bands<T> bands, const Strided<const T>& b,
                            const TridiagonalOptions& options);
template <Scalar T>
Plan plan_tridiagonal(Bands<T> bands, const Strided<const T>& b, const TridiagonalOptions& options);

}  // namespace detail

/// Solves the systems, stably whatever their pivots. Each argument is a `Vector`, a `std::vector`,
/// a `View` or a `Strided`. x lies where b does, and has its extents, laid out as in C. Throws
/// `TridiagonalNotSolved`, whose x is zero for the systems that failed; `BadInput`, also for a lone
/// system that is not finite; `DoesNotFit` or `DeviceFault`.
template <class B>
[[nodiscard]] Vector<detail::ScalarOf<B>> solve_tridiagonal(
    const detail::InputLike<B>& lower, const detail::InputLike<B>& diagonal,
    const detail::InputLike<B>& upper, const B& b, const TridiagonalOptions& options = {}) {
  return detail::solve_tridiagonal<detail::ScalarOf<B>>({lower, diagonal, upper}, b, options);
}

/// The same into the caller's x, which may be b itself. A system that fails in place keeps its b,
/// unless the fault showed only in its solution.
template <class B>
void solve_tridiagonal(const detail::InputLike<B>& lower, const detail::InputLike<B>& diagonal,
                       const detail::InputLike<B>& upper, const B& b,
                       const Strided<detail::ScalarOf<B>>& x,
                       const TridiagonalOptions& options = {}) {
  detail::solve_tridiagonal<detail::ScalarOf<B>>({lower, diagonal, upper}, b, x, options);
}

/// Where that would run, and its memory with an x of its own. It reads no element.
template <class B>
[[nodiscard]] Plan plan_tridiagonal(const detail::InputLike<B>& lower,
                                    const detail::InputLike<B>& diagonal,
                                    const detail::InputLike<B>& upper, const B& b,
                                    const TridiagonalOptions& options = {}) {
  return detail::plan_tridiagonal<detail::ScalarOf<B>>({lower, diagonal, upper}, b, options);
}

/// One tridiagonal matrix, or a batch of them, checked once and kept for many right-hand sides. It
/// holds all that it needs, on the device where it solves. Several threads may use it at once.
template <Scalar T>
class TridiagonalFactors {
 public:
  /// Throws as `solve_tridiagonal` does, for a singular matrix too.
  TridiagonalFactors(const Strided<const T>& lower, const Strided<const T>& diagonal,
                     const Strided<const T>& upper, const TridiagonalOptions& options = {});

  [[nodiscard]] Vector<T> solve(const Strided<const T>& b) const;
  void solve(const Strided<const T>& b, const Strided<T>& x) const;

 private:
  struct Kept;
  std::shared_ptr<const Kept> kept_;
};

template <class Lower, class Diagonal, class Upper>
TridiagonalFactors(const Lower&, const Diagonal&, const Upper&, const TridiagonalOptions& = {})
    -> TridiagonalFactors<detail::ScalarOf<Diagonal>>;

}  // namespace spillway
