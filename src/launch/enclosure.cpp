#include "launch/enclosure.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "launch/cgroup.h"

namespace muster::launch {
namespace {

// From lines such as "oom_kill 1".
std::uint64_t counter_in(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [key, value] = cut(line, ' '); key == name && value) return parse_unsigned(*value).value_or(0);
  }
  return 0;
}

// A kernel that does not count swap lacks the file.
bool is_absent(const Result<>& written) { return !written && written.error().code == Errc::kNotFound; }

}  // namespace

Enclosure::Enclosure(Controllers own, std::string cgroup, Limits limits)
    : own_(std::move(own)), joined_(own_), cgroup_(std::move(cgroup)), limits_(std::move(limits)), is_job_(true) {}

Enclosure::Enclosure(const Enclosure& job, std::string_view name, std::string cgroup, Limits limits)
    : joined_(job.own_), cgroup_(std::move(cgroup)), limits_(std::move(limits)) {
  // Memory has a folder even without a limit, since its peak and its kills are counted there.
  const Controllers below = job.own_.beneath(name);
  own_.memory = joined_.memory = below.memory;
  if (!limits_.denied.empty()) own_.devices = joined_.devices = below.devices;
}

Result<> Enclosure::build() const {
  MUSTER_TRY(set_limits());
  return deny_devices_in_v2();
}

Result<> Enclosure::repair(bool cgroup_is_new) const {
  if (cgroup_is_new) return build();
  const bool lifted = joined_.memory.empty() && !parse_unsigned(trim(read_control(cgroup_, "memory.max")));
  return lifted || !std::ranges::all_of(folders(), path_exists) ? set_limits() : Result<>();
}

Result<> Enclosure::set_limits() const {
  for (const std::string& folder : folders()) MUSTER_TRY(make_cgroup(folder));
  MUSTER_TRY(limit_cpus());
  MUSTER_TRY(limit_memory());
  if (limits_.processes != 0) {
    MUSTER_TRY(write_control(own_.pids.empty() ? cgroup_ : own_.pids, "pids.max", std::to_string(limits_.processes)));
  }
  MUSTER_TRY(deny_devices_in_v1());
  // Steps need only memory, but a controller that is in use further down is one that systemd cannot take away.
  const std::string wanted = own_.wanted_of_v2();
  return is_job_ && !wanted.empty() ? write_control(cgroup_, "cgroup.subtree_control", wanted) : Result<>();
}

Result<> Enclosure::limit_cpus() const {
  if (limits_.cpus.empty()) return {};
  if (own_.cpuset.empty()) return write_control(cgroup_, "cpuset.cpus", limits_.cpus);
  const std::string parent = parent_of(own_.cpuset);
  // The parent's balancing covers these CPUs, and asking for more would rebuild the scheduler's domains.
  if (trim(read_control(parent, "cpuset.sched_load_balance")) == "1") {
    MUSTER_TRY(write_control(own_.cpuset, "cpuset.sched_load_balance", "0"));
  }
  MUSTER_TRY(write_control(own_.cpuset, "cpuset.mems", read_control(parent, "cpuset.effective_mems")));
  return write_control(own_.cpuset, "cpuset.cpus", limits_.cpus);
}

Result<> Enclosure::limit_memory() const {
  if (limits_.memory.value == 0) return {};
  const std::string amount = fmt::format("{}M", limits_.memory.value);
  if (own_.memory.empty()) {
    MUSTER_TRY(write_control(cgroup_, "memory.max", amount));
    const Result<> no_swap = write_control(cgroup_, "memory.swap.max", "0");
    return is_absent(no_swap) ? Result<>() : no_swap;
  }
  if (is_job_) MUSTER_TRY(write_control(own_.memory, "memory.use_hierarchy", "1"));  // Off by default before 5.11.
  MUSTER_TRY(write_control(own_.memory, "memory.limit_in_bytes", amount));
  const Result<> with_swap = write_control(own_.memory, "memory.memsw.limit_in_bytes", amount);
  return is_absent(with_swap) ? write_control(own_.memory, "memory.swappiness", "0") : with_swap;
}

Result<> Enclosure::deny_devices_in_v1() const {
  if (own_.devices.empty()) return {};
  const std::string path = own_.devices + "/devices.deny";
  MUSTER_ASSIGN(const Fd file, open_file(path, O_WRONLY));
  for (const std::string& line : deny_lines(limits_.denied)) {
    if (const Result<> written = write_all(file.get(), line); !written) {
      return fail_within(in_quotes(path), written.error());
    }
  }
  return {};
}

Result<> Enclosure::deny_devices_in_v2() const {
  if (!joined_.devices.empty() || limits_.denied.empty()) return {};
  MUSTER_ASSIGN(const Fd program, load_device_filter(limits_.denied));
  return attach_device_filter(program, cgroup_);
}

Result<> Enclosure::enter() const {
  // Unlike cgroup.procs, this file moves its writer without waiting for every CPU.
  for (const std::string& folder : joined_.folders()) MUSTER_TRY(write_control(folder, "tasks", "0"));
  return {};
}

Result<> Enclosure::take_in(pid_t pid) const {
  for (const std::string& folder : joined_.folders())
    MUSTER_TRY(write_control(folder, "cgroup.procs", std::to_string(pid)));
  return {};
}

MemoryUse Enclosure::memory_use() const {
  const bool in_v2 = own_.memory.empty();
  const std::string& folder = in_v2 ? cgroup_ : own_.memory;
  const std::string peak = read_control(folder, in_v2 ? "memory.peak" : "memory.max_usage_in_bytes");
  return {.limit = limits_.memory,
          .peak_kib = parse_unsigned(trim(peak)).value_or(0) / 1024,
          .kills = counter_in(read_control(folder, in_v2 ? "memory.events" : "memory.oom_control"), "oom_kill")};
}

}  // namespace muster::launch
