// Prints the seconds that `read_matrix` takes on a file, the best of a few runs, and its nonzeros.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <limits>
#include <string>

#include "spillway/io.hpp"

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) {
    std::cerr << "usage: bench_read_matrix FILE [RUNS]\n";
    return 2;
  }
  double best = std::numeric_limits<double>::infinity();
  spillway::Index nonzeros = 0;
  for (int runs = argc == 3 ? std::stoi(argv[2]) : 3; runs > 0; --runs) {
    const auto start = std::chrono::steady_clock::now();
    const auto A = spillway::read_matrix(argv[1]);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
    nonzeros = A.nonzeros();
  }
  std::cout << best << ' ' << nonzeros << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
