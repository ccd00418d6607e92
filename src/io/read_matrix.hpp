#pragma once

#include "io/entries.hpp"
#include "spillway/sparse.hpp"

namespace spillway::detail {

/// The rest of a Matrix Market file whose header has been read.
template <Scalar T>
[[nodiscard]] Csr<T> read_matrix_body(Reader& reader, const Table& table);

}  // namespace spillway::detail
