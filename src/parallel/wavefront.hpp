#pragma once

#include <functional>
#include <vector>

#include "parallel/cells.hpp"

namespace spillway::detail::cpu {

/// A `Team` that collects a program's kernels, and then runs them all in one pass over a grid, each
/// a plane and a line behind the one before, so that what they share stays in the cache.
///
/// A kernel may write only at its own cell, and may look one cell around it at what the kernel
/// before wrote. A kernel on a grid that is half as long along y or z stands on the odd cells.
/// Lines are never cut, so the number of threads cannot change a result.
class Wavefront {
 public:
  template <class Table>
  using Held = Table;

  /// Whether a grid is large enough to gain, and has enough lines to share among threads.
  [[nodiscard]] static bool suits(const Lattice& lattice);

  template <class Program>
  static void run(int threads, const Lattice& lattice, const Program& program) {
    const Wavefront team(lattice);
    program(team);
    team.run_stages(threads);
  }

  template <class Kernel>
  void for_each_cell(const Lattice& lattice, const Kernel& kernel) const {
    stages_.push_back({lattice, [=](Range rows) { run_cells(kernel, lattice, rows); }});
  }

 private:
  struct Stage {
    Lattice lattice;
    std::function<void(Range)> run;
  };

  explicit Wavefront(const Lattice& lattice) : lattice_(lattice) {}

  void run_stages(int threads) const;
  void run_in_turn(int threads) const;
  void run_slab(Range slab) const;
  void mend_seam(Index plane) const;
  void run_box(const Stage& stage, Range lines, Range planes) const;

  Lattice lattice_;
  /// Programs hold their team as a constant.
  mutable std::vector<Stage> stages_;
};

}  // namespace spillway::detail::cpu
