#include "runtime/staged_copy.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/threads.hpp"

namespace spillway::detail {
namespace {

// A copy cut into blocks that take turns in the two halves of a mailbox.
class Stages {
 public:
  Stages(GpuBackend& gpu, Index bytes)
      : mailbox_(gpu.borrow_mailbox(Mailbox::marks * block_bytes)), bytes_(bytes) {}

  [[nodiscard]] Index count() const { return (bytes_ + block_bytes - 1) / block_bytes; }
  [[nodiscard]] static Index start(Index stage) { return stage * block_bytes; }
  [[nodiscard]] Index size(Index stage) const {
    return std::min(block_bytes, bytes_ - start(stage));
  }
  [[nodiscard]] std::byte* pinned(Index stage) const {
    return mailbox_->data() + start(half(stage));
  }
  void mark(Index stage) const { mailbox_->mark(half(stage)); }
  void wait_for(Index stage) const { mailbox_->wait_for(half(stage)); }

 private:
  static constexpr Index block_bytes = Index{16} << 20;
  static int half(Index stage) { return static_cast<int>(stage % Mailbox::marks); }

  std::shared_ptr<Mailbox> mailbox_;
  Index bytes_;
};

}  // namespace

void copy_on_host(int threads, void* to, const void* from, Index bytes) {
  parallel_for_bytes(threads, bytes, [&](Index first, Index count) {
    std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, count);
  });
}

void upload_in_stages(GpuBackend& gpu, int threads, void* to, const void* from, Index bytes) {
  const Stages stages(gpu, bytes);
  for (Index stage = 0; stage < stages.count(); ++stage) {
    if (stage >= Mailbox::marks) stages.wait_for(stage);
    copy_on_host(threads, stages.pinned(stage),
                 static_cast<const char*>(from) + Stages::start(stage), stages.size(stage));
    gpu.copy(static_cast<char*>(to) + Stages::start(stage), stages.pinned(stage),
             stages.size(stage));
    stages.mark(stage);
  }
  gpu.wait();
}

void download_in_stages(GpuBackend& gpu, int threads, void* to, const void* from, Index bytes) {
  const Stages stages(gpu, bytes);
  const auto fetch = [&](Index stage) {
    if (stage == stages.count()) return;
    gpu.copy(stages.pinned(stage), static_cast<const char*>(from) + Stages::start(stage),
             stages.size(stage));
    stages.mark(stage);
  };
  fetch(0);
  for (Index stage = 0; stage < stages.count(); ++stage) {
    fetch(stage + 1);
    stages.wait_for(stage);
    copy_on_host(threads, static_cast<char*>(to) + Stages::start(stage), stages.pinned(stage),
                 stages.size(stage));
  }
}

}  // namespace spillway::detail
