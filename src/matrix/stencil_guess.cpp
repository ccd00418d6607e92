// Every way to factor the size into a grid is tried on some scattered rows. The few best grids are
// then tried on their own corners, edges and faces, where a wrong one shows.
#include "matrix/stencil_guess.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace spillway::detail {
namespace {

constexpr std::size_t most_grids_tried = 8;

struct Position {
  Index row;
  Index column;
};

// What some entries need of a grid.
struct Usage {
  Cell extent{};
  PointSet points = 0;
  std::array<bool, 3> wraps{};

  [[nodiscard]] auto cost() const {
    return std::tuple(std::popcount(points), std::ranges::count(wraps, true),
                      -std::ranges::count(extent, 1));
  }
};

Lattice make_lattice(const Cell& extent, const std::array<bool, 3>& periodic) {
  Lattice lattice{extent, {}};
  for (int face = 0; face < 6; ++face) {
    lattice.faces[face] = periodic[face / 2] ? Boundary::periodic : Boundary::dirichlet;
  }
  return lattice;
}

std::optional<Usage> usage_of(const Cell& extent, const std::vector<Position>& entries) {
  // Wrapping round an axis of 1 or 2 cells reaches nothing new.
  const Lattice lattice = make_lattice(extent, {extent[0] > 2, extent[1] > 2, extent[2] > 2});
  Usage usage{extent};
  for (auto entry = entries.begin(); entry != entries.end();) {
    const Index row = entry->row;
    const Cell cell = lattice.cell_of(row);
    const Neighbourhood around(lattice, cell);
    for (; entry != entries.end() && entry->row == row; ++entry) {
      const int point = point_towards(lattice, cell, around, entry->column);
      if (point == no_point) return std::nullopt;
      usage.points |= PointSet{1} << point;
      for (int axis = 0; axis < 3; ++axis) {
        const Index reached = cell[axis] + step_of(point, axis);
        if (reached < 0 || reached >= extent[axis]) usage.wraps[axis] = true;
      }
    }
  }
  return usage;
}

std::vector<Index> divisors_above_one(Index number) {
  std::vector<Index> divisors{1};
  for (Index factor = 2; number > 1; ++factor) {
    if (factor * factor > number) factor = number;
    const std::size_t coprime = divisors.size();
    for (Index power = factor; number % factor == 0; number /= factor) {
      for (std::size_t at = 0; at < coprime; ++at) divisors.push_back(divisors[at] * power);
      if (number / factor % factor == 0) power *= factor;
    }
  }
  std::ranges::sort(divisors, std::greater{});
  divisors.pop_back();
  return divisors;
}

// Simplest first. Axes of one cell come last in each.
std::vector<Usage> likely_grids(Index size, const std::vector<Position>& entries) {
  std::vector<Usage> grids;
  const auto consider = [&](const Cell& extent) {
    if (const auto usage = usage_of(extent, entries)) grids.push_back(*usage);
  };
  consider({size, 1, 1});
  if (!grids.empty()) return grids;  // A line is the simplest of all.
  const std::vector<Index> divisors = divisors_above_one(size);
  for (const Index nx : divisors) {
    for (const Index ny : divisors) {
      if (size / nx % ny == 0) consider({nx, ny, size / nx / ny});
    }
  }
  std::ranges::stable_sort(grids, {}, &Usage::cost);
  grids.resize(std::min(grids.size(), most_grids_tried));
  return grids;
}

std::vector<Index> scattered_rows(Index size) {
  std::vector<Index> rows(std::min<Index>(size, most_sampled_rows));
  for (Index at = 0; at < std::ssize(rows); ++at) {
    rows[at] = size <= most_sampled_rows ? at : static_cast<Index>(mix_bits(at) % size);
  }
  return rows;
}

// For each point, the cell that lies that way from the middle of the grid, as far out as can be.
std::vector<Index> landmark_rows(const Cell& extent) {
  std::vector<Index> rows;
  for (int point = 0; point < point_count; ++point) {
    Cell cell{};
    for (int axis = 0; axis < 3; ++axis) {
      cell[axis] = (extent[axis] - 1) * (step_of(point, axis) + 1) / 2;
    }
    rows.push_back(Lattice{extent, {}}.row_of(cell));
  }
  return rows;
}
constexpr int middle_landmark = 13;

template <class V>
std::optional<std::vector<Position>> positions_in(const std::vector<SampledRow<V>>& sample) {
  std::vector<Position> entries;
  for (const SampledRow<V>& row : sample) {
    if (!row.usable) return std::nullopt;
    row.for_each_entry(row.row, [&](Index column, V) { entries.push_back({row.row, column}); });
  }
  return entries;
}

// Takes each point's weight from the innermost landmark that has such a neighbour.
template <class V>
StencilGuess<V> read_weights(const Lattice& lattice, const std::vector<SampledRow<V>>& landmarks) {
  StencilGuess<V> guess;
  guess.size = lattice.extent[0] * lattice.extent[1] * lattice.extent[2];
  guess.stencil.lattice = lattice;
  for (int point = 0; point < point_count; ++point) {
    StencilTerm<V> term{step_of(point, 0), step_of(point, 1), step_of(point, 2)};
    int landmark = middle_landmark;
    for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= 3) {
      if (lattice.extent[axis] == 2 && step_of(point, axis) < 0) landmark += stride;
    }
    const SampledRow<V>& source = landmarks[landmark];
    const Neighbourhood around(lattice, lattice.cell_of(source.row));
    if (!around.exists(term)) continue;
    term.constant = entry_at(source, source.row, source.row + around.offset(term));
    if (term.constant == V{}) continue;
    guess.constants[point] = term.constant;
    guess.points |= PointSet{1} << point;
    guess.stencil.terms[guess.stencil.count++] = term;
  }
  const SampledRow<V>& middle = landmarks[middle_landmark];
  const Cell cell = lattice.cell_of(middle.row);
  middle.for_each_entry(middle.row, [&](Index column, V) {
    const int point = point_towards(lattice, cell, Neighbourhood(lattice, cell), column);
    guess.usual[guess.usual_count++] = {column - middle.row, point};
  });
  return guess;
}

template <class V>
Misfit misfit_of(const StencilGuess<V>& guess, const std::vector<SampledRow<V>>& sample) {
  Misfit misfit;
  for (const SampledRow<V>& row : sample) guess.test(row, row.row, misfit);
  return misfit;
}

// Makes each face Neumann whose middle row is not what a Dirichlet face would give.
template <class V>
StencilGuess<V> with_neumann_faces(const StencilGuess<V>& guess,
                                   const std::vector<SampledRow<V>>& landmarks) {
  StencilGuess<V> changed = guess;
  Lattice& lattice = changed.stencil.lattice;
  constexpr std::array to_face{-1, 1, -3, 3, -9, 9};
  for (int face = 0; face < 6; ++face) {
    if (lattice.extent[face / 2] > 2 && lattice.faces[face] == Boundary::dirichlet &&
        misfit_of(guess, {landmarks[middle_landmark + to_face[face]]}).varying != 0) {
      lattice.faces[face] = Boundary::neumann;
    }
  }
  return changed;
}

template <class V>
struct Candidate {
  StencilGuess<V> guess;
  PointSet varying = 0;

  [[nodiscard]] auto cost() const {
    return std::pair(std::popcount(varying), std::popcount(varying | guess.points));
  }
};

template <class V>
std::optional<Candidate<V>> try_grid(const Usage& grid, const std::vector<SampledRow<V>>& scattered,
                                     const Sampler<V>& sample) {
  std::vector<SampledRow<V>> rows = sample(landmark_rows(grid.extent));
  rows.insert(rows.end(), scattered.begin(), scattered.end());
  const auto entries = positions_in(rows);
  const auto usage = entries ? usage_of(grid.extent, *entries) : std::nullopt;
  if (!usage) return std::nullopt;
  const StencilGuess<V> guess = read_weights(make_lattice(grid.extent, usage->wraps), rows);
  const PointSet varying = misfit_of(guess, rows).varying;
  if (varying != 0) {
    const StencilGuess<V> folded = with_neumann_faces(guess, rows);
    const Misfit misfit = misfit_of(folded, rows);
    if (misfit.varying == 0 && !misfit.refuted) return Candidate<V>{folded};
  }
  return Candidate<V>{guess, varying};
}

}  // namespace

template <class V>
std::optional<StencilGuess<V>> guess_stencil(Index size, const Sampler<V>& sample) {
  if (size == 0) return std::nullopt;
  const std::vector<SampledRow<V>> scattered = sample(scattered_rows(size));
  const auto entries = positions_in(scattered);
  if (!entries) return std::nullopt;
  std::optional<Candidate<V>> best;
  for (const Usage& grid : likely_grids(size, *entries)) {
    const auto candidate = try_grid(grid, scattered, sample);
    if (candidate && (!best || candidate->cost() < best->cost())) best = candidate;
    if (best && best->varying == 0) break;
  }
  if (!best) return std::nullopt;
  return best->guess;
}

template std::optional<StencilGuess<float>> guess_stencil(Index, const Sampler<float>&);
template std::optional<StencilGuess<double>> guess_stencil(Index, const Sampler<double>&);
template std::optional<StencilGuess<Complex<float>>> guess_stencil(Index,
                                                                   const Sampler<Complex<float>>&);
template std::optional<StencilGuess<Complex<double>>> guess_stencil(
    Index, const Sampler<Complex<double>>&);

}  // namespace spillway::detail
