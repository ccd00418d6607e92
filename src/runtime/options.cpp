#include "spillway/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "runtime/defaults.hpp"
#include "runtime/host.hpp"
#include "runtime/runtime.hpp"
#include "spillway/errors.hpp"

namespace spillway {
namespace {

// Lower case, without the blanks around it.
std::string plain(std::string_view text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  std::string result(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
  std::ranges::transform(result, result.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return result;
}

std::optional<double> bytes_in_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const auto power = std::string_view("kmgtp").find(unit.front());
  if (power == std::string_view::npos) return std::nullopt;
  const auto rest = unit.substr(1);
  if (rest.empty() || rest == "b") return std::pow(1000.0, power + 1);
  if (rest == "ib") return std::pow(1024.0, power + 1);
  return std::nullopt;
}

template <class Option>
std::optional<Option> from_environment(const char* variable) {
  const auto text = detail::environment(variable);
  if (!text) return std::nullopt;
  try {
    return Option(*text);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", variable, error.what()));
  }
}

}  // namespace

Device::Device(std::string_view text) {
  const std::string word = plain(text);
  if (word == "auto") return;
  kind_ = word == "cpu" ? cpu : gpu;
  if (word == "cpu" || word == "gpu") return;
  if (word.starts_with("gpu:")) {
    int number = -1;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data() + 4, end, number).ptr == end && number >= 0) {
      number_ = number;
      return;
    }
  }
  throw BadInput(fmt::format("\"{}\" is not a device; use auto, cpu, gpu or gpu:N.", text));
}

MemorySize::MemorySize(Index bytes) : bytes_(bytes) {
  if (bytes < 0) throw BadInput(fmt::format("a memory size of {} bytes is negative.", bytes));
}

MemorySize::MemorySize(std::string_view text) {
  const std::string word = plain(text);
  const char* end = word.data() + word.size();
  double count = -1;
  const char* unit_start = std::from_chars(word.data(), end, count).ptr;
  const auto unit = bytes_in_unit(plain({unit_start, end}));
  if (!unit || !(count >= 0) || !(count * *unit < 9e18)) {
    throw BadInput(
        fmt::format("\"{}\" is not a memory size; write it like 12GB, 1.5GiB or 800MB.", text));
  }
  bytes_ = std::llround(count * *unit);
}

std::string_view name(Method method) {
  constexpr std::array names{"auto", "cg", "bicgstab", "gmres", "minres", "direct", "tridiagonal"};
  return names.at(static_cast<std::size_t>(method));
}

std::string_view name(Preconditioner::Kind kind) {
  constexpr std::array names{"auto", "none", "jacobi", "multigrid", "amg", "ilu", "user"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name(Place place) { return place == on_gpu ? "gpu" : "host"; }

std::string format_bytes(Index bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double value = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; value >= 999.5; ++unit) value /= 1000;
  const int decimals = static_cast<int>(value < 99.95) + static_cast<int>(value < 9.995);
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

Device detail::default_device() {
  return from_environment<Device>("SPILLWAY_DEVICE").value_or(Device::automatic);
}

Context detail::context_for(const Device& device, const Context& context) {
  const int number = device.number().value_or(context.gpu());
  if (number == context.gpu()) return context;
  if (context.runtime().has_callers_stream()) {
    throw BadInput(fmt::format("the device is GPU {}, but the context's stream is on GPU {}.",
                               number, context.gpu()));
  }
  return Context({.gpu = number, .threads = context.threads()});
}

std::optional<MemorySize> detail::default_gpu_memory() {
  return from_environment<MemorySize>("SPILLWAY_GPU_MEMORY");
}

}  // namespace spillway
