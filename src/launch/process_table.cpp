#include "launch/process_table.h"

#include <sys/wait.h>

#include <algorithm>
#include <climits>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace muster::launch {
namespace {

constexpr std::size_t kProcFileBytes = 8192;

pid_t pid_from(std::string_view text) { return static_cast<pid_t>(parse_unsigned(text, INT_MAX).value_or(0)); }

}  // namespace

void mark_this_process(std::uint64_t mark) {
  rlimit limit{};
  if (::getrlimit(kMarkResource, &limit) != 0) return;
  limit.rlim_cur = mark;
  ::setrlimit(kMarkResource, &limit);
}

std::optional<std::uint64_t> mark_of(pid_t pid) {
  constexpr std::string_view kTitle = "Max file locks";
  const std::string limits = read_file(fmt::format("/proc/{}/limits", pid), kProcFileBytes).value_or("");
  const std::size_t title = limits.find(kTitle);
  if (title == std::string::npos) return std::nullopt;
  const std::string_view values = trim(std::string_view(limits).substr(title + kTitle.size()));
  return parse_unsigned(cut(values, ' ').first);
}

std::optional<ProcessEntry> parse_process_entry(std::string_view stat) {
  // The program's name comes before these, in parentheses, and may hold anything.
  enum Field { kState = 0, kParent = 1, kSession = 3, kThreads = 17 };
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> fields = split(stat.substr(name_end + 2), ' ');
  const pid_t pid = pid_from(cut(stat, ' ').first);
  if (pid == 0 || fields.size() <= kThreads) return std::nullopt;
  // A process whose first thread has exited shows as a zombie while its others run.
  const bool dead = (fields[kState] == "Z" || fields[kState] == "X") && pid_from(fields[kThreads]) <= 1;
  return ProcessEntry{
      .pid = pid, .parent = pid_from(fields[kParent]), .session = pid_from(fields[kSession]), .dead = dead};
}

std::vector<ProcessEntry> living_processes() {
  std::vector<ProcessEntry> processes;
  for (const std::string& name : list_folder("/proc")) {
    if (!is_digit(name.front())) continue;
    const auto entry = parse_process_entry(read_file("/proc/" + name + "/stat", kProcFileBytes).value_or(""));
    if (entry && !entry->dead) processes.push_back(*entry);
  }
  return processes;
}

std::vector<ProcessEntry> descendants_of(pid_t ancestor, std::vector<ProcessEntry> processes) {
  std::ranges::sort(processes, {}, &ProcessEntry::parent);
  std::vector<ProcessEntry> found;
  const auto add_children = [&](pid_t parent) {
    for (const ProcessEntry& child : std::ranges::equal_range(processes, parent, {}, &ProcessEntry::parent)) {
      if (child.pid != ancestor) found.push_back(child);
    }
  };
  add_children(ancestor);
  for (std::size_t next = 0; next < found.size();) add_children(found[next++].pid);
  return found;
}

bool has_children() {
  siginfo_t ignored{};
  return ::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace muster::launch
