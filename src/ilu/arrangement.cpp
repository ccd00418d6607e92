#include "ilu/arrangement.hpp"

#include <algorithm>
#include <atomic>

#include "parallel/for_each.hpp"

namespace spillway::detail::ilu {
namespace {

// A diagonal entry is small below this, once the largest of each row and column is 1.
constexpr LogSize small_diagonal = -7 * octave;

SPILLWAY_KERNEL LogSize diagonal_of(const Sketch& sketch, Index row) {
  LogSize diagonal = log_of_zero;
  sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
    if (column == row) diagonal = size;
  });
  return diagonal;
}

SPILLWAY_KERNEL LogSize largest_of(const Sketch& sketch, Index row, const LogSize* column_scales) {
  LogSize largest = log_of_zero;
  sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
    if (size + column_scales[column] > largest) largest = size + column_scales[column];
  });
  return largest;
}

// The least is the same in whatever order threads arrive.
SPILLWAY_KERNEL void lower_atomically(LogSize& least, LogSize value) {
#ifdef __CUDA_ARCH__
  atomicMin(&least, value);
#else
  const std::atomic_ref<LogSize> shared(least);
  LogSize seen = shared.load(std::memory_order_relaxed);
  while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

struct ScaleByDiagonal {
  Sketch sketch;
  LogSize* scales;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const LogSize diagonal = diagonal_of(sketch, row);
    scales[row] = diagonal == log_of_zero ? 0 : -diagonal / 2;
  }
};

// A step of Ruiz's iteration. After one, no entry of a Hermitian matrix exceeds 1.
struct ScaleBothSides {
  Sketch sketch;
  const LogSize* old_scales;
  LogSize* scales;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const LogSize largest = largest_of(sketch, row, old_scales);
    scales[row] = largest == log_of_zero ? 0 : (old_scales[row] - largest) / 2;
  }
};

struct ScaleRows {
  Sketch sketch;
  const LogSize* column_scales;
  LogSize* scales;

  SPILLWAY_KERNEL void operator()(Index row) const {
    const LogSize largest = largest_of(sketch, row, column_scales);
    scales[row] = largest == log_of_zero ? 0 : -largest;
  }
};

struct ScaleColumns {
  Sketch sketch;
  const LogSize* row_scales;
  LogSize* scales;

  SPILLWAY_KERNEL void operator()(Index row) const {
    sketch.for_each_nonzero(row, [&](Node column, LogSize size) {
      lower_atomically(scales[column], -(size + row_scales[row]));
    });
  }
};

struct Replace {
  LogSize* scales;
  LogSize from;
  LogSize to;

  SPILLWAY_KERNEL void operator()(Index i) const {
    if (scales[i] == from) scales[i] = to;
  }
};

struct Clamp {
  LogSize* scales;
  LogSize widest;

  SPILLWAY_KERNEL void operator()(Index i) const {
    if (scales[i] > widest) scales[i] = widest;
    if (scales[i] < -widest) scales[i] = -widest;
  }
};

struct MarkSmallDiagonals {
  using Totals = Count;

  Sketch sketch;
  const LogSize* row_scales;
  const LogSize* column_scales;
  std::uint8_t* marks;

  SPILLWAY_KERNEL void operator()(Index row, Count& totals) const {
    const LogSize scaled = diagonal_of(sketch, row) + row_scales[row] + column_scales[row];
    marks[row] = scaled < small_diagonal ? 1 : 0;
    totals.count += marks[row];
  }
};

}  // namespace

Arrangement::Arrangement(Layout& layout, Index rows, Index slots, Place place, Form form)
    : rows_(rows),
      slots_(slots),
      place_(place),
      form_(form),
      offsets_(layout, "ILU offsets", 2 * rows + 1, place, Lifetime::solver),
      columns_(layout, "ILU columns", slots, place, Lifetime::solver),
      row_numbers_(layout, "ILU row order", rows, place, Lifetime::solver),
      sketch_offsets_(layout, "ILU set-up: offsets", rows + 1, place, Lifetime::setup),
      row_scales_(layout, "ILU set-up: row scales", rows, place, Lifetime::setup),
      column_scales_(layout, "ILU set-up: column scales", rows, place, Lifetime::setup),
      ordering_(layout, rows) {
  if (form == Form::indefinite || form == Form::general) {
    has_small_diagonal_ = {layout, "ILU set-up: small diagonals", rows, place, Lifetime::setup};
  }
  if (form != Form::general) return;
  column_numbers_ = {layout, "ILU column order", rows, place, Lifetime::solver};
  matching_.emplace(layout, rows);
  if (place != on_host) {
    host_sizes_ =
        layout.buffer<LogSize>("ILU matching: sizes", {0, slots}, on_host, Lifetime::setup);
  }
}

void Arrangement::equilibrate(Runtime& runtime, const Sketch& sketch) const {
  const auto run = [&](const auto& kernel) { for_each(runtime, place_, {0, rows_}, kernel); };
  LogSize* of_rows = row_scales_.data();
  LogSize* of_columns = column_scales_.data();
  runtime.zero(of_columns, place_, rows_ * Index{sizeof(LogSize)});
  if (form_ == Form::definite) {
    run(ScaleByDiagonal{sketch, of_columns});
    run(ScaleBothSides{sketch, of_columns, of_rows});
  } else if (form_ == Form::indefinite) {
    run(ScaleBothSides{sketch, of_columns, of_rows});
    for (int pair = 0; pair < 4; ++pair) {
      run(ScaleBothSides{sketch, of_rows, of_columns});
      run(ScaleBothSides{sketch, of_columns, of_rows});
    }
  } else {
    run(ScaleRows{sketch, of_columns, of_rows});
    if (form_ == Form::dominant) return;  // Each column has its 1 already, on the diagonal.
    run(Replace{of_columns, 0, -log_of_zero});
    run(ScaleColumns{sketch, of_rows, of_columns});
    run(Replace{of_columns, -log_of_zero, 0});
  }
}

const Node* Arrangement::match(Runtime& runtime, const LogSize* sizes, Sketch host_sketch) const {
  if (host_sizes_) {
    host_sizes_.load(runtime, {sizes, slots_, place_});
    host_sketch.sizes = host_sizes_.data();
  }
  const Node* row_of_column =
      matching_->find(host_sketch, row_scales_.download(runtime), column_scales_.download(runtime));
  row_scales_.upload(runtime);
  column_scales_.upload(runtime);
  return row_of_column;
}

void Arrangement::set_up(Runtime& runtime, const Sketch& sketch, LogSize widest_scale) {
  const Range rows{0, rows_};
  equilibrate(runtime, sketch);
  Graph graph{{rows_, sketch_offsets_.download(runtime), columns_.download(runtime),
               place_ == on_host ? sketch.sizes : nullptr}};
  const MarkSmallDiagonals mark{sketch, row_scales(), column_scales(), has_small_diagonal_.data()};
  if (mark.marks != nullptr && reduce(runtime, place_, rows, mark).count > 0) {
    if (matching_) {
      graph.row_of_column = match(runtime, sketch.sizes, graph.sketch);
    } else {
      graph.is_deferred = has_small_diagonal_.download(runtime);
    }
  }
  is_matched_ = graph.row_of_column != nullptr;
  if (form_ == Form::general) {
    // Along a chain of entries the columns' scales can drift out of range. The rows make up for it.
    for_each(runtime, place_, rows, Clamp{column_scales_.data(), widest_scale / 2});
    for_each(runtime, place_, rows, ScaleRows{sketch, column_scales(), row_scales_.data()});
  }
  for_each(runtime, place_, rows, Clamp{row_scales_.data(), widest_scale});

  sequence_ = ordering_.find(runtime.threads(), graph, row_numbers_.host(), offsets_.host());
  row_numbers_.upload(runtime);
  offsets_.upload(runtime);
  if (!is_matched_) return;
  std::transform(graph.row_of_column, graph.row_of_column + rows_, column_numbers_.host(),
                 [&](Node row) { return row_numbers_.host()[row]; });
  column_numbers_.upload(runtime);
}

}  // namespace spillway::detail::ilu
