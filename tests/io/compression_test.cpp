#include <sys/stat.h>

#include <random>
#include <thread>

#include "io/scratch.hpp"

namespace spillway::test {
namespace {

Vector<double> noise(Index size) {
  std::mt19937 random(2);
  Vector<double> values(size);
  for (double& value : values) value = std::normal_distribution()(random);
  return values;
}

class Compressed : public WithFiles<testing::TestWithParam<std::string>> {
 protected:
  [[nodiscard]] std::string compress(const Vector<double>& values) const {
    write_vector(path("x.txt." + GetParam()), values);
    return contents(path("x.txt." + GetParam()));
  }
};

INSTANTIATE_TEST_SUITE_P(With, Compressed, testing::Values("gz", "bz2", "xz", "zst"),
                         [](const auto& format) { return format.param; });

TEST_P(Compressed, FilesReadBackUnderAnyName) {
  const auto x = noise(10000);
  const std::string bytes = compress(x);
  EXPECT_LT(bytes.size(), 12 * x.size());
  EXPECT_EQ(elements(read_vector(file(bytes, "renamed"))), elements(x));
}

TEST_P(Compressed, StreamsThatWereJoinedReadAsOne) {
  EXPECT_THAT(elements(read_vector(file(compress({1, 2}) + compress({3}), "joined"))),
              testing::ElementsAre(1, 2, 3));
}

TEST_P(Compressed, FilesCutShortAreRefused) {
  for (const Index size : {3, 10000}) {
    const std::string bytes = compress(noise(size));
    for (const std::size_t kept : {bytes.size() / 2, bytes.size() - 1}) {
      EXPECT_THAT([&] { read_vector(file(bytes.substr(0, kept), "cut")); },
                  throws_with<BadInput>("cut: the compressed data is damaged or cut short"));
    }
  }
}

// libarchive 3.6 writes zstd without a checksum.
class Checksummed : public Compressed {};
INSTANTIATE_TEST_SUITE_P(With, Checksummed, testing::Values("gz", "bz2", "xz"),
                         [](const auto& format) { return format.param; });

TEST_P(Checksummed, DamageNeverChangesANumber) {
  const auto x = noise(20);
  const std::string bytes = compress(x);
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    std::string damaged = bytes;
    damaged[position] ^= 4;
    try {
      EXPECT_EQ(elements(read_vector(file(damaged, "flipped"))), elements(x)) << position;
    } catch (const BadInput& refusal) {
      EXPECT_THAT(refusal.what(), testing::HasSubstr("flipped"));
    }
  }
}

TEST_P(Compressed, FilesComeThroughAPipe) {
  const auto x = noise(10000);
  const std::string bytes = compress(x);
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_FALSE(holds_complex(path("pipe")));  // It would block if it opened the pipe.
  const std::jthread writer([&] { std::ofstream(path("pipe")) << bytes; });
  EXPECT_EQ(elements(read_vector(path("pipe"))), elements(x));
}

}  // namespace
}  // namespace spillway::test
