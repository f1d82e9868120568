#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/time.h"
#include "base/units.h"
#include "model/device.h"
#include "model/policy.h"

namespace muster {

struct Device {
  std::string kind;                 // "gpu"
  std::string type;                 // "a100"; may be empty.
  std::string id;                   // This and the rest come from the host, if it has found the device.
  std::string out_of_service;       // Why.
  std::vector<Distance> distances;  // By index; may be short.
  Vendor vendor{};
  std::string driver;  // "nvidia 535.104.05"
  std::string capability;
  MUSTER_FIELDS(kind, type, id, out_of_service, distances, vendor, driver, capability)
};

struct HostConfig {
  std::string name;
  Milli cpus;
  Mebibytes memory;
  std::vector<std::string> features;
  std::vector<Device> devices;  // A device's place here is its index.
  bool local{};                 // `muster up` runs its agent.
  std::uint32_t sockets{};      // This and the cores are zero unless a joined host has found them.
  std::uint32_t cores{};
  std::uint32_t shards_per_gpu{};     // Zero: GPUs are given only whole.
  bool declares_gpus{};               // In place of those that it finds.
  std::vector<std::string> switches;  // From its own upwards. Only the scheduler's Inventory fills this in.
  // Only a host for pilots has this: when its jobs must have ended. It is zero while no pilot there takes jobs.
  std::optional<TimePoint> ends;
  MUSTER_FIELDS(name, cpus, memory, features, devices, local, sockets, cores, shards_per_gpu, declares_gpus, ends)

  [[nodiscard]] bool is_for_pilots() const { return ends.has_value(); }
  [[nodiscard]] bool lasts_until(TimePoint time) const { return !ends || time <= *ends; }
};

// For GPUs that a job holds and does not use.
struct IdlePolicy {
  Seconds warn_after{};
  std::optional<Seconds> reclaim_after;
  std::uint32_t below_percent = 1;
  bool requeue{};  // In place of cancelling.
  MUSTER_FIELDS(warn_after, reclaim_after, below_percent, requeue)
};

struct PartitionConfig {
  std::string name;
  std::vector<std::string> hosts;  // If the file names none, all of them.
  bool is_default{};
  Seconds max_time = kUnlimited;
  std::optional<Seconds> default_time;
  std::optional<IdlePolicy> idle_gpus;
  PartitionPolicy policy;
  std::uint32_t most_pilots{};  // Zero unless it is backed by pilots.
  MUSTER_FIELDS(name, hosts, is_default, max_time, default_time, idle_gpus, policy, most_pilots)
};

enum class Confinement : std::uint8_t {
  kOff,
  kWherePossible,  // If root runs the cluster, and the host has the cgroups for it.
  kRequired,       // A job that cannot be confined does not run.
};

// What a site wants done on each host of a job. An empty path means nothing.
struct JobSetup {
  std::string prolog;
  std::string epilog;
  Seconds prolog_time_limit{300};
  Seconds epilog_time_limit{300};
  std::string scratch;  // Each job gets a folder of its own in this one.
  Confinement confinement = Confinement::kWherePossible;
  std::uint32_t max_processes = 32'768;  // For each job on each host, threads included.
  std::string container_runtime;         // "podman" or "apptainer"; if empty, whichever suits the image and is there.
  MUSTER_FIELDS(prolog, epilog, prolog_time_limit, epilog_time_limit, scratch, confinement, max_processes,
                container_runtime)
};

struct Settings {
  std::string name = "cluster";
  std::vector<std::string> admins;   // Beside root and whoever runs the controller.
  Mebibytes default_memory_per_cpu;  // Zero: each CPU's even share of its host's memory.
  Seconds kill_wait{30};
  Seconds host_lost_wait{300};
  Seconds ended_job_wait{300};  // How long squeue and scontrol still know an ended job.
  Seconds history_retention = kUnlimited;
  JobSetup jobs;
  std::string ssh_address;  // Where users log in: "login.example.org", perhaps with ":PORT".
  MUSTER_FIELDS(name, admins, default_memory_per_cpu, kill_wait, host_lost_wait, ended_job_wait, history_retention,
                jobs, ssh_address)
};

// Where other hosts reach the controller.
struct Network {
  static constexpr std::uint16_t kUsualPort = 7817;

  std::vector<std::string> addresses;
  std::uint16_t port = kUsualPort;
  Seconds certificate_lifetime = std::chrono::days{365};
};

struct NoticeRules;
struct PilotRules;
struct PortalSettings;
struct WorkspaceRules;

struct Config {
  Settings settings;
  std::vector<HostConfig> hosts;  // In hostlist order.
  std::vector<PartitionConfig> partitions;
  std::optional<Network> network;
  std::string postgresql;  // How to reach the store; empty for SQLite.
  Policy policy;
  std::shared_ptr<const NoticeRules> notices;        // Null in a rehearsal.
  std::shared_ptr<const PortalSettings> portal;      // The same.
  std::shared_ptr<const WorkspaceRules> workspaces;  // The same.
  std::shared_ptr<const PilotRules> pilots;          // The same.
  std::string text;                                  // Of the file, from which each host reads what is required of it.
};

}  // namespace muster
