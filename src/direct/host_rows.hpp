#pragma once

#include <complex>
#include <span>
#include <type_traits>
#include <vector>

#include "spillway/matrix.hpp"

// A matrix as the direct solver holds it: on the host, in double precision, with 32-bit indices.
namespace spillway::detail {

template <Scalar T>
using Double = std::conditional_t<is_complex<T>, std::complex<double>, double>;

/// Where a square matrix's entries are. A row's columns are in no order, and none comes twice.
struct Graph {
  std::vector<int> offsets{0};
  std::vector<int> columns;

  [[nodiscard]] int size() const { return static_cast<int>(offsets.size()) - 1; }
  [[nodiscard]] Index entries() const { return offsets.back(); }
  [[nodiscard]] std::span<const int> row(int i) const {
    return {columns.data() + offsets[i], columns.data() + offsets[i + 1]};
  }
};

template <class W>
struct HostRows : Graph {
  std::vector<W> values;
};

/// `matrix` itself if the host can read it, else a copy.
template <Scalar T>
[[nodiscard]] Matrix<T> on_the_host(const Matrix<T>& matrix, const Context& context);

/// The nonzero entries of a matrix on the host, with repeated ones added. It stores at most
/// `entries`.
template <Scalar T>
[[nodiscard]] HostRows<Double<T>> gather_rows(const Matrix<T>& matrix, Index entries);

/// The entries among `count` unknowns that lie close together in the matrix's graph.
template <Scalar T>
[[nodiscard]] Graph gather_neighbourhood(const Matrix<T>& matrix, int count);

/// Unknown `order[k]` becomes unknown k, in rows and in columns.
template <class W>
[[nodiscard]] HostRows<W> reordered(const HostRows<W>& rows, std::span<const int> order);

/// Where each unknown stands in `order`.
[[nodiscard]] std::vector<int> positions_in(std::span<const int> order);

}  // namespace spillway::detail
