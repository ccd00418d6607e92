#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "io/compression.hpp"
#include "io/npy.hpp"
#include "matrix/analysis.hpp"
#include "matrix/views.hpp"
#include "runtime/threads.hpp"
#include "spillway/errors.hpp"
#include "spillway/io.hpp"

namespace spillway {
namespace detail {
namespace {

constexpr Index lines_a_piece = 4096;

// The text of up to `lines_a_piece` lines. Numbers get the fewest digits that read back exactly.
class alignas(128) Piece {
 public:
  void clear() {
    if (!bytes_) bytes_ = std::make_unique_for_overwrite<Bytes>();
    next_ = bytes_->data();
  }

  void add_position(Index row, Index column) {
    next_ = fmt::format_to(next_, FMT_COMPILE("{} {} "), row + 1, column + 1);
  }

  template <Scalar T>
  void add_value(T value) {
    next_ = fmt::format_to(next_, FMT_COMPILE("{}"), std::real(value));
    if constexpr (is_complex<T>) next_ = fmt::format_to(next_, FMT_COMPILE(" {}"), value.imag());
    *next_++ = '\n';
  }

  /// A complex number as one field, as NumPy's `savetxt` writes it.
  template <Scalar T>
  void add_field(T value, char separator) {
    if constexpr (is_complex<T>) {
      next_ = fmt::format_to(next_, "({}{:+}j)", value.real(), value.imag());
    } else {
      next_ = fmt::format_to(next_, FMT_COMPILE("{}"), value);
    }
    *next_++ = separator;
  }

  [[nodiscard]] std::string_view text() const { return {bytes_->data(), next_}; }

 private:
  // Two indices of 19 digits and two numbers of 24 characters, each with a separator.
  static constexpr Index longest_line = 90;
  using Bytes = std::array<char, lines_a_piece * longest_line>;

  std::unique_ptr<Bytes> bytes_;
  char* next_ = nullptr;
};

// Writes items 0 to `count`, `step` of them to a piece. While one thread writes a round of pieces,
// the others format the next.
void write_pieces(Sink& sink, int threads, Index count, Index step,
                  const std::function<void(Piece&, Index, Index)>& format) {
  const Index total = (count + step - 1) / step;
  const auto round = std::min<Index>({total, Index{32} * threads, 128});
  std::vector<Piece> filling(round);
  std::vector<Piece> filled(round);
  Index waiting = 0;
  for (Index done = 0; done < total || waiting > 0; done += round) {
    const Index fresh = std::clamp<Index>(total - done, 0, round);
    const auto task = [&](Index i) {
      if (i == 0) {
        for (Index k = 0; k < waiting; ++k) sink.write(filled[k].text());
        return;
      }
      const Index first = (done + i - 1) * step;
      filling[i - 1].clear();
      format(filling[i - 1], first, std::min(count, first + step));
    };
    parallel_for(total > 1 ? threads : 1, fresh + 1, task, Schedule::balanced);
    filling.swap(filled);
    waiting = fresh;
  }
}

template <Scalar T>
std::string banner(std::string_view format) {
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format,
                     is_complex<T> ? "complex" : "real");
}

template <Scalar T>
void write_header(Sink& sink, Index rows, Index columns, Index entries) {
  sink.write(fmt::format("{}{} {} {}\n", banner<T>("coordinate"), rows, columns, entries));
}

// Pieces are cut by entries, so that a very long row needs no more memory than a short one.
template <Scalar T>
void write_entries(Sink& sink, const Csr<T>& matrix, const Context& context) {
  check_pattern(context.runtime(), matrix);
  write_header<T>(sink, matrix.rows(), matrix.columns(), matrix.nonzeros());
  visit_rows(matrix, [&](const auto& csr) {
    const T* const values = matrix.values().data();
    const auto format = [&](Piece& piece, Index first, Index last) {
      Index row =
          std::upper_bound(csr.offsets, csr.offsets + matrix.rows(), first) - csr.offsets - 1;
      for (Index entry = first; entry < last; ++entry) {
        while (csr.offsets[row + 1] <= entry) ++row;
        piece.add_position(row, csr.columns[entry]);
        piece.add_value(values[entry]);
      }
    };
    write_pieces(sink, context.threads(), matrix.nonzeros(), lines_a_piece, format);
  });
}

// A row's length depends only on which faces its cell touches, so 27 cells stand for the grid.
template <class V>
Index count_entries(const StencilRows<V>& stencil) {
  struct Span {
    Index coordinate;
    Index cells;
  };
  const auto spans = [&](int axis) {
    const Index extent = stencil.lattice.extent[axis];
    return std::array{Span{0, std::min<Index>(extent, 1)}, Span{1, std::max<Index>(extent - 2, 0)},
                      Span{extent - 1, extent > 1 ? 1 : 0}};
  };
  Index count = 0;
  for (const Span& x : spans(0)) {
    for (const Span& y : spans(1)) {
      for (const Span& z : spans(2)) {
        const Index cells = x.cells * y.cells * z.cells;
        if (cells == 0) continue;
        stencil.for_each_entry(stencil.lattice.row_of({x.coordinate, y.coordinate, z.coordinate}),
                               [&](Index /*column*/, V /*value*/) { count += cells; });
      }
    }
  }
  return count;
}

template <Scalar T>
void write_entries(Sink& sink, const Stencil<T>& matrix, const Context& context) {
  const auto stencil = rows_of(matrix);
  write_header<T>(sink, matrix.rows(), matrix.columns(), count_entries(stencil));
  const auto format = [&](Piece& piece, Index first, Index last) {
    std::vector<std::pair<Index, T>> entries;
    for (Index row = first; row < last; ++row) {
      entries.clear();
      stencil.for_each_entry(row, [&](Index column, Number<T> value) {
        entries.emplace_back(column, to_scalar<T>(value));
      });
      std::ranges::sort(entries, {}, &std::pair<Index, T>::first);
      for (const auto& [column, value] : entries) {
        piece.add_position(row, column);
        piece.add_value(value);
      }
    }
  };
  write_pieces(sink, context.threads(), matrix.rows(), lines_a_piece / std::max(1, stencil.count),
               format);
}

// A vector on the GPU comes over in parts, since the host may have no room for all of it.
template <Scalar T>
void write_in_order(Sink& sink, View<const T> values, bool as_bytes, const Context& context) {
  constexpr Index part_size = Index{1} << 22;
  for (Index start = 0; start < values.size(); start += part_size) {
    const Elements<T> part = Elements<T>(values)
                                 .slice(start, std::min(part_size, values.size() - start))
                                 .to(on_host, context);
    if (as_bytes) {
      sink.write({reinterpret_cast<const char*>(part.data()), part.size() * sizeof(T)});
      continue;
    }
    write_pieces(sink, context.threads(), part.size(), lines_a_piece,
                 [&](Piece& piece, Index first, Index last) {
                   for (Index i = first; i < last; ++i) piece.add_value(part[i]);
                 });
  }
}

template <Scalar T>
void write_side_by_side(Sink& sink, const Elements<T>& values, Index columns,
                        const Context& context) {
  write_pieces(sink, context.threads(), values.size(), lines_a_piece,
               [&](Piece& piece, Index first, Index last) {
                 const Index rows = values.size() / columns;
                 for (Index i = first; i < last; ++i) {
                   const Index column = i % columns;
                   piece.add_field(values[i / columns + rows * column],
                                   column + 1 < columns ? ' ' : '\n');
                 }
               });
}

}  // namespace

template <Scalar T>
void write_matrix(const std::filesystem::path& path, const Matrix<T>& matrix,
                  const Context& context) {
  if (std::holds_alternative<Operator<T>>(matrix.form())) {
    throw BadInput(
        fmt::format("cannot write {}: an operator's entries are unknown.", path.string()));
  }
  Sink sink(path);
  if (const auto* csr = std::get_if<Csr<T>>(&matrix.form())) {
    write_entries(sink, csr->to(on_host, context), context);
  } else {
    write_entries(sink, std::get<Stencil<T>>(matrix.form()).to(on_host, context), context);
  }
  sink.commit();
}

}  // namespace detail

void check_writable(const std::filesystem::path& path) { detail::OutputFile::check(path); }

template <Scalar T>
void write_vector(const std::filesystem::path& path, View<const T> values, const Context& context) {
  write_vectors(path, values, values.size(), context);
}

template <Scalar T>
void write_vectors(const std::filesystem::path& path, View<const T> values, Index rows,
                   const Context& context) {
  const Index columns = rows > 0 ? values.size() / rows : 1;
  if (rows < 0 || rows * columns != values.size()) {
    throw BadInput(fmt::format("cannot write {}: {} elements are not whole columns of {} rows.",
                               path.string(), values.size(), rows));
  }
  detail::Sink sink(path);
  const std::string extension = detail::format_extension(path);
  if (extension == ".npy") sink.write(detail::npy_preamble<T>(rows, columns));
  if (extension == ".mtx") {
    sink.write(fmt::format("{}{} {}\n", detail::banner<T>("array"), rows, columns));
  }
  if (extension == ".npy" || extension == ".mtx" || columns == 1) {
    detail::write_in_order(sink, values, extension == ".npy", context);
  } else {
    detail::write_side_by_side(sink, Elements<T>(values).to(on_host, context), columns, context);
  }
  sink.commit();
}

#define SPILLWAY_INSTANTIATE(T)                                                                    \
  template void detail::write_matrix(const std::filesystem::path&, const Matrix<T>&,               \
                                     const Context&);                                              \
  template void write_vectors(const std::filesystem::path&, View<const T>, Index, const Context&); \
  template void write_vector(const std::filesystem::path&, View<const T>, const Context&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway
