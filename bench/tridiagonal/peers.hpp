#pragma once

#include <spillway/spillway.hpp>
#include <string>
#include <vector>

namespace spillway::bench {

/// Systems in dense arrays, with zeros in the unused places of `lower` and `upper`.
template <Scalar T>
struct Batch {
  Index rows = 0;
  Index systems = 1;
  bool is_interleaved = false;
  bool is_dominant = true;
  Vector<T> lower{}, diagonal{}, upper{}, b{};
};

struct PeerTime {
  std::string name;
  double seconds;
};

/// Each peer that suits the batch. Their buffers are made ahead, and restoring the arrays that they
/// overwrite is not timed.
std::vector<PeerTime> time_cpu_peers(const Batch<double>& batch);
std::vector<PeerTime> time_gpu_peers(const Batch<double>& batch);

}  // namespace spillway::bench
