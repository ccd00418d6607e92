#include "runtime/host.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string_view>
#include <thread>
#include <vector>

#include "spillway/errors.hpp"

namespace spillway::detail {
namespace {

namespace fs = std::filesystem;

std::optional<Index> first_number(const fs::path& file) {
  Index value = 0;
  if (std::ifstream(file) >> value) return value;
  return std::nullopt;
}

std::optional<Index> number_after(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string word; stream >> word;) {
    if (Index value = 0; word == key && stream >> value) return value;
  }
  return std::nullopt;
}

// The process's cgroup and all its ancestors, since any of them may hold the limit. Version 2 has
// an empty controller name.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    const auto names = line.find(':') + 1;
    const auto path = line.find(':', names);
    if (path == std::string::npos) continue;
    if (!("," + line.substr(names, path - names) + ",").starts_with("," + controller + ","))
      continue;
    folders.push_back(root / "sys/fs/cgroup" / controller);
    for (const auto& part : fs::path(line.substr(path + 1)).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

InstructionSet widest_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

InstructionSet allowed_instruction_set() {
  const std::string limit = environment("SPILLWAY_INSTRUCTIONS").value_or("avx512");
  if (limit == "avx512") return InstructionSet::avx512;
  if (limit == "avx2") return InstructionSet::avx2;
  if (limit == "baseline") return InstructionSet::baseline;
  throw BadInput("SPILLWAY_INSTRUCTIONS is \"" + limit + "\"; use baseline, avx2 or avx512.");
}

int count_cores() {
  Index cores = std::max(1U, std::thread::hardware_concurrency());
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = CPU_COUNT(&allowed);
  }
  const auto apply_quota = [&](Index quota, Index period) {
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  };
  for (const auto& folder : cgroup_folders("/", "")) {
    Index quota = 0;
    Index period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    apply_quota(quota, period);
  }
  for (const auto& folder : cgroup_folders("/", "cpu")) {
    apply_quota(first_number(folder / "cpu.cfs_quota_us").value_or(0),
                first_number(folder / "cpu.cfs_period_us").value_or(0));
  }
  if (const auto wanted = environment("OMP_NUM_THREADS")) {
    apply_quota(std::min<Index>(cores, std::strtoll(wanted->c_str(), nullptr, 10)), 1);
  }
  return static_cast<int>(cores);
}

Index page_bytes() { return sysconf(_SC_PAGESIZE); }

Index offset_in_page(const void* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % page_bytes());
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen =
      std::min(widest_instruction_set(), allowed_instruction_set());
  return chosen;
}

int usable_cores() {
  static const int cores = count_cores();
  return cores;
}

Index free_host_memory(const fs::path& root) {
  const auto kibibytes = number_after(root / "proc/meminfo", "MemAvailable:");
  Index free = kibibytes ? *kibibytes * 1024 : std::numeric_limits<Index>::max();
  // A cgroup's usage counts the page cache, which the kernel gives back on demand.
  const auto apply_limits = [&](const std::string& controller, const char* limit_file,
                                const char* usage_file, const std::string& prefix) {
    for (const auto& folder : cgroup_folders(root, controller)) {
      const auto limit = first_number(folder / limit_file);
      if (!limit || *limit > std::numeric_limits<Index>::max() / 2) continue;
      Index used = first_number(folder / usage_file).value_or(0);
      for (const char* cache : {"inactive_file", "active_file"}) {
        used -= number_after(folder / "memory.stat", prefix + cache).value_or(0);
      }
      free = std::min(free, std::max<Index>(0, *limit - std::max<Index>(0, used)));
    }
  };
  apply_limits("", "memory.max", "memory.current", "");
  apply_limits("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
  return free;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void* map_pages(Index bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  // Advice only. Huge pages make the first touch several times quicker and spare the TLB.
  madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void unmap_pages(void* pages, Index bytes) noexcept { munmap(pages, bytes); }

void set_page_access(void* pages, Index bytes, bool allowed) noexcept {
  mprotect(pages, bytes, allowed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void populate_pages(void* memory, Index bytes) noexcept {
  auto* first = static_cast<char*>(memory);
  const Index offset = offset_in_page(memory);
#ifdef MADV_POPULATE_WRITE
  if (madvise(first - offset, offset + bytes, MADV_POPULATE_WRITE) == 0) return;
#endif
  // Before Linux 5.14, each page needs a write.
  for (Index at = 0; at < bytes; at += page_bytes() - offset_in_page(first + at)) {
    __atomic_fetch_or(static_cast<volatile char*>(first + at), 0, __ATOMIC_RELAXED);
  }
}

bool is_resident(void* address) noexcept {
  unsigned char state = 0;
  return mincore(static_cast<char*>(address) - offset_in_page(address), 1, &state) == 0 &&
         (state & 1U) != 0;
}

}  // namespace spillway::detail
