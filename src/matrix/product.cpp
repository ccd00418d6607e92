#include "matrix/product.hpp"

#include "matrix/csr_tiling.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {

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

template Index find_tiles(Runtime&, const Segment&, const std::int32_t*, CsrTile*);
template Index find_tiles(Runtime&, const Segment&, const std::int64_t*, CsrTile*);
#define SPILLWAY_INSTANTIATE(T) \
  template void PlacedMatrix<T>::apply(const SplitVector<T>&, const SplitVector<T>&) const;
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
