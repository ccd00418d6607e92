#include "solve/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "solve/settings.hpp"
#include "spillway/gallery.hpp"

namespace spillway::detail {
namespace {

// Measured on an H100 with CUDA 13. Smaller cards take less.
constexpr Index cuda_context_bytes = Index{526} << 20;
// CUDA loads each kernel into the card's memory at its first launch.
constexpr Index gpu_margin = Index{128} << 20;
// Asking what is free takes longer than a small solve.
constexpr Index always_free = Index{16} << 20;

template <Scalar T>
class Planner {
 public:
  Planner(const Job<T>& job, const Options& options, const Recipe& recipe)
      : job_(job), options_(options), recipe_(recipe), runtime_(options.context.runtime()) {}

  [[nodiscard]] Planned<T> choose() const {
    const Device::Kind asked = asked_device(options_);
    if (asked != Device::automatic) return on(asked == Device::gpu ? on_gpu : on_host, "");
    const bool lies_on_gpu = job_.outline.place == on_gpu || job_.vectors == on_gpu;
    if (!lies_on_gpu && !gpu_pays(job_.outline, options_, recipe_, job_.solves)) {
      Planned<T> cpu = on(on_host, "this job is too small to gain from the GPU.");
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
    if (!planned.plan.fits && job_.outline.storage == Storage::csr && job_.outline.stencil &&
        recipe_.preconditioner != Preconditioner::multigrid) {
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

  [[nodiscard]] Planned<T> on(Place device, const Outline<T>& outline) const {
    auto engine = std::make_unique<Engine<T>>(
        outline, options_, recipe_,
        job_.split ? job_.split(outline) : whole_partition(outline, device),
        job_.vectors.value_or(device));
    Plan plan;
    plan.method = recipe_.method;
    plan.preconditioner = recipe_.preconditioner;
    plan.device = device == on_gpu ? "gpu" : "cpu";
    if (outline.rows > 0) plan.memory = engine->memory();
    plan.host_budget = budget(on_host, plan.memory, device);
    if (device == on_gpu) plan.gpu_budget = budget(on_gpu, plan.memory, device);
    plan.gpu_context_bytes = plan.memory.gpu_bytes > 0 ? cuda_context_bytes : 0;
    plan.fits = !over(plan.memory.gpu_bytes, plan.gpu_budget) &&
                !over(plan.memory.host_bytes, plan.host_budget);
    return {std::move(plan), std::move(engine)};
  }

  [[nodiscard]] std::optional<Index> budget(Place place, const Memory& memory, Place device) const {
    const auto& stated = place == on_gpu ? options_.gpu_memory : options_.host_memory;
    const bool chosen_here = asked_device(options_) == Device::automatic;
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
  return make_plan(job, options, choose_recipes(job.outline, options), 0).plan;
}

}  // namespace

template <Scalar T>
Outline<T> analyse_system(const Matrix<T>& matrix, const Options& options) {
  if (matrix.rows() != matrix.columns()) {
    throw BadInput(fmt::format("the matrix has {} rows and {} columns; a solve needs a square one.",
                               matrix.rows(), matrix.columns()));
  }
  return analyse(options.context.runtime(), matrix, stencil_allowance(options));
}

template <Scalar T>
Planned<T> make_plan(const Job<T>& job, const Options& options, const std::vector<Recipe>& recipes,
                     std::size_t first) {
  const auto plan_at = [&](std::size_t index) {
    Planned<T> planned = Planner<T>(job, options, recipes[index]).choose();
    planned.recipe = index;
    return planned;
  };
  std::size_t lean = first;
  while (lean < recipes.size() && recipes[lean].preconditioner == Preconditioner::multigrid) ++lean;
  if (lean == first || lean == recipes.size()) return plan_at(first);
  // Multigrid needs all rows in one place.
  if (job.split) return plan_at(lean);

  Planned<T> planned = plan_at(first);
  if (planned.plan.fits) return planned;
  Planned<T> leaner = plan_at(lean);
  if (leaner.plan.fits) {
    const Memory& needs = planned.plan.memory;
    leaner.plan.message =
        fmt::format("there is no room for multigrid, which needs {}. {}",
                    format_bytes(std::max(needs.gpu_bytes, needs.host_bytes)), leaner.plan.message);
    if (leaner.plan.message.back() == ' ') leaner.plan.message.pop_back();
  }
  return leaner;
}

template <Scalar T>
Plan plan(const Matrix<T>& matrix, const Options& options) {
  const Options resolved = resolve_options(options, &matrix);
  Job<T> job;
  job.outline = analyse_system(matrix, resolved);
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

#define SPILLWAY_INSTANTIATE(T)                                                           \
  template detail::Outline<T> detail::analyse_system(const Matrix<T>&, const Options&);   \
  template detail::Planned<T> detail::make_plan(const Job<T>&, const Options&,            \
                                                const std::vector<Recipe>&, std::size_t); \
  template Plan detail::plan(const Matrix<T>&, const Options&);                           \
  template Plan gallery::plan<T>(std::string_view, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
