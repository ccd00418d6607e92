#pragma once

#include <filesystem>

#include "amg/generators.hpp"
#include "support/cases.hpp"

namespace spillway::bench {

template <Scalar T>
struct Problem {
  Matrix<T> A;
  /// On the host, as are the coordinates.
  Vector<T> b;
  std::vector<double> coordinates{};
  int unknowns_a_node = 1;
};

/// NAME.mtx.gz has NAME_b.mtx.gz for its right-hand side if there is such a file, or else ones.
template <Scalar T>
Problem<T> read_problem(const std::filesystem::path& path, Place place) {
  const Csr<T> A = read_matrix<T>(path).to(place);
  std::string name = path.filename().string();
  const auto b = path.parent_path() / name.insert(std::min(name.find('.'), name.size()), "_b");
  return {A, std::filesystem::exists(b) ? read_vector<T>(b) : Vector<T>(A.rows(), T{1})};
}

/// The case's system: one of the gallery, one that `generate` knows, or a Matrix Market file.
template <Scalar T>
Problem<T> problem_of(const Case& job, Place place) {
  if (gallery::is_name(job.system())) {
    const Matrix<T> A = matrix_of<T>(job, place);
    return {A, right_hand_side_of<T>(job, A.rows(), on_host)};
  }
  const auto converted = [](View<const double> values) {
    Vector<T> result(values.size());
    std::ranges::transform(values, result.begin(),
                           [](double value) { return T(static_cast<Real<T>>(value)); });
    return result;
  };
  Problem<T> problem = [&]() -> Problem<T> {
    const std::optional<Generated> made = generate(job.system());
    if (!made) return read_problem<T>(job.system(), place);
    const Csr<double>& A = made->A;
    return {Csr<T>(A.rows(), A.rows(), A.offsets(), A.column_indices(), converted(A.values()))
                .to(place),
            converted(made->b), made->coordinates, made->unknowns_a_node};
  }();
  if (job.has("random")) problem.b = right_hand_side_of<T>(job, problem.A.rows(), on_host);
  return problem;
}

}  // namespace spillway::bench
