#include "ilu/matching.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "support/devices.hpp"

namespace spillway::test {
namespace {

using detail::ilu::log_of_zero;
using Table = std::vector<std::vector<int>>;

Index total_size(const Table& sizes, const std::vector<int>& row_of_column) {
  Index total = 0;
  for (std::size_t column = 0; column < sizes.size(); ++column) {
    total += sizes[row_of_column[column]][column];
  }
  return total;
}

struct Matched {
  std::vector<int> row_of_column, row_scales, column_scales;

  explicit Matched(const Table& table) : row_scales(table.size()), column_scales(table.size()) {
    const Index rows = std::ssize(table);
    std::vector<Index> offsets{0};
    std::vector<int> columns;
    std::vector<int> sizes;
    for (const std::vector<int>& row : table) {
      for (int column = 0; column < rows; ++column) columns.push_back(column);
      sizes.insert(sizes.end(), row.begin(), row.end());
      offsets.push_back(std::ssize(sizes));
    }
    const Context context;
    detail::Layout layout;
    const detail::ilu::Matching matching(layout, rows);
    const detail::Arena arena(context.runtime(), layout);
    const int* found = matching.find({rows, offsets.data(), columns.data(), sizes.data()},
                                     row_scales.data(), column_scales.data());
    row_of_column.assign(found, found + rows);
  }
};

Table random_table(int rows, unsigned percent_zero, std::mt19937& random) {
  Table sizes(rows, std::vector<int>(rows));
  for (std::vector<int>& row : sizes) {
    for (int& size : row) {
      size = random() % 100 < percent_zero ? log_of_zero : -static_cast<int>(random() % 50);
    }
  }
  return sizes;
}

TEST(Matching, FindsTheBestOfAllPermutationsOrAnyWhereAllMeetAZero) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Table sizes = random_table(1 + trial % 6, trial % 70, random);
    std::vector<int> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    const Matched matched(sizes);
    ASSERT_TRUE(std::ranges::is_permutation(matched.row_of_column, order));
    Index best = total_size(sizes, order);
    while (std::ranges::next_permutation(order).found) {
      best = std::max(best, total_size(sizes, order));
    }
    if (best > log_of_zero) {
      EXPECT_EQ(total_size(sizes, matched.row_of_column), best) << trial;
    }
  }
}

// That also proves the choice the best.
TEST(Matching, ScalesTheChosenEntriesToOneAndNoneAbove) {
  const int rows = 150;
  std::mt19937 random(2);
  const Table sizes = random_table(rows, 90, random);
  const Matched matched(sizes);
  for (int column = 0; column < rows; ++column) {
    for (int row = 0; row < rows; ++row) {
      const int size = sizes[row][column] + matched.row_scales[row] + matched.column_scales[column];
      ASSERT_TRUE(row == matched.row_of_column[column] ? size == 0 : size <= 0) << size;
    }
  }
}

TEST(Matching, ScalesNoEntryAboveOneWhereAllPermutationsMeetAZero) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const int rows = 20 + trial % 60;
    Table sizes = random_table(rows, 100 - (2 + trial % 3) * 100 / rows, random);
    for (std::vector<int>& row : sizes) row[trial % rows] = log_of_zero;
    const Matched matched(sizes);
    std::vector<int> order(rows);
    std::iota(order.begin(), order.end(), 0);
    ASSERT_TRUE(std::ranges::is_permutation(matched.row_of_column, order)) << trial;
    for (int column = 0; column < rows; ++column) {
      for (int row = 0; row < rows; ++row) {
        if (sizes[row][column] == log_of_zero) continue;
        const int size =
            sizes[row][column] + matched.row_scales[row] + matched.column_scales[column];
        ASSERT_TRUE(row == matched.row_of_column[column] ? size == 0 : size <= 0) << trial;
      }
    }
  }
}

}  // namespace
}  // namespace spillway::test
