#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "matrix/analysis.hpp"
#include "parallel/csr_tiles.hpp"
#include "parallel/executor.hpp"

namespace spillway::detail {

/// All rows in one place.
template <Scalar T>
[[nodiscard]] Partition whole_partition(const Outline<T>& outline, Place place) {
  return {{place, {0, outline.rows}, {0, outline.columns}, {0, outline.entries}}};
}

/// A matrix ready to multiply: each segment's rows where they are computed, in their fastest form.
/// It is declared from an outline, and loaded once its buffers exist. product.hpp fuses steps
/// with it.
template <Scalar T>
class PlacedMatrix {
 public:
  using V = Number<T>;
  using Kernel =
      std::variant<Star<V>, StencilRows<V>, TiledCsr<V, std::int32_t>, TiledCsr<V, std::int64_t>>;
  using Entries = std::variant<StencilRows<V>, CsrRows<V, std::int32_t>, CsrRows<V, std::int64_t>>;

  /// With `balanced`, the methods see each row divided by its largest magnitude.
  PlacedMatrix(Layout& layout, Executor& executor, Outline<T> outline, bool balanced = false);

  /// `matrix` must fit the outline, and outlive this.
  void load(const Matrix<T>& matrix);

  /// y = A x.
  void apply(const SplitVector<T>& x, const SplitVector<T>& y) const;

  /// y = A x as the methods see it.
  void apply_for_method(const SplitVector<T>& x, const SplitVector<T>& y) const;

  /// While this is set, the methods see each product less its mean: they solve A x + μ·1 = b.
  /// It is for a matrix that `has_unknown_range`.
  void set_centred(bool centred) { centred_ = centred; }
  [[nodiscard]] bool centred() const { return centred_; }
  /// Takes the mean from y, and returns the norm of what is left.
  double centre(const SplitVector<T>& y) const;  // NOLINT(*-nodiscard): y is the result

  [[nodiscard]] bool balanced() const { return balanced_; }
  /// Each row's largest magnitude. Empty where all rows have the same.
  [[nodiscard]] const SplitVector<Real<T>>& row_scales() const { return row_scales_; }
  /// Whether computing a product again costs less than storing it and reading it back.
  [[nodiscard]] bool recomputes() const { return recomputes_; }
  /// Whether a step can run in the same pass as the product.
  [[nodiscard]] bool fuses() const { return fuses_ && !centred_; }
  [[nodiscard]] bool has_entries() const { return outline_.storage != Storage::user; }
  [[nodiscard]] const Outline<T>& outline() const { return outline_; }
  [[nodiscard]] Executor& executor() const { return executor_; }
  [[nodiscard]] const Kernel& kernel(std::size_t segment) const { return parts_[segment].kernel; }
  [[nodiscard]] const Entries& entries(std::size_t segment) const {
    return parts_[segment].entries;
  }

 private:
  // A buffer is empty where the caller's own array serves.
  struct Part {
    std::vector<Buffer<T>> weights;
    Buffer<std::byte> offsets;
    Buffer<std::byte> columns;
    Buffer<T> values;
    Buffer<CsrTile> tiles;
    Buffer<T> carries;
    Kernel kernel;
    Entries entries;
  };

  void declare_given(Layout& layout) const;
  void declare_csr(Layout& layout, const Segment& segment, Part& part) const;
  void declare_stencil(Layout& layout, const Segment& segment, Part& part);
  template <class I>
  void load_csr(const Csr<T>& csr, const Segment& segment, Part& part);
  void load_stencil(const Matrix<T>& matrix);
  void find_row_scales() const;

  Executor& executor_;
  Outline<T> outline_;
  Place source_;
  bool balanced_;
  bool recomputes_;
  bool fuses_ = false;
  bool centred_ = false;
  std::vector<Part> parts_;
  Buffer<T> staging_;
  SplitVector<Real<T>> row_scales_;
  const Operator<T>* user_ = nullptr;
};

/// Calls the user's operator on a system of one segment, unless the host knows that it has halted.
template <Scalar T>
void apply_user(const Executor& executor, const Operator<T>& user, const SplitVector<T>& x,
                const SplitVector<T>& y) {
  if (executor.halted()) return;
  user.apply(View<const T>(x.front().data(), user.size, user.place),
             View<T>(y.front().data(), user.size, user.place));
}

/// The bytes of a matrix's arrays.
template <Scalar T>
[[nodiscard]] Index stored_bytes(const Outline<T>& outline);

}  // namespace spillway::detail
