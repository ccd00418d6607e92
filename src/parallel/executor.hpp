#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "memory/layout.hpp"
#include "parallel/step.hpp"

namespace spillway::detail {

/// Runs steps over the segments of one system, and holds its scalars.
///
/// If the system lies wholly on one card, the scalars are *resident*: kernels finish their own
/// sums there, and the host only queues. Otherwise the host adds up the segments' and the ranks'
/// sums, finishes the step on its own copy, and sends that to the card.
class Executor {
 public:
  Executor(Runtime& runtime, Partition partition);

  /// Makes room for the partial sums of steps that have totals.
  void declare_sums(Layout& layout);
  /// Makes room for a `State`, and for `extra_bytes` straight after it.
  template <class State>
  void declare_state(Layout& layout, Index extra_bytes = 0) {
    static_assert(std::is_trivially_copyable_v<State> && std::is_base_of_v<Haltable, State>);
    declare_state_bytes(layout, Index{sizeof(State)} + extra_bytes);
  }
  /// Call once the arena exists.
  void start();

  [[nodiscard]] Runtime& runtime() const { return runtime_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  /// How many doubles of partial sums a launch on `segment` may write.
  [[nodiscard]] Index sum_room(std::size_t segment) const {
    return scratch_[segment].most_blocks * most_sums;
  }
  [[nodiscard]] bool resident() const { return resident_; }

  /// The host's copy of the scalars. If they are resident, it is as of the last `pull_state`.
  template <class State>
  [[nodiscard]] State& state() const {
    return *std::launder(reinterpret_cast<State*>(host_state_.data()));
  }
  template <class State>
  State& reset_state(const State& value) {
    return *new (host_state_.data()) State(value);
  }
  void push_state();
  void pull_state();

  /// Queues a copy of the first `bytes` of the resident scalars, and waits for one such copy.
  void post_state(int slot, Index bytes);
  [[nodiscard]] const std::byte* await_state(int slot);

  /// While guarded, steps do nothing once the state is halted.
  void set_guarded(bool guarded) { guarded_ = guarded; }
  /// Whether the host knows that work is now in vain.
  [[nodiscard]] bool halted() const {
    return guarded_ && !resident_ && state<Haltable>().halted != 0;
  }

  /// Calls `body(segment, launch)` for each segment, and completes the step's sums.
  template <class Step, class Body>
  auto run(Step step, const Body& body) {
    static_assert(sum_count<Step> <= most_sums);
    const bool on_host_too = Summing<Step> && !(Finishing<Step> && resident_);
    const Launch whole{.rows = {}, .state = host_haltable(), .guarded = guarded_};
    Sums<Step> sums{};
    if (resident_ || whole.begin(step)) {
      for (std::size_t segment = 0; segment < partition_.size(); ++segment) {
        body(segment, launch_on(segment, on_host_too));
      }
      if (on_host_too) collect(sums);
      if constexpr (Finishing<Step>) {
        if (on_host_too) {
          whole.end(step, sums);
          push_state();
        }
      }
    }
    if constexpr (Summing<Step> && !Finishing<Step>) {
      return __builtin_bit_cast(typename Step::Totals, sums);
    }
  }

  /// Fills the halos of `vector` from the segments that own those rows.
  template <class T>
  void exchange_halos(const SplitVector<T>& vector) {
    if (partition_.size() == 1) return;
    transfers_.clear();
    for (std::size_t to = 0; to < partition_.size(); ++to) {
      for (std::size_t from = 0; from < partition_.size(); ++from) {
        const Index first = std::max(partition_[to].reach.first, partition_[from].rows.first);
        const Index last = std::min(partition_[to].reach.last, partition_[from].rows.last);
        if (from == to || first >= last) continue;
        transfers_.push_back({vector[to].origin() + first, partition_[to].place,
                              vector[from].origin() + first, partition_[from].place,
                              (last - first) * Index{sizeof(T)}});
      }
    }
    runtime_.communicator().exchange(runtime_, transfers_);
  }

  template <class T>
  void zero(const SplitVector<T>& vector) {
    for (const Buffer<T>& part : vector) {
      runtime_.zero(part.data(), part.place(), part.range().size() * Index{sizeof(T)});
    }
  }

  template <class T>
  void copy(const SplitVector<T>& from, const SplitVector<T>& to) {
    for (std::size_t segment = 0; segment < partition_.size(); ++segment) {
      const auto& [place, rows, reach, entries] = partition_[segment];
      runtime_.copy(to[segment].origin() + rows.first, place, from[segment].origin() + rows.first,
                    place, rows.size() * Index{sizeof(T)});
    }
  }

  /// Waits for all queued work.
  void wait();

 private:
  struct Scratch {
    Buffer<double> sums;
    Index most_blocks = 0;
  };

  void declare_state_bytes(Layout& layout, Index bytes);
  [[nodiscard]] Haltable* host_haltable() const;
  [[nodiscard]] double* totals_of(std::size_t segment);
  [[nodiscard]] Launch launch_on(std::size_t segment, bool returns_totals);
  void collect(std::span<double> sums);

  Runtime& runtime_;
  Partition partition_;
  bool uses_gpu_;
  bool resident_;
  bool guarded_ = false;
  std::vector<Scratch> scratch_;
  Buffer<std::byte> host_state_;
  Buffer<std::byte> gpu_state_;
  std::shared_ptr<Mailbox> mailbox_;
  std::vector<double> host_totals_;
  std::vector<Transfer> transfers_;
};

}  // namespace spillway::detail
