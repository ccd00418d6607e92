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

/// What `measure` returns, sorted, after one run to warm up: from `fewest` runs, or from up to 21
/// while they have taken less than `seconds`.
template <class Measure>
auto samples_of(const Measure& measure, int fewest, double seconds) {
  measure();
  std::vector<decltype(measure())> samples;
  for (double spent = 0;
       std::ssize(samples) < fewest || (spent < seconds && samples.size() < 21);) {
    spent += seconds_of([&] { samples.push_back(measure()); });
  }
  std::sort(samples.begin(), samples.end());
  return samples;
}

template <class Measure>
double median_of(const Measure& measure) {
  const auto samples = samples_of(measure, 3, 0.1);
  return samples[samples.size() / 2];
}

}  // namespace spillway::bench
