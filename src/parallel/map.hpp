#pragma once

#include <cstddef>

#include "parallel/cpu_map.hpp"
#include "parallel/dispatch.hpp"
#include "parallel/executor.hpp"

#ifdef __CUDACC__
#include "parallel/map.cuh"
#endif

namespace spillway::detail {

// Operands are a step's arguments over the whole system. `on` gives the stream of one segment.

template <class T, bool reads, bool writes, class Stored = T>
struct VectorOperand {
  const SplitVector<Stored>* vector;

  [[nodiscard]] VectorStream<Number<T>, reads, writes, Number<Stored>> on(
      std::size_t segment) const {
    return {numbers((*vector)[segment].origin())};
  }
};

template <class T>
VectorOperand<T, true, false> read(const SplitVector<T>& vector) {
  return {&vector};
}
template <class T>
VectorOperand<T, false, true> write(const SplitVector<T>& vector) {
  return {&vector};
}
template <class T>
VectorOperand<T, true, true> update(const SplitVector<T>& vector) {
  return {&vector};
}

/// The step sees a vector of another type as T.
template <class T, class Stored>
VectorOperand<T, true, false, Stored> read_as(const SplitVector<Stored>& vector) {
  return {&vector};
}
template <class T, class Stored>
VectorOperand<T, false, true, Stored> write_as(const SplitVector<Stored>& vector) {
  return {&vector};
}

/// Gives the step its global row.
struct RowNumber {
  [[nodiscard]] static RowNumberStream on(std::size_t /*segment*/) { return {}; }
};

/// Runs `step` on every row, in one pass over the operands. See step.hpp.
template <class Step, class... Operands>
auto map(Executor& executor, const Step& step, const Operands&... operands) {
  Runtime& runtime = executor.runtime();
  return executor.run(step, [&](std::size_t segment, const Launch& launch) {
    dispatch(
        runtime, executor.partition()[segment].place,
        [&] { cpu::map(runtime.threads(), launch, step, operands.on(segment)...); },
        [&](auto& gpu) { cuda_map(gpu, launch, step, operands.on(segment)...); });
  });
}

}  // namespace spillway::detail
