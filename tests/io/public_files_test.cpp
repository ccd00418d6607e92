#include <cmath>
#include <map>

#include "io/scratch.hpp"

namespace spillway::test {
namespace {

using Complex = std::complex<double>;
using Row = std::map<std::string, std::string>;

std::vector<Row> read_table(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string heading;
  std::getline(file, heading);
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream names(heading);
    std::istringstream cells(line);
    Row& row = rows.emplace_back();
    for (std::string name; std::getline(names, name, '\t');) std::getline(cells, row[name], '\t');
  }
  EXPECT_FALSE(rows.empty()) << path;
  return rows;
}

class PublicFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!data_folder()) GTEST_SKIP() << "no folder of public files was given";
  }
};

TEST_F(PublicFiles, OtherReadersTestFilesGiveTheirFiguresOrARefusal) {
  const auto folder = *data_folder() / "formats";
  for (const Row& row : read_table(folder / "formats.tsv")) {
    const auto path = folder / row.at("file");
    SCOPED_TRACE(path);
    if (row.at("valid") == "no") {
      EXPECT_THAT([&] { read_matrix<Complex>(path); }, throws_with<BadInput>(row.at("file")));
      continue;
    }
    const auto A = read_matrix<Complex>(path);
    double squares = 0;
    double sum = 0;
    for (const Complex value : A.values()) {
      squares += std::norm(value);
      sum += value.real();
    }
    const double norm = std::stod(row.at("frobenius"));
    EXPECT_EQ(A.rows(), std::stoll(row.at("rows")));
    EXPECT_EQ(A.columns(), std::stoll(row.at("cols")));
    EXPECT_NEAR(std::sqrt(squares), norm, 1e-13 * norm);
    EXPECT_NEAR(sum, std::stod(row.at("sum")), 1e-13 * norm);
  }
}

TEST_F(PublicFiles, RealSystemsHaveTheirPublishedSizes) {
  const auto folder = *data_folder() / "systems";
  for (const Row& row : read_table(folder / "systems.tsv")) {
    const auto path = folder / (row.at("name") + ".mtx.gz");
    SCOPED_TRACE(path);
    const auto A = read_matrix<Complex>(path);
    EXPECT_EQ(holds_complex(path), row.at("field") == "complex");
    EXPECT_EQ(A.rows(), std::stoll(row.at("rows")));
    EXPECT_EQ(A.nonzeros(), std::stoll(row.at("nonzeros")));
    if (row.at("rhs_source") != "-") {
      EXPECT_EQ(read_vector(folder / (row.at("name") + "_b.mtx.gz")).size(), A.rows());
    }
  }
}

}  // namespace
}  // namespace spillway::test
