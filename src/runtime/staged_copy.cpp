#include "runtime/staged_copy.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/prefault.hpp"
#include "runtime/threads.hpp"
#include "runtime/uncached_copy.hpp"

namespace spillway::detail {
namespace {

// Below this, waking the threads costs what they would save.
constexpr Index staged_from = Index{1} << 20;
constexpr Index ring_bytes = Index{32} << 20;
// What one thread copies at a time: small, so that they all share each block.
constexpr Index piece_bytes = Index{64} << 10;
// These fill the bus. More threads draining would keep the whole ring in their caches, and the bus
// is half as quick on lines that a core still holds.
constexpr int most_fillers = 16;
constexpr int most_drainers = 8;
constexpr std::size_t cache_line = 64;

Index blocks_in(Index bytes, Index block_bytes) { return (bytes + block_bytes - 1) / block_bytes; }

// Each transfer has a fixed cost, and the first or last overlaps nothing. The sum of the two is
// least for blocks that grow with the square root of the whole.
Index block_bytes_for(Index bytes) {
  constexpr Index least = Index{256} << 10;
  constexpr Index most = ring_bytes / 8;
  Index block = least;
  while (block < most && 2 * block * block / least < bytes) block *= 2;
  return block;
}

// Each copy starts in the ring where the last one ended, on the lines least likely to be cached.
Index take_first_slot(Index block_bytes, Index blocks) {
  thread_local Index position = 0;
  const Index slot = blocks_in(position, block_bytes);
  position = (slot + blocks) * block_bytes % ring_bytes;
  return slot;
}

// The bus moves blocks between the card and the ring's slots; threads move pieces of them between
// the ring and the caller's memory. No thread waits for any but the block it needs.
class StagedCopy {
 public:
  StagedCopy(GpuBackend& gpu, Mailbox& ring, void* to, Place to_place, const void* from,
             Index bytes)
      : gpu_(gpu),
        ring_(ring),
        to_(static_cast<std::byte*>(to)),
        from_(static_cast<const std::byte*>(from)),
        upward_(to_place == on_gpu),
        bytes_(bytes),
        block_bytes_(block_bytes_for(bytes)),
        blocks_(blocks_in(bytes, block_bytes_)),
        slots_(ring_bytes / block_bytes_),
        first_slot_(take_first_slot(block_bytes_, blocks_)),
        copied_(blocks_) {
    open_pieces();
  }

  void run(int threads) {
    if (!upward_) {
      while (queue_block()) {
      }
      prefault(threads, to_, bytes_);
    }
    // Task 0 stays on this thread, whose stream it needs, and can do the whole copy alone.
    const int tasks = std::min(threads, upward_ ? most_fillers : most_drainers);
    parallel_for(threads, tasks, [&](Index task) { task == 0 ? lead() : help(); });
  }

 private:
  [[nodiscard]] Index size_of(Index block) const {
    return std::min(block_bytes_, bytes_ - block * block_bytes_);
  }
  [[nodiscard]] bool is_copied(Index block) const { return copied_[block] == size_of(block); }
  [[nodiscard]] int mark_of(Index block) const { return static_cast<int>(block % slots_); }
  [[nodiscard]] std::byte* in_ring(Index offset) const {
    return ring_.data() + (first_slot_ * block_bytes_ + offset) % ring_bytes;
  }

  void lead() {
    try {
      while (arrived_ < blocks_ || next_ < bytes_) {
        if (queue_block() || note_arrival()) continue;
        // It must not take a piece that is still closed, which only it could open.
        Index offset = next_;
        if (offset < open_ && next_.compare_exchange_strong(offset, offset + piece_bytes)) {
          copy_piece(offset);
        } else {
          std::this_thread::yield();
        }
      }
    } catch (...) {
      abandoned_ = true;
      throw;
    }
  }

  void help() {
    // Waiting first keeps a thread that loses its core from holding a piece up.
    while (await_piece(next_)) {
      const Index offset = next_.fetch_add(piece_bytes);
      if (!await_piece(offset)) return;
      copy_piece(offset);
    }
  }

  [[nodiscard]] bool await_piece(Index offset) const {
    if (offset >= bytes_) return false;
    while (offset >= open_) {
      if (abandoned_) return false;
      std::this_thread::yield();
    }
    return true;
  }

  void copy_piece(Index offset) {
    const Index bytes = std::min(piece_bytes, bytes_ - offset);
    copy_past_caches(instructions_, upward_ ? in_ring(offset) : to_ + offset,
                     upward_ ? from_ + offset : in_ring(offset), bytes);
    copied_[offset / block_bytes_] += bytes;
  }

  bool queue_block() {
    if (queued_ == blocks_) return false;
    // An upload needs its slot filled; a download needs the slot's last block drained.
    const Index needed = upward_ ? queued_ : queued_ - slots_;
    if (needed >= 0 && !is_copied(needed)) return false;
    const Index offset = queued_ * block_bytes_;
    gpu_.copy(upward_ ? to_ + offset : in_ring(offset), upward_ ? in_ring(offset) : from_ + offset,
              size_of(queued_));
    ring_.mark(mark_of(queued_++));
    return true;
  }

  bool note_arrival() {
    if (arrived_ == queued_ || !ring_.reached(mark_of(arrived_))) return false;
    ++arrived_;
    open_pieces();
    return true;
  }

  void open_pieces() {
    open_ = std::min(bytes_, (upward_ ? arrived_ + slots_ : arrived_) * block_bytes_);
  }

  GpuBackend& gpu_;
  Mailbox& ring_;
  std::byte* to_;
  const std::byte* from_;
  InstructionSet instructions_ = instruction_set();
  bool upward_;
  Index bytes_;
  Index block_bytes_;
  Index blocks_;
  Index slots_;
  Index first_slot_;

  // Blocks handed to the bus, and those that have crossed it. Only the leader uses these.
  alignas(cache_line) Index queued_ = 0;
  Index arrived_ = 0;
  // Pieces from `next_` on are untaken, and those below `open_` may be copied. Both count bytes.
  alignas(cache_line) std::atomic<Index> next_ = 0;
  alignas(cache_line) std::atomic<Index> open_ = 0;
  std::atomic<bool> abandoned_ = false;
  // The bytes of each block that the threads have copied.
  std::vector<std::atomic<Index>> copied_;
};

// Memory that the card can reach is pinned already.
bool is_pinned(GpuBackend& gpu, const void* memory, Index bytes) {
  return gpu.holds(memory) && gpu.holds(static_cast<const std::byte*>(memory) + bytes - 1);
}

}  // namespace

void copy_over_bus(GpuBackend& gpu, int threads, void* to, Place to_place, const void* from,
                   Index bytes) {
  if (bytes >= staged_from && threads > 1 &&
      !is_pinned(gpu, to_place == on_host ? to : from, bytes)) {
    if (const auto ring = gpu.try_borrow_mailbox(ring_bytes)) {
      StagedCopy(gpu, *ring, to, to_place, from, bytes).run(threads);
      return;
    }
  }
  gpu.copy(to, from, bytes);
  gpu.wait();
}

void copy_on_host(int threads, void* to, const void* from, Index bytes) {
  parallel_for_bytes(threads, bytes, [&](Index first, Index count) {
    std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, count);
  });
}

}  // namespace spillway::detail
