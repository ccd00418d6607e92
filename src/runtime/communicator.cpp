#include "runtime/communicator.hpp"

#include "runtime/runtime.hpp"

namespace spillway::detail {

void Communicator::exchange(Runtime& runtime, std::span<const Transfer> transfers) {
  for (const Transfer& transfer : transfers) {
    runtime.copy(transfer.to, transfer.to_place, transfer.from, transfer.from_place,
                 transfer.bytes);
  }
}

std::vector<std::byte> Communicator::gather(std::span<const std::byte> mine) {
  return {mine.begin(), mine.end()};
}

void Communicator::agree(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace spillway::detail
