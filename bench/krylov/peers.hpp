#pragma once

#include <spillway/spillway.hpp>

// Seconds an iteration of other libraries' CG and BiCGSTAB, without a preconditioner, from x = 0.
namespace spillway::bench {

/// Eigen with row-major storage, which is what makes its products threaded.
double eigen_iteration(const Csr<double>& A, const Vector<double>& b, Method method, int iterations,
                       int threads);

/// The textbook's lines as cuSPARSE and cuBLAS calls. A and b lie on the GPU.
double vendor_iteration(const Csr<double>& A, const Vector<double>& b, Method method,
                        int iterations);

}  // namespace spillway::bench
