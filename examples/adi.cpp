// Heat in a cube with cold walls, by alternating directions: each step solves along x, y and z in
// turn, in place, with no transposition. Usage: example_adi [CELLS_A_SIDE]
#include <cmath>
#include <iostream>
#include <numbers>
#include <spillway/spillway.hpp>
#include <string>
#include <vector>

namespace sw = spillway;

int main(int count, char** arguments) try {
  const sw::Index n = count > 1 ? std::stoll(arguments[1]) : 128;
  const sw::Place place = sw::Context().has_gpu() ? sw::on_gpu : sw::on_host;
  const double angle = std::numbers::pi / static_cast<double>(n + 1);
  const auto wave = [&](sw::Index cell) {
    return std::sin(angle * static_cast<double>(cell % n + 1));
  };
  std::vector<double> start(n * n * n);
  for (sw::Index cell = 0; cell < n * n * n; ++cell)
    start[cell] = wave(cell) * wave(cell / n) * wave(cell / n / n);
  sw::Vector<double> heat(start, place);
  const sw::Strided cube(heat, {n, n, n});

  // Every line of the cube has the same matrix. `rate` is the time step over the cell's area.
  constexpr double rate = 5;
  constexpr int steps = 20;
  const sw::Vector<double> diagonal(n, 1 + 2 * rate, place);
  const sw::Vector<double> sides(n - 1, -rate, place);
  for (int step = 0; step < steps; ++step) {
    for (const int axis : {0, 1, 2})
      sw::solve_tridiagonal(sides, diagonal, sides, cube, cube, {.axis = axis});
  }

  const sw::Index middle = n / 2 * (n * n + n + 1);
  const double decay = heat.to(sw::on_host)[middle] / start[middle];
  const double expected = std::pow(1 + 2 * rate * (1 - std::cos(angle)), -3 * steps);
  const bool agrees = std::abs(decay / expected - 1) < 1e-10;
  std::cout << "The centre fell to " << decay
            << (agrees ? ", as it should.\n" : ", which is wrong.\n");
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
