#include <algorithm>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/limits.h"
#include "base/system.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/report/host_values.h"
#include "cli/report/record.h"
#include "cli/report/show_records.h"
#include "cli/report/spelling.h"

namespace muster::cli {
namespace {

std::string reason_with_origin(const HostStatus& status) {
  if (status.reason.empty() || !status.reason_time) return status.reason;
  return fmt::format("{} [{}@{}]", status.reason, user_name(status.reason_by),
                     format_timestamp(status.reason_time, ""));
}

Totals partition_capacity(const PartitionConfig& partition, const ClusterView& cluster) {
  Totals totals;
  for (const std::string& name : partition.hosts) {
    const HostView* host = find_host(cluster, name);
    if (host == nullptr) continue;
    const Totals one = capacity_of(*host);
    ++totals.nodes;
    totals.cpus += one.cpus;
    totals.memory += one.memory;
    totals.gpus += one.gpus;
  }
  return totals;
}

std::string device_kinds(const ClusterView& cluster) {
  std::set<std::string> kinds;
  for (const HostView& host : cluster.hosts) {
    for (const Device& device : host.config.devices) kinds.insert(device.kind);
  }
  return or_null(join(std::vector(kinds.begin(), kinds.end()), ","));
}

std::string seconds_text(Seconds span) { return fmt::format("{} sec", span.count()); }

std::string or_all(std::span<const std::string> names) { return or_else(join(names, ","), "ALL"); }

std::string job_defaults(const PartitionPolicy& policy) {
  std::vector<std::string> items;
  if (policy.default_cpus_per_gpu > 0) items.push_back(fmt::format("DefCpuPerGPU={}", policy.default_cpus_per_gpu));
  if (policy.default_mebibytes_per_gpu > 0)
    items.push_back(fmt::format("DefMemPerGPU={}", policy.default_mebibytes_per_gpu));
  if (policy.default_gpus > 0) items.push_back(fmt::format("DefGPUs={}", policy.default_gpus));
  return or_null(join(items, ","));
}

std::string enforcement(const Policy& policy) {
  std::vector<std::string> parts;
  if (!policy.accounts.empty()) parts.emplace_back("associations");
  if (!policy.limits.empty()) parts.emplace_back("limits");
  if (!policy.qos.empty()) parts.emplace_back("qos");
  return or_else(join(parts, ","), "none");
}

std::string_view first_preempt_mode(const ClusterView& cluster) {
  const auto found = std::ranges::find_if(cluster.partitions, &PartitionView::preemptible);
  return found == cluster.partitions.end() ? "OFF" : preempt_mode(*found);
}

std::string_view preempt_type(const ClusterView& cluster) {
  const auto tier_of = [](const PartitionView& partition) { return partition.config.policy.tier; };
  if (std::ranges::none_of(cluster.partitions, &PartitionView::preemptible)) return "preempt/none";
  const bool one_tier =
      std::ranges::adjacent_find(cluster.partitions, std::not_equal_to{}, tier_of) == cluster.partitions.end();
  return one_tier ? "preempt/qos" : "preempt/partition_prio";
}

}  // namespace

std::string show_host(const HostView& host, std::span<const std::string> partitions, ShowOptions options) {
  const HostConfig& config = host.config;
  const std::int64_t cpus = count_of(config.cpus);
  const Topology topology = topology_of(host);
  Record record(options.one_line);
  record.line({{"NodeName", config.name}, {"CoresPerSocket", topology.cores_per_socket}});
  record.line({{"CPUAlloc", count_of(host.cpus_used)}, {"CPUEfctv", cpus}, {"CPUTot", cpus}, {"CPULoad", "N/A"}});
  record.line({{"AvailableFeatures", features_text(host)}}).line({{"ActiveFeatures", features_text(host)}});
  record.line({{"Gres", gres_text(host)}});
  if (options.details) record.line({{"GresDrain", gres_drain_text(host)}}).line({{"GresUsed", gres_used_text(host)}});
  record.line({{"NodeAddr", config.name}, {"NodeHostName", config.name}, {"Version", version_text(host)}});
  record.line({{"RealMemory", config.memory.value},
               {"AllocMem", host.memory_used.value},
               {"FreeMem", "N/A"},
               {"Sockets", topology.sockets},
               {"Boards", 1}});
  record.line({{"State", complete_state(host)},
               {"ThreadsPerCore", topology.threads_per_core},
               {"TmpDisk", 0},
               {"Weight", 1},
               {"Owner", "N/A"},
               {"MCS_label", "N/A"}});
  record.line_if_set("Partitions", join(partitions, ","));
  record.line({{"BootTime", "None"}, {"SlurmdStartTime", "None"}}).line({{"LastBusyTime", "Unknown"}});
  record.line({{"CfgTRES", format_tres(capacity_of(host), true)}});
  record.line({{"AllocTRES", format_tres(use_of(host), false)}});
  record.line({{"CapWatts", "n/a"}}).line({{"CurrentWatts", 0}, {"AveWatts", 0}});
  record.line({{"ExtSensorsJoules", "n/s"}, {"ExtSensorsWatts", 0}, {"ExtSensorsTemp", "n/s"}});
  return record.line_if_set("Reason", reason_with_origin(host.status)).text();
}

std::string show_partition(const PartitionView& partition, const ClusterView& cluster, ShowOptions options) {
  const PartitionConfig& config = partition.config;
  const Totals totals = partition_capacity(config, cluster);
  const PartitionPolicy& policy = config.policy;
  Record record(options.one_line);
  record.line({{"PartitionName", config.name}});
  record.line({{"AllowGroups", or_all(policy.open_to.groups)},
               {"AllowAccounts", or_all(policy.open_to.accounts)},
               {"AllowQos", or_all(policy.qos)}});
  record.line_if_set("AllowUsers", join(policy.open_to.users, ","));
  record.line({{"AllocNodes", "ALL"}, {"Default", config.is_default ? "YES" : "NO"}, {"QoS", "N/A"}});
  record.line({{"DefaultTime", config.default_time ? format_padded_duration(*config.default_time) : "NONE"},
               {"DisableRootJobs", "NO"},
               {"ExclusiveUser", "NO"},
               {"GraceTime", partition.preemptible ? policy.grace.count() : 0},
               {"Hidden", "NO"}});
  record.line({{"MaxNodes", "UNLIMITED"},
               {"MaxTime", format_padded_duration(config.max_time)},
               {"MinNodes", 0},
               {"LLN", "NO"},
               {"MaxCPUsPerNode", "UNLIMITED"}});
  record.line({{"Nodes", or_null(compress_hostlist(config.hosts))}});
  record.line({{"PriorityJobFactor", 1},
               {"PriorityTier", policy.tier},
               {"RootOnly", "NO"},
               {"ReqResv", "NO"},
               {"OverSubscribe", "NO"}});
  record.line({{"OverTimeLimit", "NONE"}, {"PreemptMode", preempt_mode(partition)}});
  record.line({{"State", name_of(partition.state)},
               {"TotalCPUs", count_of(totals.cpus)},
               {"TotalNodes", totals.nodes},
               {"SelectTypeParameters", "NONE"}});
  record.line({{"JobDefaults", job_defaults(policy)}})
      .line({{"DefMemPerNode", "UNLIMITED"}, {"MaxMemPerNode", "UNLIMITED"}});
  return record.line({{"TRES", or_null(format_tres(totals, true))}}).text();
}

// The settings that tools read, each as what Slurm would need in order to behave as Muster does.
std::string show_config(const ClusterView& cluster, const Policy& policy, const ControllerStatus& status,
                        TimePoint now) {
  const Settings& settings = cluster.settings;
  const std::int64_t memory = settings.default_memory_per_cpu.value;
  const Scheduling& rules = policy.scheduling;
  const bool weighs = rules.order == QueueOrder::kPriority;
  const std::initializer_list<Pair> pairs = {
      {"AccountingStorageEnforce", enforcement(policy)},
      {"AccountingStorageTRES", "cpu,mem,node,billing,gres/gpu"},
      {"BOOT_TIME", format_timestamp(status.started, "")},
      {"ClusterName", settings.name},
      {"DefMemPerCPU", memory == 0 ? "(null)" : std::to_string(memory)},
      {"EnforcePartLimits", "ALL"},
      {"FirstJobId", 1},
      {"GresTypes", device_kinds(cluster)},
      {"JobFileAppend", 0},
      {"JobRequeue", 1},
      {"KillOnBadExit", 0},
      {"KillWait", seconds_text(settings.kill_wait)},
      {"Licenses", "(null)"},
      {"MaxArraySize", limits::kArrayTasks},
      {"MaxJobCount", limits::kJobsPerUser},
      {"MaxMemPerNode", "UNLIMITED"},
      {"MaxStepCount", limits::kStepsPerJob},
      {"MaxTasksPerNode", limits::kTasksPerHost},
      {"MinJobAge", seconds_text(settings.ended_job_wait)},
      {"MpiDefault", "none"},
      {"MUSTER_VERSION", status.version},
      {"OverTimeLimit", "0 min"},
      {"PreemptMode", first_preempt_mode(cluster)},
      {"PreemptType", preempt_type(cluster)},
      {"PriorityDecayHalfLife", format_padded_duration(rules.half_life)},
      {"PriorityMaxAge", format_padded_duration(rules.overdue_after)},
      {"PriorityType", weighs ? "priority/multifactor" : "priority/basic"},
      {"PriorityWeightAge", weighs ? rules.age_weight : 0},
      {"PriorityWeightFairShare", weighs ? rules.fair_share_weight : 0},
      {"PriorityWeightJobSize", weighs ? rules.shortness_weight : 0},
      {"PrivateData", "none"},
      {"PropagateResourceLimits", "ALL"},
      {"SchedulerType", rules.backfill ? "sched/backfill" : "sched/builtin"},
      {"SelectType", "select/cons_tres"},
      {"SelectTypeParameters", "CR_CPU_MEMORY"},
      {"SlurmUser", fmt::format("{}({})", user_name(status.owner), status.owner)},
      {"SlurmctldHost[0]", status.host},
      {"SlurmdTimeout", seconds_text(settings.host_lost_wait)},
      {"SLURM_VERSION", kSlurmVersion},
  };
  std::string text = fmt::format("Configuration data as of {}\n", format_timestamp(now, ""));
  for (const Pair& pair : pairs) text += fmt::format("{:23} = {}\n", pair.key, printable(pair.value));
  return text + fmt::format("\nSlurmctld(primary) at {} is UP\n", printable(status.host));
}

}  // namespace muster::cli
