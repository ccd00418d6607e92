#include "solve/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "memory/budget.hpp"
#include "solve/costs.hpp"
#include "solve/course.hpp"
#include "solve/multigrid_choice.hpp"
#include "solve/settings.hpp"
#include "spillway/gallery.hpp"

namespace spillway::detail {
namespace {

// CUDA loads each kernel into the card's memory at its first launch.
constexpr Index gpu_margin = Index{128} << 20;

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
      Planned<T> cpu = on(on_host, reason_for_cpu());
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
                      shortage(gpu.plan), shortage(cpu.plan), budget_advice);
    }
    return cpu;
  }

 private:
  [[nodiscard]] const char* reason_for_cpu() const {
    if (recipe_.elimination) return "factors are made and used on the CPU.";
    if (recipe_.method == Method::tridiagonal)
      return "copying it to the GPU would take longer than solving it.";
    return "this job is too small to gain from the GPU.";
  }

  // Their estimate was given up.
  void refuse_factors(Plan& plan) const {
    const std::string cause =
        recipe_.elimination->is_countable
            ? "are over the host's budget. Raise it (--host-memory), or leave"
            : "have more entries than the 2^31 that the direct solver can count. Leave";
    plan.fits = false;
    plan.message = fmt::format(
        "this solve does not fit: its factors, of {} or more, {} the method at auto.",
        format_bytes(static_cast<Index>(std::min(recipe_.elimination->bytes, 1e15))), cause);
  }

  // A stencil found in a CSR matrix is quicker, but its weights take room of their own.
  // NOLINTNEXTLINE(misc-no-recursion): once, for a tighter recipe
  [[nodiscard]] Planned<T> on(Place place, const std::string& reason) const {
    const bool may_be_plain = job_.outline.storage == Storage::csr && job_.outline.stencil &&
                              recipe_.preconditioner != Preconditioner::multigrid;
    Outline<T> plain = job_.outline;
    plain.stencil.reset();
    // The direct solver's few products would not repay extracting them.
    Planned<T> planned = on(place, may_be_plain && recipe_.elimination ? plain : job_.outline);
    if (!planned.plan.fits && may_be_plain) {
      Planned<T> leaner = on(place, plain);
      if (leaner.plan.fits) planned = std::move(leaner);
    }
    if (!planned.plan.fits && recipe_.is_roomy) {
      Recipe tight = recipe_;
      tight.is_roomy = false;
      return Planner(job_, options_, tight).on(place, reason);
    }
    Plan& plan = planned.plan;
    if (plan.fits) plan.message = reason;
    if (recipe_.elimination && !recipe_.elimination->is_complete()) refuse_factors(plan);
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
    if (job_.columns > 1) count_other_columns(plan.memory, job_.vectors.value_or(device));
    plan.host_budget = budget(on_host, plan.memory, device);
    if (device == on_gpu) plan.gpu_budget = budget(on_gpu, plan.memory, device);
    hold_against_budgets(plan);
    return {std::move(plan), std::move(engine)};
  }

  void count_other_columns(Memory& memory, Place place) const {
    const Index bytes = 2 * (job_.columns - 1) * job_.outline.rows * Index{sizeof(T)};
    memory.items.push_back({"other columns of x and b", bytes, place, true});
    (place == on_gpu ? memory.gpu_bytes : memory.host_bytes) += bytes;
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
      bytes += job_.vectors_existing * job_.columns * job_.outline.rows * Index{sizeof(T)};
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

// All that the outline alone can tell.
template <Scalar T>
Dominance outlined_dominance(const Outline<T>& outline) {
  const bool has_margin =
      outline.stencil && (outline.stencil->couplings.shift > 0.1 || !multigrid_trial(outline));
  const auto is_weak = [](double coupling) { return coupling > 0 && coupling < weak_share / 2; };
  const bool is_layered =
      outline.stencil && (outline.stencil->couplings.line_axis ||
                          std::ranges::any_of(outline.stencil->couplings.strong, is_weak));
  return {outline.diagonal_dominates && has_margin, outline.diagonal_dominates, is_layered};
}

}  // namespace

template <Scalar T>
void analyse_system(const Matrix<T>& matrix, const Options& options, Job<T>& job) {
  if (matrix.rows() != matrix.columns()) {
    throw BadInput(fmt::format("the matrix has {} rows and {} columns; a solve needs a square one.",
                               matrix.rows(), matrix.columns()));
  }
  Runtime& runtime = options.context.runtime();
  job.outline = analyse(runtime, matrix, stencil_allowance(options));
  job.dominance = outlined_dominance(job.outline);
  const auto* csr = std::get_if<Csr<T>>(&matrix.form());
  const Preconditioner::Kind kind = options.preconditioner.kind();
  if (csr != nullptr && (kind == Preconditioner::automatic || kind == Preconditioner::amg) &&
      (!job.outline.stencil || is_narrow(job.outline))) {
    job.dominance = sample_dominance(runtime, *csr);
  }
}

template <Scalar T>
Planned<T> make_plan(const Job<T>& job, const Options& options, const Recipe& recipe) {
  return Planner<T>(job, options, recipe).choose();
}

template <Scalar T>
Plan plan(const Matrix<T>& matrix, const Options& options) {
  const Options resolved = resolve_options(options, &matrix);
  Job<T> job;
  analyse_system(matrix, resolved, job);
  job.vectors = options.vectors.value_or(matrix.place().value_or(on_host));
  return Course<T>(job, [&] { return matrix; }, resolved).first(job, resolved).plan;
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
  job.dominance = detail::outlined_dominance(job.outline);
  // Only factors need the entries. A context of its own keeps them out of the caller's counters.
  std::optional<Matrix<T>> made;
  const auto source = [&] {
    if (!made) made = make<T>(name, on_host, Context({.threads = resolved.context.threads()}));
    return *made;
  };
  return detail::Course<T>(job, source, resolved).first(job, resolved).plan;
}

#define SPILLWAY_INSTANTIATE(T)                                                                \
  template void detail::analyse_system(const Matrix<T>&, const Options&, Job<T>&);             \
  template detail::Planned<T> detail::make_plan(const Job<T>&, const Options&, const Recipe&); \
  template Plan detail::plan(const Matrix<T>&, const Options&);                                \
  template Plan gallery::plan<T>(std::string_view, const Options&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
