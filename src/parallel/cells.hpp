#pragma once

#include <cstddef>

#include "parallel/cpu_tiling.hpp"
#include "parallel/dispatch.hpp"
#include "parallel/executor.hpp"
#include "parallel/site.hpp"
#include "parallel/vectorised.hpp"

#ifdef __CUDACC__
#include "parallel/cells.cuh"
#endif

// Launch patterns over the cells of any grid, such as a coarse one. A kernel is called with a
// `Site`. It may say `using Repeatable = void` if running it twice does no harm.
// It may have `along(site)`, which gives a kernel for that site's line with all worked out that the
// line's cells share.
namespace spillway::detail {
namespace cpu {

template <class Kernel>
concept Repeatable = requires { typename Kernel::Repeatable; };

template <class Kernel>
decltype(auto) kernel_along(const Kernel& kernel, const Site& site) {
  if constexpr (requires { kernel.along(site); }) {
    return kernel.along(site);
  } else {
    return kernel;
  }
}

// Inside a line only the row and x change, so the loop can be vectorised.
template <class Kernel>
void run_line(const Kernel& whole_kernel, const Lattice& lattice, Site site, Index length) {
  const auto& kernel = kernel_along(whole_kernel, site);
  const Index nx = lattice.extent[0];
  const Index line = site.row - site.cell[0];
  const Range whole{site.cell[0], site.cell[0] + length};
  for (Index x = whole.first == 0 ? 0 : nx - 1; x < whole.last; x = std::max(x + 1, nx - 1)) {
    site.move_along_x(lattice, x);
    kernel(site);
  }
  const auto run_inside = [&](Index first, Index count) {
    SPILLWAY_INDEPENDENT
    for (Index x = first; x < first + count; ++x) kernel(site.inside_line(line, x));
  };
  const Range inside{std::max<Index>(whole.first, 1), std::min(whole.last, nx - 1)};
  constexpr Index lanes = 16;
  if (Repeatable<Kernel> && inside.size() >= lanes) {
    // The last vector overlaps the one before, which spares a scalar tail.
    for (Index x = inside.first; x < inside.last; x += lanes) {
      run_inside(std::min(x, inside.last - lanes), lanes);
    }
  } else {
    run_inside(inside.first, inside.size());
  }
}

template <class Kernel>
void run_cells(const Kernel& shared_kernel, const Lattice& shared_lattice, Range rows) {
  vectorised([&] {
    // Local copies, which the stores cannot alias, stay in registers.
    const Kernel kernel = shared_kernel;
    const Lattice lattice = shared_lattice;
    Cell cell = lattice.cell_of(rows.first);
    for (Index row = rows.first; row < rows.last;) {
      const Index length = std::min(rows.last - row, lattice.extent[0] - cell[0]);
      run_line(kernel, lattice, Site(lattice, cell), length);
      row += length;
      cell =
          cell[1] + 1 < lattice.extent[1] ? Cell{0, cell[1] + 1, cell[2]} : Cell{0, 0, cell[2] + 1};
    }
  });
}

template <class Kernel>
void for_each_cell(int threads, const Lattice& lattice, const Kernel& kernel) {
  constexpr Index most_blocks = 1024;
  const Tiling tiling({0, lattice.cells()}, most_blocks,
                      {.layer = lattice.extent[0] * lattice.extent[1]});
  parallel_for(tiling.worth_threads() ? threads : 1, tiling.blocks(), [&](Index block) {
    tiling.for_each_run(block, [&](Range rows) { run_cells(kernel, lattice, rows); });
  });
}

/// A `Team` of one thread.
struct LoneTeam {
  template <class Table>
  using Held = Table;

  template <class Kernel>
  static void for_each_cell(const Lattice& lattice, const Kernel& kernel) {
    run_cells(kernel, lattice, {0, lattice.cells()});
  }
};

}  // namespace cpu

/// Runs one pattern's bodies on a system of one segment, unless the executor's guard stops it.
template <class Step, class Cpu, class Cuda>
void run_guarded(Executor& executor, const Step& step, const Cpu& on_cpu, const Cuda& on_cuda) {
  executor.run(step, [&](std::size_t segment, const Launch& launch) {
    dispatch(
        executor.runtime(), executor.partition()[segment].place,
        [&] {
          if (launch.begins()) on_cpu();
        },
        [&](auto& gpu) { on_cuda(gpu, launch); });
  });
}

/// A `Team` runs kernels over grids, one after the other. This one is the whole device, and each
/// kernel is a launch.
struct DeviceTeam {
  /// How a kernel should hold a large member.
  template <class Table>
  using Held = Table;

  Executor& executor;

  template <class Kernel>
  void for_each_cell(const Lattice& lattice, const Kernel& kernel) const {
    run_guarded(
        executor, NoStep{},
        [&] { cpu::for_each_cell(executor.runtime().threads(), lattice, kernel); },
        [&](auto& gpu, const Launch& launch) { cuda_for_each_cell(gpu, launch, lattice, kernel); });
  }
};

/// Calls `program(team)` in a single launch, with a team that suits grids of up to 2048 cells:
/// one block of the GPU, or one thread of the CPU.
template <class Program>
void run_in_small_team(Executor& executor, const Program& program) {
  run_guarded(
      executor, NoStep{}, [&] { program(cpu::LoneTeam{}); },
      [&](auto& gpu, const Launch& launch) { cuda_run_in_block(gpu, launch, program); });
}

}  // namespace spillway::detail
