#include "spillway/context.hpp"

#include <utility>

#include "runtime/defaults.hpp"
#include "runtime/runtime.hpp"
#include "spillway/errors.hpp"

namespace spillway {
namespace {

std::shared_ptr<detail::Runtime> make_default_runtime() {
  ContextOptions options;
  try {
    options.gpu = detail::default_device().number().value_or(0);
  } catch (const BadInput&) {
    // Planning a solve reports a malformed variable. Making an empty vector must not throw.
    options.gpu = 0;
  }
  return std::make_shared<detail::Runtime>(options);
}

}  // namespace

Context::Context() {
  static const auto default_runtime = make_default_runtime();
  runtime_ = default_runtime;
}

Context::Context(const ContextOptions& options)
    : runtime_(std::make_shared<detail::Runtime>(options)) {}

Context::Context(std::shared_ptr<detail::Runtime> runtime) : runtime_(std::move(runtime)) {}

int Context::gpu() const { return runtime_->gpu_number(); }
int Context::threads() const { return runtime_->threads(); }
void* Context::stream() const { return runtime_->stream(); }
bool Context::has_gpu() const { return runtime_->has_gpu(); }

void Context::synchronize() const {
  if (runtime_->gpu_started()) runtime_->wait(on_gpu);
}

}  // namespace spillway
