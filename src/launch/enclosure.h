#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "launch/controllers.h"
#include "launch/device_filter.h"

namespace muster::launch {

// Empty or zero sets no limit. A step's limits come on top of its job's.
struct Limits {
  std::string cpus;  // "0-3,8"
  Mebibytes memory;  // Swap included.
  std::uint32_t processes{};
  std::vector<DeviceRange> denied;
  MUSTER_FIELDS(cpus, memory, processes, denied)
};

struct MemoryUse {
  Mebibytes limit;           // Zero if it has none of its own.
  std::uint64_t peak_kib{};  // Zero if the kernel does not say.
  std::uint64_t kills{};     // Processes killed for want of memory.
};

// The limits on a job or a step, in cgroup v1, v2 or both. Its cgroup2 folder is made and removed by its ProcessSet.
class Enclosure {
 public:
  // A job's, which holds processes only in the enclosures within it.
  Enclosure(Controllers own, std::string cgroup, Limits limits);

  // A step's.
  Enclosure(const Enclosure& job, std::string_view name, std::string cgroup, Limits limits);

  [[nodiscard]] Result<> build() const;

  // For after a restart of musterd.service, which removes empty cgroups and lifts cgroup2's limits.
  [[nodiscard]] Result<> repair(bool cgroup_is_new) const;

  // Moves the caller, which must have one thread and be in the cgroup2 folder already.
  [[nodiscard]] Result<> enter() const;

  // The same for another process, with all its threads.
  [[nodiscard]] Result<> take_in(pid_t pid) const;

  [[nodiscard]] MemoryUse memory_use() const;

  [[nodiscard]] bool needs_v2() const { return !joined_.wanted_of_v2().empty() || joined_.devices.empty(); }

  // The folders in v1 that are its alone.
  [[nodiscard]] std::vector<std::string> folders() const { return own_.folders(); }

 private:
  [[nodiscard]] Result<> set_limits() const;
  [[nodiscard]] Result<> limit_cpus() const;
  [[nodiscard]] Result<> limit_memory() const;
  [[nodiscard]] Result<> deny_devices_in_v1() const;
  [[nodiscard]] Result<> deny_devices_in_v2() const;

  Controllers own_;
  Controllers joined_;  // The same, with the job's where a step needs none of its own.
  std::string cgroup_;
  Limits limits_;
  bool is_job_ = false;
};

}  // namespace muster::launch
