#pragma once

#include <utility>

#include "spillway/vector.hpp"

// Small kernels run through the launch patterns, apart from the tests so that nvcc need not
// compile GoogleTest.
namespace spillway::test {

/// Sets each element to its index with `for_each`.
void count_up(const Context& context, View<std::int64_t> values);
/// The sum and the greatest element, by `reduce`.
std::pair<Index, Index> sum_and_greatest(const Context& context, View<const std::int64_t> values);
/// Adds its row to each element with `map`, and returns the sum of the results.
double add_rows(const Context& context, View<double> values);

}  // namespace spillway::test
