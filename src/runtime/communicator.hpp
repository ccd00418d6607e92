#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <vector>

#include "spillway/context.hpp"
#include "spillway/scalar.hpp"

namespace spillway::detail {

class Runtime;

/// Rows that one segment of a vector sends to another.
struct Transfer {
  void* to;
  Place to_place;
  const void* from;
  Place from_place;
  Index bytes;
};

/// Everything that passes between the ranks of a job. This base class is the job of one rank.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int ranks() const { return 1; }
  /// Replaces each value by its sum over the ranks, in rank order.
  virtual void sum(std::span<double> /*values*/) {}
  /// Moves halos and other rows between segments.
  virtual void exchange(Runtime& runtime, std::span<const Transfer> transfers);
  /// Every rank's bytes, in rank order.
  [[nodiscard]] virtual std::vector<std::byte> gather(std::span<const std::byte> mine);
  /// Throws, on every rank, the failure of the lowest rank that has one.
  virtual void agree(const std::exception_ptr& failure);
};

}  // namespace spillway::detail
