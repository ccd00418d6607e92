#pragma once

#include <cstring>
#include <random>

#include "support/systems.hpp"

namespace spillway::test {

template <class T>
using Line = std::vector<T>;

/// Systems of equal length, one after the other.
template <class T>
struct Batch {
  Index rows;
  Index systems = 1;
  bool periodic = false;
  Line<T> lower{}, diagonal{}, upper{}, b{};

  /// With entries in (−1, 1), and `shift` added to the diagonal.
  static Batch random(Index rows, Index systems, double shift, bool periodic = false) {
    Batch batch{rows, systems, periodic};
    std::uint64_t seed = 4 * rows;
    for (Line<T>* band : {&batch.lower, &batch.diagonal, &batch.upper, &batch.b})
      *band = values_of(gallery::random_vector<T>(rows * systems, ++seed));
    for (T& value : batch.diagonal) value += static_cast<Real<T>>(shift);
    return batch;
  }

  static Batch constant(Index rows, T lower, T diagonal, T upper, bool periodic = false) {
    return {rows,
            1,
            periodic,
            Line<T>(rows, lower),
            Line<T>(rows, diagonal),
            Line<T>(rows, upper),
            values_of(gallery::random_vector<T>(rows, 1))};
  }

  /// LAPACK's measure ‖b − Ax‖/(‖A‖‖x‖ε) for one system, in the stricter norm of the largest
  /// element.
  [[nodiscard]] double error(const Line<T>& x, Index system) const {
    using Wide = std::conditional_t<is_complex<T>, Exact, long double>;
    const auto size = [](Wide value) {
      return std::abs(std::real(value)) + std::abs(std::imag(value));
    };
    long double residual = 0;
    long double matrix_norm = 0;
    long double x_norm = 0;
    const Index first = system * rows;
    for (Index row = 0; row < rows; ++row) {
      const Index at = first + row;
      const Wide below = periodic || row > 0 ? lower[at] : T{};
      const Wide above = periodic || row + 1 < rows ? upper[at] : T{};
      const long double own =
          size(Wide(b[at]) - below * Wide(x[first + (row + rows - 1) % rows]) -
               Wide(diagonal[at]) * Wide(x[at]) - above * Wide(x[first + (row + 1) % rows]));
      if (!std::isfinite(own)) return std::numeric_limits<double>::infinity();
      residual = std::max(residual, own);
      matrix_norm = std::max(matrix_norm, size(below) + size(diagonal[at]) + size(above));
      x_norm = std::max(x_norm, size(x[at]));
    }
    return residual == 0 ? 0
                         : static_cast<double>(residual / matrix_norm / x_norm * 2 /
                                               std::numeric_limits<Real<T>>::epsilon());
  }

  [[nodiscard]] double worst_error(const Line<T>& x) const {
    double worst = 0;
    for (Index system = 0; system < systems; ++system) worst = std::max(worst, error(x, system));
    return worst;
  }
};

template <class T>
Line<T> transposed(const Line<T>& values, Index lines, Index length) {
  Line<T> result(values.size());
  for (Index at = 0; at < lines * length; ++at)
    result[at % length * lines + at / length] = values[at];
  return result;
}

template <class T>
struct Answer {
  Line<T> x;
  std::vector<TridiagonalFault> faults;
};

enum class Way : std::uint8_t { strided, interleaved, strided_in_place, interleaved_in_place };
inline constexpr std::array all_ways{Way::strided, Way::interleaved, Way::strided_in_place,
                                     Way::interleaved_in_place};

class WithBatches : public WithSystems {
 protected:
  [[nodiscard]] TridiagonalOptions placed(TridiagonalOptions options = {}) const {
    options.device = here().device;
    options.context = context();
    return options;
  }

  /// It also checks that the inputs are untouched.
  template <class T>
  [[nodiscard]] Answer<T> answer(const Batch<T>& batch, Way way = Way::strided) const {
    const bool interleaved = way == Way::interleaved || way == Way::interleaved_in_place;
    const bool in_place = way == Way::strided_in_place || way == Way::interleaved_in_place;
    const auto laid_out = [&](const Line<T>& band) {
      return interleaved ? transposed(band, batch.systems, batch.rows) : band;
    };
    const std::array given{laid_out(batch.lower), laid_out(batch.diagonal), laid_out(batch.upper),
                           laid_out(batch.b)};
    const std::array arrays{vector(given[0]), vector(given[1]), vector(given[2]), vector(given[3])};
    Vector<T> x = in_place ? arrays[3] : vector(Line<T>(batch.b.size(), 77));
    const Axes extents =
        interleaved ? Axes{batch.rows, batch.systems} : Axes{batch.systems, batch.rows};
    Answer<T> result;
    try {
      solve_tridiagonal({arrays[0], extents}, {arrays[1], extents}, {arrays[2], extents},
                        Strided(in_place ? std::as_const(x) : arrays[3], extents), {x, extents},
                        placed({.axis = interleaved ? 0 : 1, .periodic = batch.periodic}));
    } catch (const TridiagonalNotSolved& failure) {
      result.faults = failure.faults();
    }
    for (std::size_t band = 0; band < given.size(); ++band) {
      const Line<T> after = values_of(arrays[band]);
      EXPECT_TRUE(after.empty() ||
                  std::memcmp(after.data(), given[band].data(), after.size() * sizeof(T)) == 0);
    }
    result.x = interleaved ? transposed(values_of(x), batch.rows, batch.systems) : values_of(x);
    return result;
  }

  template <class T>
  void expect_solved(const Batch<T>& batch, Way way = Way::strided) const {
    SCOPED_TRACE(testing::Message()
                 << batch.rows << " x " << batch.systems << (batch.periodic ? ", periodic" : "")
                 << ", way " << static_cast<int>(way));
    const Answer<T> found = answer(batch, way);
    ASSERT_TRUE(found.faults.empty())
        << found.faults.front().cause << " in row " << found.faults.front().row;
    EXPECT_LT(batch.worst_error(found.x), 30);
  }
};

}  // namespace spillway::test
