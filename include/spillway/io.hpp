#pragma once

#include <filesystem>

#include "spillway/matrix.hpp"

/// Files. Readers throw `BadInput` naming the file, the line and the cause. Written numbers read
/// back exactly, and a written file appears whole or not at all.
namespace spillway {

/// Whether a matrix or vector file holds complex numbers. Reads only its start. A pipe can be
/// read just once, so it is left alone and taken to be real.
[[nodiscard]] bool holds_complex(const std::filesystem::path& path);

/// The same for a file that `read_vectors` is to read, where two columns of text may be two real
/// vectors.
[[nodiscard]] bool holds_complex_vectors(const std::filesystem::path& path);

/// How many columns a file that `read_vectors` is to read has. Reads only its start.
[[nodiscard]] Index count_columns(const std::filesystem::path& path);

/// Reads a Matrix Market file, plain or compressed, onto the host. Half-stored matrices are
/// mirrored, repeated entries added, and columns sorted.
template <Scalar T = double>
Csr<T> read_matrix(const std::filesystem::path& path, const Context& context = {});

/// Reads a vector onto the host from `.mtx`, `.npy`, or text with one number a line.
template <Scalar T = double>
Vector<T> read_vector(const std::filesystem::path& path, const Context& context = {});

/// Reads one or more vectors of `rows` elements, a column each, onto the host and lays them end to
/// end. Two columns of text are two vectors if T is real, and one if it is complex.
template <Scalar T = double>
Vector<T> read_vectors(const std::filesystem::path& path, Index rows, const Context& context = {});

/// Throws the `BadInput` that opening `path` for writing would, and changes nothing. Call it before
/// long work whose result goes there.
void check_writable(const std::filesystem::path& path);

namespace detail {
template <Scalar T>
void write_matrix(const std::filesystem::path& path, const Matrix<T>& matrix,
                  const Context& context);
}

/// Writes a matrix from any place as Matrix Market, compressed if the name asks for that.
template <MatrixLike M>
void write_matrix(const std::filesystem::path& path, const M& matrix, const Context& context = {}) {
  detail::write_matrix(path, detail::as_matrix(matrix, context), context);
}

/// Writes a vector from any place as `.mtx`, `.npy` or, for any other name, text.
template <Scalar T>
void write_vector(const std::filesystem::path& path, View<const T> values,
                  const Context& context = {});
template <Scalar T>
void write_vector(const std::filesystem::path& path, const Vector<T>& values) {
  write_vector(path, values.view(), values.context());
}
template <Scalar T>
void write_vector(const std::filesystem::path& path, View<T> values, const Context& context = {}) {
  write_vector(path, View<const T>(values), context);
}
template <Scalar T>
void write_vector(const std::filesystem::path& path, const std::vector<T>& values) {
  write_vector(path, View<const T>(values));
}

/// The same for vectors of `rows` elements that lie end to end, which become the file's columns.
template <Scalar T>
void write_vectors(const std::filesystem::path& path, View<const T> values, Index rows,
                   const Context& context = {});
template <Scalar T>
void write_vectors(const std::filesystem::path& path, const Vector<T>& values, Index rows) {
  write_vectors(path, values.view(), rows, values.context());
}

}  // namespace spillway
