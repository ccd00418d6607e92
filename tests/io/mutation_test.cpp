#include <random>

#include "fuzz/read_any_file.hpp"
#include "io/scratch.hpp"

namespace spillway::test {
namespace {

using MutatedFiles = WithFiles<>;

TEST_F(MutatedFiles, AreReadSoundlyOrRefusedClearly) {
  const std::vector<std::string> seeds{
      market("coordinate real symmetric", "% c\n3 3 4\n1 1 2.5\n2 1 -1e3\n2 3 1D0\n3 3 4\n"),
      market("coordinate complex hermitian", "2 2 2\r\n1 1 2 0\r\n2 1 1 -1\r\n"),
      market("coordinate pattern general", "3 1 2\n1 1\n3 1\n"),
      market("array integer skew-symmetric", "3 3\n1\n0\n3\n"),
      "# b\n (1+2j)\n (3e0-4j)\n",
      "1 2.5 -3\n4e0 5 6\n",
      market("coordinate real general", "2 3 2\n1 3 1\n2 1 5\n"),
      npy("'>f4'", "(2, 1)", "abcdefgh")};
  const std::string letters("0123 \n\r\t%-+.,eD\0\xFF", 17);
  std::mt19937 random(4);
  int accepted = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string bytes = seeds[round % seeds.size()];
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const auto position = std::max(random() % bytes.size(), random() % bytes.size());
      const auto removed = random() % 2;
      const auto added = random() % 2;
      bytes.replace(position, removed, added, letters[random() % letters.size()]);
    }
    ASSERT_NO_THROW(accepted += read_any_file(file(bytes, "mutant"))) << bytes;
  }
  EXPECT_GT(accepted, 300);
}

}  // namespace
}  // namespace spillway::test
