#include "matrix/product.hpp"

#include "matrix/csr_tiling.hpp"
#include "matrix/row_summary.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

template <class Rows>
struct FindRowScales {
  Rows rows;
  Part<typename Rows::Value>* scales;

  SPILLWAY_KERNEL void operator()(Index row) const {
    scales[row] = static_cast<Part<typename Rows::Value>>(summarise_row(rows, row).largest);
  }
};

template <class V>
struct Balance {
  SPILLWAY_KERNEL void operator()(Part<V> row_scale, V& y) const {
    y = y / (row_scale > 0 ? row_scale : 1);
  }
};

template <class V>
struct Subtract {
  struct Totals {
    Wide<V> sum;
    double squares;
  };
  Wide<V> amount;

  SPILLWAY_KERNEL Totals operator()(V& y) const {
    y = static_cast<V>(widen(y) - amount);
    return {widen(y), squared(y)};
  }
};

}  // namespace

template <class I>
Index find_tiles(Runtime& runtime, const Segment& segment, const I* offsets, CsrTile* tiles) {
  return reduce(runtime, segment.place, {0, tile_count(segment) + 1},
                FindTiles<I>{offsets, segment, tiles})
      .cuts;
}

template <Scalar T>
void PlacedMatrix<T>::apply(const SplitVector<T>& x, const SplitVector<T>& y) const {
  if (user_ != nullptr) {
    apply_user(executor_, *user_, x, y);
  } else {
    sweep_any(*this, KeepProduct{}, product(x, y));
  }
}

template <Scalar T>
void PlacedMatrix<T>::apply_for_method(const SplitVector<T>& x, const SplitVector<T>& y) const {
  apply(x, y);
  if (balanced_) map(executor_, Balance<V>{}, read(row_scales_), update(y));
  if (centred_) centre(y);
}

template <Scalar T>
double PlacedMatrix<T>::centre(const SplitVector<T>& y) const {
  const Wide<V> mean =
      map(executor_, Subtract<V>{Wide<V>{}}, read(y)).sum / static_cast<double>(outline_.rows);
  return std::sqrt(map(executor_, Subtract<V>{mean}, update(y)).squares);
}

template <Scalar T>
void PlacedMatrix<T>::find_row_scales() const {
  for (std::size_t segment = 0; segment < row_scales_.size(); ++segment) {
    const auto& part = row_scales_[segment];
    std::visit(
        [&]<class Rows>(const Rows& rows) {
          for_each(executor_.runtime(), part.place(), part.range(),
                   FindRowScales<Rows>{rows, part.origin()});
        },
        entries(segment));
  }
}

template Index find_tiles(Runtime&, const Segment&, const std::int32_t*, CsrTile*);
template Index find_tiles(Runtime&, const Segment&, const std::int64_t*, CsrTile*);
#define SPILLWAY_INSTANTIATE(T)                                                                 \
  template void PlacedMatrix<T>::apply(const SplitVector<T>&, const SplitVector<T>&) const;     \
  template void PlacedMatrix<T>::apply_for_method(const SplitVector<T>&, const SplitVector<T>&) \
      const;                                                                                    \
  template double PlacedMatrix<T>::centre(const SplitVector<T>&) const;                         \
  template void PlacedMatrix<T>::find_row_scales() const;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
