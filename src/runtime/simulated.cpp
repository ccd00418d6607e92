#include "runtime/simulated.hpp"

#include <cstring>
#include <iterator>

#include "runtime/host.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

class SimulatedMailbox final : public Mailbox {
 public:
  using Mailbox::Mailbox;

  std::byte* data() override { return memory_.data(); }
  void mark(int /*which*/) override {}
  bool reached(int /*which*/) override { return true; }
  void wait_for(int /*which*/) override {}

 private:
  std::vector<std::byte> memory_ = std::vector<std::byte>(capacity());
};

}  // namespace

void SimulatedGpu::fail_call(Index call) {
  const std::scoped_lock lock(mutex_);
  failing_call_ = calls_ + call;
}

void SimulatedGpu::count_call() {
  if (++calls_ == failing_call_) throw DeviceFault("the simulated GPU failed as it was told to.");
}

void SimulatedGpu::set_access(bool allowed) noexcept {
  for (const auto& [memory, bytes] : blocks_) set_page_access(memory, bytes, allowed);
}

void SimulatedGpu::simulate(const std::function<void()>& kernel) {
  const std::scoped_lock lock(mutex_);
  count_call();
  set_access(true);
  kernel();
  set_access(false);
}

void SimulatedGpu::copy(void* to, const void* from, Index bytes) {
  simulate([&] { std::memcpy(to, from, bytes); });
}

void SimulatedGpu::zero(void* to, Index bytes) {
  simulate([&] { std::memset(to, 0, bytes); });
}

void SimulatedGpu::wait() {
  const std::scoped_lock lock(mutex_);
  count_call();
  ++waits_;
}

bool SimulatedGpu::holds(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  const auto* address = static_cast<const std::byte*>(pointer);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return false;
  const auto& [memory, bytes] = *std::prev(after);
  return address < memory + bytes;
}

void* SimulatedGpu::acquire(Index bytes) {
  const std::scoped_lock lock(mutex_);
  count_call();
  void* memory = bytes <= free_bytes() ? map_pages(bytes) : nullptr;
  if (memory == nullptr) return nullptr;
  std::memset(memory, 0xFF, bytes);  // NaN in both precisions, and −1 as an index
  set_page_access(memory, bytes, false);
  blocks_.emplace(static_cast<std::byte*>(memory), bytes);
  return memory;
}

void SimulatedGpu::release(void* memory, Index bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  blocks_.erase(static_cast<std::byte*>(memory));
  unmap_pages(memory, bytes);
}

std::unique_ptr<Mailbox> SimulatedGpu::make_mailbox(Index capacity) {
  return std::make_unique<SimulatedMailbox>(capacity);
}

}  // namespace spillway::detail
