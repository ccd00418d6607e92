#include "parallel/transpose.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "parallel/for_each.hpp"

#ifdef __CUDACC__
#include <cub/device/device_segmented_sort.cuh>
#endif

// Each column has a cursor. A first pass counts with it, and a second moves it through its row.
namespace spillway::detail {
namespace {

/// Each thread owns a range of columns, and reads the chunks of rows that reach into it.
class CpuTransposer {
 public:
  CpuTransposer(int threads, const QuadRows& matrix)
      : matrix_(matrix),
        chunks_({0, matrix.count}),
        owners_(std::min<Index>(threads, chunks_.count())),
        reaches_(chunks_.count()) {
    parallel_for(threads, chunks_.count(), [&](Index chunk) {
      Range reach{matrix.column_count, 0};
      for_each_entry(chunk, [&](Index /*row*/, Index column, float weight) {
        reach.first = std::min(reach.first, column + (weight != 0 ? 0 : matrix.column_count));
        reach.last = std::max(reach.last, column + 1);
      });
      reaches_[chunk] = reach;
    });
  }

  template <bool fills>
  void pass(int threads, Index* cursors, EntryArrays arrays) const {
    parallel_for(threads, owners_, [&](Index owner) {
      const Range own{matrix_.column_count * owner / owners_,
                      matrix_.column_count * (owner + 1) / owners_};
      for (Index chunk = 0; chunk < chunks_.count(); ++chunk) {
        if (own.size() == 0 || reaches_[chunk].last <= own.first ||
            reaches_[chunk].first >= own.last)
          continue;
        // Entries that are not wanted go to a bin, as a branch would be too hard to predict.
        std::int32_t column_bin = 0;
        float value_bin = 0;
        for_each_entry(chunk, [&](Index row, Index column, float weight) {
          const Index nearest = std::clamp(column, own.first, own.last - 1);
          const auto wanted =
              static_cast<std::size_t>(nearest == column) & static_cast<std::size_t>(weight != 0);
          const Index position = cursors[nearest];
          cursors[nearest] = position + static_cast<Index>(wanted);
          if constexpr (fills) {
            *std::array{&column_bin, arrays.columns + position}[wanted] =
                static_cast<std::int32_t>(row);
            *std::array{&value_bin, arrays.values + position}[wanted] = weight;
          }
        });
      }
    });
  }

 private:
  template <class Visit>
  void for_each_entry(Index chunk, const Visit& visit) const {
    const QuadRows matrix = matrix_;
    const Range rows = chunks_[chunk];
    for (Index row = rows.first; row < rows.last; ++row) {
      for (const Quad* quad = matrix.row(row); quad != matrix.row(row + 1); ++quad) {
        for (int at = 0; at < Quad::size; ++at) visit(row, quad->columns[at], quad->weights[at]);
      }
    }
  }

  QuadRows matrix_;
  cpu::Chunks chunks_;
  Index owners_;
  std::vector<Range> reaches_;
};

#ifdef __CUDACC__
/// Given `keys`, it lists each entry there as its row and its weight, in any order.
struct ListByColumn {
  QuadRows matrix;
  Index* cursors;
  std::uint64_t* keys;

  __device__ void operator()(Index index) const {
    const Quad& quad = matrix.quads[index / Quad::size];
    const float weight = quad.weights[index % Quad::size];
    if (weight == 0) return;
    const Index position = add_atomically(cursors + quad.columns[index % Quad::size], 1);
    if (keys == nullptr) return;
    const auto row = static_cast<std::uint64_t>(index / Quad::size / matrix.quads_in_row);
    keys[position] = row << 32U | __float_as_uint(weight);
  }
};

struct SplitKeys {
  const std::uint64_t* keys;
  EntryArrays arrays;

  __device__ void operator()(Index entry) const {
    arrays.columns[entry] = static_cast<std::int32_t>(keys[entry] >> 32U);
    arrays.values[entry] = __uint_as_float(static_cast<std::uint32_t>(keys[entry]));
  }
};

template <class MakeRows>
void cuda_transpose(GpuBackend& card, const QuadRows& matrix, Index* offsets,
                    const MakeRows& make_rows, const Scratch& scratch) {
  const Range slots{0, matrix.count * matrix.quads_in_row * Quad::size};
  cuda_for_each(card, slots, ListByColumn{matrix, offsets + 1, nullptr});
  const std::pair<Index, EntryArrays> made = make_rows();
  const Index entries = made.first;
  const auto new_keys = [&] {
    return static_cast<std::uint64_t*>(scratch(entries * Index{sizeof(std::uint64_t)}));
  };
  cub::DoubleBuffer<std::uint64_t> keys(new_keys(), new_keys());
  cuda_for_each(card, slots, ListByColumn{matrix, offsets + 1, keys.Current()});
  std::size_t bytes = 0;
  const auto sort = [&](void* room) {
    check_cuda(
        cub::DeviceSegmentedSort::SortKeys(room, bytes, keys, entries, matrix.column_count, offsets,
                                           offsets + 1, static_cast<cudaStream_t>(card.enter())),
        "sorting");
  };
  sort(nullptr);
  sort(scratch(static_cast<Index>(bytes)));
  cuda_for_each(card, {0, entries}, SplitKeys{keys.Current(), made.second});
}
#endif

}  // namespace

SparseRows transpose(Runtime& runtime, Place place, const QuadRows& matrix, Index* offsets,
                     const std::function<EntryArrays(Index)>& make_room, const Scratch& scratch) {
  const Index rows = matrix.column_count;
  SparseRows result{rows, 0, nullptr, offsets, offsets + 1, nullptr, nullptr, nullptr};
  const auto make_rows = [&] {
    exclusive_scan(runtime, View<Index>(offsets + 1, rows + 1, place), scratch);
    const Place from_place = place;
    runtime.copy(&result.entry_count, on_host, offsets + rows + 1, from_place, sizeof(Index));
    const EntryArrays arrays = make_room(result.entry_count);
    result.columns = arrays.columns;
    result.narrow_values = arrays.values;
    return std::pair(result.entry_count, arrays);
  };
  runtime.zero(offsets, place, (rows + 2) * Index{sizeof(Index)});
#ifdef __CUDACC__
  if (place == on_gpu && !runtime.gpu().simulated()) {
    cuda_transpose(runtime.gpu(), matrix, offsets, make_rows, scratch);
    return result;
  }
#endif
  const auto on_cpu = [&](const auto& work) {
    dispatch(runtime, place, work, [](auto& /*gpu*/) {});
  };
  std::optional<CpuTransposer> transposer;
  on_cpu([&] {
    transposer.emplace(runtime.threads(), matrix).pass<false>(runtime.threads(), offsets + 1, {});
  });
  const EntryArrays arrays = make_rows().second;
  on_cpu([&] { transposer->pass<true>(runtime.threads(), offsets + 1, arrays); });
  return result;
}

}  // namespace spillway::detail
