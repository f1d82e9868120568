#include "model/pilot_rules.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"

namespace muster {
namespace {

using std::chrono::minutes;

constexpr Mebibytes kPilotMemoryPerCpu{2000};
constexpr std::uint32_t kMostPilotGpus = 256;

constexpr auto kPilotSiteKeys = std::to_array<std::string_view>({"commands", "cluster", "folder", "controller_wait"});
constexpr auto kPilotKeys =
    std::to_array<std::string_view>({"account", "partition", "gpu_partition", "qos", "options", "cpus", "memory",
                                     "gpus", "gpu_type", "time", "most", "idle_time"});

// Each has a key of its own, or would make something other than one pilot that can be found again.
constexpr auto kSettledSbatchOptions = std::to_array<std::string_view>(
    {"account", "partition",     "qos",    "cpus-per-task", "mem",   "mem-per-cpu", "mem-per-gpu", "gres",
     "gpus",    "gpus-per-node", "time",   "job-name",      "nodes", "ntasks",      "array",       "clusters",
     "wait",    "wrap",          "output", "error",         "chdir", "export",      "requeue",     "test-only"});

Result<> read_sbatch_options(const ConfigEntry& table, std::vector<std::string>& options) {
  for (const ConfigEntry& entry : table.elements_of("options")) {
    MUSTER_ASSIGN(const std::string option, entry.as_remark());
    if (!option.starts_with("--") || option.size() == 2) {
      return entry.mistake(in_quotes(option) + " is not a long option of sbatch",
                           "write each whole, as in \"--constraint=ib\"");
    }
    if (const auto name = cut(option, '=').first; std::ranges::count(kSettledSbatchOptions, name.substr(2)) > 0)
      return entry.mistake(fmt::format("Muster sets {} for a pilot itself", name), "leave it out of options");
    options.push_back(option);
  }
  return {};
}

Result<> read_pilot_size(const ConfigEntry& table, PilotSize& size) {
  auto cpus = static_cast<std::uint32_t>(count_of(size.cpus));
  MUSTER_TRY(table.read("cpus", &ConfigEntry::as_count, cpus));
  size.cpus = whole(cpus);
  size.memory = kPilotMemoryPerCpu * cpus;
  MUSTER_TRY(table.read("memory", &ConfigEntry::as_memory, size.memory));
  MUSTER_TRY(table.read("gpus", &ConfigEntry::as_amount, size.gpus));
  MUSTER_TRY(table.read("gpu_type", &ConfigEntry::as_name, size.gpu_type));
  if (size.memory == Mebibytes{}) return table.place_of("memory").mistake("memory is zero", "write \"16G\", say");
  if (size.gpus > kMostPilotGpus)
    return table.find("gpus")->mistake(fmt::format("a pilot may have {} GPUs", kMostPilotGpus), "give one node's");
  for (const std::string_view key : {"gpu_type", "gpu_partition"}) {
    if (size.gpus == 0 && table.find(key) != nullptr)
      return table.find(key)->mistake(fmt::format("{} is for pilots with GPUs", key), "give gpus too");
  }
  return {};
}

Result<> read_pilot_terms(const ConfigEntry& table, PilotTerms& terms) {
  MUSTER_TRY(table.expect_keys(kPilotKeys));
  MUSTER_TRY(table.read("account", &ConfigEntry::as_remark, terms.account));
  MUSTER_TRY(table.read("partition", &ConfigEntry::as_remark, terms.partition));
  MUSTER_TRY(table.read("gpu_partition", &ConfigEntry::as_remark, terms.gpu_partition));
  MUSTER_TRY(table.read("qos", &ConfigEntry::as_remark, terms.qos));
  MUSTER_TRY(read_sbatch_options(table, terms.options));
  MUSTER_TRY(read_pilot_size(table, terms.size));
  MUSTER_TRY(table.read("time", &ConfigEntry::as_wait, terms.time));
  MUSTER_TRY(table.read("most", &ConfigEntry::as_count, terms.most));
  MUSTER_TRY(table.read("idle_time", &ConfigEntry::as_wait, terms.idle_time));
  if (terms.time < minutes{2} || terms.time == kUnlimited)
    return table.find("time")->mistake("a pilot's time must be limited, and 2 minutes or more", "write \"4h\", say");
  terms.time = std::chrono::ceil<minutes>(terms.time);
  if (terms.most > PilotTerms::kMostPilots) {
    return table.find("most")->mistake(fmt::format("a partition may have {} pilots", PilotTerms::kMostPilots),
                                       "make each larger instead");
  }
  return {};
}

Result<> limit_times_to_pilots(const ConfigEntry& table, const PilotTerms& terms, PartitionConfig& partition) {
  for (const auto& [key, time] :
       {std::pair("max_time", std::optional(partition.max_time)), std::pair("default_time", partition.default_time)}) {
    if (table.find(key) == nullptr || time <= terms.longest_job()) continue;
    return table.find(key)->mistake(
        fmt::format("{} is over the {} that a pilot has for jobs", key, format_duration(terms.longest_job())),
        "lower it, or give pilots more time");
  }
  partition.max_time = std::min(partition.max_time, terms.longest_job());
  // With all of a pilot's time, such a job could start only on a new one.
  const Seconds half = std::chrono::floor<minutes>(terms.time / 2);
  partition.default_time = partition.default_time.value_or(std::min(half, partition.max_time));
  return {};
}

Result<> add_hosts_for_pilots(const ConfigEntry& table, const PilotTerms& terms, PartitionConfig& partition,
                              Config& config) {
  if (!config.network)
    return table.find("pilots")->mistake("pilots need a [network] table", "`muster pilots setup` writes both");
  if (const ConfigEntry* hosts = table.find("hosts"))
    return hosts->mistake("a partition has either hosts or pilots", "make two partitions");
  for (const bool with_gpus : {false, true}) {
    for (const std::string& name : terms.hosts(with_gpus)) {
      const auto names_it = [&](const PartitionConfig& other) { return std::ranges::count(other.hosts, name) > 0; };
      if (!is_name(name) || std::ranges::count(config.hosts, name, &HostConfig::name) > 0 ||
          std::ranges::any_of(config.partitions, names_it)) {
        return table.find("name")->mistake(fmt::format("a pilot cannot have the name {}", name),
                                           "shorten the partition's name, or use that one for no other host");
      }
      config.hosts.push_back(terms.empty_host(name, with_gpus));
      partition.hosts.push_back(name);
    }
  }
  std::ranges::sort(config.hosts, host_name_less, &HostConfig::name);
  partition.most_pilots = terms.most;
  return {};
}

}  // namespace

PilotSize PilotTerms::size_of_pilot(bool with_gpus) const {
  return with_gpus ? size : PilotSize{.cpus = size.cpus, .memory = size.memory};
}

Seconds PilotTerms::longest_job() const {
  return time - std::clamp(std::chrono::floor<minutes>(time / 10), minutes{1}, minutes{5});
}

std::vector<std::string> PilotTerms::hosts(bool with_gpus) const {
  std::vector<std::string> names;
  if (with_gpus && size.gpus == 0) return names;
  for (std::uint32_t number = 1; number <= most; ++number)
    names.push_back(fmt::format("{}-{}{}", backs, with_gpus ? "gpu" : "cpu", number));
  return names;
}

HostConfig PilotTerms::empty_host(std::string name, bool with_gpus) const {
  const Device gpu{.kind = std::string(kGpu), .type = size.gpu_type};
  return {.name = std::move(name),
          .cpus = size.cpus,
          .memory = size.memory,
          .devices = std::vector(with_gpus ? size.gpus : 0, gpu),
          .declares_gpus = with_gpus,
          .ends = TimePoint{}};
}

const PilotTerms* PilotRules::find(std::string_view partition) const {
  const auto found = std::ranges::find(partitions, partition, &PilotTerms::backs);
  return found == partitions.end() ? nullptr : &*found;
}

Result<PilotRules> read_pilot_rules(const ConfigEntry& file, Config& config) {
  PilotRules rules;
  if (const ConfigEntry* site = file.find("pilots")) {
    MUSTER_TRY(site->expect_keys(kPilotSiteKeys));
    MUSTER_TRY(site->read("commands", &ConfigEntry::as_path, rules.commands));
    MUSTER_TRY(site->read("cluster", &ConfigEntry::as_name, rules.cluster));
    MUSTER_TRY(site->read("folder", &ConfigEntry::as_path, rules.folder));
    MUSTER_TRY(site->read("controller_wait", &ConfigEntry::as_wait, rules.controller_wait));
  }
  for (std::size_t place = 0; const ConfigEntry& table : file.elements_of("partitions")) {
    PartitionConfig& partition = config.partitions.at(place++);
    const ConfigEntry* pilots = table.find("pilots");
    if (pilots == nullptr) continue;
    PilotTerms& terms = rules.partitions.emplace_back(PilotTerms{.backs = partition.name});
    MUSTER_TRY(read_pilot_terms(*pilots, terms));
    MUSTER_TRY(limit_times_to_pilots(table, terms, partition));
    MUSTER_TRY(add_hosts_for_pilots(table, terms, partition, config));
  }
  return rules;
}

}  // namespace muster
