#include "tridiagonal/batches.hpp"

namespace spillway::test {
namespace {

class TridiagonalArrays : public WithBatches {};
SPILLWAY_ON_EVERY_DEVICE(TridiagonalArrays);

TEST_P(TridiagonalArrays, MayHoldNothing) {
  const Vector<double> none = vector(Line<double>());
  const Vector<double> five = random_vector(5);
  EXPECT_EQ(solve_tridiagonal(none, none, none, none, placed()).size(), 0);
  EXPECT_EQ(solve_tridiagonal(five, five, five, Strided(none, {0, 5}), placed()).size(), 0);
}

TEST_P(TridiagonalArrays, ShareOneRowAmongSeveralRightHandSides) {
  const Vector<double> none = vector(Line<double>());
  const Vector<double> b = vector<double>({4, -16, 2});
  expect_near(solve_tridiagonal(none, vector<double>({8}), none, Strided(b, {3, 1}), placed()),
              {0.5, -2, 0.25}, 0);
  expect_near(b, {4, -16, 2}, 0);
}

// The bands are one short, shared along one axis, and laid out backwards; x has gaps.
TEST_P(TridiagonalArrays, RunAlongAnyAxisWithAnyStrides) {
  const Axes extents{9, 140, 3, 11};
  const Index size = Index{9} * 140 * 3 * 11;
  const Axes strides{4620, 33, 11, 1};
  const Vector<double> b = random_vector(size, 1);
  const Vector<double> sides = random_vector(size, 2);
  const Vector<double> diagonal = random_vector(size, 3);
  for (int axis = 0; axis < 4; ++axis) {
    const int shared = (axis + 1) % 4;
    Axes short_extents = extents;
    --short_extents[axis];
    short_extents[shared] = 1;
    const Axes backwards{-4620, -33, -11, -1};
    const Axes by_columns{2, 18, 2520, 7560};
    Vector<double> x(2 * size, 5.0, place(), context());
    solve_tridiagonal({sides.data(), short_extents, strides, place()}, {diagonal, extents},
                      {sides.data() + size - 1, short_extents, backwards, place()},
                      Strided(b, extents), {x.data(), extents, by_columns, place()},
                      placed({.axis = axis - 4 * (axis % 2)}));

    const std::array host{values_of(sides), values_of(diagonal), values_of(b), values_of(x)};
    Batch<double> batch{extents[axis], size / extents[axis]};
    Line<double> found;
    for (Index first = 0; first < size; ++first) {
      for (Index row = 0; row < batch.rows && first / strides[axis] % batch.rows == 0; ++row) {
        const Index at = first + row * strides[axis];
        const Index side = at - at / strides[shared] % extents[shared] * strides[shared];
        batch.lower.push_back(row > 0 ? host[0][side - strides[axis]] : 0);
        batch.upper.push_back(host[0][size - 1 - side]);
        batch.diagonal.push_back(host[1][at]);
        batch.b.push_back(host[2][at]);
        Index target = 0;
        for (int other = 0; other < 4; ++other)
          target += at / strides[other] % extents[other] * by_columns[other];
        found.push_back(host[3][target]);
        ASSERT_EQ(host[3][target + 1], 5);
      }
    }
    EXPECT_LT(batch.worst_error(found), 30) << "axis " << axis;
  }
}

TEST_P(TridiagonalArrays, NumberSystemsAsCDoesWhateverTheLayout) {
  Line<double> diagonal(Index{4} * 6 * 5, 1);
  diagonal[3 + 4 * (2 + 6 * 1)] = 0;
  const Vector<double> placed_diagonal = vector(diagonal);
  const Vector<double> zero = vector<double>({0});
  Vector<double> x = random_vector(120);
  const Strided<const double> sides(zero.data(), {6}, {0}, place());
  const Strided<double> in_place(x.data(), {4, 6, 5}, {1, 4, 24}, place());
  EXPECT_THAT(
      [&] {
        solve_tridiagonal(sides, {placed_diagonal.data(), {4, 6, 5}, {1, 4, 24}, place()}, sides,
                          in_place, in_place, placed({.axis = 1}));
      },
      throws_with<TridiagonalNotSolved>(
          "19 of 20 systems were solved. System 16 was not: in row 2 "));
}

TEST_P(TridiagonalArrays, AreCopiedToTheDeviceThatIsAskedFor) {
  const Batch<double> batch = Batch<double>::random(777, 1, 0);
  EXPECT_LT(batch.worst_error(values_of(solve_tridiagonal(batch.lower, vector(batch.diagonal),
                                                          batch.upper, batch.b, placed()))),
            30);
  Line<double> in_place = batch.b;
  solve_tridiagonal(View(batch.lower.data() + 1, 776), batch.diagonal, batch.upper, in_place,
                    in_place, placed());
  EXPECT_LT(batch.worst_error(in_place), 30);
  const Vector<double> x =
      solve_tridiagonal(batch.lower, batch.diagonal, batch.upper, vector(batch.b),
                        {.device = Device::cpu, .context = context()});
  EXPECT_EQ(x.place(), place());
  EXPECT_LT(batch.worst_error(values_of(x)), 30);
}

TEST_P(TridiagonalArrays, KeepTheGapsOfAnXOnTheOtherDevice) {
  const Batch<double> batch = Batch<double>::random(600, 1, 0);
  Line<double> table(1200, 5);
  solve_tridiagonal(batch.lower, batch.diagonal, batch.upper, batch.b,
                    {table.data() + 1199, {600}, {-2}}, placed());
  Line<double> x;
  for (Index at = 1199; at > 0; at -= 2) x.push_back(table[at]);
  EXPECT_LT(batch.worst_error(x), 30);
  EXPECT_EQ(std::ranges::count(table, 5), 600);
}

TEST(TridiagonalOnAFullCard, GoesToTheHost) {
  const Simulation simulation(Index{1} << 20);
  const Batch<double> batch = Batch<double>::random(50'000, 1, 0);
  const Vector<double> b(batch.b, on_gpu, simulation.context);
  const Vector<double> x = solve_tridiagonal(batch.lower, batch.diagonal, batch.upper, b,
                                             {.context = simulation.context});
  EXPECT_LT(batch.worst_error(values_of(x)), 30);
}

TEST_P(TridiagonalArrays, MayShareTheirDiagonalInFactors) {
  const Vector<double> sides = random_vector(12);
  const Vector<double> diagonal(4, 3.0, place(), context());
  const Vector<double> b = random_vector(12, 2);
  const Strided batch(sides, {3, 4});
  const Strided lines(b, {3, 4});
  EXPECT_EQ(values_of(TridiagonalFactors(batch, diagonal, batch, placed()).solve(lines)),
            values_of(solve_tridiagonal(batch, diagonal, batch, lines, placed())));
}

TEST_P(TridiagonalArrays, TakeWhatTheirPlanSays) {
  const Index rows = 200'001;
  const Vector<double> bands = random_vector(rows);
  Vector<double> x(rows, place(), context());
  const Plan plan = plan_tridiagonal(bands, bands, bands, bands, {.context = context()});
  EXPECT_EQ(plan.device, place() == on_gpu ? "gpu" : "cpu");
  const Index planned = place() == on_gpu ? plan.memory.gpu_bytes : plan.memory.host_bytes;
  EXPECT_LE(planned, 41 * rows);
  detail::Backend& backend = context().runtime().backend(place());
  backend.reset_peak();
  solve_tridiagonal(bands, bands, bands, bands, x, {.context = context()});
  EXPECT_EQ(backend.peak_bytes() - backend.live_bytes(), planned - 40 * rows);

  const TridiagonalOptions tight{.gpu_memory = "1MB", .context = context()};
  EXPECT_EQ(plan_tridiagonal(bands, bands, bands, bands, tight).device, "cpu");
  EXPECT_THAT(
      [&] {
        solve_tridiagonal(bands, bands, bands, bands, x,
                          placed({.gpu_memory = "1MB", .host_memory = "1MB"}));
      },
      throws_with<DoesNotFit>("1.00 MB is allowed"));
}

TEST_P(TridiagonalArrays, AreRefusedWithTheCause) {
  Vector<double> data = random_vector(60);
  const auto part = [&](Index first, const Axes& extents, const Axes& strides) {
    return Strided<double>(data.data() + first, extents, strides, place());
  };
  const auto line = [&](Index size) { return part(0, {size}, {1}); };
  const Strided<double> x = part(30, {5}, {1});
  const auto refuses = [&](const Strided<double>& sides, const Strided<double>& diagonal,
                           const Strided<double>& b, const Strided<double>& out,
                           const TridiagonalOptions& options, const std::string& text) {
    EXPECT_THAT([&] { solve_tridiagonal(sides, diagonal, sides, b, out, placed(options)); },
                throws_with<BadInput>(text));
  };
  refuses(line(5), line(4), line(5), x, {}, "diagonal is 4, but that of b is 5");
  refuses(line(3), line(5), line(5), x, {}, "lower is 3");
  refuses(line(4), line(5), line(5), x, {.periodic = true}, "periodic");
  refuses(line(4), line(4), line(4), x, {}, "x is 5");
  refuses(line(5), line(5), line(5), x, {.axis = 1}, "the axis is 1");
  refuses(line(5), line(5), line(-5), x, {}, "negative");
  refuses(line(5), part(0, {2, 5}, {5, 1}), part(0, {3, 5}, {5, 1}), part(30, {3, 5}, {5, 1}), {},
          "2 x 5");
  refuses(line(5), line(5), part(29, {5}, {1}), x, {}, "x may overlap b");
  refuses(line(5), x, line(5), x, {}, "x may overlap diagonal");
  refuses(line(5), line(5), line(5), part(30, {5}, {0}), {}, "one place");
  refuses(line(5), line(5), {nullptr, {5}, {1}, place()}, x, {}, "null");
  EXPECT_THAT([&] { Strided(data, {7, 9}); }, throws_with<BadInput>("needs 63 elements"));
  EXPECT_NO_THROW(solve_tridiagonal(part(0, {9}, {5}), part(1, {9}, {5}), part(2, {9}, {5}),
                                    part(3, {9}, {5}), part(4, {9}, {5}), placed()));
}

TEST_P(TridiagonalArrays, NeedNotOutliveTheirFactors) {
  for (const auto& [rows, periodic] :
       {std::pair<Index, bool>{1, false}, {50, false}, {51, true}, {5000, false}}) {
    Batch<double> batch = Batch<double>::random(rows, 1, 0, periodic);
    const TridiagonalFactors factors(vector(batch.lower), vector(batch.diagonal),
                                     vector(batch.upper),
                                     placed({.axis = 0, .periodic = periodic}));
    EXPECT_LT(batch.worst_error(values_of(factors.solve(vector(batch.b)))), 30);

    Vector<double> columns = random_vector(rows * 9);
    const Line<double> given = transposed(values_of(columns), rows, 9);
    factors.solve({columns, {rows, 9}}, {columns, {rows, 9}});
    const Line<double> found = transposed(values_of(columns), rows, 9);
    for (Index first = 0; first < rows * 9; first += rows) {
      batch.b.assign(given.begin() + first, given.begin() + first + rows);
      EXPECT_LT(batch.worst_error({found.begin() + first, found.begin() + first + rows}), 30);
    }
    batch.b.back() = std::nan("");
    EXPECT_THAT([&] { (void)factors.solve(vector(batch.b)); },
                throws_with<BadInput>("b holds NaN"));
  }
  const Vector<double> ones(2, 1.0, place(), context());
  EXPECT_THAT([&] { TridiagonalFactors(ones, ones, ones, placed()); },
              throws_with<NotSolved>("singular"));
}

}  // namespace
}  // namespace spillway::test
