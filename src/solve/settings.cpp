#include "solve/settings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "parallel/number.hpp"
#include "runtime/defaults.hpp"
#include "runtime/runtime.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

constexpr int longest_restart = 1000;

void require(bool holds, const char* what, double value, const char* rule) {
  if (!holds) throw BadInput(fmt::format("{} is {}; it must be {}.", what, value, rule));
}

bool is_absent(Preconditioner::Kind kind) {
  return kind == Preconditioner::automatic || kind == Preconditioner::none;
}

// The user's operators work in one place, and so decide the device.
template <Scalar T>
void follow_operator(Options& options, const Operator<T>& user, const char* role) {
  const Device::Kind needed = user.place == on_gpu ? Device::gpu : Device::cpu;
  const Device::Kind asked = asked_device(options);
  if (asked == Device::automatic) options.device = needed;
  if (asked != Device::automatic && asked != needed) {
    throw BadInput(fmt::format("the {} works on the {}, so the solve cannot run on the {}.", role,
                               name(user.place), needed == Device::gpu ? "CPU" : "GPU"));
  }
}

template <Scalar T>
void check_preconditioner(Options& options, const Matrix<T>& matrix) {
  const Preconditioner::Kind kind = options.preconditioner.kind();
  const bool is_operator = std::holds_alternative<Operator<T>>(matrix.form());
  if (is_operator && options.method == Method::direct) {
    throw BadInput("the direct solver needs the matrix's entries; leave the method at auto.");
  }
  if (is_operator && !is_absent(kind) && kind != Preconditioner::Kind::user) {
    throw BadInput(
        fmt::format("{} needs the matrix's entries; pass your own preconditioner instead.",
                    kind == Preconditioner::jacobi ? "Jacobi" : name(kind)));
  }
  if (kind != Preconditioner::Kind::user) return;
  const Operator<T>* inverse = options.preconditioner.template inverse<T>();
  if (inverse == nullptr || !inverse->apply) {
    throw BadInput("the preconditioner has no apply function for the matrix's scalar type.");
  }
  if (inverse->size != matrix.rows()) {
    throw BadInput(fmt::format("the preconditioner has size {}, but the matrix has {} rows.",
                               inverse->size, matrix.rows()));
  }
  follow_operator(options, *inverse, "preconditioner");
}

}  // namespace

template <Scalar T>
Options resolve_options(Options options, const Matrix<T>* matrix) {
  const double tolerance =
      options.tolerance.value_or(sizeof(Real<T>) == sizeof(float) ? 1e-5 : 1e-8);
  const double absolute = options.absolute_tolerance;
  const Index limit = options.max_iterations.value_or(0);
  require(tolerance >= 0 && std::isfinite(tolerance), "the tolerance", tolerance, "0 or more");
  require(absolute >= 0 && std::isfinite(absolute), "the absolute tolerance", absolute,
          "0 or more");
  require(limit >= 0, "the iteration limit", static_cast<double>(limit), "0 or more");
  require(options.restart >= 1 && options.restart <= longest_restart, "the restart",
          options.restart, "from 1 to 1000");
  if (options.fixed_iterations && !options.max_iterations) {
    throw BadInput("fixed_iterations needs max_iterations to say how many.");
  }
  if ((options.method == Method::direct || options.method == Method::tridiagonal) &&
      !is_absent(options.preconditioner.kind())) {
    throw BadInput(
        fmt::format("the {} solver takes no preconditioner; leave one of the two at auto.",
                    name(options.method)));
  }
  options.tolerance = tolerance;
  if (matrix != nullptr) {
    if (const auto* user = std::get_if<Operator<T>>(&matrix->form())) {
      follow_operator(options, *user, "operator");
    }
    check_preconditioner(options, *matrix);
  }
  if (!options.device) options.device = default_device();
  if (!options.gpu_memory) options.gpu_memory = default_gpu_memory();
  options.context = context_for(*options.device, options.context);
  return options;
}

#define SPILLWAY_INSTANTIATE(T) template Options resolve_options(Options, const Matrix<T>*);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
