#pragma once

#include <memory>
#include <mutex>

namespace spillway::detail {

/// Lets repeated products with one CSR matrix check and tile its pattern only once.
struct ProductCache {
  std::mutex mutex;
  /// The context that `prepared` works in.
  const void* runtime = nullptr;
  std::shared_ptr<void> prepared;
};

}  // namespace spillway::detail
