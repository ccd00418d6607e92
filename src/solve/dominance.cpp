#include "solve/dominance.hpp"

#include <algorithm>

#include "matrix/views.hpp"
#include "parallel/for_each.hpp"

namespace spillway::detail {
namespace {

constexpr Index most_samples = 512;

struct DominantRows {
  Index strongly = 0;
  Index roughly = 0;
  Index layered = 0;

  SPILLWAY_KERNEL void merge(const DominantRows& other) {
    strongly += other.strongly;
    roughly += other.roughly;
    layered += other.layered;
  }
};

template <class Rows>
struct CountDominantRows {
  using Totals = DominantRows;
  using V = typename Rows::Value;
  Rows rows;
  Index stride;

  SPILLWAY_KERNEL void operator()(Index sample, Totals& totals) const {
    // A plain stride could meet only one of a node's unknowns, or one face of a mesh.
    const Index row = sample * stride + static_cast<Index>(mix_bits(sample) % stride);
    Wide<V> diagonal{};
    double rest = 0;
    double greatest = 0;
    rows.for_each_entry(row, [&](Index column, V value) {
      if (column == row) {
        diagonal += widen(value);
      } else {
        rest += magnitude(value);
        greatest = std::max(greatest, magnitude(value));
      }
    });
    Index strong = 0;
    Index weak = 0;
    rows.for_each_entry(row, [&](Index column, V value) {
      if (column != row) ++(magnitude(value) > weak_share * greatest ? strong : weak);
    });
    const double size = magnitude(diagonal);
    totals.merge({rest < 0.95 * size ? 1 : 0, rest < 2 * size ? 1 : 0,
                  strong <= 4 && 2 * weak >= strong && weak > 0 ? 1 : 0});
  }
};

}  // namespace

template <Scalar T>
Dominance sample_dominance(Runtime& runtime, const Csr<T>& matrix) {
  const Index samples = std::min(matrix.rows(), most_samples);
  if (samples == 0) return {};
  const DominantRows found = visit_rows(matrix, [&]<class Rows>(const Rows& rows) {
    return reduce(runtime, matrix.place(), {0, samples},
                  CountDominantRows<Rows>{rows, matrix.rows() / samples});
  });
  return {100 * found.strongly >= 99 * samples, 10 * found.roughly >= 9 * samples,
          4 * found.layered >= samples};
}

#define SPILLWAY_INSTANTIATE(T) template Dominance sample_dominance(Runtime&, const Csr<T>&);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail
