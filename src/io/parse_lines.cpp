#include "io/parse_lines.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "io/fields.hpp"

namespace spillway::detail {
namespace {

// Takes the usual lines quickly. It explains nothing: a line that it declines goes to `parse_line`.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : next_(text.data()), end_(next_ + text.size()) {}

  template <class R>
  bool entry(const Table& table, Entry<R>& entry) {
    if (table.indices > 0 && !index(table.rows, entry.row)) return false;
    if (table.indices > 1 && !index(table.columns, entry.column)) return false;
    if (table.field != Field::pattern && !number(entry.real)) return false;
    if (table.field == Field::integer && entry.real != std::trunc(entry.real)) return false;
    if (table.field == Field::complex && !number(entry.imaginary)) return false;
    skip_blanks();
    if (*next_ == '\r' && next_ + 1 != end_ && next_[1] == '\n') ++next_;
    return is_line_end(*next_++);
  }

  [[nodiscard]] const char* position() const { return next_; }

 private:
  // The text ends in a line end, so these loops need not look out for its end.
  void skip_blanks() {
    while (is_blank(*next_)) ++next_;
  }
  [[nodiscard]] bool at_field_end() const { return is_blank(*next_) || is_line_end(*next_); }

  bool index(Index count, Index& result) {
    constexpr int safe_digits = 18;
    skip_blanks();
    const char* const first = next_;
    std::uint64_t value = 0;
    for (; is_digit(*next_); ++next_) value = 10 * value + (*next_ - '0');
    result = static_cast<Index>(value - 1);
    return next_ - first <= safe_digits && at_field_end() &&
           value - 1 < static_cast<std::uint64_t>(count);
  }

  template <class R>
  bool number(R& result) {
    skip_blanks();
    if (*next_ == '+' && is_digit(next_[1])) ++next_;
    const char* const first = next_;
    const auto [last, error] = fast_float::from_chars(first, end_, result);
    next_ = last;
    if (error != std::errc{} || !at_field_end() || !std::isfinite(result)) return false;
    return result != 0 || std::none_of(first, last, [](char c) { return c >= '1' && c <= '9'; });
  }

  const char* next_;
  const char* end_;
};

std::string expected_fields(const Table& table) {
  std::string names = table.indices > 0 ? "row " : "";
  if (table.indices > 1) names += "column ";
  if (table.field == Field::complex) names += "real imaginary ";
  if (table.field == Field::joined_complex) names += "(real+imaginaryj) ";
  if (table.field == Field::real || table.field == Field::integer) names += "value ";
  names.pop_back();
  return names;
}

[[noreturn]] void refuse_fields(std::string_view line, const Table& table, Index found) {
  std::string advice;
  if (line.find_first_of(",;") != std::string_view::npos) {
    advice = "; separate numbers with spaces, and write no commas";
  } else if (!table.entries) {
    advice = "; a vector has one number a line, or a real and an imaginary part on every line";
  }
  throw BadLine(fmt::format("{} has too {} fields for \"{}\"{}.", quote(line),
                            found < table.fields_a_line() ? "few" : "many", expected_fields(table),
                            advice));
}

Index parse_index(std::string_view field, Index count, std::string_view role) {
  const Index index = parse_whole(field, role);
  if (index < 1) {
    throw BadLine(
        fmt::format("{} {} is outside the matrix; Matrix Market counts from 1.", role, index));
  }
  if (index > count) {
    throw BadLine(fmt::format("{} {} is outside a matrix of {} {}{}.", role, index, count, role,
                              count == 1 ? "" : "s"));
  }
  return index - 1;
}

// (1+2j), 1-2j or 2j. Old NumPy writes (1+-2j), and MATLAB i for j.
template <class R>
std::pair<R, R> parse_joined(std::string_view field) {
  if (field.starts_with('(') && field.ends_with(')')) field = field.substr(1, field.size() - 2);
  if (!field.ends_with('j') && !field.ends_with('i')) return {parse_real<R>(field), 0};
  const std::string_view parts = field.substr(0, field.size() - 1);
  for (std::size_t sign = 1; sign < parts.size(); ++sign) {
    if ((parts[sign] != '+' && parts[sign] != '-') || parts[sign - 1] == 'e' ||
        parts[sign - 1] == 'E') {
      continue;
    }
    const std::size_t start = parts.substr(sign).starts_with("+-") ? sign + 1 : sign;
    return {parse_real<R>(parts.substr(0, sign)), parse_real<R>(parts.substr(start))};
  }
  return {0, parse_real<R>(parts)};
}

// Empty for a blank line or a comment. Throws `BadLine`.
template <class R>
std::optional<Entry<R>> parse_line(std::string_view line, const Table& table) {
  const auto fields = split_fields(line);
  if (fields.empty()) return std::nullopt;
  if (std::ssize(fields) != table.fields_a_line()) refuse_fields(line, table, std::ssize(fields));
  Entry<R> entry;
  if (table.indices > 0) entry.row = parse_index(fields[0], table.rows, "row");
  if (table.indices > 1) entry.column = parse_index(fields[1], table.columns, "column");
  if (table.field == Field::joined_complex) {
    std::tie(entry.real, entry.imaginary) = parse_joined<R>(fields[0]);
  } else if (table.field != Field::pattern) {
    entry.real = parse_real<R>(fields[table.indices]);
  }
  if (table.field == Field::complex) entry.imaginary = parse_real<R>(fields.back());
  if (table.field == Field::integer && entry.real != std::trunc(entry.real)) {
    throw BadLine(
        fmt::format("{} is not a whole number; change \"integer\" in the banner to "
                    "\"real\".",
                    quote(fields.back())));
  }
  return entry;
}

// A line of plain text with several columns. Throws `BadLine`.
template <class R>
void parse_wide_line(std::string_view line, const Table& table, std::vector<Entry<R>>& entries) {
  const auto fields = split_fields(line, table.width + 1);
  if (!fields.empty() && std::ssize(fields) != table.width) {
    throw BadLine(fmt::format("{} has too {} numbers; line {} has {}, one for each column.",
                              quote(line), std::ssize(fields) < table.width ? "few" : "many",
                              table.defining_line, table.width));
  }
  for (const std::string_view field : fields) {
    Entry<R>& entry = entries.emplace_back();
    std::tie(entry.real, entry.imaginary) = table.field == Field::joined_complex
                                                ? parse_joined<R>(field)
                                                : std::pair{parse_real<R>(field), R{0}};
  }
}

}  // namespace

template <class R>
Parsed parse_lines(std::string_view text, const Table& table, std::vector<Entry<R>>& entries) {
  Parsed parsed;
  parsed.line_map.note(0, 0);
  while (!text.empty()) {
    Scanner scanner(text);
    Entry<R>& quick = entries.emplace_back();
    if (table.width == 1 && scanner.entry(table, quick)) [[likely]] {
      text.remove_prefix(scanner.position() - text.data());
      ++parsed.lines;
      continue;
    }
    entries.pop_back();
    const std::string_view line = text.substr(0, after_line(text));
    try {
      if (table.width > 1) {
        parse_wide_line(line, table, entries);
      } else if (const auto entry = parse_line<R>(line, table)) {
        entries.push_back(*entry);
      }
    } catch (const BadLine& fault) {
      parsed.fault = fault.what();
      break;
    }
    text.remove_prefix(line.size());
    parsed.line_map.note(std::ssize(entries), ++parsed.lines);
  }
  return parsed;
}

template Parsed parse_lines(std::string_view, const Table&, std::vector<Entry<float>>&);
template Parsed parse_lines(std::string_view, const Table&, std::vector<Entry<double>>&);

}  // namespace spillway::detail
