#pragma once

#include "tridiagonal/systems.hpp"

namespace spillway::detail::tridiagonal {

/// Asks for a tile's memory a little at a time. Loading and solving would otherwise take turns.
template <class V>
class Prefetcher {
 public:
  /// One that asks for nothing.
  Prefetcher() = default;

  Prefetcher(const Systems<V>& all, Range systems, Range rows) {
    const bool is_across = all.are_interleaved() && systems.size() > 1;
    const Position position = all.position_of(systems.first);
    const auto aim = [&](int index, const auto& lines) {
      streams_[index] = {
          reinterpret_cast<const char*>(lines.of(position) + rows.first * lines.row_stride),
          (is_across ? lines.row_stride : lines.strides[0]) * Index{sizeof(V)}};
    };
    for (int band = 0; band < band_count; ++band) aim(band, all.bands[band]);
    aim(band_count, all.x);
    if ((is_across ? all.x.strides[0] : all.x.row_stride) != 1) return;
    runs_ = is_across ? rows.size() : systems.size();
    run_bytes_ = (is_across ? systems.size() : rows.size()) * Index{sizeof(V)};
  }

  /// Asks for `bytes` more of each band, and of x if it is to be written.
  void ask(Index bytes, bool writes) {
    for (; bytes > 0 && runs_ > 0; bytes -= line_bytes) {
      for (int band = 0; band < band_count; ++band)
        __builtin_prefetch(streams_[band].run + done_, 0, 2);
      if (writes) __builtin_prefetch(streams_[band_count].run + done_, 0, 2);
      done_ += line_bytes;
      if (done_ < run_bytes_) continue;
      done_ = 0;
      --runs_;
      for (Stream& stream : streams_) stream.run += stream.step;
    }
  }

 private:
  static constexpr Index line_bytes = 64;

  struct Stream {
    const char* run;
    Index step;
  };

  std::array<Stream, band_count + 1> streams_{};
  Index runs_ = 0;
  Index run_bytes_ = 0;
  Index done_ = 0;
};

}  // namespace spillway::detail::tridiagonal
