#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "spillway/scalar.hpp"

// What the operating system and the processor offer.
namespace spillway::detail {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// The widest that the processor has, unless `SPILLWAY_INSTRUCTIONS` names a narrower one.
[[nodiscard]] InstructionSet instruction_set();

/// Cores that the process may use, by its affinity, its cgroup's quota and `OMP_NUM_THREADS`.
[[nodiscard]] int usable_cores();

/// Bytes that the process can still take, by the machine and by its cgroups. `root` stands for /.
[[nodiscard]] Index free_host_memory(const std::filesystem::path& root = "/");

/// An environment variable; empty counts as unset.
[[nodiscard]] std::optional<std::string> environment(const char* name);

/// Whole pages, or null if the system refuses. They are not touched.
[[nodiscard]] void* map_pages(Index bytes);
void unmap_pages(void* pages, Index bytes) noexcept;
void set_page_access(void* pages, Index bytes, bool allowed) noexcept;
/// Has the system back writable memory with pages, and leaves its contents as they are.
void populate_pages(void* memory, Index bytes) noexcept;
/// Whether the page that holds `address` is in memory, if only for reading.
[[nodiscard]] bool is_resident(void* address) noexcept;

}  // namespace spillway::detail
