#include "model/config_file.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "base/saved_text.h"
#include "base/system.h"
#include "base/text.h"
#include "model/config_entry.h"
#include "model/notice_rules.h"
#include "model/pilot_rules.h"
#include "model/policy_file.h"
#include "model/portal_settings.h"
#include "model/requirements.h"
#include "model/resources.h"
#include "model/ssh_address.h"
#include "model/store_settings.h"
#include "model/switch_file.h"
#include "model/workspace_rules.h"

namespace muster {
namespace {

using Entry = ConfigEntry;

constexpr std::uint32_t kMostShards = 25;  // With more, whole thousandths would let an extra one fit.

constexpr auto kFileKeys = std::to_array<std::string_view>(
    {"cluster", "hosts", "partitions", "network", "jobs", "requirements", "checks", "notices", "scheduling", "quota",
     "limits", "accounts", "qos", "reservations", "switches", "web", "workspaces", "pilots", "store"});
constexpr auto kClusterKeys = std::to_array<std::string_view>({"name", "admins", "default_memory_per_cpu", "kill_wait",
                                                               "host_lost_wait", "ended_job_wait", "history_retention",
                                                               "confine", "default_account", "ssh_address"});
constexpr auto kNetworkKeys = std::to_array<std::string_view>({"address", "port", "certificate_lifetime"});
constexpr auto kJobKeys = std::to_array<std::string_view>(
    {"prolog", "epilog", "prolog_time_limit", "epilog_time_limit", "scratch", "max_processes", "container_runtime"});
constexpr auto kIdleKeys = std::to_array<std::string_view>({"warn_after", "reclaim_after", "below_percent", "requeue"});
constexpr auto kHostKeys =
    std::to_array<std::string_view>({"names", "cpus", "memory", "features", "gpus", "local", "shards_per_gpu"});
constexpr auto kGpuKeys = std::to_array<std::string_view>({"type", "count"});
constexpr auto kPartitionKeys =
    std::to_array<std::string_view>({"name", "hosts", "default", "max_time", "default_time", "idle_gpus", "users",
                                     "groups", "accounts", "qos", "limits", "tier", "preemption", "grace", "quota",
                                     "default_gpus", "default_cpus_per_gpu", "default_memory_per_gpu", "pilots"});

Result<> read_settings(const Entry& table, Settings& settings) {
  MUSTER_TRY(table.expect_keys(kClusterKeys));
  MUSTER_TRY(table.read("name", &Entry::as_name, settings.name));
  MUSTER_TRY(table.read("admins", &Entry::as_names, settings.admins));
  MUSTER_TRY(table.read("default_memory_per_cpu", &Entry::as_memory, settings.default_memory_per_cpu));
  MUSTER_TRY(table.read("kill_wait", &Entry::as_duration, settings.kill_wait));
  MUSTER_TRY(table.read("host_lost_wait", &Entry::as_wait, settings.host_lost_wait));
  MUSTER_TRY(table.read("ended_job_wait", &Entry::as_wait, settings.ended_job_wait));
  if (const Entry* address = table.find("ssh_address")) {
    if (const Result<SshAddress> parsed = parse_ssh_address(address->text); !parsed)
      return address->mistake(parsed.error().cause, parsed.error().remedy);
    settings.ssh_address = address->text;
  }
  std::optional<bool> confine;
  MUSTER_TRY(table.read("confine", &Entry::as_boolean, confine));
  if (confine) settings.jobs.confinement = *confine ? Confinement::kRequired : Confinement::kOff;
  return table.read("history_retention", &Entry::as_wait, settings.history_retention);
}

Result<> read_network(const Entry& table, Network& network) {
  MUSTER_TRY(table.expect_keys(kNetworkKeys));
  MUSTER_TRY(table.require("address", "\"head.example.org\""));
  MUSTER_TRY(table.read("address", &Entry::as_addresses, network.addresses));
  MUSTER_TRY(table.read("port", &Entry::as_port, network.port));
  return table.read("certificate_lifetime", &Entry::as_wait, network.certificate_lifetime);
}

Result<> read_job_setup(const Entry& table, JobSetup& setup) {
  MUSTER_TRY(table.expect_keys(kJobKeys));
  MUSTER_TRY(table.read("prolog", &Entry::as_path, setup.prolog));
  MUSTER_TRY(table.read("epilog", &Entry::as_path, setup.epilog));
  MUSTER_TRY(table.read("prolog_time_limit", &Entry::as_wait, setup.prolog_time_limit));
  MUSTER_TRY(table.read("epilog_time_limit", &Entry::as_wait, setup.epilog_time_limit));
  MUSTER_TRY(table.read("max_processes", &Entry::as_count, setup.max_processes));
  if (const Entry* runtime = table.find("container_runtime")) {
    if (runtime->text != "podman" && runtime->text != "apptainer") {
      return runtime->mistake(in_quotes(runtime->text) + " is not a runtime that Muster drives",
                              R"(write "podman" or "apptainer")");
    }
    setup.container_runtime = runtime->text;
  }
  return table.read("scratch", &Entry::as_path, setup.scratch);
}

Result<> read_idle_policy(const Entry& table, IdlePolicy& policy) {
  MUSTER_TRY(table.expect_keys(kIdleKeys));
  MUSTER_TRY(table.require("warn_after", "\"30m\""));
  MUSTER_TRY(table.read("warn_after", &Entry::as_wait, policy.warn_after));
  MUSTER_TRY(table.read("reclaim_after", &Entry::as_wait, policy.reclaim_after));
  MUSTER_TRY(table.read("below_percent", &Entry::as_count, policy.below_percent));
  MUSTER_TRY(table.read("requeue", &Entry::as_boolean, policy.requeue));
  if (policy.below_percent > 100)
    return table.find("below_percent")->mistake("below_percent is over 100", "write 5, say");
  if (policy.reclaim_after && *policy.reclaim_after <= policy.warn_after) {
    return table.find("reclaim_after")
        ->mistake("reclaim_after must be longer than warn_after", "both count from when a GPU fell idle");
  }
  return {};
}

// `gpus = 4`, or tables with a type and a count.
Result<> read_gpus(const Entry& entry, std::vector<Device>& devices) {
  constexpr std::size_t kMostDevices = 1024;
  Device device{.kind = std::string(kGpu)};
  std::uint32_t count = 1;
  if (entry.type == Entry::Type::kInteger) {
    MUSTER_ASSIGN(count, entry.integer == 0 ? 0U : entry.as_count());
  } else {
    MUSTER_TRY(entry.expect_keys(kGpuKeys));
    MUSTER_TRY(entry.read("type", &Entry::as_name, device.type));
    MUSTER_TRY(entry.read("count", &Entry::as_count, count));
  }
  if (devices.size() + count > kMostDevices) {
    return entry.mistake(fmt::format("a host may have {} GPUs", kMostDevices), "give the count for one host");
  }
  devices.insert(devices.end(), count, device);
  return {};
}

class ConfigReader {
 public:
  ConfigReader(const HostConfig& this_host, Hostnames hostnames) : this_host_(this_host) {
    if (hostnames == Hostnames::kAny) config_.network.emplace();
  }

  Result<Config> read_file(const Entry& file) {
    MUSTER_TRY(file.expect_keys(kFileKeys));
    if (const Entry* cluster = file.find("cluster")) MUSTER_TRY(read_settings(*cluster, config_.settings));
    if (const Entry* jobs = file.find("jobs")) MUSTER_TRY(read_job_setup(*jobs, config_.settings.jobs));
    if (const Entry* network = file.find("network")) MUSTER_TRY(read_network(*network, config_.network.emplace()));
    MUSTER_TRY(check_requirements(file));

    const std::span<const Entry> groups = file.elements_of("hosts");
    for (const Entry& group : groups) MUSTER_TRY(read_hosts(group, groups.size() == 1 && !config_.network));
    if (groups.empty() && !config_.network) config_.hosts.push_back(this_host_);
    std::ranges::sort(config_.hosts, host_name_less, &HostConfig::name);
    // On a network, which hosts there are is known only to the controller: see with_members().
    for (const HostConfig& host : config_.hosts) {
      if (!config_.network) all_hosts_.push_back(host.name);
    }

    for (const Entry& partition : file.elements_of("partitions")) MUSTER_TRY(read_partition(partition));
    if (config_.partitions.empty()) config_.partitions.push_back({.name = "general", .hosts = all_hosts_});
    if (!has_default()) config_.partitions.front().is_default = true;
    MUSTER_ASSIGN(PilotRules pilots, read_pilot_rules(file, config_));
    config_.pilots = std::make_shared<const PilotRules>(std::move(pilots));
    MUSTER_TRY(read_policy(file, config_));
    MUSTER_TRY(read_switches(file.elements_of("switches"), config_));
    MUSTER_TRY(read_services(file));
    return std::move(config_);
  }

 private:
  Result<> read_services(const Entry& file) {
    MUSTER_ASSIGN(NoticeRules notices, read_notice_rules(file.find("notices"), config_));
    config_.notices = std::make_shared<const NoticeRules>(std::move(notices));
    MUSTER_ASSIGN(PortalSettings portal, read_portal_settings(file.find("web")));
    config_.portal = std::make_shared<const PortalSettings>(std::move(portal));
    MUSTER_ASSIGN(WorkspaceRules workspaces, read_workspace_rules(file.find("workspaces"), config_));
    config_.workspaces = std::make_shared<const WorkspaceRules>(std::move(workspaces));
    if (const Entry* store = file.find("store")) {
      MUSTER_ASSIGN(config_.postgresql, read_store_settings(*store));
    }
    return {};
  }

  Result<> read_hosts(const Entry& table, bool only_group) {
    MUSTER_TRY(table.expect_keys(kHostKeys));
    std::vector<std::string> names{this_host_.name};
    MUSTER_TRY(table.read("names", &Entry::as_hostlist, names));
    HostConfig model{.local = only_group && names.size() == 1};
    std::uint32_t cpus = 0;
    MUSTER_TRY(table.read("cpus", &Entry::as_count, cpus));
    model.cpus = whole(cpus);
    MUSTER_TRY(table.read("memory", &Entry::as_memory, model.memory));
    MUSTER_TRY(table.read("features", &Entry::as_names, model.features));
    MUSTER_TRY(table.read("local", &Entry::as_boolean, model.local));
    for (const Entry& gpus : table.elements_of("gpus")) MUSTER_TRY(read_gpus(gpus, model.devices));
    model.declares_gpus = table.find("gpus") != nullptr;
    MUSTER_TRY(table.read("shards_per_gpu", &Entry::as_count, model.shards_per_gpu));
    if (model.shards_per_gpu > kMostShards) {
      return table.find("shards_per_gpu")->mistake(fmt::format("a GPU may have {} shards", kMostShards), "give fewer");
    }

    for (const std::string& name : names) {
      HostConfig& host = config_.hosts.emplace_back(model);
      host.name = name;
      if (table.find("local") == nullptr && (name == this_host_.name || name == "localhost")) host.local = true;
      if (host.local && cpus == 0) host.cpus = this_host_.cpus;
      if (host.local && host.memory == Mebibytes{}) host.memory = this_host_.memory;
      MUSTER_TRY(check_host(table, host));
    }
    return {};
  }

  Result<> check_host(const Entry& table, const HostConfig& host) {
    const Entry& names = table.place_of("names");
    if (!host_names_.insert(host.name).second) {
      return names.mistake(fmt::format("the host {} is declared twice", host.name), "keep it in one [[hosts]] entry");
    }
    if (host_names_.size() > limits::kHostlistNames) {
      return names.mistake(fmt::format("a cluster may have {} hosts", limits::kHostlistNames), "use smaller ranges");
    }
    if (host.local || config_.network) return {};
    MUSTER_TRY(table.require("cpus", "32"));
    return table.require("memory", "\"256G\"");
  }

  Result<> read_partition(const Entry& table) {
    MUSTER_TRY(table.expect_keys(kPartitionKeys));
    MUSTER_TRY(table.require("name", "\"general\""));
    PartitionConfig partition{.hosts = all_hosts_};
    MUSTER_TRY(table.read("name", &Entry::as_name, partition.name));
    MUSTER_TRY(table.read("hosts", &Entry::as_hostlist, partition.hosts));
    MUSTER_TRY(table.read("default", &Entry::as_boolean, partition.is_default));
    MUSTER_TRY(table.read("max_time", &Entry::as_duration, partition.max_time));
    MUSTER_TRY(table.read("default_time", &Entry::as_duration, partition.default_time));
    if (const Entry* idle = table.find("idle_gpus")) MUSTER_TRY(read_idle_policy(*idle, partition.idle_gpus.emplace()));
    std::ranges::sort(partition.hosts, host_name_less);
    partition.hosts.erase(std::ranges::unique(partition.hosts).begin(), partition.hosts.end());
    MUSTER_TRY(check_partition(table, partition));
    config_.partitions.push_back(std::move(partition));
    return {};
  }

  [[nodiscard]] Result<> check_partition(const Entry& table, const PartitionConfig& partition) const {
    if (std::ranges::count(config_.partitions, partition.name, &PartitionConfig::name) > 0) {
      return table.find("name")->mistake(fmt::format("the partition {} is declared twice", partition.name),
                                         "rename one");
    }
    for (const std::string& host : partition.hosts) {
      if (config_.network || std::ranges::binary_search(all_hosts_, host, host_name_less)) continue;
      return table.find("hosts")->mistake(fmt::format("there is no host {}", host),
                                          fmt::format("the hosts are {}", compress_hostlist(all_hosts_)));
    }
    if (partition.is_default && has_default()) {
      return table.find("default")->mistake("a second partition is the default", "keep default = true on only one");
    }
    if (partition.max_time == Seconds{0})
      return table.find("max_time")->mistake("max_time is zero", "leave it out for no limit");
    if (partition.default_time > partition.max_time || partition.default_time == Seconds{0}) {
      return table.find("default_time")
          ->mistake("default_time must be above zero and within max_time", "change one of them");
    }
    return {};
  }

  [[nodiscard]] bool has_default() const {
    return std::ranges::any_of(config_.partitions, &PartitionConfig::is_default);
  }

  const HostConfig& this_host_;
  Config config_;
  std::set<std::string> host_names_;
  std::vector<std::string> all_hosts_;
};

}  // namespace

HostConfig detect_this_host() {
  cpu_set_t allowed;
  const bool known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const std::int64_t bytes = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  return {.name = this_host_name(),
          .cpus = whole(known ? CPU_COUNT(&allowed) : ::sysconf(_SC_NPROCESSORS_ONLN)),
          .memory = {bytes / static_cast<std::int64_t>(limits::kMebibyte)},
          .local = true};
}

Result<Config> parse_config(std::string text, std::string_view file_name, const HostConfig& this_host,
                            Hostnames hostnames) {
  text = clean_saved_text(std::move(text)).text;
  const Result<Entry> file = Entry::parse(text);
  Result<Config> config = file ? ConfigReader(this_host, hostnames).read_file(*file) : std::unexpected(file.error());
  if (!config) return fail_within(file_name, std::move(config).error());
  config->text = std::move(text);
  return config;
}

Result<Config> load_config(const std::string& path) {
  Result<std::string> text = read_file(path, limits::kConfigBytes);
  if (!text && text.error().code != Errc::kNotFound) return std::unexpected(std::move(text).error());
  return parse_config(std::move(text).value_or(""), path, detect_this_host());
}

}  // namespace muster
