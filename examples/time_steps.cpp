// Heat spreads through an insulated plate, by implicit steps that grow longer. One Solver serves
// them all: it allocates once, takes each new matrix by `update`, and starts from the last step.
#include <iostream>
#include <numeric>
#include <spillway/spillway.hpp>

namespace sw = spillway;

namespace {

constexpr sw::Grid plate{.nx = 64, .ny = 64};

// I − dt·Δ
sw::Stencil<double> step_matrix(double dt) {
  return {plate,
          {{0, 0, 0, 1 + 4 * dt}, {-1, 0, 0, -dt}, {1, 0, 0, -dt}, {0, -1, 0, -dt}, {0, 1, 0, -dt}},
          sw::all_faces(sw::Boundary::neumann)};
}

}  // namespace

int main() try {
  sw::Vector<double> heat(plate.cells());
  heat[plate.nx / 2 + plate.nx * (plate.ny / 2)] = 1;
  sw::Vector<double> before(plate.cells());

  sw::Solver solver(step_matrix(1), {.tolerance = 1e-10});
  for (int step = 1; step <= 5; ++step) {
    if (step > 1) solver.update(step_matrix(step));
    sw::copy(heat, before.view());
    const sw::Report report = solver.solve(before, heat);
    std::cout << "step " << step << ": " << report.iterations << " iterations\n";
  }
  std::cout << "heat kept: " << std::fixed << std::reduce(heat.begin(), heat.end()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
