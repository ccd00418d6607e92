#pragma once

#include "amg/workshop.hpp"
#include "matrix/placed_matrix.hpp"
#include "parallel/sparse_rows.hpp"

namespace spillway::detail {

/// A matrix of any kind as real `SparseRows`. Real CSR with 32-bit indices serves as it is. Of a
/// complex matrix it takes the real part, once turned so that this stands for the imaginary one
/// too.
template <Scalar T>
class RealRows {
 public:
  RealRows(Layout& layout, const PlacedMatrix<T>& matrix);

  [[nodiscard]] Index most_entries() const { return most_entries_; }
  [[nodiscard]] Index scratch_bytes() const;
  /// Call once the matrix is loaded. Values that are copied are scratch.
  [[nodiscard]] SparseRows load(Workshop& shop) const;
  /// Empty unless the matrix is a real, constant star.
  [[nodiscard]] std::optional<Star<double>> star() const;

 private:
  const PlacedMatrix<T>& matrix_;
  Index most_entries_;
  /// Empty unless the matrix is copied.
  Buffer<std::int32_t> columns_;
};

}  // namespace spillway::detail
