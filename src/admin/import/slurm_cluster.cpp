#include "admin/import/slurm_cluster.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "admin/import/slurm_keys.h"
#include "admin/import/toml_text.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/config_entry.h"

namespace muster::admin::importer {
namespace {

constexpr auto kClusterKeys = std::to_array<std::string_view>(
    {"ClusterName", "DefMemPerCPU", "KillWait", "SlurmdTimeout", "MinJobAge", "SlurmctldHost", "SlurmctldAddr",
     "ControlMachine", "ControlAddr", "Prolog", "Epilog", "PrologEpilogTimeout", "PrologTimeout", "EpilogTimeout",
     "HealthCheckProgram", "HealthCheckInterval", "HealthCheckTimeout",
     // These are in slurm_sharing.cpp.
     "AccountingStorageEnforce", "SchedulerType", "PriorityType", "PriorityDecayHalfLife", "PreemptType", "PreemptMode",
     "DefCpuPerGPU", "DefMemPerGPU"});

constexpr auto kControllerKeys =
    std::to_array<std::string_view>({"SlurmctldAddr", "ControlAddr", "SlurmctldHost", "ControlMachine"});
constexpr std::string_view kOneController = "only the first is imported; docs/failover.md says how to add standbys";

Result<Seconds> seconds_in(const Setting& setting) {
  if (equals_ignoring_case(setting.value, "infinite") || equals_ignoring_case(setting.value, "unlimited"))
    return kUnlimited;
  MUSTER_ASSIGN(const std::int64_t count, number_in(setting, limits::kDays * 86400));
  return Seconds{count};
}

// To Slurm, zero means for ever.
Result<> set_wait(TomlTable& table, std::string_view key, const Setting* setting) {
  if (setting == nullptr) return {};
  MUSTER_ASSIGN(const Seconds wait, seconds_in(*setting));
  table.set(key, toml_span(wait == Seconds{0} ? kUnlimited : wait));
  return {};
}

// Slurm adds up the lines of these keys, where a later line of any other replaces an earlier one.
Record first_of_lists(const Record& settings, Remarks& remarks) {
  Record kept;
  for (const Setting& setting : settings.settings) {
    if (setting.is("SlurmctldHost") && kept.find(setting.key) != nullptr) {
      remarks.add(setting, Fate::kNoEquivalent, kOneController);
    } else if ((setting.is("Prolog") || setting.is("Epilog")) && kept.find(setting.key) != nullptr) {
      remarks.warn(setting, Fate::kNoEquivalent, "this script will not run: Muster runs only the first; call it there");
    } else if (setting.value.empty()) {
      remarks.add(setting, Fate::kNotNeeded, "it is empty");
    } else {
      kept.settings.push_back(setting);
    }
  }
  return kept;
}

Result<std::string> cluster_table(const Record& settings, Remarks& remarks) {
  TomlTable table("[cluster]");
  if (const Setting* name = settings.find("ClusterName"))
    table.set("name", toml_string(allowed_name(to_lower(name->value), *name, remarks)));
  if (const Setting* memory = settings.find("DefMemPerCPU")) {
    MUSTER_ASSIGN(const Mebibytes amount, equals_ignoring_case(memory->value, "unlimited")
                                              ? Mebibytes{}
                                              : memory->located(parse_memory(memory->value)));
    if (amount.value > 0) {
      table.set("default_memory_per_cpu", toml_memory(amount));
    } else {
      remarks.add(*memory, Fate::kChanged, "a job that asks for no memory gets its CPUs' share of the host's");
    }
  } else {
    table.comment("With no default_memory_per_cpu, a job that asks for no memory gets its CPUs' share of the host's.");
  }
  if (const Setting* wait = settings.find("KillWait")) {
    MUSTER_ASSIGN(const Seconds span, seconds_in(*wait));
    table.set("kill_wait", toml_span(span));
  }
  MUSTER_TRY(set_wait(table, "host_lost_wait", settings.find("SlurmdTimeout")));
  const Setting* age = settings.find("MinJobAge");
  if (age != nullptr && parse_unsigned(age->value) == 0U) {
    remarks.add(*age, Fate::kChanged, "an ended job leaves squeue after ended_job_wait, and stays in sacct");
  } else {
    MUSTER_TRY(set_wait(table, "ended_job_wait", age));
  }
  return table.text();
}

bool is_loopback(std::string_view address) {
  return cut(address, '.').first == "localhost" || address.starts_with("127.") || address == "::1";
}

// Every name and address of the first controller. The one that Slurm's hosts call comes first.
Result<std::vector<std::string>> controller_addresses(const Record& settings, Remarks& remarks) {
  std::vector<std::string> addresses;
  for (const std::string_view key : kControllerKeys) {
    const Setting* setting = settings.find(key);
    if (setting == nullptr) continue;
    const auto [first, backups] = cut(setting->value, ',');
    if (backups) remarks.add(*setting, Fate::kNoEquivalent, kOneController);
    const auto [name, bracketed] = cut(first, '(');
    for (const std::string_view address : {cut(bracketed.value_or(name), ')').first, name}) {
      if (!is_address(address))
        return setting->mistake(in_quotes(address) + " is not a host's name or address", "write NAME or NAME(ADDRESS)");
      if (std::ranges::count(addresses, address) == 0) addresses.emplace_back(address);
    }
  }
  return addresses;
}

bool is_one_machine(const SlurmHosts& hosts, std::span<const std::string> controller) {
  if (hosts.size() <= 1 && std::ranges::all_of(controller, is_loopback)) return true;
  return !hosts.empty() && std::ranges::all_of(hosts, [&](const auto& host) {
    return is_loopback(host.second.machine) || std::ranges::count(controller, host.second.machine) > 0;
  });
}

// Empty if there is only one machine.
Result<std::string> network_table(const Record& settings, const SlurmHosts& hosts, std::string_view this_host,
                                  Remarks& remarks) {
  MUSTER_ASSIGN(std::vector<std::string> addresses, controller_addresses(settings, remarks));
  const bool one_machine = is_one_machine(hosts, addresses);
  const bool had_loopback = std::erase_if(addresses, is_loopback) > 0;
  for (const Setting& setting : settings.settings) {
    if (std::ranges::none_of(kControllerKeys, [&](std::string_view key) { return setting.is(key); })) continue;
    if (one_machine) {
      remarks.add(setting, Fate::kNotNeeded, "the cluster is one machine, so it needs no [network]");
    } else if (had_loopback) {
      remarks.add(setting, Fate::kChanged, "other hosts cannot reach a loopback address; check `address` in [network]");
    }
  }
  if (one_machine) return std::string();
  TomlTable table("[network]");
  table.comment("Where hosts reach the controller. Run `muster init` there, then `muster invite` for the others.");
  if (addresses.empty()) {
    table.comment("Slurm's files gave no address that would serve, so this is the importing machine's name.");
    addresses.emplace_back(this_host);
  }
  table.set("address", addresses.size() == 1 ? toml_string(addresses.front()) : toml_strings(addresses));
  return table.text();
}

// Whether `script` names one program in a way that Muster takes; if not, a warning says so.
bool is_runnable(const Setting& script, Remarks& remarks) {
  const std::string& path = script.value;
  if (!path.starts_with('/') || path.size() > limits::kPathBytes || printable(path) != path) {
    remarks.warn(script, Fate::kNoEquivalent, "this script will not run: Muster needs its full path");
    return false;
  }
  if (path.find_first_of("*?[") == std::string::npos) return true;
  remarks.warn(script, Fate::kNoEquivalent, "these scripts will not run: name one script that calls them all");
  return false;
}

// `kind` is "prolog" or "epilog". Returns whether there is one.
Result<bool> set_job_script(TomlTable& table, const std::string& kind, const Record& settings, Remarks& remarks) {
  const Setting* script = settings.find(kind);
  const Setting* limit = settings.find(kind + "Timeout");
  if (script == nullptr || !is_runnable(*script, remarks)) {
    if (limit != nullptr) remarks.add(*limit, Fate::kNotNeeded, "there is no script to time");
    return false;
  }
  table.set(kind, toml_string(script->value));
  if (limit == nullptr) limit = settings.find("PrologEpilogTimeout");
  if (limit == nullptr)
    remarks.add(*script, Fate::kChanged, fmt::format("Slurm let it run for ever; Muster has {}_time_limit", kind));
  MUSTER_TRY(set_wait(table, kind + "_time_limit", limit));
  return true;
}

Result<std::string> jobs_table(const Record& settings, Remarks& remarks) {
  TomlTable table("[jobs]");
  table.comment("These run on each host of a job, and must be installed on every one.");
  MUSTER_ASSIGN(const bool has_prolog, set_job_script(table, "prolog", settings, remarks));
  MUSTER_ASSIGN(const bool has_epilog, set_job_script(table, "epilog", settings, remarks));
  if (const Setting* limit = settings.find("PrologEpilogTimeout"); limit != nullptr && !has_prolog && !has_epilog)
    remarks.add(*limit, Fate::kNotNeeded, "there is no script to time");
  return table.text();
}

Result<std::string> checks_table(const Record& settings, Remarks& remarks) {
  const Setting* script = settings.find("HealthCheckProgram");
  const Setting* interval = settings.find("HealthCheckInterval");
  const Setting* limit = settings.find("HealthCheckTimeout");
  if (script == nullptr || !is_runnable(*script, remarks)) {
    for (const Setting* timing : {interval, limit}) {
      if (timing != nullptr) remarks.add(*timing, Fate::kNotNeeded, "there is no script to time");
    }
    return std::string();
  }
  TomlTable table("[checks]");
  table.set("health", toml_string(script->value));
  // Here zero means Slurm's default of a minute, which is Muster's too.
  if (limit != nullptr && parse_unsigned(limit->value) != 0U) MUSTER_TRY(set_wait(table, "health_time_limit", limit));
  if (interval == nullptr || parse_unsigned(interval->value) == 0U) {
    remarks.add(*script, Fate::kChanged, "it is commented out, as with no HealthCheckInterval Slurm never repeated it");
    if (interval != nullptr) remarks.add(*interval, Fate::kNoEquivalent, "a health script is always repeated");
    table.comment("Left out, since Slurm had no interval for it.");
    return table.commented_out();
  }
  MUSTER_TRY(set_wait(table, "interval", interval));
  table.comment("A host is drained while its health script fails, and returns by itself.");
  remarks.add(*script, Fate::kChanged, "its exit status now drains and resumes the host; it need not call scontrol");
  return table.text();
}

}  // namespace

Result<ClusterTables> cluster_tables(const Record& settings, const SlurmHosts& hosts, std::string_view this_host,
                                     Remarks& remarks) {
  const Record kept = first_of_lists(settings, remarks);
  account_for(kept, Section::kCluster, kClusterKeys, remarks);
  MUSTER_ASSIGN(const std::string cluster, cluster_table(kept, remarks));
  MUSTER_ASSIGN(const std::string network, network_table(kept, hosts, this_host, remarks));
  MUSTER_ASSIGN(const std::string jobs, jobs_table(kept, remarks));
  MUSTER_ASSIGN(const std::string checks, checks_table(kept, remarks));
  return ClusterTables{cluster + network + jobs + checks, network.empty()};
}

}  // namespace muster::admin::importer
