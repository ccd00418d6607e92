#include "direct/host_rows.hpp"

#include <unordered_map>

#include "matrix/views.hpp"

namespace spillway::detail {
namespace {

// Calls `visit(column, value)` for the entries of a row that are not zero.
template <Scalar T, class Rows, class Visit>
void for_each_nonzero(const Rows& rows, Index row, const Visit& visit) {
  rows.for_each_entry(row, [&](Index column, Number<T> value) {
    if (value == Number<T>{}) return;
    if constexpr (is_complex<T>) {
      visit(static_cast<int>(column), Double<T>(real_part(value), imaginary_part(value)));
    } else {
      visit(static_cast<int>(column), double{value});
    }
  });
}

}  // namespace

template <Scalar T>
Matrix<T> on_the_host(const Matrix<T>& matrix, const Context& context) {
  if (matrix.place() != on_gpu) return matrix;
  if (const auto* csr = std::get_if<Csr<T>>(&matrix.form())) return csr->to(on_host, context);
  return std::get<Stencil<T>>(matrix.form()).to(on_host, context);
}

template <Scalar T>
HostRows<Double<T>> gather_rows(const Matrix<T>& matrix, Index entries) {
  HostRows<Double<T>> result;
  result.offsets.reserve(matrix.rows() + 1);
  result.columns.reserve(entries);
  result.values.reserve(entries);
  std::vector<int> last_entry(matrix.rows(), -1);
  visit_rows(matrix, [&](const auto& rows) {
    for (Index row = 0; row < matrix.rows(); ++row) {
      for_each_nonzero<T>(rows, row, [&](int column, Double<T> value) {
        if (last_entry[column] >= result.offsets.back()) {
          result.values[last_entry[column]] += value;
          return;
        }
        last_entry[column] = static_cast<int>(result.columns.size());
        result.columns.push_back(column);
        result.values.push_back(value);
      });
      result.offsets.push_back(static_cast<int>(result.columns.size()));
    }
  });
  return result;
}

template <Scalar T>
Graph gather_neighbourhood(const Matrix<T>& matrix, int count) {
  Graph graph;
  std::vector<int> members;
  std::unordered_map<int, int> numbers(count);
  std::vector<int> last_row(count, -1);
  const auto admit = [&](int unknown) {
    if (std::ssize(members) < count && numbers.try_emplace(unknown, members.size()).second) {
      members.push_back(unknown);
    }
  };
  visit_rows(matrix, [&](const auto& rows) {
    int seed = 0;
    for (int row = 0; row < count; ++row) {
      while (row == std::ssize(members)) admit(seed++);
      for_each_nonzero<T>(rows, members[row], [&](int column, Double<T> /*value*/) {
        admit(column);
        const auto found = numbers.find(column);
        if (found != numbers.end() && std::exchange(last_row[found->second], row) != row) {
          graph.columns.push_back(found->second);
        }
      });
      graph.offsets.push_back(static_cast<int>(graph.columns.size()));
    }
  });
  return graph;
}

template <class W>
HostRows<W> reordered(const HostRows<W>& rows, std::span<const int> order) {
  const std::vector<int> position = positions_in(order);
  HostRows<W> result;
  result.offsets.reserve(rows.offsets.size());
  result.columns.resize(rows.entries());
  result.values.resize(rows.entries());
  int next = 0;
  for (const int row : order) {
    for (int entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry, ++next) {
      result.columns[next] = position[rows.columns[entry]];
      result.values[next] = rows.values[entry];
    }
    result.offsets.push_back(next);
  }
  return result;
}

std::vector<int> positions_in(std::span<const int> order) {
  std::vector<int> position(order.size());
  for (int k = 0; k < std::ssize(order); ++k) position[order[k]] = k;
  return position;
}

template HostRows<double> reordered(const HostRows<double>&, std::span<const int>);
template HostRows<std::complex<double>> reordered(const HostRows<std::complex<double>>&,
                                                  std::span<const int>);

#define SPILLWAY_INSTANTIATE(T)                                      \
  template Matrix<T> on_the_host(const Matrix<T>&, const Context&);  \
  template HostRows<Double<T>> gather_rows(const Matrix<T>&, Index); \
  template Graph gather_neighbourhood(const Matrix<T>&, int);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
