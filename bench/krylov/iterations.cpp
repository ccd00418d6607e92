// Times an iteration of each Krylov method beside the best peer on that device.
//
//   bench_iterations cpu|gpu [--alone] [SYSTEM,METHOD[,WORD…]]…
//
// A word is `float`, `complex`, `jacobi`, `random` (the right-hand side), `csr` (hand the matrix
// over as CSR) or `host` (A, b and x lie on the host). `--alone` leaves the peers out. Spillway's
// figure is a whole verified solve to 1e-9, or to the iteration limit, divided by its iterations.
#include <fmt/core.h>

#include "krylov/peers.hpp"
#include "support/cases.hpp"
#include "support/timing.hpp"

namespace spillway::bench {
namespace {

Method method_of(const Case& job) {
  for (const Method method : {Method::bicgstab, Method::gmres, Method::minres}) {
    if (job.has(std::string(name(method)))) return method;
  }
  return Method::cg;
}

// The fewest bytes that the method, as written, moves in an iteration. 0 where that is not simple.
template <Scalar T>
double floor_bytes(const Case& job, const Plan& plan, Index rows) {
  const Method method = method_of(job);
  if (method == Method::gmres || job.has("jacobi") || job.has("csr") || job.has("host")) return 0;
  Index matrix = 0;
  bool stores = false;
  for (const MemoryItem& item : plan.memory.items) {
    if (item.given && item.name != "x" && item.name != "b") matrix += item.bytes;
    stores = stores || item.name.starts_with("A times");
  }
  Index passes = stores ? 13 : 12;
  if (method == Method::cg) passes = stores ? 10 : 7;
  if (method == Method::bicgstab) passes = stores ? 15 : 11;
  return static_cast<double>(passes * rows * Index{sizeof(T)} +
                             (method == Method::bicgstab ? 2 : 1) * matrix);
}

double peer_seconds(const Csr<double>& A, const Vector<double>& b, Method method) {
#ifdef SPILLWAY_CUDA
  if (b.place() == on_gpu) return vendor_iteration(A, b, method, 20);
#endif
  return eigen_iteration(A, b, method, 20, b.context().threads());
}

template <Scalar T>
void run(const Case& job, Place device, bool with_peer) {
  const Place place = job.has("host") ? on_host : device;
  const Method method = method_of(job);
  const Matrix<T> A = matrix_of<T>(job, place);
  const Vector<T> b = right_hand_side_of<T>(job, A.rows(), place);
  const Options options{
      .tolerance = sizeof(Real<T>) == sizeof(float) ? 1e-3 : 1e-9,
      .max_iterations = device == on_gpu ? 240 : 60,
      .method = method,
      .preconditioner = job.has("jacobi") ? Preconditioner::jacobi : Preconditioner::none,
      .device = device_at(device),
      .vectors = place};
  Report report;
  const double seconds = median_of([&] {
    report = report_of([&] { return solve(A, b, options).report; });
    return report.solve_seconds / static_cast<double>(report.iterations);
  });

  const auto unless_zero = [](double value, int decimals) {
    return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "-";
  };
  double peer = 0;
  if constexpr (std::is_same_v<T, double>) {
    if (with_peer && place == device && !job.has("jacobi") &&
        (method == Method::cg || method == Method::bicgstab)) {
      peer = peer_seconds(as_csr(A, place), b, method);
    }
  }
  fmt::print("{:<42} {:>5} {:>9.1f} {:>9} {:>6} {:>6} {:>9.3f} {:>9}\n", job.label(),
             report.iterations, seconds * 1e6, unless_zero(peer * 1e6, 1),
             unless_zero(peer / seconds, 2),
             unless_zero(floor_bytes<T>(job, plan(A, options), A.rows()) / seconds / 1e9, 0),
             report.setup_seconds * 1e3, peak_memory(report, device));
  (void)std::fflush(stdout);
}

std::vector<std::string> usual_cases(Place place) {
  if (place == on_host) {
    return {"poisson7:128,bicgstab",
            "scrambled7:128,bicgstab",
            "poisson7:128,cg",
            "scrambled7:128,cg",
            "poisson7:32,bicgstab",
            "poisson7:251x317x97,bicgstab,random",
            "poisson5:1531x1201,cg,random",
            "jump7:131,cg",
            "poisson27:101,cg",
            "poisson7:128,bicgstab,float",
            "poisson7:128,bicgstab,complex",
            "poisson7:128,minres",
            "poisson7:128,gmres"};
  }
  return {"poisson7:2500x2000x20,bicgstab",
          "poisson7:2500x2000x20,cg",
          "poisson7:256,bicgstab",
          "poisson7:256,cg",
          "poisson7:100,bicgstab",
          "poisson7:100,cg",
          "poisson7:32,bicgstab",
          "poisson7:32,cg",
          "poisson7:251x317x97,bicgstab,random",
          "poisson5:4099x3001,cg,random",
          "poisson7:9x7x200003,cg,random",
          "poisson5:20x500009,cg,random",
          "poisson7:256,cg,csr",
          "poisson7:2500x2000x20,cg,host",
          "scrambled7:192,cg,host",
          "neumann7:201,cg",
          "jump7:192,cg",
          "poisson27:161,cg",
          "tridiagonal:10000019,bicgstab",
          "scrambled7:192,cg",
          "scrambled7:192,bicgstab",
          "scrambled7:192,cg,jacobi",
          "scrambled7:23,cg",
          "poisson7:317,bicgstab,float",
          "poisson7:201,bicgstab,complex",
          "poisson7:256,minres",
          "poisson7:256,gmres",
          "poisson7:32,gmres"};
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) try {
  namespace sw = spillway;
  std::vector<std::string> cases(arguments + 1, arguments + count);
  const bool with_peer = std::erase(cases, "--alone") == 0;
  const sw::Place place = sw::bench::take_device(cases);
  if (cases.empty()) cases = sw::bench::usual_cases(place);
  fmt::print("{:<42} {:>5} {:>9} {:>9} {:>6} {:>6} {:>9} {:>9}\n", "case", "its", "us/it", "peer",
             "ratio", "GB/s", "setup, ms", "memory");
  for (const std::string& text : cases) {
    const sw::bench::Case job(text, {"cg", "bicgstab", "gmres", "minres", "float", "complex",
                                     "jacobi", "random", "csr", "host"});
    sw::bench::with_scalar(job, [&]<class T>(T) { sw::bench::run<T>(job, place, with_peer); });
  }
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
