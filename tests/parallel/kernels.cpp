#include "parallel/kernels.hpp"

#include "parallel/for_each.hpp"
#include "parallel/map.hpp"

namespace spillway::test {
namespace {

struct CountUp {
  std::int64_t* values;
  SPILLWAY_KERNEL void operator()(Index i) const { values[i] = i; }
};

struct SumAndGreatest {
  struct Totals {
    Index sum = 0;
    Index greatest = -1;
    SPILLWAY_KERNEL void merge(const Totals& other) {
      sum += other.sum;
      greatest = std::max(greatest, other.greatest);
    }
  };
  const std::int64_t* values;
  SPILLWAY_KERNEL void operator()(Index i, Totals& totals) const {
    totals.merge({values[i], values[i]});
  }
};

struct AddRow {
  struct Totals {
    double sum;
  };
  SPILLWAY_KERNEL Totals operator()(Index row, double& value) const {
    value += static_cast<double>(row);
    return {value};
  }
};

}  // namespace

void count_up(const Context& context, View<std::int64_t> values) {
  detail::for_each(context.runtime(), values.place(), {0, values.size()}, CountUp{values.data()});
}

std::pair<Index, Index> sum_and_greatest(const Context& context, View<const std::int64_t> values) {
  const auto totals = detail::reduce(context.runtime(), values.place(), {0, values.size()},
                                     SumAndGreatest{values.data()});
  return {totals.sum, totals.greatest};
}

double add_rows(const Context& context, View<double> values) {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  const Range rows{0, values.size()};
  Layout layout;
  Executor executor(context.runtime(), {{values.place(), rows, rows, {}}});
  executor.declare_sums(layout);
  const auto vector =
      layout.vector<double>("values", executor.partition(), Halo::without, Lifetime::given);
  const Arena arena(context.runtime(), layout);
  executor.start();
  vector.front().load(context.runtime(), values);
  return map(executor, AddRow{}, RowNumber{}, update(vector)).sum;
}

}  // namespace spillway::test
