// A hot block cools in a unit cube with cold walls: ∂u/∂t = Δu, by implicit Euler steps. One Solver
// serves every step, and u stays on the card, if there is one, until the last.
#include <cmath>
#include <iostream>
#include <numbers>
#include <numeric>
#include <spillway/spillway.hpp>

namespace sw = spillway;

constexpr sw::Index n = 48;  // points an axis, between the walls
constexpr double h = 1.0 / (n + 1);

int main() try {
  const auto step_matrix = [](double dt) {  // I − dt·Δ
    const double w = -dt / (h * h);
    return sw::Stencil<double>({n, n, n}, {{0, 0, 0, 1 - 6 * w},
                                           {-1, 0, 0, w},
                                           {1, 0, 0, w},
                                           {0, -1, 0, w},
                                           {0, 1, 0, w},
                                           {0, 0, -1, w},
                                           {0, 0, 1, w}});
  };
  const auto sample = [](auto f) {  // f(x)·f(y)·f(z) at every point
    sw::Vector<double> field(n * n * n);
    const auto at = [&](sw::Index i) { return f(h * static_cast<double>(i % n + 1)); };
    for (sw::Index i = 0; i < field.size(); ++i) field[i] = at(i) * at(i / n) * at(i / n / n);
    return field;
  };
  const auto start = sample([](double x) { return x > 0.2 && x < 0.6 ? 1.0 : 0.0; });
  // The slowest mode's share of u shrinks by exactly 1 + dt·rate in each step.
  const auto mode = sample([](double x) { return std::sin(std::numbers::pi * x); });
  const double rate = 6 * (1 - std::cos(std::numbers::pi * h)) / (h * h);
  double expected = std::inner_product(mode.begin(), mode.end(), start.begin(), 0.0);

  const sw::Place place = sw::Context().has_gpu() ? sw::on_gpu : sw::on_host;
  sw::Vector<double> u = start.to(place);
  sw::Vector<double> before(u.size(), place);
  double dt = 1e-3;
  sw::Solver solver(step_matrix(dt), {.vectors = place});
  for (int step = 1; step <= 10; ++step) {
    if (step % 4 == 0) solver.update(step_matrix(dt *= 2));  // longer steps as u grows smooth
    sw::copy(u, before.view());
    const sw::Report report = solver.solve(before, u);  // starts from the last step's u
    std::cout << "step " << step << ": " << report.iterations << " iterations\n";
    expected /= 1 + dt * rate;
  }

  const sw::Vector<double> end = u.to(sw::on_host);
  const double found = std::inner_product(mode.begin(), mode.end(), end.begin(), 0.0);
  const bool agrees = std::abs(found / expected - 1) < 1e-6;
  std::cout << "the slowest mode " << (agrees ? "decayed as it should" : "is wrong") << ": "
            << found << " against " << expected << '\n';
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
