#include "runtime/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <random>
#include <system_error>

#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

namespace fs = std::filesystem;

constexpr mode_t new_file_mode = 0666;  // Less the umask.

[[noreturn]] void refuse(const char* action, const std::string& name, std::string cause) {
  if (cause.front() >= 'A' && cause.front() <= 'Z') cause.front() += 'a' - 'A';
  throw BadInput(fmt::format("cannot {} {}: {}.", action, name.empty() ? "\"\"" : name, cause));
}

[[noreturn]] void refuse(const char* action, const std::string& name, int error = errno) {
  refuse(action, name, error == EISDIR ? "it is a folder" : std::generic_category().message(error));
}

Descriptor open_file(const fs::path& path, int flags, mode_t mode = 0) {
  return Descriptor(open(path.c_str(), flags | O_CLOEXEC, mode));
}

Descriptor copy_descriptor(int number) { return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 0)); }

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The number of the descriptor that a path such as /proc/self/fd/1 or /dev/fd/1 stands for.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(folder_of(path), "/proc/self/fd", ignored)) return std::nullopt;
  const std::string name = path.filename();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

// Unlike `canonical`, this also follows a link to a file that does not exist yet.
fs::path follow_links(const fs::path& start) {
  constexpr int most_links = 40;
  fs::path path = start;
  for (int links = 0; links < most_links; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link || own_descriptor(path)) return path;
    path = folder_of(path) / next;
  }
  refuse("write", start, ELOOP);
}

fs::path unused_name_beside(const fs::path& target) {
  std::random_device random;
  return folder_of(target) / fmt::format(".spillway-{:08x}{:08x}.tmp", random(), random());
}

std::string path_of(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

}  // namespace

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

InputFile::InputFile(const fs::path& path) : name_(path), file_(open_file(path, O_RDONLY)) {
  struct stat status{};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) refuse("read", name_);
  if (S_ISDIR(status.st_mode)) refuse("read", name_, EISDIR);
  // Files that the kernel makes up as they are read claim to be empty.
  if (S_ISREG(status.st_mode) && status.st_size > 0) size_ = status.st_size;
}

void InputFile::read_at(Index offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(file_.number(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse("read", name_);
    if (count == 0) refuse("read", name_, "it shrank while it was being read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

Descriptor InputFile::duplicate() const {
  Descriptor copy = copy_descriptor(file_.number());
  if (!copy.is_open()) refuse("read", name_);
  return copy;
}

OutputFile::OutputFile(const fs::path& path) : name_(path) {
  const fs::path target = follow_links(path);
  if (const auto number = own_descriptor(target)) {
    // Opening it anew would lose the position, and write over what the shell's >> should keep.
    file_ = copy_descriptor(*number);
    if (file_.is_open() && (fcntl(file_.number(), F_GETFL) & O_ACCMODE) == O_RDONLY) {
      refuse("write", name_, "it is open for reading only");
    }
  } else if (is_stream(path)) {
    file_ = open_file(path, O_WRONLY | O_NOCTTY);
  } else {
    target_ = target;
    open_replacement();
  }
  if (!file_.is_open()) refuse("write", name_);
}

void OutputFile::open_replacement() {
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || target_.empty())) refuse("write", name_);
  if (exists && S_ISDIR(old.st_mode)) refuse("write", name_, EISDIR);
  if (exists && access(target_.c_str(), W_OK) != 0) refuse("write", name_);

  // A file without a name vanishes even if the process is killed. Not every file system has them.
  const mode_t mode = exists ? old.st_mode & ACCESSPERMS : new_file_mode;
  file_ = open_file(folder_of(target_), O_TMPFILE | O_WRONLY, mode);
  if (!file_.is_open() || access(path_of(file_).c_str(), F_OK) != 0) {
    const fs::path temporary = unused_name_beside(target_);
    Descriptor named = open_file(temporary, O_CREAT | O_EXCL | O_WRONLY, mode);
    if (!named.is_open() && errno == ENOENT) {
      refuse("write", name_, fmt::format("there is no folder {}", folder_of(target_).string()));
    }
    if (!named.is_open()) refuse("write", name_);
    file_ = std::move(named);
    temporary_ = temporary;
  }
  if (exists) {
    // Only root may give a file away, and some file systems have no permissions to keep.
    [[maybe_unused]] const bool kept = fchown(file_.number(), old.st_uid, old.st_gid) == 0 ||
                                       fchown(file_.number(), geteuid(), old.st_gid) == 0;
    fchmod(file_.number(), mode);
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse("write", name_);
    bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  if (!target_.empty() && temporary_.empty()) {
    const fs::path temporary = unused_name_beside(target_);
    const std::string source = path_of(file_);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      refuse("write", name_);
    }
    temporary_ = temporary;
  }
  // Network file systems report a full disk only here.
  if (close(file_.release()) != 0 && errno != EINTR) refuse("write", name_);
  if (!target_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) refuse("write", name_);
  temporary_.clear();
}

void OutputFile::check(const fs::path& path) {
  if (!is_stream(path) || own_descriptor(follow_links(path))) {
    const OutputFile trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    refuse("write", path);
  }
}

}  // namespace spillway::detail
