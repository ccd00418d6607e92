#include "amg/galerkin.hpp"

#include "parallel/transpose.hpp"
#include "parallel/triple_product.hpp"

namespace spillway::detail {

Transfers with_restriction(Workshop& shop, const QuadRows& interpolation, int coarse_unknowns) {
  const Workshop::Scope scope(shop);
  const auto make_room = [&](Index entries) {
    return EntryArrays{shop.keep<std::int32_t>(entries), shop.keep<float>(entries)};
  };
  return {
      interpolation,
      transpose(shop.runtime(), shop.place(), interpolation,
                shop.keep<Index>(interpolation.column_count + 2), make_room, shop.scratch_source()),
      coarse_unknowns};
}

// The product's size is not known ahead, so it is given all the room there is. Its columns then
// move up to its values.
SparseRows galerkin_product(Workshop& shop, const Transfers& transfer, const SparseRows& matrix,
                            int period) {
  const Index rows = transfer.R.count;
  auto* firsts = shop.scratch<Index>(rows);
  auto* lasts = shop.scratch<Index>(rows);
  auto* used = shop.scratch<Index>(1);
  shop.zero(used, 1);
  constexpr Index padding = 2048;
  const Index capacity = std::max<Index>(0, shop.free_bytes() - padding) / 12;
  auto* values_end = reinterpret_cast<double*>(shop.scratch_start());
  auto* columns_end = reinterpret_cast<std::int32_t*>(values_end - capacity);
  multiply(shop.runtime(), shop.place(),
           {transfer.R, matrix, transfer.P, period, transfer.coarse_unknowns, firsts, lasts,
            columns_end, values_end, capacity, used});
  const Index entries = shop.read(used);
  if (entries > capacity) throw OutOfRoom();

  (void)shop.scratch<std::byte>(12 * entries);
  auto* moved_end = reinterpret_cast<std::int32_t*>(values_end - entries);
  const Index step = moved_end - columns_end;
  for (Index done = 0; step > 0 && done < entries; done += step) {
    const Index count = std::min(step, entries - done);
    shop.copy(moved_end - done - count, columns_end - done - count, count);
  }
  return {rows, entries, nullptr, firsts, lasts, moved_end, nullptr, values_end};
}

}  // namespace spillway::detail
