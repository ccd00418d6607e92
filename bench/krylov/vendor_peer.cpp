#include <cublas_v2.h>

#include "krylov/peers.hpp"
#include "support/cusparse_product.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

class Blas {
 public:
  explicit Blas(const Context& context) {
    check(cublasCreate(&handle_));
    check(cublasSetStream(handle_, static_cast<cudaStream_t>(context.stream())));
  }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() { cublasDestroy(handle_); }

  [[nodiscard]] double dot(const Vector<double>& x, const Vector<double>& y) const {
    double result = 0;
    check(cublasDdot_64(handle_, x.size(), x.data(), 1, y.data(), 1, &result));
    return result;
  }
  /// y += a x
  void add(double a, const Vector<double>& x, Vector<double>& y) const {
    check(cublasDaxpy_64(handle_, x.size(), &a, x.data(), 1, y.data(), 1));
  }
  /// y = x + a y
  void turn(const Vector<double>& x, double a, Vector<double>& y) const {
    const double one = 1;
    const Index n = x.size();
    check(cublasDgeam_64(handle_, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &one, x.data(), n, &a, y.data(),
                         n, y.data(), n));
  }

 private:
  cublasHandle_t handle_ = nullptr;
};

}  // namespace

double vendor_iteration(const Csr<double>& A, const Vector<double>& b, Method method,
                        int iterations) {
  const Context& context = b.context();
  const Blas blas(context);
  Vector<double> x = b;
  Vector<double> r = b;
  Vector<double> p = b;
  Vector<double> v = b;
  Vector<double> t = b;
  CusparseProduct<double> v_from_p(A, p, v, context);
  CusparseProduct<double> t_from_r(A, r, t, context);
  double rho = 0;

  const auto cg = [&] {
    v_from_p();
    const double alpha = rho / blas.dot(p, v);
    blas.add(alpha, p, x);
    blas.add(-alpha, v, r);
    const double old_rho = std::exchange(rho, blas.dot(r, r));
    blas.turn(r, rho / old_rho, p);
  };
  const auto bicgstab = [&] {
    v_from_p();
    const double alpha = rho / blas.dot(b, v);
    blas.add(-alpha, v, r);
    t_from_r();
    const double omega = blas.dot(t, r) / blas.dot(t, t);
    blas.add(alpha, p, x);
    blas.add(omega, r, x);
    blas.add(-omega, t, r);
    (void)blas.dot(r, r);  // the stopping test
    const double old_rho = std::exchange(rho, blas.dot(b, r));
    blas.add(-omega, v, p);
    blas.turn(r, rho / old_rho * alpha / omega, p);
  };
  return median_of([&] {
    x.fill(0);
    copy(b, r.view(), context);
    copy(b, p.view(), context);
    rho = blas.dot(b, b);
    return seconds_of([&] {
             for (int k = 0; k < iterations; ++k) method == Method::cg ? cg() : bicgstab();
             context.synchronize();
           }) /
           iterations;
  });
}

}  // namespace spillway::bench
