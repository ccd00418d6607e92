// The finest level's unknowns a node, and its near-null vectors.
#include <string>

#include "amg/nodes.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

/// A node's rows reach the same other nodes. This tries that on a sample.
struct TryNodeSize {
  struct Totals {
    Index tried = 0;
    Index alike = 0;

    SPILLWAY_KERNEL void merge(const Totals& other) {
      tried += other.tried;
      alike += other.alike;
    }
  };
  static constexpr Index longest_row = 512;
  SparseRows A;
  int unknowns;

  /// A bit for each node that the row reaches, by a hash.
  [[nodiscard]] SPILLWAY_KERNEL std::array<std::uint64_t, 2> reach(Index row) const {
    std::array<std::uint64_t, 2> bits{};
    const Range entries = A.entries(row);
    for (Index entry = entries.first; entry < std::min(entries.last, entries.first + longest_row);
         ++entry) {
      const Index node = A.columns[entry] / unknowns;
      const std::uint64_t hash = mix_bits(node);
      const std::uint64_t bit = node != row / unknowns ? std::uint64_t{1} << (hash % 64) : 0;
      bits[0] |= hash / 64 % 2 == 0 ? bit : 0;
      bits[1] |= hash / 64 % 2 == 1 ? bit : 0;
    }
    return bits;
  }

  SPILLWAY_KERNEL void operator()(Index sample, Totals& totals) const {
    const Index first = static_cast<Index>(mix_bits(sample) % (A.count / unknowns)) * unknowns;
    std::array<std::uint64_t, 2> common{};
    int rows = 0;
    bool alike = true;
    // A fixed unknown reaches no other node.
    for (int at = 0; at < unknowns; ++at) {
      const std::array<std::uint64_t, 2> bits = reach(first + at);
      if ((bits[0] | bits[1]) == 0) continue;
      if (rows++ == 0) common = bits;
      alike = alike && bits[0] == common[0] && bits[1] == common[1];
    }
    totals.merge({rows > 0 ? 1 : 0, rows > 1 && alike ? 1 : 0});
  }
};

int find_unknowns(Workshop& shop, const SparseRows& matrix) {
  constexpr Index samples = 128;
  for (int unknowns = 6; unknowns > 1; --unknowns) {
    if (matrix.count % unknowns != 0 || matrix.entry_count < 2 * matrix.count) continue;
    const auto [tried, alike] = shop.reduce(samples, TryNodeSize{matrix, unknowns});
    if (3 * alike > 2 * tried) return unknowns;
  }
  return 1;
}

/// Translations, then rotations about the first node. Counts the numbers that are not finite.
struct FillRigidMotions {
  using Totals = Count;
  const double* coordinates;
  Basis basis;
  double* values;

  SPILLWAY_KERNEL void operator()(Index row, Count& faults) const {
    const int axes = basis.unknowns;
    const auto axis = static_cast<int>(row % axes);
    const auto position = [&](int along) {
      return coordinates[row - axis + along] - coordinates[along];
    };
    double* own = values + row * basis.vectors;
    for (int vector = 0; vector < basis.vectors; ++vector) {
      const int from = (vector - axes) % axes;
      const int to = (from + 1) % axes;
      own[vector] = vector == axis ? 1 : 0;
      if (vector >= axes && axis == from) own[vector] = -position(to);
      if (vector >= axes && axis == to) own[vector] = position(from);
    }
    faults.count += is_finite(coordinates[row]) ? 0 : 1;
  }
};

struct InterleaveVectors {
  using Totals = Count;
  const double* vectors;
  Index rows;
  int count;
  double* values;

  SPILLWAY_KERNEL void operator()(Index row, Count& faults) const {
    for (int vector = 0; vector < count; ++vector) {
      values[row * count + vector] = vectors[vector * rows + row];
      faults.count += is_finite(vectors[vector * rows + row]) ? 0 : 1;
    }
  }
};

void require(bool holds, const std::string& fault) {
  if (!holds) throw BadInput(fault);
}

}  // namespace

Basis outline_basis(const Nodes& nodes, Index rows) {
  using std::to_string;
  Basis basis{nodes.unknowns.value_or(0), 0, nullptr};
  const std::string of_rows = "a matrix of " + to_string(rows) + " rows";
  require(!nodes.unknowns || (basis.unknowns >= 1 && basis.unknowns <= most_unknowns &&
                              rows % basis.unknowns == 0),
          of_rows + " cannot have " + to_string(basis.unknowns) +
              " unknowns a node; they must number from 1 to 8, and divide the rows.");
  const Index given = nodes.near_null_vectors.size();
  if (given > 0) {
    require(nodes.coordinates.size() == 0, "give coordinates or near-null vectors, not both.");
    require(rows > 0 && given % rows == 0 && given / rows <= most_unknowns,
            "the near-null vectors have " + to_string(given) +
                " elements, which is not from 1 to 8 vectors for " + of_rows + ".");
    basis.vectors = static_cast<int>(given / rows);
  } else if (nodes.coordinates.size() > 0) {
    require(nodes.coordinates.size() == rows,
            "there are " + to_string(nodes.coordinates.size()) + " coordinates for " + of_rows +
                "; each unknown needs one. For other nodes, give near-null vectors.");
    basis.vectors = basis.unknowns == 2 ? 3 : 6;
  }
  return basis;
}

Basis find_basis(Workshop& shop, const Nodes& nodes, const SparseRows& matrix) {
  const Index rows = matrix.count;
  Basis basis = outline_basis(nodes, rows);
  if (basis.unknowns == 0) basis.unknowns = find_unknowns(shop, matrix);
  if (basis.vectors == 0) return basis;

  const bool is_elastic = nodes.coordinates.size() > 0;
  if (is_elastic) {
    require(basis.unknowns == 2 || basis.unknowns == 3,
            "coordinates need 2 or 3 unknowns a node, but there seem to be " +
                std::to_string(basis.unknowns) + ". State them, or give near-null vectors.");
    basis.vectors = basis.unknowns == 2 ? 3 : 6;
  }
  auto* values = shop.scratch<double>(rows * basis.vectors);
  const Workshop::Scope scope(shop);
  const Elements<double>& given = is_elastic ? nodes.coordinates : nodes.near_null_vectors;
  auto* placed = shop.scratch<double>(given.size());
  shop.runtime().copy(placed, shop.place(), given.data(), given.place(),
                      given.size() * Index{sizeof(double)});
  const Count faults =
      is_elastic ? shop.reduce(rows, FillRigidMotions{placed, basis, values})
                 : shop.reduce(rows, InterleaveVectors{placed, rows, basis.vectors, values});
  require(faults.count == 0, std::string(is_elastic ? "the coordinates" : "the near-null vectors") +
                                 " hold NaN or infinity.");
  basis.values = values;
  return basis;
}

}  // namespace spillway::detail
