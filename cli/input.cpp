#include "input.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

namespace spillway::cli {

InputFile::InputFile(std::string name) : name_(std::move(name)), path_(name_) {
  std::error_code left_to_the_reader;
  if (!std::filesystem::is_fifo(name_, left_to_the_reader)) return;

  const auto require = [&](bool success, const char* action) {
    if (success) return;
    throw BadInput(
        fmt::format("{}: cannot {}: {}.", name_, action, std::generic_category().message(errno)));
  };
  const File pipe(std::fopen(name_.c_str(), "rb"), std::fclose);
  require(pipe != nullptr, "open it");
  constexpr const char* copying = "keep a copy of this pipe in /tmp";
  copy_.reset(std::tmpfile());
  require(copy_ != nullptr, copying);
  std::vector<char> block(std::size_t{1} << 20);
  while (const std::size_t bytes = std::fread(block.data(), 1, block.size(), pipe.get())) {
    require(std::fwrite(block.data(), 1, bytes, copy_.get()) == bytes, copying);
  }
  require(std::ferror(pipe.get()) == 0, "read it");
  require(std::fflush(copy_.get()) == 0, copying);
  path_ = fmt::format("/proc/self/fd/{}", fileno(copy_.get()));
}

std::string InputFile::with_own_name(std::string message) const {
  const auto position = message.find(path_);
  if (position != std::string::npos) message.replace(position, path_.size(), name_);
  return message;
}

}  // namespace spillway::cli
