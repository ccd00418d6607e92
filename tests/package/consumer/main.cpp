// Needs every library that Spillway links: compression, threads and, where it is built in, CUDA.
#include <iostream>
#include <spillway/spillway.hpp>

namespace sw = spillway;

int main() try {
  sw::write_matrix("a.mtx.gz", sw::gallery::poisson5(2, 2));
  const auto [x, report] = sw::solve(sw::read_matrix("a.mtx.gz"), sw::Vector<double>(4, 1.0));
  std::cout << sw::name(report.status) << ' ' << x[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
