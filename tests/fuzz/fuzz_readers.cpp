#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "fuzz/read_any_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const int file = memfd_create("input", 0);
  spillway::test::require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) >= 0,
                          "cannot write the input");
  spillway::test::read_any_file("/proc/self/fd/" + std::to_string(file));
  return 0;
}
