#pragma once

#include <optional>
#include <string>

#include "ilu/matching.hpp"
#include "ilu/ordering.hpp"

namespace spillway::detail::ilu {

/// What the factorisation may assume, and must keep.
enum class Form : std::uint8_t {
  /// Hermitian, with a diagonal of one sign. The pivots must share it.
  definite,
  /// Hermitian, with pivots of either sign. Rows with small diagonals are deferred.
  indefinite,
  /// Each diagonal entry outweighs the rest of its row.
  dominant,
  /// Columns are permuted if some diagonal entry is small.
  general,
};

SPILLWAY_KERNEL bool is_hermitian(Form form) { return form <= Form::indefinite; }

/// An array where the factors lie, which the host reads or writes during set-up.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(Layout& layout, const std::string& name, Index count, Place place, Lifetime lifetime)
      : placed_(layout.buffer<T>(name, {0, count}, place, lifetime)),
        host_(place == on_host
                  ? placed_
                  : layout.buffer<T>("copy of " + name, {0, count}, on_host, Lifetime::setup)) {}

  [[nodiscard]] T* data() const { return placed_.data(); }
  [[nodiscard]] T* host() const { return host_.data(); }

  T* download(Runtime& runtime) const {
    if (host() != data()) runtime.copy(host(), on_host, data(), on_gpu, bytes());
    return host();
  }
  void upload(Runtime& runtime) const {
    if (host() != data()) runtime.copy(data(), on_gpu, host(), on_host, bytes());
  }

 private:
  [[nodiscard]] Index bytes() const { return placed_.range().size() * Index{sizeof(T)}; }

  Buffer<T> placed_;
  Buffer<T> host_;
};

/// Scales and renumbers the rows and columns of a matrix, and lays out its factors. Nothing here
/// depends on the scalar type.
class Arrangement {
 public:
  /// The matrix has room for `slots` entries.
  Arrangement(Layout& layout, Index rows, Index slots, Place place, Form form);

  /// For the caller to fill. It borrows the factors' columns, and their values as `sizes`.
  [[nodiscard]] Sketch sketch(LogSize* sizes) const {
    return {rows_, sketch_offsets_.data(), columns_.data(), sizes};
  }
  /// No scale will lie further than `widest_scale` from 0.
  void set_up(Runtime& runtime, const Sketch& sketch, LogSize widest_scale);

  [[nodiscard]] const Sequence& sequence() const { return sequence_; }
  [[nodiscard]] const Index* offsets() const { return offsets_.data(); }
  [[nodiscard]] Node* columns() const { return columns_.data(); }
  [[nodiscard]] const Node* row_numbers() const { return row_numbers_.data(); }
  [[nodiscard]] const Node* column_numbers() const {
    return is_matched_ ? column_numbers_.data() : row_numbers();
  }
  /// These two last only as long as set-up.
  [[nodiscard]] const LogSize* row_scales() const { return row_scales_.data(); }
  [[nodiscard]] const LogSize* column_scales() const {
    return is_hermitian(form_) ? row_scales() : column_scales_.data();
  }

 private:
  void equilibrate(Runtime& runtime, const Sketch& sketch) const;
  const Node* match(Runtime& runtime, const LogSize* sizes, Sketch host_sketch) const;

  Index rows_;
  Index slots_;
  Place place_;
  Form form_;
  Shared<Index> offsets_;
  Shared<Node> columns_;
  Shared<Node> row_numbers_;
  Shared<Node> column_numbers_;
  Shared<Index> sketch_offsets_;
  Shared<LogSize> row_scales_;
  Shared<LogSize> column_scales_;
  Shared<std::uint8_t> has_small_diagonal_;
  Buffer<LogSize> host_sizes_;
  Ordering ordering_;
  std::optional<Matching> matching_;
  Sequence sequence_;
  bool is_matched_ = false;
};

}  // namespace spillway::detail::ilu
