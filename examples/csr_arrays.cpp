// Solves with CSR arrays that the program already has. Views wrap them, so nothing is copied.
#include <iostream>
#include <spillway/spillway.hpp>
#include <vector>

namespace sw = spillway;

int main() try {
  //  4 -1  0
  // -1  4 -1
  //  0 -1  4
  const std::vector<int> offsets{0, 2, 5, 7};
  const std::vector<int> columns{0, 1, 0, 1, 2, 1, 2};
  const std::vector<double> values{4, -1, -1, 4, -1, -1, 4};
  const std::vector<double> b{2, 4, 10};

  const sw::Csr<double> A(3, 3, sw::View<const int>(offsets), sw::View<const int>(columns),
                          sw::View<const double>(values));
  const auto [x, report] = sw::solve(A, b);

  std::cout << "x =";
  for (const double value : x) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
