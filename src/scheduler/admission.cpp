#include "scheduler/admission.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "scheduler/cuda_fit.h"
#include "scheduler/placement.h"

namespace muster {
namespace {

// "8 CPUs, 16000M, gpu:a100:4, feature a100"
std::string describe_host(const HostConfig& host) {
  std::vector<std::string> parts{fmt::format("{} CPUs", count_of(host.cpus)), format_memory(host.memory)};
  std::map<std::string, int> devices;
  for (const Device& device : host.devices)
    ++devices[device.type.empty() ? device.kind : device.kind + ":" + device.type];
  for (const auto& [name, count] : devices) parts.push_back(fmt::format("{}:{}", name, count));
  if (host.shards_per_gpu > 0) parts.push_back(fmt::format("{} shards of one GPU at most", host.shards_per_gpu));
  if (!host.features.empty()) parts.push_back(fmt::format("features {}", join(host.features, "&")));
  return join(parts, ", ");
}

std::string describe_hosts(const Partition& partition, const Inventory& inventory) {
  if (partition.hosts.empty()) return fmt::format("partition {} has no hosts yet", partition.config.name);
  std::map<std::string, std::vector<HostIndex>> kinds;
  for (const HostIndex index : partition.hosts) kinds[describe_host(inventory.hosts()[index].config)].push_back(index);
  std::vector<std::string> lines;
  lines.reserve(kinds.size());
  for (const auto& [kind, hosts] : kinds) lines.push_back(fmt::format("{} ({})", inventory.hostlist(hosts), kind));
  const std::uint32_t most = partition.config.most_pilots;
  return fmt::format("partition {} has {}{}", partition.config.name, some_of(lines),
                     most > 0 ? fmt::format(", as pilots, of which {} may run at once", most) : "");
}

std::string why_it_never_fits(const Demand& demand, const Partition& partition, const Inventory& inventory) {
  if (!std::ranges::includes(partition.hosts, demand.required)) {
    return fmt::format("Requested nodes not in this partition: {}", inventory.hostlist(demand.required));
  }
  const auto is_kept_from_it = [&](HostIndex index) {
    return inventory.hosts()[index].config.declares_gpus && !demand.constraint.alternatives.front()[index];
  };
  if (partition.config.most_pilots > 0 && std::ranges::any_of(demand.required, is_kept_from_it))
    return "Requested node configuration is not available: a pilot with GPUs takes only jobs that ask for GPUs";
  if (demand.min_nodes > partition.hosts.size()) {
    return fmt::format("Node count specification invalid: {} nodes requested", demand.min_nodes);
  }
  Milli cpus;
  for (const HostIndex index : partition.hosts) cpus += inventory.hosts()[index].config.cpus;
  const Milli wanted = whole(std::int64_t{demand.tasks} * demand.cpus_per_task);
  if (!demand.overcommit && wanted > cpus) {
    return fmt::format("More processors requested than permitted: {} of {}", count_of(wanted), count_of(cpus));
  }
  return "Requested node configuration is not available: no choice of hosts has all that was requested";
}

// A partition has hosts for pilots of each kind, and so more than may run at once.
std::optional<Allocation> least_place(const Demand& demand, const Partition& partition, const Inventory& inventory) {
  std::optional<Allocation> least = place_when_idle(demand, partition, inventory, Hosts::kAll);
  const std::uint32_t most = partition.config.most_pilots;
  return least && most > 0 && least->size() > most ? std::nullopt : least;
}

std::vector<std::string> partitions_that_fit(const Demand& demand, const Inventory& inventory) {
  std::vector<std::string> names;
  for (const Partition& partition : inventory.partitions()) {
    if (least_place(demand, partition, inventory)) names.push_back(partition.config.name);
  }
  return names;
}

std::string advice(const Demand& demand, const Partition& partition, const Inventory& inventory) {
  const std::vector<std::string> others = partitions_that_fit(demand, inventory);
  const std::string here = describe_hosts(partition, inventory);
  return others.empty() ? here : fmt::format("{}; it would fit in {}", here, some_of(others));
}

// Says so if it is the job's modules that keep it out of the partition.
Result<> check_cuda_needs(const Resources& resources, const Demand& demand, const Partition& partition,
                          const Inventory& inventory) {
  if (!resources.cuda) return {};
  Resources without = resources;
  without.cuda.reset();
  if (!admit(without, inventory)) return {};
  std::map<std::string, std::vector<HostIndex>> misfits;
  for (const HostIndex index : partition.hosts)
    misfits[cuda_misfit(resources, inventory.hosts()[index].config)].push_back(index);
  misfits.erase("");
  if (misfits.empty()) return {};
  std::vector<std::string> found;
  found.reserve(misfits.size());
  for (const auto& [misfit, hosts] : misfits)
    found.push_back(fmt::format("{} on {}", misfit, inventory.hostlist(hosts)));
  const std::vector<std::string> others = partitions_that_fit(demand, inventory);
  return fail(Errc::kNeverFits,
              fmt::format("Requested node configuration is not available: its modules need {}; partition {} has {}",
                          describe(*resources.cuda), partition.config.name, some_of(found)),
              others.empty() ? fmt::format("`module solve --partition {} NAME...` finds modules that suit it",
                                           partition.config.name)
                             : "it would fit in " + some_of(others));
}

}  // namespace

Result<const Partition*> partition_named(std::string_view name, const Inventory& inventory) {
  if (const Partition* partition = inventory.find_partition(name)) return partition;
  std::vector<std::string> names;
  for (const Partition& partition : inventory.partitions()) names.push_back(partition.config.name);
  return fail(Errc::kBadValue, fmt::format("Invalid partition name specified: {}", in_quotes(name)),
              fmt::format("the partitions are {}", some_of(names)));
}

Result<Totals> admit(const Resources& resources, const Inventory& inventory) {
  std::vector<const Partition*> partitions;
  for (const std::string& name : resources.partitions) {
    MUSTER_ASSIGN(partitions.emplace_back(), partition_named(name, inventory));
  }
  MUSTER_ASSIGN(Demand demand, make_demand(resources, inventory));
  demand.wants_most_nodes = false;
  demand.exclusive = false;
  for (const Partition* partition : partitions) {
    if (const auto least = least_place(demand, *partition, inventory)) return totals_of(*least);
  }
  MUSTER_TRY(check_cuda_needs(resources, demand, *partitions.at(0), inventory));
  return fail(Errc::kNeverFits, why_it_never_fits(demand, *partitions.at(0), inventory),
              advice(demand, *partitions.at(0), inventory));
}

Result<> check_time_limit(Seconds limit, const Resources& resources, const Inventory& inventory) {
  for (const std::string& name : resources.partitions) {
    MUSTER_ASSIGN(const Partition* partition, partition_named(name, inventory));
    if (limit <= partition->config.max_time) continue;
    std::vector<std::string> limits;
    for (const Partition& each : inventory.partitions()) {
      limits.push_back(fmt::format("{} in {}", format_duration(each.config.max_time), each.config.name));
    }
    return fail(Errc::kNeverFits,
                fmt::format("Requested time limit is invalid (missing or exceeds some limit): {} is over the {} of {}",
                            format_duration(limit), format_duration(partition->config.max_time), name),
                fmt::format("the longest --time is {}", some_of(limits)));
  }
  return {};
}

}  // namespace muster
