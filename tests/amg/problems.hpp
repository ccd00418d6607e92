#pragma once

#include <numeric>

#include "multigrid/problems.hpp"

namespace spillway::test {

inline Options with_amg() { return {.preconditioner = Preconditioner::amg}; }

/// The same system with its unknowns in a seeded random order, so that it shows no grid.
template <class T>
Entries<T> shuffled(const Entries<T>& entries, Index rows) {
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(5));
  Entries<T> result;
  for (const auto& [at, value] : entries) {
    if (value != T{}) result[{order[at.first], order[at.second]}] = value;
  }
  return result;
}

inline void join(Entries<double>& entries, Index one, Index other, double weight = 1) {
  entries[{one, other}] -= weight;
  entries[{other, one}] -= weight;
  entries[{one, one}] += weight;
  entries[{other, other}] += weight;
}

class WithAmg : public WithGrids {
 protected:
  /// Solves for a b that can be reached, checks the answer, and returns the iterations.
  template <class T>
  [[nodiscard]] Index iterations_for(const Entries<T>& entries,
                                     const Options& options = with_amg()) const {
    const Index rows = entries.rbegin()->first.first + 1;
    return iterations_for(csr_of(rows, rows, entries), entries, options);
  }

  template <class T>
  [[nodiscard]] Index iterations_for(const Csr<T>& A, const Entries<T>& entries,
                                     const Options& options = with_amg()) const {
    std::vector<T> b;
    for (const Exact value : reference_product(entries, A.rows(), random_vector<T>(A.rows()))) {
      if constexpr (is_complex<T>) b.push_back(static_cast<T>(value));
      if constexpr (!is_complex<T>) b.push_back(static_cast<T>(value.real()));
    }
    const auto [x, report] = attempt(A, vector(b), options);
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_EQ(report.preconditioner, Preconditioner::amg) << report;
    EXPECT_EQ(report.attempts.size(), 1) << report;
    EXPECT_LE(true_residual(entries, x, vector(b)),
              sizeof(Real<T>) == sizeof(float) ? 1.001e-5 : 1.001e-8);
    return report.iterations;
  }

  template <class T>
  [[nodiscard]] Index iterations_hidden(const Stencil<T>& A) const {
    return iterations_for(shuffled(entries_of(A), A.rows()));
  }
};

}  // namespace spillway::test
