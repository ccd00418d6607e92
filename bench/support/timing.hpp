#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace spillway::bench {

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of what `measure` returns, after one run to warm up: of 3 runs, or up to 21 quick
/// ones.
template <class Measure>
double median_of(const Measure& measure) {
  measure();
  std::vector<double> samples;
  for (double spent = 0; samples.size() < 3 || (spent < 0.1 && samples.size() < 21);) {
    spent += seconds_of([&] { samples.push_back(measure()); });
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace spillway::bench
