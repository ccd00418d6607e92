#include "memory/checks.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "spillway/errors.hpp"

namespace spillway::detail {

void check_memory(Runtime& runtime, const void* data, Index count, Place place, Index alignment,
                  std::string_view name) {
  if (count == 0) return;
  if (data == nullptr) throw BadInput(fmt::format("{} is a null pointer.", name));
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    throw BadInput(fmt::format("{} must be aligned to {} bytes.", name, alignment));
  }
  if (place == on_gpu && !runtime.gpu().holds(data)) {
    throw BadInput(fmt::format("{} is said to lie on the GPU, but is not memory of GPU {}.", name,
                               runtime.gpu_number()));
  }
}

}  // namespace spillway::detail
