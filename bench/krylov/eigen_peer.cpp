// GCC 12 warns about its own AVX-512 intrinsics (bug 105593).
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <Eigen/IterativeLinearSolvers>

#include "krylov/peers.hpp"
#include "support/timing.hpp"

namespace spillway::bench {

double eigen_iteration(const Csr<double>& A, const Vector<double>& b, Method method, int iterations,
                       int threads) {
  using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  Eigen::setNbThreads(threads);
  const Eigen::Map<const Sparse> matrix(A.rows(), A.columns(), A.nonzeros(),
                                        A.offsets().as<int>().data(),
                                        A.column_indices().as<int>().data(), A.values().data());
  const Eigen::Map<const Eigen::VectorXd> rhs(b.data(), b.size());
  Eigen::VectorXd x(b.size());
  const auto time = [&](auto&& solver) {
    solver.setTolerance(0).setMaxIterations(iterations).compute(matrix);
    return median_of([&] {
      const double seconds = seconds_of([&] { x = solver.solve(rhs); });
      return seconds / static_cast<double>(solver.iterations());
    });
  };
  if (method == Method::bicgstab)
    return time(Eigen::BiCGSTAB<Sparse, Eigen::IdentityPreconditioner>());
  return time(Eigen::ConjugateGradient<Sparse, Eigen::Lower | Eigen::Upper,
                                       Eigen::IdentityPreconditioner>());
}

}  // namespace spillway::bench
