// Follows a solve through its callback, cancels it, and keeps the x that it had reached.
#include <iostream>
#include <spillway/spillway.hpp>

namespace sw = spillway;

int main() try {
  const auto A = sw::gallery::poisson5(200, 200);
  const sw::Vector<double> b(A.rows(), 1.0);
  const auto watch = [](const sw::Progress& now) {
    std::cout << "iteration " << now.iterations << ": " << now.relative_residual << '\n';
    return now.iterations < 3;
  };

  try {
    std::cout << sw::solve(A, b, {.device = sw::Device::cpu, .progress = watch}).report << '\n';
  } catch (const sw::NotSolved& stopped) {
    std::cout << sw::name(stopped.report().status) << " after " << stopped.report().iterations
              << " iterations, with x[0] = " << stopped.x()[0] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
