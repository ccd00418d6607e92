// Writes a system as NumPy arrays: offsets.npy, columns.npy, values.npy, b.npy and, for a mesh,
// coordinates.npy, which holds x, y and z of each node in turn.
//
//   bench_write_case SYSTEM[,random] FOLDER
#include <bit>
#include <fstream>

#include "amg/problem.hpp"

namespace spillway::bench {
namespace {

// The library writes only vectors of scalars.
void write_indices(const std::filesystem::path& path, const Indices& indices) {
  constexpr char header_bytes = 118;  // With the 10 before it, a multiple of 64.
  const std::string header = fmt::format(
      "{{'descr': '{}i{}', 'fortran_order': False, 'shape': ({},)}}",
      std::endian::native == std::endian::little ? '<' : '>', indices.width(), indices.size());
  std::ofstream file(path, std::ios::binary);
  file << "\x93NUMPY\x01" << '\0' << header_bytes << '\0'
       << fmt::format("{:<{}}\n", header, header_bytes - 1);
  indices.visit([&](const auto& array) {
    file.write(reinterpret_cast<const char*>(array.data()), array.size() * indices.width());
  });
  if (!file.flush()) throw BadInput(fmt::format("{} could not be written.", path.string()));
}

void write_case(const Case& job, const std::filesystem::path& folder) {
  const Problem<double> problem = problem_of<double>(job, on_host);
  const Csr<double> A = as_csr(problem.A, on_host);
  std::filesystem::create_directories(folder);
  write_indices(folder / "offsets.npy", A.offsets());
  write_indices(folder / "columns.npy", A.column_indices());
  write_vector<double>(folder / "values.npy", A.values(), {});
  write_vector(folder / "b.npy", problem.b);
  if (!problem.coordinates.empty()) write_vector(folder / "coordinates.npy", problem.coordinates);
}

}  // namespace
}  // namespace spillway::bench

int main(int count, char** arguments) try {
  if (count != 3) throw spillway::BadInput("usage: bench_write_case SYSTEM[,random] FOLDER");
  spillway::bench::write_case({arguments[1], {"random"}}, arguments[2]);
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
