#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/fields.hpp"
#include "io/growing_array.hpp"
#include "parallel/number.hpp"
#include "runtime/threads.hpp"

namespace spillway::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr Index version_end = 8;
constexpr char own_order = std::endian::native == std::endian::little ? '<' : '>';

// Calls `function` with a zero of the C++ type of an element, or of each half of a complex one.
// Returns whether there is such a type.
template <class Function>
bool visit_type(const NpyHeader& header, const Function& function) {
  const auto attempt = [&]<class S>(char kind, S zero) {
    const bool matches =
        header.kind == kind && header.width == int{sizeof(S)} * (kind == 'c' ? 2 : 1);
    if (matches) function(zero);
    return matches;
  };
  return attempt('f', 0.0) || attempt('f', 0.0F) || attempt('c', 0.0) || attempt('c', 0.0F) ||
         attempt('i', std::int64_t{}) || attempt('i', std::int32_t{}) ||
         attempt('i', std::int16_t{}) || attempt('i', std::int8_t{}) ||
         attempt('u', std::uint64_t{}) || attempt('u', std::uint32_t{}) ||
         attempt('u', std::uint16_t{}) || attempt('u', std::uint8_t{});
}

// The text between `open` and `close` that follows `key` in a dictionary without spaces.
std::optional<std::string_view> value_of(std::string_view dictionary, std::string_view key,
                                         char open, char close) {
  const std::string start = fmt::format("'{}':{}", key, open);
  const std::size_t found = dictionary.find(start);
  if (found == std::string_view::npos) return std::nullopt;
  dictionary.remove_prefix(found + start.size());
  const std::size_t end = dictionary.find(close);
  if (end == std::string_view::npos) return std::nullopt;
  return dictionary.substr(0, end);
}

void parse_type(std::string_view type, NpyHeader& header) {
  const bool well_formed = (type.size() == 3 || type.size() == 4) &&
                           type.find_first_of("<>|=") == 0 &&
                           std::ranges::all_of(type.substr(2), is_digit);
  if (well_formed) {
    header.swapped = (type[0] == '<' || type[0] == '>') && type[0] != own_order;
    header.kind = type[1];
    header.width = static_cast<int>(parse_whole(type.substr(2), "width"));
  }
  if (!well_formed || !visit_type(header, [](auto /*zero*/) {})) {
    throw BadLine(
        fmt::format("the array's type is {}; save it as float32, float64, complex64, "
                    "complex128 or integers.",
                    quote(type)));
  }
}

void parse_shape(std::string_view shape, NpyHeader& header) {
  std::string spaced(shape);
  std::ranges::replace(spaced, ',', ' ');
  std::erase(spaced, 'L');  // Python 2 marks long integers.
  std::vector<Index> extents;
  for (const auto field : split_fields(spaced)) extents.push_back(parse_whole(field, "extent"));
  if (extents.size() == 1) extents.push_back(1);
  if (extents.size() != 2 || extents[0] < 0 || extents[1] < 0 ||
      (extents[1] > 0 && extents[0] > std::numeric_limits<Index>::max() / extents[1])) {
    throw BadLine(fmt::format(
        "the array's shape is {}, but a vector's is (n,), and that of k vectors (n, k).",
        quote(fmt::format("({})", shape))));
  }
  header.rows = extents[0];
  header.columns = extents[1];
}

NpyHeader parse_dictionary(std::string dictionary) {
  std::erase(dictionary, ' ');
  std::ranges::replace(dictionary, '"', '\'');
  if (value_of(dictionary, "descr", '[', ']')) {
    throw BadLine("the array holds records; save one of their fields by itself.");
  }
  const auto type = value_of(dictionary, "descr", '\'', '\'');
  const auto shape = value_of(dictionary, "shape", '(', ')');
  if (!type || !shape) throw BadLine("the .npy header is damaged: it lacks the type or the shape.");
  NpyHeader header;
  parse_type(*type, header);
  parse_shape(*shape, header);
  header.by_columns = dictionary.find("'fortran_order':True") != std::string::npos;
  return header;
}

template <class R, class S>
R convert(const Reader& reader, const char* bytes, bool swapped, Index element) {
  std::array<char, sizeof(S)> raw{};
  std::memcpy(raw.data(), bytes, sizeof(S));
  if (swapped) std::ranges::reverse(raw);
  const auto stored = std::bit_cast<S>(raw);
  const auto value = static_cast<R>(stored);
  if (std::isfinite(value) && (value != 0 || stored == 0)) [[likely]] {
    return value;
  }
  const auto wide = static_cast<double>(stored);
  reader.refuse(
      std::isfinite(wide)
          ? fmt::format("at index {}, {}", element,
                        range_fault<R>(fmt::to_string(wide), value != 0))
          : fmt::format("the value at index {} is {}, but values must be finite.", element, wide));
}

// Converts the elements from `first` up to `last`, of which `bytes` points to the first.
template <class S, Scalar T>
void convert_run(const Reader& reader, const NpyHeader& header, const char* bytes, Index first,
                 Index last, T* values) {
  for (Index element = first; element < last; ++element, bytes += header.width) {
    values[element] = convert<Real<T>, S>(reader, bytes, header.swapped, element);
    if constexpr (is_complex<T> && std::floating_point<S>) {
      if (!header.holds_complex()) continue;
      values[element].imag(convert<Real<T>, S>(reader, bytes + sizeof(S), header.swapped, element));
    }
  }
}

}  // namespace

bool has_npy_magic(Reader& reader) { return reader.bytes(std::ssize(magic)).starts_with(magic); }

NpyHeader read_npy_header(Reader& reader) {
  const auto take = [&](Index count) {
    std::string bytes(reader.bytes(count).substr(0, count));
    if (std::ssize(bytes) < count) reader.refuse("the file ends inside its .npy header.");
    reader.skip(count);
    return bytes;
  };
  const int version = static_cast<unsigned char>(take(version_end)[magic.size()]);
  if (version < 1 || version > 3) {
    reader.refuse(fmt::format("this is .npy version {}; only 1, 2 and 3 are known.", version));
  }
  Index length = 0;
  for (int shift = 0; shift < (version == 1 ? 16 : 32); shift += 8) {
    length |= Index{static_cast<unsigned char>(take(1)[0])} << shift;
  }
  if (length > Reader::widest_window) reader.refuse("the .npy header is longer than 16 MiB.");
  try {
    return parse_dictionary(take(length));
  } catch (const BadLine& fault) {
    reader.refuse(fault.what());
  }
}

template <Scalar T>
Vector<T> read_npy_values(Reader& reader, const NpyHeader& header) {
  reader.require_type<T>(header.holds_complex());
  GrowingArray<T> values(reader.context(), reader.size().value_or(0) / header.width,
                         header.length());
  while (values.size() < header.length()) {
    const std::string_view bytes = reader.bytes(header.width);
    const Index first = values.size();
    const Index count = std::min(std::ssize(bytes) / header.width, header.length() - first);
    if (count == 0) {
      reader.refuse(fmt::format("the file ends after {}, but its header promises {}.",
                                counted(first, "value", "values"), header.length()));
    }
    values.grow_to(first + count);
    constexpr Index run = Index{1} << 16;
    parallel_for(reader.context().threads(), (count + run - 1) / run, [&](Index i) {
      visit_type(header, [&]<class S>(S /*zero*/) {
        convert_run<S>(reader, header, &bytes[i * run * header.width], first + i * run,
                       first + std::min(count, (i + 1) * run), values.data());
      });
    });
    reader.skip(count * header.width);
  }
  if (!reader.bytes(1).empty()) {
    reader.refuse(fmt::format("more data follows the {} that the header promises.",
                              counted(header.length(), "value", "values")));
  }
  return std::move(values).to_vector();
}

template <Scalar T>
std::string npy_preamble(Index rows, Index columns) {
  // A multiple of 64 bytes, as the format asks, and enough for any length.
  constexpr int dictionary_bytes = 128 - version_end - 2;
  const std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({},{}), }}", own_order,
                  is_complex<T> ? 'c' : 'f', sizeof(T), columns == 1 ? "False" : "True", rows,
                  columns == 1 ? "" : fmt::format(" {}", columns));
  return fmt::format("{}{:c}{:c}{:c}{:c}{:<{}}\n", magic, 1, 0, dictionary_bytes, 0, dictionary,
                     dictionary_bytes - 1);
}

#define SPILLWAY_INSTANTIATE(T)                                  \
  template Vector<T> read_npy_values(Reader&, const NpyHeader&); \
  template std::string npy_preamble<T>(Index, Index);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
