#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "io/scratch.hpp"
#include "runtime/files.hpp"

namespace spillway::test {
namespace {

namespace fs = std::filesystem;

class Output : public WithFiles<> {
 protected:
  static void write(const fs::path& path) { write_vector(path, Vector<double>{1, 2}); }
};

// Stands in for a disk that fills up.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::ignore = std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_F(Output, AFailedWriteKeepsTheOldFile) {
  for (const char* name : {"x.txt", "x.npy", "x.txt.gz"}) {
    const auto target = file("old", name);
    const auto write_too_much = [&] {
      const FileSizeLimit limit(20);
      write_vector(target, Vector<double>(20000, 1.5));
    };
    EXPECT_THAT(write_too_much, throws_with<BadInput>(std::string(name) + ": file too large."));
    EXPECT_EQ(contents(target), "old");
  }
  EXPECT_EQ(files_in_folder(), 3);
}

TEST_F(Output, AnUnfinishedFileHasNoNameForAKillToLeaveBehind) {
  if (!detail::Descriptor(open(folder().c_str(), O_TMPFILE | O_WRONLY, 0600)).is_open()) {
    GTEST_SKIP() << "this file system has no unnamed files";
  }
  detail::OutputFile output(path("x"));
  output.write("half");
  EXPECT_EQ(files_in_folder(), 0);
  output.commit();
  EXPECT_EQ(contents(path("x")), "half");
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(Output, AReplacedFileKeepsItsPermissions) {
  for (const auto mode : {fs::perms{0600}, fs::perms{0666}}) {
    fs::permissions(file("old", "x"), mode);
    write(path("x"));
    EXPECT_EQ(contents(path("x")), "1\n2\n");
    EXPECT_EQ(fs::status(path("x")).permissions(), mode);
  }
}

TEST_F(Output, LinksAreFollowedEvenToAFileYetToBe) {
  fs::create_symlink("target", path("link"));
  write(path("link"));
  write(path("link"));
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(contents(path("target")), "1\n2\n");
}

TEST_F(Output, ADescriptorIsWrittenWhereItStands) {
  const detail::Descriptor log(open(file("before\n", "log").c_str(), O_WRONLY | O_APPEND));
  const std::string name = "/dev/fd/" + std::to_string(log.number());
  check_writable(name);
  write(name);
  EXPECT_EQ(contents(path("log")), "before\n1\n2\n");
}

TEST_F(Output, APipeStaysAPipe) {
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  check_writable(path("pipe"));  // It would block if it opened the pipe.
  const std::jthread writer([&] { write(path("pipe")); });
  EXPECT_EQ(contents(path("pipe")), "1\n2\n");
  EXPECT_TRUE(fs::is_fifo(path("pipe")));
}

TEST_F(Output, CheckingAPathChangesNothing) {
  check_writable(file("old", "x"));
  check_writable(path("new"));
  EXPECT_EQ(contents(path("x")), "old");
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(Output, BadPathsAreRefusedWithTheCause) {
  fs::create_symlink("loop", path("loop"));
  const std::vector<std::pair<fs::path, std::string>> causes{
      {path("missing/x"), "there is no folder " + path("missing").string()},
      {path("missing/"), "there is no folder"},
      {folder(), "it is a folder"},
      {file("", "plain") / "x", "not a directory"},
      {path("loop"), "symbolic links"},
      {path(std::string(300, 'x')), "too long"},
      {"", "cannot write \"\""}};
  for (const auto& bad : causes) {
    EXPECT_THAT([&] { check_writable(bad.first); }, throws_with<BadInput>(bad.second));
    EXPECT_THAT([&] { write(bad.first); }, throws_with<BadInput>(bad.second));
  }
}

}  // namespace
}  // namespace spillway::test
