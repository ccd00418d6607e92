#include "solve/multigrid_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "parallel/number.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

// The cycle runs in single precision, whose range must hold the rows' scales and leave room.
template <Scalar T>
bool fits_single_precision(const Outline<T>& outline) {
  return outline.least_row_scale >= 1e-36 * outline.greatest_row_scale &&
         outline.least_row_scale > 1e-300;
}

template <Scalar T>
bool has_phases(const Outline<T>& outline) {
  return is_complex<T> && outline.hermitian && !outline.exactly_symmetric;
}

// Errors are smooth only where neighbours pull each other together, and do not turn each other.
template <Scalar T>
bool multigrid_helps(const Outline<T>& outline) {
  return outline.stencil &&
         outline.stencil->couplings.diffusion > (has_phases(outline) ? 0.995 : 0.1) &&
         fits_single_precision(outline);
}

// In both, no row sums to zero, as the inner rows of elasticity or of a plate do.
template <Scalar T>
bool is_wave_or_mass(const Couplings& couplings) {
  const bool is_wave = !couplings.dominant && couplings.shift > 64 * epsilon_of<T>;
  return is_wave || (couplings.diffusion <= 0.1 && couplings.shift > 0.1);
}

constexpr Index most_amg_rows = std::numeric_limits<std::int32_t>::max();

template <Scalar T>
void require_diagonal(const Outline<T>& outline, std::string_view kind) {
  if (!outline.first_zero_diagonal) return;
  throw BadInput(
      fmt::format("{} cannot be used: row {} (counted from 0) has no diagonal entry. Leave the "
                  "preconditioner at auto.",
                  kind, *outline.first_zero_diagonal));
}

template <Scalar T>
void require_single_precision(const Outline<T>& outline, std::string_view kind) {
  if (fits_single_precision(outline)) return;
  throw BadInput(
      fmt::format("{} works in single precision, which cannot hold rows from {:.3g} to {:.3g} in "
                  "size. Leave the preconditioner at auto.",
                  kind, outline.least_row_scale, outline.greatest_row_scale));
}

}  // namespace

template <Scalar T>
void require_multigrid(const Outline<T>& outline) {
  require_diagonal(outline, "multigrid");
  if (!outline.stencil) {
    throw BadInput(
        "multigrid needs a matrix on a grid, and none was found in this one. Use amg, or leave the "
        "preconditioner at auto.");
  }
  require_single_precision(outline, "multigrid");
}

template <Scalar T>
void require_amg(const Outline<T>& outline) {
  require_diagonal(outline, "amg");
  require_single_precision(outline, "amg");
  if (outline.rows > most_amg_rows) {
    throw BadInput(fmt::format(
        "amg takes at most {} rows, and this matrix has {}. Leave the preconditioner at auto.",
        most_amg_rows, outline.rows));
  }
}

template <Scalar T>
bool is_plain_diffusion(const Outline<T>& outline) {
  return multigrid_helps(outline) && outline.stencil->couplings.dominant && !has_phases(outline) &&
         !outline.first_zero_diagonal;
}

// A node's unknowns lie side by side, which stretches the stencil along x alone, or makes
// them a short axis of their own.
template <Scalar T>
bool seems_interleaved(const Outline<T>& outline) {
  if (!outline.stencil || outline.diagonal_dominates || outline.stencil->varying_points() == 0) {
    return false;
  }
  int along = 0;
  int across = 0;
  for (const PointOutline<T>& point : outline.stencil->points) {
    along = std::max(along, std::abs(point.dx));
    across = std::max({across, std::abs(point.dy), std::abs(point.dz)});
  }
  const Index width = outline.stencil->grid.nx;
  return across > 0 && (along > across || (width > 1 && width <= 3));
}

template <Scalar T>
bool amg_can_run(const Outline<T>& outline) {
  return !outline.first_zero_diagonal && fits_single_precision(outline) &&
         outline.rows <= most_amg_rows;
}

template <Scalar T>
bool amg_helps(const Outline<T>& outline, Dominance dominance) {
  if (!amg_can_run(outline)) return false;
  // A zero row, as of a graph's lone node, hides the sign of the rest of the diagonal.
  const bool has_one_sign = outline.diagonal_of_one_sign || outline.first_zero_row;
  if (outline.stencil) {
    return is_plain_diffusion(outline) ||
           (outline.hermitian && has_one_sign && outline.stencil->points.size() > 1 &&
            !dominance.strong && !has_phases(outline) &&
            !is_wave_or_mass<T>(outline.stencil->couplings));
  }
  // A complex diagonal has no sign.
  return outline.hermitian ? has_one_sign : dominance.rough && (has_one_sign || is_complex<T>);
}

template <Scalar T>
std::optional<Trial> multigrid_trial(const Outline<T>& outline) {
  if (!multigrid_helps(outline)) return std::nullopt;
  const StencilOutline<T>& stencil = outline.stencil.value();

  // On a diffusion matrix even a slow cycle beats a plain method. BiCGSTAB wanders for a while.
  if (stencil.couplings.dominant && !has_phases(outline))
    return Trial{0.5, outline.hermitian ? 200 : 20};
  // Elsewhere it must beat a plain method, whose iterations grow with the grid's side.
  const Index side = std::max({stencil.grid.nx, stencil.grid.ny, stencil.grid.nz});
  return Trial{0.25, std::clamp<Index>(side / 16, 8, 32)};
}

#define SPILLWAY_INSTANTIATE(T)                          \
  template void require_multigrid(const Outline<T>&);    \
  template void require_amg(const Outline<T>&);          \
  template bool is_plain_diffusion(const Outline<T>&);   \
  template bool seems_interleaved(const Outline<T>&);    \
  template bool amg_can_run(const Outline<T>&);          \
  template bool amg_helps(const Outline<T>&, Dominance); \
  template std::optional<Trial> multigrid_trial(const Outline<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
