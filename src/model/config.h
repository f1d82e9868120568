#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/time.h"
#include "base/units.h"

namespace muster {

struct Device {
  std::string kind;  // "gpu"
  std::string type;  // "a100"; may be empty.
  MUSTER_FIELDS(kind, type)
};

struct HostConfig {
  std::string name;
  Milli cpus;
  Mebibytes memory;
  std::vector<std::string> features;
  std::vector<Device> devices;  // A device's place here is its index.
  bool local{};                 // `muster up` runs its agent.
  MUSTER_FIELDS(name, cpus, memory, features, devices, local)
};

struct PartitionConfig {
  std::string name;
  std::vector<std::string> hosts;
  bool is_default{};
  Seconds max_time = kUnlimited;
  std::optional<Seconds> default_time;
  MUSTER_FIELDS(name, hosts, is_default, max_time, default_time)
};

struct Settings {
  std::string name = "cluster";
  std::vector<std::string> admins;   // Beside root and whoever runs the controller.
  Mebibytes default_memory_per_cpu;  // Zero: each CPU's even share of its host's memory.
  Seconds kill_wait{30};
  Seconds host_lost_wait{300};
  Seconds ended_job_wait{300};  // How long squeue and scontrol still know an ended job.
  MUSTER_FIELDS(name, admins, default_memory_per_cpu, kill_wait, host_lost_wait, ended_job_wait)
};

struct Config {
  Settings settings;
  std::vector<HostConfig> hosts;  // In hostlist order.
  std::vector<PartitionConfig> partitions;
};

}  // namespace muster
