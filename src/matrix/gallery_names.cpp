#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "matrix/analysis.hpp"
#include "matrix/gallery_parts.hpp"
#include "matrix/index_width.hpp"
#include "matrix/miniature.hpp"
#include "spillway/errors.hpp"
#include "spillway/gallery.hpp"

namespace spillway {
namespace {

enum class Kind : std::uint8_t {
  poisson5,
  poisson9,
  poisson7,
  poisson27,
  neumann7,
  anisotropic7,
  convection7,
  jump7,
  scrambled7,
  tridiagonal,
};

struct Family {
  std::string_view name;
  Kind kind;
  std::size_t axes;
};

constexpr std::array<Family, 10> all_families{{{"poisson5", Kind::poisson5, 2},
                                               {"poisson9", Kind::poisson9, 2},
                                               {"poisson7", Kind::poisson7, 3},
                                               {"poisson27", Kind::poisson27, 3},
                                               {"neumann7", Kind::neumann7, 3},
                                               {"anisotropic7", Kind::anisotropic7, 3},
                                               {"convection7", Kind::convection7, 3},
                                               {"jump7", Kind::jump7, 3},
                                               {"scrambled7", Kind::scrambled7, 3},
                                               {"tridiagonal", Kind::tridiagonal, 1}}};

const Family* family_of(std::string_view name) {
  const auto* found =
      std::ranges::find(all_families, name.substr(0, name.find(':')), &Family::name);
  return found == all_families.end() ? nullptr : found;
}

struct Problem {
  Kind kind;
  Grid grid;
};

Problem parse(std::string_view name) {
  const Family* family = family_of(name);
  if (family == nullptr) {
    throw BadInput(fmt::format("the gallery has no matrix \"{}\"; its families are {}.", name,
                               fmt::join(gallery::families(), ", ")));
  }
  const auto refusal = [&](std::string_view fault) {
    constexpr std::array forms{"N", "N or NXxNY", "N or NXxNYxNZ"};
    return BadInput(fmt::format(R"("{}" {}; after "{}:" write {}, in whole numbers.)", name, fault,
                                family->name, forms[family->axes - 1]));
  };
  if (name.size() <= family->name.size() + 1) throw refusal("has no size");

  std::vector<Index> extents;
  for (std::size_t first = family->name.size() + 1; first <= name.size();) {
    const std::string_view word = name.substr(first, name.find('x', first) - first);
    first += word.size() + 1;
    if (word.empty() || word.find_first_not_of("0123456789") != std::string_view::npos) {
      throw refusal(fmt::format("has \"{}\" for an extent", word));
    }
    if (std::from_chars(word.data(), word.data() + word.size(), extents.emplace_back()).ec !=
        std::errc{}) {
      throw BadInput(fmt::format("\"{}\" has more than 2^48 cells.", name));
    }
  }
  if (extents.size() == 1) extents.assign(family->axes, Index{extents[0]});
  if (extents.size() != family->axes) throw refusal(fmt::format("has {} extents", extents.size()));
  extents.resize(3, 1);
  const Grid grid{extents[0], extents[1], extents[2]};
  detail::check_grid(grid);
  return {family->kind, grid};
}

template <Scalar T>
Matrix<T> build(const Problem& problem, Place place, const Context& context) {
  const auto [nx, ny, nz] = problem.grid;
  switch (problem.kind) {
    case Kind::poisson5:
      return gallery::poisson5<T>(nx, ny);
    case Kind::poisson9:
      return gallery::poisson9<T>(nx, ny);
    case Kind::poisson7:
      return gallery::poisson7<T>(nx, ny, nz);
    case Kind::poisson27:
      return gallery::poisson27<T>(nx, ny, nz);
    case Kind::neumann7:
      return gallery::neumann7<T>(nx, ny, nz);
    case Kind::anisotropic7:
      return gallery::anisotropic7<T>(nx, ny, nz);
    case Kind::convection7:
      return gallery::convection7<T>(nx, ny, nz);
    case Kind::jump7:
      return gallery::jump7<T>(nx, ny, nz, place, context);
    case Kind::scrambled7:
      return gallery::scrambled7<T>(nx, ny, nz, place, context);
    case Kind::tridiagonal:
      break;
  }
  return gallery::tridiagonal<T>(nx, place, context);
}

// A problem of bounded size with the same kinds of row.
Problem stand_in(const Problem& problem) {
  const auto [nx, ny, nz] = problem.grid;
  if (problem.kind == Kind::tridiagonal) return {problem.kind, {std::min<Index>(nx, 4096)}};
  const bool scrambled =
      problem.kind == Kind::scrambled7 && problem.grid.cells() >= detail::scrambled_run;
  if (problem.kind != Kind::jump7 && !scrambled) return problem;
  const auto cut = [](Index extent) { return std::min(extent, detail::jump_period + 2); };
  return {Kind::jump7, {cut(nx), cut(ny), cut(nz)}};
}

}  // namespace

std::vector<std::string> gallery::families() {
  std::vector<std::string> names;
  names.reserve(all_families.size());
  for (const Family& family : all_families) names.emplace_back(family.name);
  return names;
}

bool gallery::is_name(std::string_view text) {
  return text.find(':') != std::string_view::npos && family_of(text) != nullptr;
}

template <Scalar T>
Matrix<T> gallery::make(std::string_view name, Place place, const Context& context) {
  return build<T>(parse(name), place, context);
}

template <Scalar T>
Vector<T> gallery::right_hand_side(std::string_view name, Place place, const Context& context) {
  const Problem problem = parse(name);
  if (problem.kind == Kind::neumann7) return detail::centred_x<T>(problem.grid, place, context);
  return Vector<T>(problem.grid.cells(), T(1), place, context);
}

template <Scalar T>
detail::Outline<T> detail::gallery_outline(Runtime& runtime, std::string_view name) {
  const Problem problem = parse(name);
  const Problem small = stand_in(problem);
  // A context of its own keeps the stand-in out of the caller's memory counters.
  const Context scratch(ContextOptions{.threads = runtime.threads()});
  Outline<T> outline = analyse(scratch.runtime(), build<T>(small, on_host, scratch));
  outline.place.reset();
  outline.rows = outline.columns = problem.grid.cells();
  if (problem.kind != Kind::scrambled7) {
    if (outline.stencil) outline.stencil->grid = problem.grid;
  } else if (small.kind != problem.kind) {
    const auto [nx, ny, nz] = problem.grid;
    outline.storage = Storage::csr;
    outline.stencil.reset();
    outline.entries = count_entries(gallery::poisson7<T>(nx, ny, nz));
    outline.index_width = index_width_for(outline.rows, outline.columns, outline.entries);
    outline.longest_row = 1;
    for (const Index extent : {nx, ny, nz}) outline.longest_row += std::min<Index>(extent - 1, 2);
  }
  return outline;
}

#define SPILLWAY_INSTANTIATE(T)                                                         \
  template Matrix<T> gallery::make(std::string_view, Place, const Context&);            \
  template Vector<T> gallery::right_hand_side(std::string_view, Place, const Context&); \
  template detail::Outline<T> detail::gallery_outline(Runtime&, std::string_view);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
