#include "io/fields.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace spillway::detail {
namespace {

std::string_view without_plus(std::string_view field) {
  return field.starts_with('+') && !field.starts_with("+-") ? field.substr(1) : field;
}

// A spreadsheet's #N/A, #DIV/0! or #NAME? stands for a missing value, which must not be skipped.
bool starts_comment(std::string_view field) {
  const bool spreadsheet_error =
      field == "#N/A" || (field.size() > 2 && field[1] >= 'A' && field[1] <= 'Z' &&
                          (field.ends_with('!') || field.ends_with('?')) &&
                          std::ranges::none_of(field, [](char c) { return c >= 'a' && c <= 'z'; }));
  return field.starts_with('%') || (field.starts_with('#') && !spreadsheet_error);
}

std::string_view advice_on(std::string_view field) {
  if (std::ranges::any_of(field, [](unsigned char c) { return c > 127; })) {
    return "; write digits, signs and spaces in ASCII";
  }
  if (field.starts_with('"')) return "; save the file without quotes";
  if (field.find(';') != std::string_view::npos) return "; separate numbers with spaces";
  if (field.find(',') != std::string_view::npos) {
    return "; write a decimal point instead of a decimal comma, and no other commas";
  }
  return "";
}

}  // namespace

std::size_t after_line(std::string_view text, std::size_t position) {
  while (position < text.size() && !is_line_end(text[position])) ++position;
  return std::min(text.size(), position + (text.substr(position).starts_with("\r\n") ? 2 : 1));
}

std::vector<std::string_view> split_fields(std::string_view line, std::size_t most_fields) {
  std::vector<std::string_view> fields;
  const auto is_space = [](char c) { return is_blank(c) || is_line_end(c); };
  for (const auto* next = line.begin(); fields.size() < most_fields;) {
    const auto* first = std::find_if_not(next, line.end(), is_space);
    next = std::find_if(first, line.end(), is_space);
    if (first == next || starts_comment({first, next})) break;
    fields.emplace_back(first, next);
  }
  return fields;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string quote(std::string_view text) {
  constexpr std::size_t most_shown = 48;
  while (!text.empty() && is_line_end(text.back())) text.remove_suffix(1);
  std::string shown;
  for (; !text.empty() && shown.size() < most_shown; text.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(text.front() == '\t' ? ' ' : text.front());
    shown += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte))
                                        : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("\"{}{}\"", shown, text.empty() ? "" : "...");
}

std::string counted(Index count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

Index parse_whole(std::string_view field, std::string_view role) {
  const std::string_view digits = without_plus(field);
  Index value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (end != digits.data() + digits.size() || error == std::errc::invalid_argument) {
    throw BadLine(fmt::format("the {} is {}, which is not a whole number in plain digits.", role,
                              quote(field)));
  }
  if (error != std::errc{}) {
    throw BadLine(fmt::format("the {} is {}, which does not fit in 64 bits.", role, quote(field)));
  }
  return value;
}

template <class R>
R parse_real(std::string_view field) {
  std::string text(without_plus(field));
  const std::size_t exponent = text.find_first_of("eEdD");
  if (exponent != std::string::npos) text[exponent] = 'e';  // Fortran writes 1.5D+02.
  const char* const last = text.data() + text.size();
  R value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), last, value);
  if (end != last || error == std::errc::invalid_argument) {
    throw BadLine(fmt::format("{} is not a number{}.", quote(field), advice_on(field)));
  }
  if (text.find_first_of("nN") != std::string::npos) {
    throw BadLine(fmt::format("the value is {}, but values must be finite.", quote(field)));
  }
  if (std::isinf(value) || (value == 0 && text.find_first_of("123456789") < exponent)) {
    throw BadLine(range_fault<R>(quote(field), value != 0));
  }
  return value;
}

template <class R>
std::string range_fault(std::string_view number, bool large) {
  const bool single = std::same_as<R, float>;
  return fmt::format("{} is too {} for {} precision{}; {}.", number, large ? "large" : "small",
                     single ? "single" : "double", large ? "" : " and would become 0",
                     single ? "use double, or scale the system" : "scale the system");
}

template float parse_real(std::string_view);
template double parse_real(std::string_view);
template std::string range_fault<float>(std::string_view, bool);
template std::string range_fault<double>(std::string_view, bool);

}  // namespace spillway::detail
