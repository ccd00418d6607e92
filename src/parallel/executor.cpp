#include "parallel/executor.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {
namespace {

// The mailbox holds a slot for each mark, and then each segment's totals.
constexpr Index slot_bytes = 4096;

}  // namespace

Executor::Executor(Runtime& runtime, Partition partition)
    : runtime_(runtime),
      partition_(std::move(partition)),
      uses_gpu_(std::ranges::count(partition_, on_gpu, &Segment::place) > 0),
      resident_(uses_gpu_ && partition_.size() == 1 && runtime.communicator().ranks() == 1),
      host_totals_(partition_.size() * most_sums) {
  for (const Segment& segment : partition_) {
    const Index work = std::max(segment.rows.size() / 128, segment.entries.size() / 1024);
    scratch_.push_back({.sums = {}, .most_blocks = std::clamp<Index>(work, 16, 8192)});
  }
}

void Executor::declare_sums(Layout& layout) {
  for (std::size_t segment = 0; segment < partition_.size(); ++segment) {
    Scratch& scratch = scratch_[segment];
    // Element −1 is the counter of finished blocks.
    scratch.sums = layout.buffer<double>("partial sums", {-1, scratch.most_blocks * most_sums},
                                         partition_[segment].place);
  }
}

void Executor::declare_state_bytes(Layout& layout, Index bytes) {
  host_state_ = layout.buffer<std::byte>("scalars", {0, bytes}, on_host);
  if (uses_gpu_) gpu_state_ = layout.buffer<std::byte>("scalars", {0, bytes}, on_gpu);
}

void Executor::start() {
  if (uses_gpu_) mailbox_ = runtime_.gpu().borrow_mailbox();
  for (const Scratch& scratch : scratch_) {
    runtime_.zero(scratch.sums.data(), scratch.sums.place(), sizeof(double));
  }
}

void Executor::push_state() {
  if (!uses_gpu_) return;
  runtime_.gpu().copy(gpu_state_.data(), host_state_.data(), host_state_.range().size());
}

void Executor::pull_state() {
  if (!resident_) return;
  runtime_.copy(host_state_.data(), on_host, gpu_state_.data(), on_gpu, host_state_.range().size());
}

void Executor::post_state(int slot, Index bytes) {
  runtime_.gpu().copy(mailbox_->data() + slot * slot_bytes, gpu_state_.data(), bytes);
  mailbox_->mark(slot);
}

const std::byte* Executor::await_state(int slot) {
  mailbox_->wait_for(slot);
  return mailbox_->data() + slot * slot_bytes;
}

void Executor::wait() {
  if (uses_gpu_) runtime_.wait(on_gpu);
}

Haltable* Executor::host_haltable() const {
  return reinterpret_cast<Haltable*>(host_state_.data());
}

double* Executor::totals_of(std::size_t segment) {
  double* first = partition_[segment].place == on_gpu
                      ? reinterpret_cast<double*>(mailbox_->data() + Mailbox::marks * slot_bytes)
                      : host_totals_.data();
  return first + segment * most_sums;
}

Launch Executor::launch_on(std::size_t segment, bool returns_totals) {
  const Scratch& scratch = scratch_[segment];
  const bool gpu = partition_[segment].place == on_gpu;
  return {.rows = partition_[segment].rows,
          .state = gpu ? reinterpret_cast<Haltable*>(gpu_state_.data()) : host_haltable(),
          .guarded = guarded_,
          .totals = returns_totals ? totals_of(segment) : nullptr,
          .block_sums = scratch.sums.origin(),
          .blocks_done = reinterpret_cast<unsigned*>(scratch.sums.data()),
          .most_blocks = scratch.most_blocks};
}

void Executor::collect(std::span<double> sums) {
  wait();
  for (std::size_t segment = 0; segment < partition_.size(); ++segment) {
    const double* totals = totals_of(segment);
    for (double& sum : sums) sum += *totals++;
  }
  runtime_.communicator().sum(sums);
}

}  // namespace spillway::detail
