// Plans and solves a Poisson problem. Usage: example_poisson [NX NY NZ]
// With 2500 2000 20 it has 10⁸ unknowns, and still fits a 12 GB card.
#include <iostream>
#include <spillway/spillway.hpp>
#include <string>

namespace sw = spillway;

int main(int count, char** arguments) try {
  const auto extent = [&](int axis) { return axis < count ? std::stoll(arguments[axis]) : 64; };
  const auto A = sw::gallery::poisson7(extent(1), extent(2), extent(3));
  const sw::Options options{.tolerance = 1e-9, .gpu_memory = "12GB"};
  std::cout << sw::plan(A, options) << '\n';

  const sw::Vector<double> b(A.rows(), 1.0);
  const auto [x, report] = sw::solve(A, b, options);
  std::cout << report << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
