#include "solve/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/defaults.hpp"
#include "spillway/gallery.hpp"

namespace spillway::detail {
namespace {

// Measured on an H100 with CUDA 13. Smaller cards take less.
constexpr Index cuda_context_bytes = Index{526} << 20;
// CUDA loads each kernel into the card's memory at its first launch.
constexpr Index gpu_margin = Index{128} << 20;
// Asking what is free takes longer than a small solve.
constexpr Index always_free = Index{16} << 20;
constexpr int longest_restart = 1000;

void require(bool holds, const char* what, double value, const char* rule) {
  if (!holds) throw BadInput(fmt::format("{} is {}; it must be {}.", what, value, rule));
}

// The user's operators work in one place, and so decide the device.
template <Scalar T>
void follow_operator(Options& options, const Operator<T>& user, const char* role) {
  const Device::Kind needed = user.place == on_gpu ? Device::gpu : Device::cpu;
  const Device::Kind asked = options.device.value_or(Device::automatic).kind();
  if (asked == Device::automatic) options.device = needed;
  if (asked != Device::automatic && asked != needed) {
    throw BadInput(fmt::format("the {} works on the {}, so the solve cannot run on the {}.", role,
                               name(user.place), needed == Device::gpu ? "CPU" : "GPU"));
  }
}

template <Scalar T>
void check_preconditioner(Options& options, const Matrix<T>& matrix) {
  const Preconditioner::Kind kind = options.preconditioner.kind();
  if (kind == Preconditioner::jacobi && std::holds_alternative<Operator<T>>(matrix.form())) {
    throw BadInput("Jacobi needs the matrix's entries; pass your own preconditioner instead.");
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

template <Scalar T>
class Planner {
 public:
  Planner(const Job<T>& job, const Options& options, const Recipe& recipe)
      : job_(job), options_(options), recipe_(recipe), runtime_(options.context.runtime()) {}

  [[nodiscard]] Planned<T> choose() const {
    const Device::Kind asked = options_.device.value_or(Device::automatic).kind();
    if (asked != Device::automatic) return on(asked == Device::gpu ? on_gpu : on_host, "");
    const bool lies_on_gpu = job_.outline.place == on_gpu || job_.vectors == on_gpu;
    if (!lies_on_gpu && !gpu_pays(job_.outline, options_)) {
      Planned<T> cpu = on(on_host, "starting the GPU would take longer than this job.");
      if (cpu.plan.fits || !runtime_.has_gpu()) return cpu;
      Planned<T> gpu = on(on_gpu, "the job is over the host's budget.");
      return std::move(gpu.plan.fits ? gpu : cpu);
    }
    if (!runtime_.has_gpu()) return on(on_host, "no GPU can be used here.");
    Planned<T> gpu = on(on_gpu, "");
    if (gpu.plan.fits) return gpu;
    Planned<T> cpu = on(on_host, "on the GPU " + shortage(gpu.plan) + ".");
    if (!cpu.plan.fits) {
      cpu.plan.gpu_budget = gpu.plan.gpu_budget;
      cpu.plan.message =
          fmt::format("this solve fits neither device. On the GPU {}; on the CPU {}. {}",
                      shortage(gpu.plan), shortage(cpu.plan), advice);
    }
    return cpu;
  }

 private:
  static constexpr const char* advice =
      "Raise the budget (--gpu-memory, --host-memory), free some memory, or use single precision.";

  static bool over(Index bytes, std::optional<Index> budget) { return budget && bytes > *budget; }

  static std::string shortage(const Plan& plan) {
    const bool gpu = plan.device == "gpu" && over(plan.memory.gpu_bytes, plan.gpu_budget);
    const Index needed = gpu ? plan.memory.gpu_bytes : plan.memory.host_bytes;
    const Index allowed = (gpu ? plan.gpu_budget : plan.host_budget).value_or(0);
    const bool alike = format_bytes(needed) == format_bytes(allowed);
    const auto text = [&](Index bytes) {
      return alike ? fmt::format("{} bytes", bytes) : format_bytes(bytes);
    };
    return fmt::format("it needs {} of {} memory, and {} is allowed", text(needed),
                       gpu ? "GPU" : "host", text(allowed));
  }

  // A stencil found in a CSR matrix is quicker, but its weights take room of their own.
  [[nodiscard]] Planned<T> on(Place place, const std::string& reason) const {
    Planned<T> planned = on(place, job_.outline);
    if (!planned.plan.fits && job_.outline.storage == Storage::csr && job_.outline.stencil) {
      Outline<T> plain = job_.outline;
      plain.stencil.reset();
      Planned<T> leaner = on(place, plain);
      if (leaner.plan.fits) planned = std::move(leaner);
    }
    Plan& plan = planned.plan;
    plan.message =
        plan.fits ? reason : fmt::format("this solve does not fit: {}. {}", shortage(plan), advice);
    return planned;
  }

  [[nodiscard]] Planned<T> on(Place place, const Outline<T>& outline) const {
    auto engine = std::make_unique<Engine<T>>(
        outline, options_, recipe_,
        job_.split ? job_.split(outline) : whole_partition(outline, place),
        job_.vectors.value_or(place));
    Plan plan;
    plan.method = recipe_.method;
    plan.preconditioner = recipe_.preconditioner;
    plan.device = place == on_gpu ? "gpu" : "cpu";
    if (outline.rows > 0) plan.memory = engine->memory();
    plan.host_budget = budget(on_host, plan.memory, place);
    if (place == on_gpu) plan.gpu_budget = budget(on_gpu, plan.memory, place);
    plan.gpu_context_bytes = plan.memory.gpu_bytes > 0 ? cuda_context_bytes : 0;
    plan.fits = !over(plan.memory.gpu_bytes, plan.gpu_budget) &&
                !over(plan.memory.host_bytes, plan.host_budget);
    return {std::move(plan), std::move(engine)};
  }

  [[nodiscard]] std::optional<Index> budget(Place place, const Memory& memory, Place device) const {
    const auto& stated = place == on_gpu ? options_.gpu_memory : options_.host_memory;
    const bool chosen_here =
        options_.device.value_or(Device::automatic).kind() == Device::automatic;
    // A stated budget may describe another machine, but `auto` must not choose a card that is full.
    if (stated && !(place == on_gpu && chosen_here)) return stated->bytes();
    std::optional<Index> result = stated ? std::optional(stated->bytes()) : std::nullopt;
    const Index needed = place == on_gpu ? memory.gpu_bytes : memory.host_bytes;
    if (needed <= always_free || (place == on_gpu && !runtime_.has_gpu())) return result;

    Index free = runtime_.backend(place).free_bytes();
    if (place == on_gpu) free -= std::min(gpu_margin, free / 8);
    free += held(place, device);
    return std::min(free, result.value_or(free));
  }

  [[nodiscard]] Index held(Place place, Place device) const {
    Index bytes = 0;
    if (job_.matrix_exists && job_.outline.place == place) bytes += stored_bytes(job_.outline);
    if (job_.vectors.value_or(device) == place) {
      bytes += job_.vectors_existing * job_.outline.rows * Index{sizeof(T)};
    }
    for (const MemoryItem& item : job_.released.items) {
      if (item.place == place && !item.given) bytes += item.bytes;
    }
    return bytes;
  }

  const Job<T>& job_;
  const Options& options_;
  const Recipe& recipe_;
  Runtime& runtime_;
};

template <Scalar T>
Plan first_plan(const Job<T>& job, const Options& options) {
  return make_plan(job, options, choose_recipes(job.outline, options).front()).plan;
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
  options.tolerance = tolerance;
  if (matrix != nullptr) {
    if (const auto* user = std::get_if<Operator<T>>(&matrix->form())) {
      follow_operator(options, *user, "operator");
    }
    check_preconditioner(options, *matrix);
  }
  if (!options.device) options.device = default_device();
  if (!options.gpu_memory) options.gpu_memory = default_gpu_memory();
  const Context& context = options.context;
  if (const int number = options.device->number().value_or(context.gpu());
      number != context.gpu()) {
    if (context.runtime().has_callers_stream()) {
      throw BadInput(fmt::format("the device is GPU {}, but the context's stream is on GPU {}.",
                                 number, context.gpu()));
    }
    options.context = Context({.gpu = number, .threads = context.threads()});
  }
  return options;
}

template <Scalar T>
Outline<T> analyse_system(const Matrix<T>& matrix, const Context& context) {
  if (matrix.rows() != matrix.columns()) {
    throw BadInput(fmt::format("the matrix has {} rows and {} columns; a solve needs a square one.",
                               matrix.rows(), matrix.columns()));
  }
  check_memory(context.runtime(), matrix);
  return analyse(context.runtime(), matrix);
}

template <Scalar T>
Planned<T> make_plan(const Job<T>& job, const Options& options, const Recipe& recipe) {
  return Planner<T>(job, options, recipe).choose();
}

template <Scalar T>
Plan plan(const Matrix<T>& matrix, const Options& options) {
  const Options resolved = resolve_options(options, &matrix);
  Job<T> job;
  job.outline = analyse_system(matrix, resolved.context);
  job.vectors = options.vectors.value_or(matrix.place().value_or(on_host));
  return first_plan(job, resolved);
}

}  // namespace spillway::detail

namespace spillway {

template <Scalar T>
Plan gallery::plan(std::string_view name, const Options& options) {
  const Options resolved = detail::resolve_options<T>(options, nullptr);
  detail::Job<T> job;
  job.outline = detail::gallery_outline<T>(resolved.context.runtime(), name);
  job.vectors = options.vectors;
  job.matrix_exists = false;
  return detail::first_plan(job, resolved);
}

#define SPILLWAY_INSTANTIATE(T)                                                                \
  template Options detail::resolve_options(Options, const Matrix<T>*);                         \
  template detail::Outline<T> detail::analyse_system(const Matrix<T>&, const Context&);        \
  template detail::Planned<T> detail::make_plan(const Job<T>&, const Options&, const Recipe&); \
  template Plan detail::plan(const Matrix<T>&, const Options&);                                \
  template Plan gallery::plan<T>(std::string_view, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
