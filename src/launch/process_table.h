#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// Finds processes through /proc, for hosts where a job cannot have a cgroup.
namespace muster::launch {

// A process is marked by its soft limit on file locks, which Linux has not enforced since 2.4. Unlike a session, a
// parent or a variable, that passes to every descendant of an ordinary daemon.
inline constexpr int kMarkResource = RLIMIT_LOCKS;
void mark_this_process(std::uint64_t mark);
[[nodiscard]] std::optional<std::uint64_t> mark_of(pid_t pid);

struct ProcessEntry {
  pid_t pid{};
  pid_t parent{};
  pid_t session{};
  bool dead{};  // A zombie.
};

// One /proc/PID/stat.
[[nodiscard]] std::optional<ProcessEntry> parse_process_entry(std::string_view stat);

// Zombies are left out.
[[nodiscard]] std::vector<ProcessEntry> living_processes();
[[nodiscard]] std::vector<ProcessEntry> descendants_of(pid_t ancestor, std::vector<ProcessEntry> processes);

// Living or not yet reaped.
[[nodiscard]] bool has_children();

}  // namespace muster::launch
