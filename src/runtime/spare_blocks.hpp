#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "spillway/scalar.hpp"

namespace spillway::detail {

/// A few freed blocks, kept because new ones would take much of a small job's time. Any request
/// that they cannot serve frees them first, so that they never raise the peak.
class SpareBlocks {
 public:
  using Free = void (*)(void* memory, Index bytes);

  SpareBlocks(Index most_bytes, Free free) : most_bytes_(most_bytes), free_(free) {}
  SpareBlocks(const SpareBlocks&) = delete;
  SpareBlocks& operator=(const SpareBlocks&) = delete;
  ~SpareBlocks() { free_all(); }

  [[nodiscard]] Index bytes() {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

  /// A block of just this size, or else null, and then none are left.
  [[nodiscard]] void* take(Index bytes) {
    const std::scoped_lock lock(mutex_);
    auto* spare = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (spare == blocks_.end()) {
      free_all();
      return nullptr;
    }
    bytes_ -= bytes;
    return std::exchange(*spare, {}).memory;
  }

  /// Keeps the block if there is room, and frees it otherwise.
  void give(void* memory, Index bytes) noexcept {
    const std::scoped_lock lock(mutex_);
    auto* vacant = std::ranges::find(blocks_, nullptr, &Block::memory);
    if (vacant == blocks_.end() || bytes_ + bytes > most_bytes_) {
      free_(memory, bytes);
      return;
    }
    *vacant = {memory, bytes};
    bytes_ += bytes;
  }

 private:
  struct Block {
    void* memory = nullptr;
    Index bytes = 0;
  };

  void free_all() noexcept {
    for (const Block& block : std::exchange(blocks_, {})) {
      if (block.memory != nullptr) free_(block.memory, block.bytes);
    }
    bytes_ = 0;
  }

  Index most_bytes_;
  Free free_;
  std::mutex mutex_;
  std::array<Block, 8> blocks_{};
  Index bytes_ = 0;
};

}  // namespace spillway::detail
