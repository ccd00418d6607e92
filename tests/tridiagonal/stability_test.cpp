#include <cstdlib>

#include "tridiagonal/batches.hpp"

// NOLINTBEGIN(readability-identifier-naming): Fortran's names
extern "C" void dgtsv_(const int*, const int*, double*, double*, double*, double*, const int*,
                       int*);
extern "C" void xerbla_() { std::abort(); }
// NOLINTEND(readability-identifier-naming)

namespace spillway::test {
namespace {

/// Empty if LAPACK finds it singular.
Line<double> by_lapack(Batch<double> batch) {
  const auto rows = static_cast<int>(batch.rows);
  const int one = 1;
  int info = 0;
  dgtsv_(&rows, &one, batch.lower.data() + 1, batch.diagonal.data(), batch.upper.data(),
         batch.b.data(), &rows, &info);
  return info == 0 ? batch.b : Line<double>();
}

class TridiagonalStability : public WithBatches {};
SPILLWAY_ON_EVERY_DEVICE(TridiagonalStability);

TEST_P(TridiagonalStability, SolvesTheSmallHardCases) {
  const auto solved = [&](const Line<double>& lower, const Line<double>& diagonal,
                          const Line<double>& upper, const Line<double>& b) {
    return solve_tridiagonal(vector(lower), vector(diagonal), vector(upper), vector(b), placed());
  };
  const double nan = std::nan("");
  expect_near(solved({1}, {4, 5}, {2}, {8, 11}), {1, 2}, 1e-14);
  expect_near(solved({nan, 1, 2}, {5, 6, 7}, {3, 1, nan}, {11, 16, 25}), {1, 2, 3}, 1e-14);
  expect_near(solved({2, 1, 3}, {0, 0, 0, 0}, {1, 4, 5}, {2, 14, 22, 9}), {1, 2, 3, 4}, 1e-14);
  for (const Index rows : {3, 127, 128, 129, 1025}) {
    Line<double> b(rows, 2);
    b.front() = b.back() = 3;
    expect_near(
        solved(Line<double>(rows - 1, -1), Line<double>(rows, 4), Line<double>(rows - 1, -1), b),
        Line<double>(rows, 1), 1e-14);
  }
}

TEST_P(TridiagonalStability, SolvesEveryShortLength) {
  for (Index rows = 1; rows <= 70; ++rows) {
    for (const double shift : {0.0, 4.0}) {
      expect_solved(Batch<double>::random(rows, 1, shift, rows % 3 == 0));
      expect_solved(Batch<double>::random(rows, 35, shift, rows % 3 != 0), all_ways.at(rows % 4));
    }
  }
}

// These are the rows of various tiles, on the GPU or on the CPU.
TEST_P(TridiagonalStability, SolvesLengthsAtTheEdgesOfTiles) {
  for (const Index edge : {256, 512, 1088, 2016, 4352, 8704, 21760, 34272, 40320}) {
    for (Index rows = edge - 1; rows <= edge + 2; ++rows)
      expect_solved(Batch<double>::random(rows, 1, rows % 2 == 0 ? 4 : 0, rows % 3 == 0),
                    all_ways.at(rows % 4));
  }
  for (const Index rows : {1071, 1072, 1088, 1089, 1135, 1361})
    expect_solved(Batch<double>::random(rows, 19, 1.5, rows % 2 == 0), Way::interleaved);
}

TEST_P(TridiagonalStability, SolvesRandomShapesOfEveryScalar) {
  for_each_scalar([&]<class T>(T) {
    std::mt19937 random(sizeof(T));
    for (int trial = 0; trial < 24; ++trial) {
      const auto rows = static_cast<Index>(2 + random() % (2U << trial % 15));
      const auto systems =
          static_cast<Index>(1 + random() % std::min<Index>(300, 2 + 20'000 / rows));
      expect_solved(Batch<T>::random(rows, systems, trial % 3 * 1.7, random() % 2 == 0),
                    all_ways.at(random() % 4));
    }
  });
}

TEST_P(TridiagonalStability, SolvesASystemOfSeveralLevels) {
  for (const double shift : {0.0, 4.0})
    expect_solved(Batch<double>::random(1'200'007, 1, shift, shift == 0));
}

// Elimination with a border can grow without bound on some of these.
TEST_P(TridiagonalStability, SolvesConstantRowsOfAnyProportions) {
  for (const double diagonal : {0.0, 1e-9, 0.3, -0.99, 1.0, 1.9, 2.0}) {
    for (const double upper : {-1.0, 1.0})
      expect_solved(Batch<double>::constant(5002, 1, diagonal, upper));
    for (const double upper : {-2.5, -0.6, 0.4, 1.7}) {
      expect_solved(Batch<double>::constant(5003, 1, diagonal + 0.01, upper, true));
      expect_solved(Batch<double>::constant(300, 1, diagonal, upper));
      expect_solved(Batch<double>::constant(300, 1, diagonal, upper), Way::strided_in_place);
    }
  }
}

TEST_P(TridiagonalStability, SolvesLongSystemsWhosePiecesAreSingular) {
  for (const double diagonal : {0.0, 1e-300, 1e-17}) {
    Batch<double> batch = Batch<double>::constant(50'000, 1, diagonal, 1);
    std::mt19937 random(1);
    for (Index row = 1; row < batch.rows; ++row)
      batch.lower[row] = batch.upper[row - 1] = random() % 2 == 0 ? 1 : -1;
    expect_solved(batch);
  }
}

TEST_P(TridiagonalStability, TakesEntriesNearUnderflowAndOverflow) {
  for_each_scalar([&]<class T>(T) {
    using Limits = std::numeric_limits<Real<T>>;
    for (const Real<T> scale :
         {Limits::min() / Limits::epsilon() / 4, Limits::max() * Limits::epsilon(),
          Limits::min() * 8, Limits::max() / 64}) {
      for (const auto& [rows, shift] : {std::pair{10, 0.0}, {700, 4.0}, {700, 0.0}}) {
        Batch<T> batch = Batch<T>::random(rows, 1, shift);
        for (Line<T>* band : {&batch.lower, &batch.diagonal, &batch.upper, &batch.b}) {
          for (T& value : *band) value *= scale;
        }
        expect_solved(batch);
      }
    }
  });
}

// As LAPACK's tests make them: a condition of up to 0.1/ε.
TEST_P(TridiagonalStability, SolvesMatricesThatAreNearlySingular) {
  for (const Index rows : {5, 50, 3000}) {
    for (const double condition : {2.0, 3e7, 9e14}) {
      Batch<double> batch = Batch<double>::random(rows, 1, 4);
      for (Index row = 0; row < rows; ++row) {
        const double scale =
            std::pow(condition, -static_cast<double>(row * 7 % rows) / static_cast<double>(rows));
        batch.diagonal[row] *= scale;
        batch.lower[(row + 1) % rows] *= scale;
        batch.upper[(row + rows - 1) % rows] *= scale;
      }
      expect_solved(batch);
      expect_solved(batch, Way::strided_in_place);
      Batch<double> floating = Batch<double>::constant(rows, -1, 2, -1);
      floating.diagonal.front() = 1 + 1 / condition;
      floating.diagonal.back() = 1;
      expect_solved(floating);
    }
  }
}

TEST_P(TridiagonalStability, AgreesWithLapack) {
  for (const double shift : {0.0, 1.0, 4.0}) {
    const Batch<double> batch = Batch<double>::random(9001, 1, shift);
    const Line<double> expected = by_lapack(batch);
    ASSERT_FALSE(expected.empty());
    EXPECT_LT(
        relative_distance(vector(answer(batch).x), Line<Exact>(expected.begin(), expected.end())),
        shift == 4 ? 1e-15 : 1e-10);
  }
}

TEST_P(TridiagonalStability, DoesNotMindTheScalesOfRows) {
  for (const double shift : {0.0, 4.0}) {
    const Batch<double> plain = Batch<double>::random(3001, 1, shift);
    Batch<double> scaled = plain;
    for (Line<double>* band : {&scaled.lower, &scaled.diagonal, &scaled.upper, &scaled.b}) {
      for (Index row = 0; row < plain.rows; ++row)
        (*band)[row] = std::ldexp((*band)[row], static_cast<int>(row * 37 % 801) - 400);
    }
    EXPECT_LT(plain.worst_error(answer(scaled).x), 30);
  }
}

TEST_P(TridiagonalStability, DoesNotMindTheScalesOfColumns) {
  for (const auto& [rows, shift] :
       {std::pair<Index, double>{50, 4}, {1001, 4}, {1001, 0}, {40'001, 4}}) {
    const Batch<double> plain = Batch<double>::random(rows, 1, shift);
    const std::vector<std::function<Index(Index)>> powers{
        [&](Index column) { return column == plain.rows / 3 ? 46 : 0; },
        [&](Index column) { return column == plain.rows / 2 ? 20 : 0; },
        [](Index column) { return column * 37 % 21 - 10; },
        [&](Index column) { return 250 * column / plain.rows; }};
    for (const auto& power : powers) {
      Batch<double> scaled = plain;
      const auto scale = [&](double& value, Index column) {
        value = std::ldexp(value, static_cast<int>(power(column)));
      };
      for (Index row = 0; row < rows; ++row) {
        scale(scaled.lower[row], row - 1);
        scale(scaled.diagonal[row], row);
        scale(scaled.upper[row], row + 1);
      }
      Line<double> x = answer(scaled).x;
      for (Index row = 0; row < rows; ++row) scale(x[row], row);
      EXPECT_LT(plain.worst_error(x), 30) << rows << " rows, pattern " << &power - powers.data();
    }
  }
}

TEST_P(TridiagonalStability, GivesTheSameBitsOnAnyThreads) {
  const Batch<double> batch = Batch<double>::random(100'003, 1, 1.5);
  const Line<double> first = answer(batch).x;
  EXPECT_TRUE(answer(batch).x == first);
  if (place() != on_host) return;
  for (const int threads : {1, 3}) {
    const TridiagonalOptions options{.device = Device::cpu,
                                     .context = Context({.threads = threads})};
    EXPECT_TRUE(values_of(solve_tridiagonal(batch.lower, batch.diagonal, batch.upper, batch.b,
                                            options)) == first);
  }
}

}  // namespace
}  // namespace spillway::test
