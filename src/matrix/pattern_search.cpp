#include <algorithm>

#include "matrix/pattern.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

template <class I>
struct CheckOffsets {
  struct Totals {
    Index first_bad = nowhere;
    Index longest = 0;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      first_bad = std::min(first_bad, other.first_bad);
      longest = std::max(longest, other.longest);
    }
  };

  const I* offsets;
  Index lines;
  Index entries;

  SPILLWAY_KERNEL void operator()(Index at, Totals& totals) const {
    const Index before = at == 0 ? 0 : offsets[at - 1];
    const Index offset = offsets[at];
    const bool good = before >= 0 && before <= offset && offset <= (at == 0 ? 0 : entries) &&
                      (at < lines || offset == entries);
    totals.merge(good ? Totals{.longest = offset - before} : Totals{.first_bad = at});
  }
};

template <class I>
struct CheckIndices {
  struct Totals {
    Index first_bad = nowhere;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      first_bad = std::min(first_bad, other.first_bad);
    }
  };

  const I* indices;
  Index end;

  SPILLWAY_KERNEL void operator()(Index entry, Totals& totals) const {
    if (indices[entry] < 0 || indices[entry] >= end) totals.merge({entry});
  }
};

}  // namespace

OffsetSearch search_offsets(Runtime& runtime, const Indices& offsets, Index entries) {
  return offsets.visit([&]<class I>(const Elements<I>& array) {
    const auto totals = reduce(runtime, array.place(), {0, array.size()},
                               CheckOffsets<I>{array.data(), array.size() - 1, entries});
    return OffsetSearch{totals.first_bad, totals.longest};
  });
}

Index first_index_outside(Runtime& runtime, const Indices& indices, Index end) {
  return indices.visit([&]<class I>(const Elements<I>& array) {
    return reduce(runtime, array.place(), {0, array.size()}, CheckIndices<I>{array.data(), end})
        .first_bad;
  });
}

}  // namespace spillway::detail
