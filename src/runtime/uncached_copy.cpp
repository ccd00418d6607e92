#include "runtime/uncached_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace spillway::detail {

#ifdef __x86_64__
namespace {

// Two cache lines, which the processor fetches together.
constexpr Index pair = 128;

void copy_pair_sse2(std::byte* to, const std::byte* from) {
  for (Index at = 0; at < pair; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
}

[[gnu::target("avx512f")]] void copy_pair_avx512(std::byte* to, const std::byte* from) {
  for (Index at = 0; at < pair; at += sizeof(__m512i)) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

// The processor prefetches within each page, so several pages at once keep more reads in flight.
template <auto copy_pair>
void copy_pairs(std::byte* to, const std::byte* from, Index bytes) {
  constexpr Index page = 4096;
  constexpr Index group = 8 * page;
  Index done = 0;
  for (; done + group <= bytes; done += group) {
    for (Index first = done; first < done + page; first += pair) {
      for (Index at = first; at < first + group; at += page) copy_pair(to + at, from + at);
    }
  }
  for (; done < bytes; done += pair) copy_pair(to + done, from + done);
  _mm_sfence();
}

[[gnu::target("avx512f"), gnu::flatten]] void copy_pairs_avx512(std::byte* to,
                                                                const std::byte* from,
                                                                Index bytes) {
  copy_pairs<copy_pair_avx512>(to, from, bytes);
}

}  // namespace

void copy_past_caches(InstructionSet instructions, void* to, const void* from,
                      Index bytes) noexcept {
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  const Index head =
      std::min(bytes, static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % pair));
  const Index body = (bytes - head) / pair * pair;
  std::memcpy(target, source, head);
  (instructions == InstructionSet::avx512
       ? copy_pairs_avx512
       : copy_pairs<copy_pair_sse2>)(target + head, source + head, body);
  std::memcpy(target + head + body, source + head + body, bytes - head - body);
}

#else

void copy_past_caches(InstructionSet /*instructions*/, void* to, const void* from,
                      Index bytes) noexcept {
  std::memcpy(to, from, bytes);
}

#endif

}  // namespace spillway::detail
