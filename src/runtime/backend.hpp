#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "spillway/context.hpp"
#include "spillway/scalar.hpp"

namespace spillway::detail {

/// Memory at one place, with counters that let tests hold a plan to what was really taken.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// At least 256-byte aligned, with unspecified contents. Throws `DoesNotFit`.
  [[nodiscard]] std::shared_ptr<void> allocate(Index bytes);
  [[nodiscard]] virtual Index free_bytes() = 0;

  [[nodiscard]] Index live_bytes() const { return live_; }
  [[nodiscard]] Index peak_bytes() const { return peak_; }
  void reset_peak() { peak_ = live_.load(); }

 protected:
  [[nodiscard]] virtual Place place() const = 0;
  /// Null if there is not enough memory.
  virtual void* acquire(Index bytes) = 0;
  virtual void release(void* memory, Index bytes) noexcept = 0;

 private:
  std::atomic<Index> live_ = 0;
  std::atomic<Index> peak_ = 0;
};

[[nodiscard]] std::shared_ptr<Backend> make_host_backend();

/// Host memory that the card reaches directly, with marks that the host can wait on.
class Mailbox {
 public:
  static constexpr Index usual_capacity = Index{256} * 1024;
  /// How many marks a method's loop takes turns with.
  static constexpr int marks = 2;

  explicit Mailbox(Index capacity) : capacity_(capacity) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  virtual ~Mailbox() = default;

  [[nodiscard]] Index capacity() const { return capacity_; }
  [[nodiscard]] virtual std::byte* data() = 0;
  /// Sets a mark behind the work queued so far. There are as many as are used, counted from 0.
  virtual void mark(int which) = 0;
  virtual void wait_for(int which) = 0;
  /// Whether the work before a mark has ended.
  [[nodiscard]] virtual bool reached(int which) = 0;

 private:
  Index capacity_;
};

struct GpuProperties {
  std::string name;
  int multiprocessors = 0;
  /// Whether a kernel can be launched while the one before it is ending.
  bool overlaps_launches = false;
};

/// A card and one queue of work on it: CUDA, or the simulation that tests use.
/// Everything may throw `DeviceFault`.
class GpuBackend : public Backend {
 public:
  /// Queues a copy in any direction. Ordinary host memory may be reused as soon as it returns, and
  /// read after `wait`.
  virtual void copy(void* to, const void* from, Index bytes) = 0;
  /// Queues setting `bytes` bytes to zero.
  virtual void zero(void* to, Index bytes) = 0;
  virtual void wait() = 0;
  /// Whether kernels on this card can use `pointer`.
  [[nodiscard]] virtual bool holds(const void* pointer) = 0;
  [[nodiscard]] virtual const GpuProperties& properties() const = 0;

  /// The simulation runs the CPU's kernels, with its memory opened for the while.
  [[nodiscard]] virtual bool simulated() const { return false; }
  virtual void simulate(const std::function<void()>& /*kernel*/) {}

  /// Makes the card current on this thread and gives the `cudaStream_t` to launch on.
  virtual void* enter() { return nullptr; }

  /// Mailboxes are slow to make, so they are lent out and kept.
  [[nodiscard]] std::shared_ptr<Mailbox> borrow_mailbox(Index capacity = Mailbox::usual_capacity);
  /// Null if the system refuses to pin that much.
  [[nodiscard]] std::shared_ptr<Mailbox> try_borrow_mailbox(Index capacity);

 protected:
  [[nodiscard]] Place place() const final { return on_gpu; }
  /// Null if the system refuses to pin that much.
  virtual std::unique_ptr<Mailbox> make_mailbox(Index capacity) = 0;

 private:
  std::mutex mailbox_mutex_;
  std::vector<std::unique_ptr<Mailbox>> idle_mailboxes_;
};

}  // namespace spillway::detail
