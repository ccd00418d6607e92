// R. Boisvert, R. Pozo and K. Remington, "The Matrix Market exchange formats: initial design",
// NISTIR 5935, 1996.
#include "io/market_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "io/fields.hpp"

namespace spillway::detail {
namespace {

constexpr Index largest_count = Index{1} << 48;
constexpr std::string_view example = "\"%%MatrixMarket matrix coordinate real general\"";

// The words of the banner after "%%MatrixMarket", if the line is one.
std::optional<std::vector<std::string_view>> banner_words(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t%");
  if (start == std::string_view::npos || line.find('%') > start) return std::nullopt;
  auto words = split_fields(line.substr(start));
  if (words.empty() || lower_case(words.front()) != "matrixmarket") return std::nullopt;
  words.erase(words.begin());
  return words;
}

std::string one_of(std::string_view word, std::string_view role,
                   std::initializer_list<std::string_view> choices) {
  std::string lower = lower_case(word);
  if (std::ranges::find(choices, lower) == choices.end()) {
    throw BadLine(fmt::format("the banner's {} is {}; it must be one of: {}.", role, quote(word),
                              fmt::join(choices, ", ")));
  }
  return lower;
}

// Returns the number of dimensions on the size line.
int parse_banner(std::string_view line, Table& table) {
  const auto words = banner_words(line);
  if (!words) {
    throw BadLine(fmt::format("a Matrix Market file starts with a banner such as {}, not with {}.",
                              example, quote(line)));
  }
  if (words->size() != 4) {
    throw BadLine(fmt::format("the banner has too {} words; it must be like {}.",
                              words->size() < 4 ? "few" : "many", example));
  }
  const int dimensions = one_of((*words)[0], "object", {"matrix", "vector"}) == "matrix" ? 2 : 1;
  const std::string format = one_of((*words)[1], "format", {"coordinate", "array"});
  const std::string field =
      one_of((*words)[2], "field", {"real", "double", "integer", "complex", "pattern"});
  const std::string symmetry =
      one_of((*words)[3], "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});

  table.indices = format == "coordinate" ? dimensions : 0;
  if (field == "integer") table.field = Field::integer;
  if (field == "complex") table.field = Field::complex;
  if (field == "pattern") table.field = Field::pattern;
  if (symmetry == "symmetric") table.symmetry = Symmetry::symmetric;
  if (symmetry == "skew-symmetric") table.symmetry = Symmetry::skew;
  if (symmetry == "hermitian") table.symmetry = Symmetry::hermitian;
  if (table.field == Field::pattern && (table.indices == 0 || table.symmetry == Symmetry::skew)) {
    throw BadLine("a pattern has no values, so it cannot be an array or skew-symmetric.");
  }
  return dimensions;
}

Index parse_count(std::string_view field, std::string_view role) {
  const Index count = parse_whole(field, role);
  if (count < 0 || count > largest_count) {
    throw BadLine(fmt::format("the {} is {}; it must be from 0 to 2^48.", role, count));
  }
  return count;
}

Index values_in_array(const Table& table) {
  if (table.rows > 0 && table.columns > largest_count / table.rows) {
    throw BadLine(fmt::format("an array of {} by {} has more than 2^48 values, which is the limit.",
                              table.rows, table.columns));
  }
  return table.column_start(table.columns);
}

void parse_sizes(std::string_view line, int dimensions, Table& table) {
  const auto fields = split_fields(line);
  const bool coordinate = table.indices > 0;
  if (std::ssize(fields) != dimensions + (coordinate ? 1 : 0)) {
    throw BadLine(fmt::format("the size line must be \"{}{}\", but it is {}.",
                              dimensions == 2 ? "rows columns" : "rows",
                              coordinate ? " entries" : "", quote(line)));
  }
  table.rows = parse_count(fields[0], "number of rows");
  table.columns = dimensions == 2 ? parse_count(fields[1], "number of columns") : 1;
  if (table.symmetry != Symmetry::general && table.rows != table.columns) {
    throw BadLine(fmt::format("the banner's symmetry needs a square matrix, but this is {} by {}.",
                              table.rows, table.columns));
  }
  table.entries =
      coordinate ? parse_count(fields.back(), "number of entries") : values_in_array(table);
}

}  // namespace

bool has_market_banner(Reader& reader) {
  return banner_words(reader.skip_to_content(false)).has_value();
}

Table read_market_header(Reader& reader) {
  std::string_view line = reader.skip_to_content(false);
  if (line.empty()) reader.refuse("the file is empty.");
  const std::string extension = format_extension(reader.path());
  if (!banner_words(line) && (extension == ".tar" || extension == ".tgz" || extension == ".zip")) {
    reader.refuse("this is an archive; unpack it, and give the .mtx file inside.");
  }
  Table table;
  try {
    const int dimensions = parse_banner(line, table);
    line = reader.skip_to_content();
    if (line.empty())
      reader.refuse(reader.line_number() - 1, "the file ends before its size line.");
    parse_sizes(line, dimensions, table);
  } catch (const BadLine& fault) {
    reader.refuse(reader.line_number(), fault.what());
  }
  table.defining_line = reader.line_number();
  reader.skip(std::ssize(line), 1);
  return table;
}

}  // namespace spillway::detail
