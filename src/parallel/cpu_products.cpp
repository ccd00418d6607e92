#include "parallel/cpu_products.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "parallel/vectorised.hpp"

namespace spillway::detail::cpu {
namespace {

// The processor's own prefetch falls behind where a loop mixes memory with much cached work.
template <class Element>
void prefetch_beyond(const Element* at) {
  constexpr int distance = 4096;
  __builtin_prefetch(reinterpret_cast<const char*>(at) + distance, 0, 2);
}

// A vectorised loop that prefetches `leading`, the array that it is the first to read.
template <class V, class Visit>
void for_each_row(Range rows, const V* leading, const Visit& visit) {
  constexpr Index line = 64 / sizeof(V);
  constexpr Index stretch = 4 * line;
  Index first = rows.first;
  for (; first + stretch <= rows.last; first += stretch) {
    for (Index at = 0; at < stretch; at += line) prefetch_beyond(leading + first + at);
    SPILLWAY_INDEPENDENT
    for (Index at = 0; at < stretch; ++at) visit(first + at);
  }
  SPILLWAY_INDEPENDENT
  for (; first < rows.last; ++first) visit(first);
}

// Cuts `rows` into runs whose cells all have the same steps in y and z, and calls
// `visit(run, x of its first cell, steps)`. A run may hold several lines.
template <class Visit>
void for_each_run(const Lattice& lattice, Range rows, const Visit& visit) {
  const Index nx = lattice.extent[0];
  const Index ny = lattice.extent[1];
  for (Index first = rows.first; first < rows.last;) {
    const Cell cell = lattice.cell_of(first);
    const Index lines = cell[1] == 0 || cell[1] == ny - 1 ? 1 : ny - 1 - cell[1];
    const Index last = std::min(rows.last, first - cell[0] + lines * nx);
    visit(Range{first, last}, cell[0], Neighbourhood(lattice, cell));
    first = last;
  }
}

// Calls `visit(row, steps along x)` for the cells of a run that lie on an x face, and for its first
// and last. The vector loops treat the rest alike, and so never read outside the vector.
template <class Visit>
void for_each_end(const Lattice& lattice, Range run, Index first_x, const Visit& visit) {
  const Index nx = lattice.extent[0];
  const Steps low(lattice, 0, 0);
  const Steps high(lattice, 0, nx - 1);
  Index line = run.first - first_x;
  for (; line + nx < run.last; line += nx) {
    visit(line + nx - 1, high);
    visit(line + nx, low);
  }
  visit(run.first, Steps(lattice, 0, first_x));
  visit(run.last - 1, Steps(lattice, 0, run.last - 1 - line));
}

template <class V, class S>
void star_run(const Star<V>& star, const S* x, Range run, Index first_x,
              const Neighbourhood& around, V* out) {
  // A missing neighbour is the cell itself with a weight of zero.
  const V centre = star.centre;
  const V west = star.down[0];
  const V east = star.up[0];
  const V south = around.y.has_down ? star.down[1] : V{};
  const V north = around.y.has_up ? star.up[1] : V{};
  const V below = around.z.has_down ? star.down[2] : V{};
  const V above = around.z.has_up ? star.up[2] : V{};
  const Steps y = around.y;
  const Steps z = around.z;
  const auto cell = [&](Index row) { return static_cast<V>(load(x + row)); };
  const auto across = [&](Index row) {
    return (centre * cell(row) + south * cell(row + y.down) + north * cell(row + y.up)) +
           (below * cell(row + z.down) + above * cell(row + z.up));
  };
  // Whole vectors from the run's start keep the stores, and most loads, aligned.
  const Index first = run.first + (first_x == 0 && !(y.down < 0 || z.down < 0) ? 1 : 0);
  const bool ends_line = (first_x + run.size()) % star.lattice.extent[0] == 0;
  const Index last = run.last - (ends_line && !(y.up > 0 || z.up > 0) ? 1 : 0);
  for_each_row({first, last}, x + (z.has_up ? z.up : y.up), [&](Index row) {
    store(out + row, across(row) + (west * cell(row - 1) + east * cell(row + 1)));
  });
  for_each_end(star.lattice, run, first_x, [&](Index row, const Steps& along) {
    V sides{};
    if (along.has_down) sides = west * cell(row + along.down);
    if (along.has_up) sides += east * cell(row + along.up);
    out[row] = across(row) + sides;
  });
}

template <class V>
V box_row(const Box<V>& box, const V* centre, const Neighbourhood& around) {
  V sum{};
  for (int dz = -1; dz <= 1; ++dz) {
    for (int dy = -1; around.z.exists(dz) && dy <= 1; ++dy) {
      if (!around.y.exists(dy)) continue;
      const auto& weights = box.weights[dz + 1][dy + 1];
      const V* at = centre + around.z.offset(dz) + around.y.offset(dy);
      sum += (around.x.has_down ? weights[0] * at[around.x.down] : V{}) + weights[1] * *at +
             (around.x.has_up ? weights[2] * at[around.x.up] : V{});
    }
  }
  return sum;
}

template <class V>
void box_run(const Box<V>& box, const V* x, Range run, Index first_x, Neighbourhood around,
             V* out) {
  // A missing line is the cell's own with weights of zero.
  const Index offsets[3] = {around.y.down, 0, around.y.up};
  std::fill(out + run.first, out + run.last, V{});
  for (int dz = -1; dz <= 1; ++dz) {
    auto weights = box.weights[dz + 1];
    if (!around.z.exists(dz) || (dz != 0 && weights == decltype(weights){})) continue;
    if (!around.y.has_down) weights.front() = {};
    if (!around.y.has_up) weights.back() = {};
    const V* plane = x + around.z.offset(dz);
    const auto across = [&](int dx, Index row) {
      return weights[0][dx] * load(plane + row + offsets[0]) + weights[1][dx] * load(plane + row) +
             weights[2][dx] * load(plane + row + offsets[2]);
    };

    for_each_row({run.first + 1, run.last - 1}, plane + offsets[2], [&](Index row) {
      store(out + row,
            load(out + row) + (across(0, row - 1) + across(1, row) + across(2, row + 1)));
    });
  }
  for_each_end(box.lattice, run, first_x, [&](Index row, const Steps& along) {
    around.x = along;
    out[row] = box_row(box, x + row, around);
  });
}

template <class V>
void add_term(const StencilTerm<V>& term, Index offset, const V* x, Range rows, V* out) {
  const auto add_all = [&](const auto& weight) {
    SPILLWAY_INDEPENDENT
    for (Index row = rows.first; row < rows.last; ++row) {
      store(out + row, load(out + row) + weight(row) * load(x + row + offset));
    }
  };
  const V constant = term.constant;
  const V* weights = term.weights;
  if (weights == nullptr) {
    add_all([=](Index /*row*/) { return constant; });
  } else if (term.mirrored) {
    add_all([=](Index row) { return conjugate(load(weights + row + offset)); });
  } else {
    add_all([=](Index row) { return load(weights + row); });
  }
}

template <class V>
void stencil_run(const StencilRows<V>& stencil, const V* x, Range run, Index first_x,
                 Neighbourhood around, V* out) {
  std::fill(out + run.first, out + run.last, V{});
  const auto terms = std::span(stencil.terms).first(stencil.count);
  for (const StencilTerm<V>& term : terms) {
    if (!around.y.exists(term.dy) || !around.z.exists(term.dz)) continue;
    const Index offset = term.dx + around.y.offset(term.dy) + around.z.offset(term.dz);
    add_term(term, offset, x, {run.first + (term.dx < 0 ? 1 : 0), run.last - (term.dx > 0 ? 1 : 0)},
             out);
  }
  for_each_end(stencil.lattice, run, first_x, [&](Index row, const Steps& along) {
    around.x = along;
    V sum{};
    for (const StencilTerm<V>& term : terms) {
      if (!around.exists(term)) continue;
      const Index column = row + around.offset(term);
      sum += term.weight(row, column) * x[column];
    }
    out[row] = sum;
  });
}

}  // namespace

template <class V, class S>
void multiply_piece(const Star<V>& star, const S* x, Range rows, V* out) {
  vectorised([&] {
    for_each_run(star.lattice, rows, [&](Range run, Index first_x, const Neighbourhood& around) {
      star_run(star, x, run, first_x, around, out - rows.first);
    });
  });
}

template <class V>
void multiply_piece(const StencilRows<V>& stencil, const V* x, Range rows, V* out) {
  const auto box = Box<V>::of(stencil);
  vectorised([&] {
    for_each_run(stencil.lattice, rows, [&](Range run, Index first_x, const Neighbourhood& around) {
      box ? box_run(*box, x, run, first_x, around, out - rows.first)
          : stencil_run(stencil, x, run, first_x, around, out - rows.first);
    });
  });
}

template <class V, class I>
void multiply_piece(const TiledCsr<V, I>& matrix, const V* x, Range rows, V* out) {
  const I* offsets = matrix.csr.offsets;
  const I* columns = matrix.csr.columns;
  const V* values = matrix.csr.values;
  const auto term = [&](Index entry) { return load(values + entry) * load(x + columns[entry]); };
  Index entry = offsets[rows.first];
  Index row = rows.first;
  // How a long row ends is too hard to predict, so its last terms are picked from a running sum
  // that goes on into the next rows.
  constexpr int run = 8;
  const Index end = offsets[rows.last];
  for (const bool are_long = end - entry > 10 * rows.size();
       are_long && row < rows.last && offsets[row + 1] + run <= end; ++row) {
    const Index last = offsets[row + 1];
    V even{};
    V odd{};
    for (;; entry += run) {
      prefetch_beyond(values + entry);
      prefetch_beyond(columns + entry);
      if (entry + run > last) break;
      even += (term(entry) + term(entry + 2)) + (term(entry + 4) + term(entry + 6));
      odd += (term(entry + 1) + term(entry + 3)) + (term(entry + 5) + term(entry + 7));
    }
    std::array<V, run> sums{};
    for (int at = 1; at < run; ++at) sums[at] = sums[at - 1] + term(entry + at - 1);
    store(out++, even + odd + sums[last - entry]);
    entry = last;
  }
  for (; row < rows.last; ++row) {
    const Index last = offsets[row + 1];
    prefetch_beyond(values + entry);
    prefetch_beyond(columns + entry);
    V even{};
    V odd{};
    for (; entry + 4 <= last; entry += 4) {
      even += term(entry) + term(entry + 2);
      odd += term(entry + 1) + term(entry + 3);
    }
    if (entry + 2 <= last) {
      even += term(entry);
      odd += term(entry + 1);
      entry += 2;
    }
    if (entry < last) even += term(entry++);
    store(out++, even + odd);
  }
}

#define SPILLWAY_INSTANTIATE(T)                                                                   \
  template void multiply_piece(const Star<Number<T>>&, const Number<T>*, Range, Number<T>*);      \
  template void multiply_piece(const StencilRows<Number<T>>&, const Number<T>*, Range,            \
                               Number<T>*);                                                       \
  template void multiply_piece(const TiledCsr<Number<T>, std::int32_t>&, const Number<T>*, Range, \
                               Number<T>*);                                                       \
  template void multiply_piece(const TiledCsr<Number<T>, std::int64_t>&, const Number<T>*, Range, \
                               Number<T>*);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)
template void multiply_piece(const Star<double>&, const float*, Range, double*);

}  // namespace spillway::detail::cpu
