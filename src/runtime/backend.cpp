#include "runtime/backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "runtime/host.hpp"
#include "runtime/spare_blocks.hpp"
#include "spillway/errors.hpp"
#include "spillway/plan.hpp"

namespace spillway::detail {
namespace {

class HostBackend final : public Backend {
 public:
  Index free_bytes() override {
    // The system reports the largest index when it names no limit.
    const Index spare = spares_.bytes();
    return std::min(free_host_memory(), std::numeric_limits<Index>::max() - spare) + spare;
  }

 protected:
  [[nodiscard]] Place place() const override { return on_host; }

  void* acquire(Index bytes) override {
    if (bytes < paged_from) return ::operator new(bytes, alignment, std::nothrow);
    if (void* spare = spares_.take(bytes)) return spare;
    // Linux grants more than it has and kills the process at the first touch, so look first.
    if (bytes >= checked_from && bytes > free_bytes()) return nullptr;
    return map_pages(bytes);
  }

  void release(void* memory, Index bytes) noexcept override {
    if (bytes < paged_from) {
      ::operator delete(memory, alignment);
    } else {
      spares_.give(memory, bytes);
    }
  }

 private:
  static constexpr std::align_val_t alignment{256};
  static constexpr Index paged_from = Index{4} << 20;
  static constexpr Index checked_from = Index{64} << 20;

  // A block that is used again has its pages already.
  SpareBlocks spares_{Index{256} << 20, unmap_pages};
};

}  // namespace

std::shared_ptr<Backend> make_host_backend() { return std::make_shared<HostBackend>(); }

std::shared_ptr<void> Backend::allocate(Index bytes) {
  if (bytes == 0) return nullptr;
  void* memory = acquire(bytes);
  if (memory == nullptr) {
    throw DoesNotFit(fmt::format("{} of {} memory could not be allocated; {} is free.",
                                 format_bytes(bytes), place() == on_gpu ? "GPU" : "host",
                                 format_bytes(free_bytes())));
  }
  const Index live = live_ += bytes;
  for (Index peak = peak_; peak < live && !peak_.compare_exchange_weak(peak, live);) {
  }
  return {memory, [self = shared_from_this(), bytes](void* pointer) {
            self->release(pointer, bytes);
            self->live_ -= bytes;
          }};
}

std::shared_ptr<Mailbox> GpuBackend::borrow_mailbox(Index capacity) {
  if (auto mailbox = try_borrow_mailbox(capacity)) return mailbox;
  throw DeviceFault(fmt::format(
      "the system refused to pin {} of host memory for the GPU; free some memory, or raise the "
      "limit on locked memory.",
      format_bytes(capacity)));
}

std::shared_ptr<Mailbox> GpuBackend::try_borrow_mailbox(Index capacity) {
  const std::scoped_lock lock(mailbox_mutex_);
  auto idle = std::ranges::find(idle_mailboxes_, capacity, &Mailbox::capacity);
  if (idle == idle_mailboxes_.end()) {
    auto made = make_mailbox(capacity);
    if (made == nullptr) return nullptr;
    idle = idle_mailboxes_.insert(idle, std::move(made));
  }
  Mailbox* mailbox = idle->release();
  idle_mailboxes_.erase(idle);
  return {mailbox, [this, keep_alive = shared_from_this()](Mailbox* returned) {
            const std::scoped_lock relock(mailbox_mutex_);
            idle_mailboxes_.emplace_back(returned);
          }};
}

}  // namespace spillway::detail
