#include "spillway/vector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "spillway/plan.hpp"

namespace spillway::detail {

std::shared_ptr<void> allocate(const Context& context, Place place, Index count, Index width) {
  if (count < 0) throw BadInput(fmt::format("a vector cannot have {} elements.", count));
  if (count > std::numeric_limits<Index>::max() / width) {
    throw DoesNotFit(fmt::format("a vector of {} elements is larger than any memory.", count));
  }
  return context.runtime().backend(place).allocate(count * width);
}

void copy_bytes(const Context& context, void* to, Place to_place, const void* from,
                Place from_place, Index bytes) {
  context.runtime().copy(to, to_place, from, from_place, bytes);
  if (to_place == on_gpu && from_place == on_gpu) context.runtime().wait(on_gpu);
}

void fill_elements(const Context& context, void* to, Place place, Index count, const void* value,
                   Index width) {
  if (count == 0) return;
  Runtime& runtime = context.runtime();
  auto* bytes = static_cast<char*>(to);
  const auto* pattern = static_cast<const char*>(value);
  if (std::all_of(pattern, pattern + width, [](char byte) { return byte == 0; })) {
    runtime.zero(to, place, count * width);
    runtime.wait(place);
    return;
  }
  // Elements of any type: write one, then double the filled part.
  const auto fill_run = [&](char* run, Index elements) {
    runtime.copy(run, place, value, on_host, width);
    for (Index done = 1; done < elements; done *= 2) {
      runtime.copy(run + done * width, place, run, place, std::min(done, elements - done) * width);
    }
  };
  const Index run = place == on_gpu ? count : Index{16384};
  parallel_for(runtime.threads(), (count + run - 1) / run,
               [&](Index i) { fill_run(bytes + i * run * width, std::min(run, count - i * run)); });
  runtime.wait(place);
}

void refuse_host_access() {
  throw BadInput("these elements lie on the GPU; copy them with to(on_host) before reading them.");
}

void require_equal_sizes(Index from, Index to) {
  if (from != to) throw BadInput(fmt::format("cannot copy {} elements into {}.", from, to));
}

}  // namespace spillway::detail
