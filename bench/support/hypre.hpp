#pragma once

#include <HYPRE_utilities.h>
#include <fmt/core.h>
#include <mpi.h>

#include <cmath>
#include <spillway/spillway.hpp>

// What the programs that time hypre share. hypre_runs.py reads what they print.
namespace spillway::bench {

inline int rank() {
  int number = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  return number;
}

inline int ranks() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

/// With the original matrix, so that a mistake in handing it to hypre shows too.
inline double relative_residual(const Matrix<double>& A, const Vector<double>& x,
                                const Vector<double>& b) {
  const Vector<double> product = A * x;
  double residual = 0;
  double whole = 0;
  for (Index row = 0; row < b.size(); ++row) {
    residual += (b[row] - product[row]) * (b[row] - product[row]);
    whole += b[row] * b[row];
  }
  return std::sqrt(residual / whole);
}

/// Prints the iterations, the residual, and the best and the median seconds of sorted runs.
inline void print_runs(const std::vector<std::pair<double, int>>& runs, double residual) {
  fmt::print("{} {:.3e} {:.6f} {:.6f}\n", runs.front().second, residual, runs.front().first,
             runs[runs.size() / 2].first);
  (void)std::fflush(stdout);
}

/// Calls `run` with the program's arguments while MPI and hypre are up.
template <class Run>
int run_with_hypre(int count, char** arguments, const Run& run) try {
  MPI_Init(&count, &arguments);
  HYPRE_Init();
  run(std::vector<std::string>(arguments + 1, arguments + count));
  HYPRE_Finalize();
  return MPI_Finalize();
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace spillway::bench
