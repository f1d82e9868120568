#include "admin/import/slurm_hosts.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "admin/import/slurm_keys.h"
#include "admin/import/toml_text.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "base/text.h"

namespace muster::admin::importer {
namespace {

constexpr auto kNodeKeys = std::to_array<std::string_view>(
    {"NodeName", "NodeHostname", "CPUs", "Procs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket",
     "ThreadsPerCore", "CoreSpecCount", "CpuSpecList", "RealMemory", "MemSpecLimit", "Features", "Feature", "Gres",
     "State"});

// Zero if the setting is not there.
Result<std::int64_t> count_in(const Setting* setting) {
  return setting != nullptr ? number_in(*setting, limits::kCount) : 0;
}

Result<Mebibytes> memory_in(const Setting* setting) {
  return setting != nullptr ? setting->located(parse_memory(setting->value)) : Mebibytes{};
}

// Slurm numbers the threads of a core together, and sets aside the whole core of any that is listed.
Result<std::int64_t> reserved_cores(const Setting& reservation, std::int64_t cpus_per_core) {
  if (reservation.is("CoreSpecCount")) return count_in(&reservation);
  const auto numbers = expand_hostlist(fmt::format("[{}]", reservation.value));
  if (!numbers) return reservation.mistake(in_quotes(reservation.value) + " is not a list of CPUs", "write 0-1,16");
  std::set<std::uint64_t> cores;
  for (const std::string& number : *numbers) cores.insert(parse_unsigned(number).value_or(0) / cpus_per_core);
  return std::ssize(cores);
}

Result<std::int64_t> cpus_of(const Record& node, Remarks& remarks) {
  MUSTER_ASSIGN(std::int64_t cpus, count_in(node.find("CPUs", "Procs")));
  MUSTER_ASSIGN(const std::int64_t threads, count_in(node.find("ThreadsPerCore")));
  std::int64_t cores = 0;
  for (const Setting* level :
       {node.find("Boards"), node.find("Sockets", "SocketsPerBoard"), node.find("CoresPerSocket")}) {
    MUSTER_ASSIGN(const std::int64_t count, count_in(level));
    if (count > 0) cores = std::max<std::int64_t>(cores, 1) * count;
  }
  const std::int64_t per_core = cpus > 0 && cpus == cores ? 1 : std::max<std::int64_t>(threads, 1);
  if (cpus == 0 && cores + threads > 0) {
    if (cores > limits::kCount / per_core)
      return node.head().mistake("no host has this many CPUs", "check its sockets, cores and threads");
    cpus = std::max<std::int64_t>(cores, 1) * per_core;
  }
  if (cpus == 0)
    remarks.add(node.head(), Fate::kChanged, "with no count of CPUs, Slurm assumes one; Muster uses all that it finds");

  const Setting* reservation = node.find("CoreSpecCount", "CpuSpecList");
  if (reservation == nullptr) return cpus;
  MUSTER_ASSIGN(const std::int64_t reserved, reserved_cores(*reservation, per_core));
  if (reserved == 0) return cpus;
  if (reserved * per_core >= cpus)
    return reservation->mistake("this leaves no CPU for jobs", "lower it, or raise CPUs");
  remarks.add(*reservation, Fate::kChanged, "these were subtracted from `cpus`, but no particular cores are kept free");
  return cpus - reserved * per_core;
}

Result<Mebibytes> memory_of(const Record& node, Remarks& remarks) {
  const Setting* reservation = node.find("MemSpecLimit");
  MUSTER_ASSIGN(const Mebibytes real, memory_in(node.find("RealMemory")));
  MUSTER_ASSIGN(const Mebibytes reserved, memory_in(reservation));
  if (reserved.value > 0 && reserved >= real)
    return reservation->mistake("this leaves no memory for jobs", "lower it, or raise RealMemory");
  if (real.value > 1) return real - reserved;
  // 1 is Slurm's default, and stands in many files whose sites never scheduled memory.
  remarks.add(node.head(), Fate::kChanged, "with no real RealMemory, Muster schedules all the memory that it finds");
  return Mebibytes{};
}

std::vector<std::string> features_of(const Record& node, Remarks& remarks) {
  std::vector<std::string> features;
  const Setting* list = node.find("Features", "Feature");
  if (list == nullptr) return features;
  for (const std::string& feature : split_list(list->value)) features.push_back(allowed_name(feature, *list, remarks));
  return features;
}

void remark_on_state(const Setting& state, Remarks& remarks) {
  const std::string value = to_lower(state.value);
  if (value == "cloud" || value == "future") {
    remarks.add(state, Fate::kChanged, "these hosts are listed at once, and get jobs when they have joined");
  } else if (value.starts_with("down") || value.starts_with("drain") || value.starts_with("fail")) {
    remarks.warn(state, Fate::kNoEquivalent, kHostsStartInService);
  } else {
    remarks.add(state, Fate::kNotNeeded, "a host's state is known from its agent");
  }
}

Result<std::vector<std::string>> machines_of(const Record& node, const std::vector<std::string>& names,
                                             Remarks& remarks) {
  const Setting* hostnames = node.find("NodeHostname");
  if (hostnames == nullptr) return names;
  MUSTER_ASSIGN(std::vector<std::string> machines, hostnames->located(expand_hostlist(hostnames->value)));
  if (machines.empty()) return names;
  machines.resize(names.size(), std::string(machines.back()));
  const auto short_name = [](const std::string& name) { return cut(name, '.').first; };
  if (std::ranges::equal(machines, names, {}, short_name)) {
    remarks.add(*hostnames, Fate::kNotNeeded, "a host joins under its own name");
  } else {
    remarks.add(*hostnames, Fate::kChanged, "the NodeName was kept; a host takes it with `muster join --name NAME`");
  }
  return machines;
}

Result<> read_node(const Record& node, GresFile& gres, SlurmHosts& hosts, Remarks& remarks) {
  MUSTER_ASSIGN(const std::vector<std::string> names, hosts_in(node.head()));
  if (names.empty()) return node.head().mistake("no host is named", "write a hostlist such as n[1-4]");
  if (hosts.size() + names.size() > limits::kHostlistNames)
    return node.head().mistake(fmt::format("a cluster may have {} hosts", limits::kHostlistNames), "use fewer");
  Hardware hardware{.features = features_of(node, remarks)};
  MUSTER_ASSIGN(hardware.cpus, cpus_of(node, remarks));
  MUSTER_ASSIGN(hardware.memory, memory_of(node, remarks));
  MUSTER_ASSIGN(const std::vector<std::string> machines, machines_of(node, names, remarks));
  std::vector<Gpus> gpus(names.size());
  if (const Setting* resources = node.find("Gres")) {
    MUSTER_ASSIGN(gpus, gres.gpus_of(names, *resources, remarks));
  }
  if (const Setting* state = node.find("State")) remark_on_state(*state, remarks);
  for (std::size_t i = 0; i < names.size(); ++i) {
    hardware.gpus = std::move(gpus[i]);
    if (!hosts.emplace(names[i], SlurmHost{hardware, machines[i]}).second)
      return node.head().mistake(fmt::format("the host {} is declared twice", names[i]), "keep it on one line");
  }
  return {};
}

std::string gpus_toml(const Gpus& gpus) {
  if (std::ranges::count(gpus, "") == std::ssize(gpus)) return std::to_string(gpus.size());
  std::vector<std::string> runs;
  for (auto start = gpus.begin(); start != gpus.end();) {
    const auto end = std::find_if(start, gpus.end(), [&](const std::string& type) { return type != *start; });
    const std::string type = start->empty() ? "" : fmt::format("type = {}, ", toml_string(*start));
    runs.push_back(fmt::format("{{ {}count = {} }}", type, end - start));
    start = end;
  }
  return toml_list(runs);
}

}  // namespace

Result<SlurmHosts> read_hosts(std::span<const Record> records, GresFile gres, Remarks& remarks) {
  SlurmHosts hosts;
  Record defaults;
  for (const Record& record : records) {
    account_for(record, Section::kNode, kNodeKeys, remarks);
    if (equals_ignoring_case(record.head().value, "default")) {
      defaults = record.over(defaults);
    } else {
      MUSTER_TRY(read_node(record.over(defaults), gres, hosts, remarks));
    }
  }
  gres.remark_on_unused(remarks);
  return hosts;
}

std::string hosts_toml(const SlurmHosts& hosts, bool local) {
  std::vector<std::string> names;
  for (const auto& [name, host] : hosts) names.push_back(name);
  std::ranges::sort(names, host_name_less);
  std::map<Hardware, std::vector<std::string>> alike;
  for (const std::string& name : names) alike[hosts.at(name).hardware].push_back(name);

  std::string text;
  for (const std::string& name : names) {
    const auto& [hardware, group] = *alike.find(hosts.at(name).hardware);
    if (name != group.front()) continue;
    TomlTable table("[[hosts]]");
    if (text.empty())
      table.comment("What jobs may be given. A host finds its own cpus and memory if they are left out.");
    table.set("names", toml_hostlist(group));
    if (hardware.cpus > 0) table.set("cpus", std::to_string(hardware.cpus));
    if (hardware.memory.value > 0) table.set("memory", toml_memory(hardware.memory));
    if (!hardware.features.empty()) table.set("features", toml_strings(hardware.features));
    if (!hardware.gpus.empty()) table.set("gpus", gpus_toml(hardware.gpus));
    if (local) table.set("local", "true");
    text += table.text();
  }
  return text;
}

}  // namespace muster::admin::importer
