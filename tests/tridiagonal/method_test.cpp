// The tridiagonal solver within `solve`.
#include "tridiagonal/batches.hpp"

namespace spillway::test {
namespace {

template <class T>
Entries<T> entries_in(const Batch<T>& batch) {
  Entries<T> entries;
  for (Index row = 0; row < batch.rows; ++row) {
    entries[{row, row}] = batch.diagonal[row];
    if (row > 0) entries[{row, row - 1}] = batch.lower[row];
    if (row + 1 < batch.rows) entries[{row, row + 1}] = batch.upper[row];
  }
  return entries;
}

class TridiagonalMethod : public WithBatches {
 protected:
  template <class M, class T>
  void expect_one_step(const M& A, const Entries<T>& entries) const {
    const Vector<T> b = random_vector<T>(A.rows());
    const auto [x, report] = attempt(A, b);
    EXPECT_EQ(report.status, Status::converged) << report;
    EXPECT_EQ(report.method, Method::tridiagonal) << report;
    EXPECT_EQ(report.iterations, 1);
    EXPECT_LE(true_residual(entries, x, b), sizeof(Real<T>) == sizeof(float) ? 1e-5 : 1e-11);
  }
};
SPILLWAY_ON_EVERY_DEVICE(TridiagonalMethod);

TEST_P(TridiagonalMethod, TakesEveryFormOfTheMatrix) {
  for_each_scalar([&]<class T>(T) {
    const Entries<T> entries =
        entries_in(Batch<T>::random(1500, 1, sizeof(Real<T>) == sizeof(float) ? 4 : 0));
    expect_one_step(csr_of(1500, 1500, entries), entries);
    const Stencil<T> stencil = gallery::tridiagonal<T>(1501);
    expect_one_step(stencil, entries_of(stencil));
  });
  for (const Boundary face : {Boundary::dirichlet, Boundary::neumann, Boundary::periodic}) {
    for (const Index rows : {1, 2, 3, 900}) {
      const Stencil<double> upright(
          {1, rows, 1}, {{0, -1, 0, -1.0}, {0, 0, 0, 2.5}, {0, 1, 0, 0.7}}, all_faces(face));
      expect_one_step(upright, entries_of(upright));
    }
  }
}

TEST_P(TridiagonalMethod, RefinesALongLaplacianToThePrecisionLimit) {
  const Index rows = 1'000'000;
  const Stencil<double> A({rows, 1, 1}, {{-1, 0, 0, -1.0}, {0, 0, 0, 2.0}, {1, 0, 0, -1.0}});
  const auto [x, report] = attempt(A, Vector<double>(rows, 1.0, place(), context()));
  EXPECT_TRUE(report.succeeded()) << report;
  EXPECT_EQ(report.attempts.size(), 1) << report;
  EXPECT_EQ(report.method, Method::tridiagonal);
  EXPECT_NEAR(values_of(x)[rows / 2] / (0.125 * rows * (rows + 2)), 1, 1e-9);
}

TEST_P(TridiagonalMethod, GivesWayToAnotherIfTheMatrixIsSingular) {
  const Entries<double> entries = without_zeros(entries_in(Batch<double>::constant(1001, 1, 0, 1)));
  const Csr<double> A = csr_of(1001, 1001, entries);
  std::vector<double> reachable;
  for (const Exact value : reference_product(entries, 1001, random_vector(1001)))
    reachable.push_back(static_cast<double>(value.real()));
  const auto [x, report] = attempt(A, vector(reachable));
  EXPECT_EQ(report.status, Status::converged) << report;
  EXPECT_FALSE(report.unique);
  EXPECT_EQ(report.attempts.front().outcome, "found the matrix singular");
  EXPECT_LE(true_residual(entries, x, vector(reachable)), 1e-8);
  EXPECT_EQ(attempt(A, random_vector(1001)).report.status, Status::singular);
  EXPECT_EQ(attempt(A, vector(reachable), {.method = Method::tridiagonal}).report.status,
            Status::breakdown);
}

TEST_P(TridiagonalMethod, CannotBeForcedOnAnotherMatrix) {
  EXPECT_THAT(
      [&] {
        (void)attempt(gallery::poisson5(4, 4), random_vector(16), {.method = Method::tridiagonal});
      },
      throws_with<BadInput>("on or beside the diagonal"));
  EXPECT_THAT(
      [&] {
        (void)attempt(gallery::tridiagonal(16), random_vector(16),
                      {.method = Method::tridiagonal, .preconditioner = Preconditioner::ilu});
      },
      throws_with<BadInput>("no preconditioner"));
}

}  // namespace
}  // namespace spillway::test
