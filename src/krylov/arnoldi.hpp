#pragma once

#include "krylov/control.hpp"

namespace spillway::detail {

/// GMRES's scalars: the Hessenberg matrix, kept triangular by Givens rotations. Its arrays follow
/// it in memory, since their length depends on the restart.
template <class V>
struct ArnoldiState : Control {
  using W = Wide<V>;

  struct Column {
    /// 1/‖u‖ of this basis vector, which is stored unnormalised; 0 if it is zero.
    double scale;
    double cosine;
    W sine;
    /// The rotated right-hand side.
    W rhs;
    /// This vector's share in the next combination of the basis.
    W share;
  };

  int restart = 0;
  /// The columns completed since the last restart.
  int columns = 0;
  /// Whether the new vector must be orthogonalised once more.
  bool repeats = false;
  double norm_before = 0;
  double matrix_norm = 0;

  static Index extra_bytes(Index restart) {
    return (restart + 1) * Index{sizeof(Column)} + restart * (restart + 1) / 2 * Index{sizeof(W)};
  }
  SPILLWAY_KERNEL Column& operator[](int index) {
    return reinterpret_cast<Column*>(this + 1)[index];
  }
  SPILLWAY_KERNEL const Column& operator[](int index) const {
    return reinterpret_cast<const Column*>(this + 1)[index];
  }
  /// Rows 0 to `column` of the triangle's column.
  SPILLWAY_KERNEL W* triangle(int column) {
    return reinterpret_cast<W*>(&(*this)[restart + 1]) + column * (column + 1) / 2;
  }

  SPILLWAY_KERNEL void begin_cycle(double norm) {
    columns = 0;
    repeats = false;
    (*this)[0].scale = 1 / norm;
    (*this)[0].rhs = norm;
  }

  /// Rotates the newest column, whose last entry is the new vector's `norm`, and ends an iteration.
  SPILLWAY_KERNEL void close_column(double norm) {
    W* entries = triangle(columns);
    W carried = entries[0];
    for (int row = 0; row < columns; ++row) {
      const Column& rotation = (*this)[row];
      const W below = entries[row + 1];
      entries[row] = rotation.cosine * carried + rotation.sine * below;
      carried = rotation.cosine * below - conjugate(rotation.sine) * carried;
    }
    const double size = magnitude(carried);
    const double pivot = std::hypot(size, norm);
    matrix_norm = std::fmax(matrix_norm, norm_before);
    if (!(pivot > 4 * epsilon_of<V> * matrix_norm)) {
      halt(std::isfinite(pivot + matrix_norm) ? Stop::singular : Stop::breakdown);
      return;
    }
    const W phase = size > 0 ? carried / size : W(1);
    Column& last = (*this)[columns];
    Column& next = (*this)[columns + 1];
    last.cosine = size / pivot;
    last.sine = phase * (norm / pivot);
    entries[columns] = phase * pivot;
    next.scale = norm > 0 ? 1 / norm : 0;
    next.rhs = -conjugate(last.sine) * last.rhs;
    last.rhs = last.cosine * last.rhs;
    ++columns;
    record(magnitude(next.rhs));
    if (halted == 0 && columns == restart) halt(Stop::restart);
  }

  /// Sets the shares that give the correction of least residual.
  void share_for_correction() {
    for (int row = 0; row < columns; ++row) (*this)[row].share = (*this)[row].rhs;
    for (int column = columns - 1; column >= 0; --column) {
      const W* entries = triangle(column);
      const W weight = (*this)[column].share / entries[column];
      for (int row = 0; row < column; ++row) (*this)[row].share -= entries[row] * weight;
      (*this)[column].share = weight * (*this)[column].scale;
    }
  }

  /// Sets the shares that give the residual, by undoing the rotations.
  void share_for_residual() {
    W carried = (*this)[columns].rhs;
    for (int row = columns; row > 0; --row) {
      const Column& rotation = (*this)[row - 1];
      (*this)[row].share = rotation.cosine * carried * (*this)[row].scale;
      carried = -rotation.sine * carried;
    }
    (*this)[0].share = carried * (*this)[0].scale;
  }
};

}  // namespace spillway::detail
