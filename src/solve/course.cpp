#include "solve/course.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "solve/costs.hpp"
#include "solve/settings.hpp"

namespace spillway::detail {
namespace {

// A recipe is not begun unless the ration covers so many iterations.
Index fewest_iterations(const Recipe& recipe) {
  return recipe.preconditioner == Preconditioner::multigrid ? 10 : 25;
}

bool needs_one_segment(const Recipe& recipe) {
  return recipe.method != Method::direct && !recipe.is_lean();
}

std::string no_room(const Plan& plan) {
  const Recipe recipe{plan.method, plan.preconditioner};
  return fmt::format(
      "{}, which needs {}",
      recipe.is_lean() || !recipe.iterates() ? name(plan.method) : name(plan.preconditioner),
      format_bytes(std::max(plan.memory.gpu_bytes, plan.memory.host_bytes)));
}

}  // namespace

template <Scalar T>
Course<T>::Course(const Job<T>& job, std::function<Matrix<T>()> source, const Options& options)
    : outline_(job.outline),
      recipes_(choose_recipes(job.outline, job.dominance, options)),
      estimate_(job.outline, std::move(source), options),
      solves_(job.solves),
      is_held_on_gpu_(asked_device(options) == Device::gpu) {
  if (job.split && !std::ranges::all_of(recipes_, needs_one_segment)) {
    std::erase_if(recipes_, needs_one_segment);
  }
}

template <Scalar T>
Planned<T> Course<T>::first(const Job<T>& job, const Options& options) {
  turns_.assign(recipes_.size(), Turn::waiting);
  spent_ = 0;
  has_moved_on_ = false;
  std::string left_out;
  Planned<T> planned = candidate(job, options).value();
  // The one recipe that holds more than vectors, and may yet be the leanest.
  const std::optional<Plan> tridiagonal =
      !planned.plan.fits && planned.plan.method == Method::tridiagonal ? std::optional(planned.plan)
                                                                       : std::nullopt;
  while (!planned.plan.fits && !recipes_[planned.recipe].is_lean()) {
    const Recipe& heavy = recipes_[planned.recipe];
    end_turns([&](const Recipe& recipe) { return recipe.holds_the_same_as(heavy); });
    std::optional<Planned<T>> leaner = candidate(job, options);
    if (!leaner) break;
    left_out += fmt::format("there is no room for {}. ", no_room(planned.plan));
    planned = *std::move(leaner);
  }
  const auto total = [](const Plan& plan) {
    return plan.memory.gpu_bytes + plan.memory.host_bytes;
  };
  if (tridiagonal && !planned.plan.fits && total(*tridiagonal) < total(planned.plan))
    planned.plan = *tridiagonal;
  std::string& message = planned.plan.message;
  if (planned.plan.fits) message = left_out + message;
  if (message.ends_with(' ')) message.pop_back();
  return planned;
}

template <Scalar T>
std::optional<Planned<T>> Course<T>::next(const Job<T>& job, const Options& options,
                                          const Planned<T>& last, const Verdict& verdict,
                                          Index iterations, std::string& passed_over) {
  has_moved_on_ = true;
  spent_ += seconds_of(last, iterations);
  turns_[last.recipe] = verdict.retry == Retry::if_factors_fail ? Turn::set_aside : Turn::over;
  // Off the diagonal, the next rung is the better use of more room.
  if (const Rung rung = recipes_[last.recipe].rung;
      verdict.retry == Retry::with_more_room && rung != Rung::quick) {
    estimate_.widen(rung);
    turns_[last.recipe] = Turn::waiting;
  }
  // Only factors can overrule that.
  if (verdict.status == Status::singular) {
    end_turns([](const Recipe& recipe) { return recipe.method != Method::direct; });
  }
  while (std::optional<Planned<T>> planned = candidate(job, options)) {
    const double seconds =
        is_direct(planned->recipe) ? estimate_.finish(recipes_[planned->recipe].rung)->seconds : 0;
    if (!planned->plan.fits) {
      passed_over += fmt::format(" There was no room to try {}.", no_room(planned->plan));
    } else if (options.method == Method::automatic && seconds > longest_unasked_factorisation) {
      passed_over += fmt::format(
          " Factorising would take about {:.0f} minutes; --method direct does it.", seconds / 60);
    } else {
      return planned;
    }
    turns_[planned->recipe] = Turn::over;
    if (is_direct(planned->recipe)) {
      end_turns([](const Recipe& recipe) { return recipe.method == Method::direct; });
    }
  }
  return std::nullopt;
}

template <Scalar T>
std::optional<Planned<T>> Course<T>::candidate(const Job<T>& job, const Options& options) {
  for (const Turn wanted : {Turn::waiting, Turn::set_aside}) {
    for (std::size_t index = 0; index < recipes_.size(); ++index) {
      if (turns_[index] != wanted) continue;
      Recipe recipe = recipes_[index];
      if (is_direct(index) && outline_.rows > 0) recipe.elimination = estimate_.finish(recipe.rung);
      Planned<T> planned = make_plan(job, options, recipe);
      planned.recipe = index;
      // A large matrix is not made just to be planned for.
      const bool is_unseen = !job.matrix_exists && outline_.rows >= large_rows;
      if (!planned.plan.fits || is_unseen || affords(planned, fewest_iterations(recipe)))
        return planned;
      turns_[index] = Turn::set_aside;
    }
  }
  return std::nullopt;
}

template <Scalar T>
bool Course<T>::affords(const Planned<T>& planned, Index iterations) {
  const auto direct = std::ranges::find(recipes_, Method::direct, &Recipe::method);
  if (!recipes_[planned.recipe].iterates() || direct == recipes_.end() ||
      turns_[direct - recipes_.begin()] != Turn::waiting) {
    return true;
  }
  const Recipe& recipe = recipes_[planned.recipe];
  const double seconds = spent_ + seconds_of(planned, iterations);
  return seconds <= recipe.grace * iteration_costs(outline_, recipe, device_of(planned)).plain ||
         estimate_.exceeds([&](const Elimination& factors) {
           return seconds <= iteration_ration(factors, solves_, is_held_on_gpu_);
         });
}

template <Scalar T>
bool Course<T>::has_successor(const Planned<T>& planned) {
  for (std::size_t index = 0; index < recipes_.size(); ++index) {
    if (index == planned.recipe || turns_[index] == Turn::over) continue;
    if (!is_direct(index) || !estimate_.is_hopeless()) return true;
  }
  return false;
}

template <Scalar T>
double Course<T>::seconds_of(const Planned<T>& planned, Index iterations) const {
  const auto costs = iteration_costs(outline_, recipes_[planned.recipe], device_of(planned));
  return costs.set_up / solves_ + costs.iteration * static_cast<double>(iterations);
}

template <Scalar T>
void Course<T>::end_turns(const std::function<bool(const Recipe&)>& applies) {
  for (std::size_t index = 0; index < recipes_.size(); ++index) {
    if (applies(recipes_[index])) turns_[index] = Turn::over;
  }
}

#define SPILLWAY_INSTANTIATE(T) template class Course<T>;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
