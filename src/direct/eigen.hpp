#pragma once

// Include this before any header of Eigen's.
//
// A program that links Spillway may have its own Eigen, of another version or built for other
// instructions. A namespace of our own keeps the linker from mixing the two.
#define Eigen spillway_eigen  // NOLINT(readability-identifier-naming)
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_DEBUG

#include <Eigen/SparseCore>

#include "direct/host_rows.hpp"

namespace spillway::detail {

template <class W>
using EigenMatrix = Eigen::SparseMatrix<W, Eigen::ColMajor, int>;
template <class W>
using EigenVector = Eigen::Map<Eigen::Matrix<W, Eigen::Dynamic, 1>>;

template <class W>
auto eigen_view(const HostRows<W>& rows) {
  return Eigen::Map<const Eigen::SparseMatrix<W, Eigen::RowMajor, int>>(
      rows.size(), rows.size(), rows.entries(), rows.offsets.data(), rows.columns.data(),
      rows.values.data());
}

/// A + shift·I by columns.
template <class W>
EigenMatrix<W> shifted(const HostRows<W>& rows, double shift) {
  EigenMatrix<W> matrix = eigen_view(rows);
  if (shift == 0) return matrix;
  EigenMatrix<W> identity(rows.size(), rows.size());
  identity.setIdentity();
  return matrix + shift * identity;
}

/// A by columns, with its last unknown tied to zero. Its entries are of size 1.
template <class W>
EigenMatrix<W> grounded(const HostRows<W>& rows) {
  EigenMatrix<W> matrix = eigen_view(rows);
  W& last = matrix.coeffRef(rows.size() - 1, rows.size() - 1);
  last += std::real(last) < 0 ? -1 : 1;
  matrix.makeCompressed();
  return matrix;
}

}  // namespace spillway::detail
