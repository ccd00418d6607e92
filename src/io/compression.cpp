#include "io/compression.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <tuple>

#include "io/fields.hpp"
#include "runtime/threads.hpp"
#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

constexpr unsigned block_bytes = 1U << 16;

struct Compressor {
  std::string_view extension;
  int (*add_filter)(archive*);
};

constexpr std::array compressors{Compressor{".gz", archive_write_add_filter_gzip},
                                 Compressor{".bz2", archive_write_add_filter_bzip2},
                                 Compressor{".xz", archive_write_add_filter_xz},
                                 Compressor{".zst", archive_write_add_filter_zstd}};

const Compressor* compressor_for(const std::filesystem::path& path) {
  const auto* found =
      std::ranges::find(compressors, lower_case(path.extension().string()), &Compressor::extension);
  return found == compressors.end() ? nullptr : found;
}

}  // namespace

std::string format_extension(const std::filesystem::path& path) {
  return lower_case((compressor_for(path) != nullptr ? path.stem() : path).extension().string());
}

// libarchive never looks at gzip's checksum, so a damaged digit would pass. It therefore reads
// through zlib, which checks it, and which hands on unchanged whatever is not gzip.
Source::Source(const std::filesystem::path& path, int threads)
    : file_(path),
      threads_(threads),
      block_(block_bytes),
      gzip_(nullptr, gzclose_r),
      archive_(archive_read_new(), archive_read_free) {
  Descriptor descriptor = file_.duplicate();
  gzip_.reset(gzdopen(descriptor.number(), "rb"));
  if (!gzip_ || !archive_) throw std::bad_alloc();
  std::ignore = descriptor.release();

  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_empty(archive_.get());
  archive_read_support_format_raw(archive_.get());
  const auto supply = [](archive* /*reader*/, void* self, const void** block) -> la_ssize_t {
    *block = static_cast<Source*>(self)->block_.data();
    return static_cast<Source*>(self)->refill_block();
  };
  if (archive_read_open(archive_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) refuse();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  ended_ = status == ARCHIVE_EOF;
  if (status != ARCHIVE_OK && !ended_) refuse();
  if (gzdirect(gzip_.get()) != 0 && archive_filter_code(archive_.get(), 0) == ARCHIVE_FILTER_NONE) {
    size_ = file_.size();
  }
  // libarchive also takes a stream that fails at once for an empty one.
  if (ended_ && (archive_error_string(archive_.get()) != nullptr || refill_block() < 0)) refuse();
}

Index Source::refill_block() noexcept {
  const int count = gzread(gzip_.get(), block_.data(), block_bytes);
  int status = Z_OK;
  gzerror(gzip_.get(), &status);
  if (status == Z_ERRNO && system_error_ == 0) system_error_ = errno;
  return status == Z_OK ? count : -1;
}

void Source::refuse() const {
  if (system_error_ != 0) {
    throw BadInput(fmt::format("cannot read {}: {}.", name(),
                               lower_case(std::generic_category().message(system_error_))));
  }
  throw BadInput(fmt::format(
      "{}: the compressed data is damaged or cut short; fetch or compress the file again.",
      name()));
}

Index Source::read(std::span<char> bytes) {
  if (size_) {
    // One core copies from the page cache more slowly than several parse.
    constexpr Index piece = Index{1} << 18;
    const Index count = std::min<Index>(std::ssize(bytes), *size_ - position_);
    parallel_for(threads_, (count + piece - 1) / piece, [&](Index i) {
      const Index first = i * piece;
      file_.read_at(position_ + first, bytes.subspan(first, std::min(piece, count - first)));
    });
    position_ += count;
    return count;
  }
  Index done = 0;
  while (!ended_ && done < std::ssize(bytes)) {
    const Index count = archive_read_data(archive_.get(), &bytes[done], bytes.size() - done);
    if (count < 0) refuse();
    ended_ = count == 0;
    done += count;
  }
  return done;
}

Sink::Sink(const std::filesystem::path& path) : file_(path), archive_(nullptr, archive_write_free) {
  const Compressor* compressor = compressor_for(path);
  if (compressor == nullptr) return;
  archive_.reset(archive_write_new());
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  if (!archive_ || !entry) throw std::bad_alloc();
  require(compressor->add_filter(archive_.get()) == ARCHIVE_OK);
  require(archive_write_set_format_raw(archive_.get()) == ARCHIVE_OK);
  archive_write_set_bytes_per_block(archive_.get(), 0);  // No padding, as for a tape.
  // Without gzip's time stamp, equal data gives equal files. Other filters have none.
  archive_write_set_filter_option(archive_.get(), "gzip", "timestamp", nullptr);
  const auto deliver = [](archive* /*writer*/, void* self, const void* bytes,
                          std::size_t count) -> la_ssize_t {
    return static_cast<Sink*>(self)->pass_on({static_cast<const char*>(bytes), count});
  };
  require(archive_write_open(archive_.get(), this, nullptr, deliver, nullptr) == ARCHIVE_OK);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  require(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
}

// Exceptions must not cross libarchive, so a failure waits for `require`. It is not reported to
// libarchive either, which would then skip freeing its compressor.
Index Sink::pass_on(std::string_view bytes) noexcept {
  try {
    if (!failure_) file_.write(bytes);
  } catch (...) {
    failure_ = std::current_exception();
  }
  return std::ssize(bytes);
}

void Sink::require(bool success) const {
  if (failure_) std::rethrow_exception(failure_);
  if (success) return;
  const char* cause = archive_error_string(archive_.get());
  throw BadInput(fmt::format("cannot compress {}: {}.", file_.name(),
                             lower_case(cause != nullptr ? cause : "libarchive failed")));
}

void Sink::write(std::string_view bytes) {
  if (!archive_) {
    file_.write(bytes);
  } else if (!bytes.empty()) {
    require(archive_write_data(archive_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  }
}

void Sink::commit() {
  if (archive_) require(archive_write_close(archive_.get()) == ARCHIVE_OK);
  file_.commit();
}

}  // namespace spillway::detail
