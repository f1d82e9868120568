#include "scheduler/demand.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/in_words.h"
#include "base/limits.h"
#include "base/text.h"
#include "scheduler/cuda_fit.h"

namespace muster {
namespace {

std::uint32_t divide_up(std::uint32_t total, std::uint32_t each) { return (total + each - 1) / each; }

std::unexpected<Error> bad_devices(std::string_view cause, std::string remedy) {
  return fail(Errc::kBadValue, fmt::format("Invalid generic resource (gres) specification: {}", cause),
              std::move(remedy));
}

Result<> check_sizes(const Resources& asked) {
  std::uint32_t largest = std::max({asked.min_nodes, asked.max_nodes, asked.tasks, asked.tasks_per_node,
                                    asked.cpus_per_task, asked.cpus_per_gpu, asked.min_cpus_per_node});
  for (const DeviceRequest& request : asked.devices) largest = std::max(largest, request.count);
  const std::int64_t memory = asked.memory.amount.value;
  if (largest > limits::kCount || memory < 0 || memory > limits::kMemoryMebibytes) {
    return fail(Errc::kTooLarge, fmt::format("a count is over the limit of {}, or the memory is", limits::kCount),
                "ask for what the cluster has; sinfo shows it");
  }
  return {};
}

Result<> check_kind(std::string_view kind, const Inventory& inventory) {
  const auto has_kind = [&](HostIndex index) {
    const Host& host = inventory.hosts()[index];
    if (kind == kShard && host.config.shards_per_gpu == 0) return false;
    return std::ranges::count(host.config.devices, kind == kShard ? kGpu : kind, &Device::kind) > 0;
  };
  if (std::ranges::any_of(inventory.first_of_each_build(), has_kind)) return {};
  const char* remedy = "`sinfo -o '%N %G'` lists the devices there are";
  if (kind == kGpu)
    remedy = "`muster devices` shows what a host finds; an admin can also declare GPUs under [[hosts]] in muster.toml";
  if (kind == kShard) remedy = "an admin lets GPUs be shared with shards_per_gpu under [[hosts]] in muster.toml";
  if (kind == kRdma) remedy = "leave it out: every job may use the RDMA ports, and is told the nearest";
  return bad_devices(fmt::format("no host has a {}", in_quotes(kind)), remedy);
}

bool asks_for_devices(const Demand& demand) {
  return demand.devices_per_job || demand.devices_per_task || !demand.devices_per_node.empty();
}

Result<> read_devices(const Resources& asked, const Inventory& inventory, Demand& demand) {
  for (const DeviceRequest& request : asked.devices) {
    if (request.count == 0) continue;
    MUSTER_TRY(check_kind(request.kind, inventory));
    if (request.scope == DeviceScope::kPerNode) {
      demand.devices_per_node.push_back(request);
      continue;
    }
    auto& only = request.scope == DeviceScope::kPerJob ? demand.devices_per_job : demand.devices_per_task;
    if (only) return bad_devices("--gpus and --gpus-per-task take one type", "for several, use --gpus-per-node");
    only = request;
  }
  std::ranges::stable_partition(demand.devices_per_node, [](const DeviceRequest& r) { return !r.type.empty(); });
  if (demand.memory.scope == MemoryScope::kPerGpu && !asks_for_devices(demand)) {
    return bad_devices("--mem-per-gpu was given, but no GPUs were requested", "add --gpus, or use --mem");
  }
  return {};
}

// A total for the job beside a count for each node or task fixes the number of nodes or tasks.
Result<> divide_device_total(Resources& asked, Demand& demand) {
  if (!demand.devices_per_job || (!demand.devices_per_task && demand.devices_per_node.empty())) return {};
  const DeviceRequest total = *std::exchange(demand.devices_per_job, std::nullopt);
  DeviceRequest& part = demand.devices_per_task ? *demand.devices_per_task : demand.devices_per_node.front();
  if (part.type.empty()) part.type = total.type;
  const std::uint32_t parts = total.count / part.count;
  const bool agrees = demand.devices_per_task
                          ? asked.tasks == 0 || asked.tasks == parts
                          : asked.min_nodes <= parts && (asked.max_nodes == 0 || parts <= asked.max_nodes);
  if (total.count % part.count != 0 || !agrees) {
    return bad_devices(fmt::format("--gpus={} does not agree with {} for each {}", total.count, part.count,
                                   demand.devices_per_task ? "task" : "node"),
                       "give only one of the two counts");
  }
  if (demand.devices_per_task) {
    asked.tasks = parts;
  } else {
    asked.min_nodes = asked.max_nodes = parts;
  }
  return {};
}

Result<> count_nodes(const Resources& asked, Demand& demand) {
  std::uint32_t for_quotas = 0;
  for (const Constraint::Quota& quota : demand.constraint.quotas) for_quotas += quota.count;
  std::uint32_t least = std::max({asked.min_nodes, static_cast<std::uint32_t>(demand.required.size()), 1U});
  if (asked.min_nodes == 0) least = std::max(least, for_quotas);
  std::uint32_t most = asked.max_nodes != 0 ? asked.max_nodes : limits::kCount;
  if (asked.tasks != 0) {
    most = std::min(most, asked.tasks);
    least = std::min(least, asked.tasks);
    if (asked.tasks_per_node != 0) least = std::max(least, divide_up(asked.tasks, asked.tasks_per_node));
  }
  if (least > most) {
    return fail(
        Errc::kNeverFits,
        fmt::format("Requested node configuration is not available: it needs {} nodes but allows {}", least, most),
        "make --nodes agree with --ntasks, --ntasks-per-node and --nodelist");
  }
  if (demand.devices_per_job) {
    if (demand.devices_per_job->count < least) {
      return bad_devices(fmt::format("--gpus={} is fewer than the {} nodes", demand.devices_per_job->count, least),
                         "ask for a GPU on every node");
    }
    most = std::min(most, demand.devices_per_job->count);
  }
  demand.min_nodes = least;
  demand.max_nodes = most;
  demand.wants_most_nodes = asked.max_nodes > least && !asked.elasticity;
  return {};
}

void rule_out(HostIndex host, Demand& demand) {
  for (HostSet& alternative : demand.constraint.alternatives) alternative.set(host, false);
}

// Older jobs would take all its CPUs as it starts, and leave waiting the job for whose sake its GPUs are paid.
void rule_out_pilots_with_gpus(const Inventory& inventory, Demand& demand) {
  for (const Partition& partition : inventory.partitions()) {
    if (partition.config.most_pilots == 0) continue;
    for (const HostIndex index : partition.hosts) {
      if (inventory.hosts()[index].config.declares_gpus) rule_out(index, demand);
    }
  }
}

Result<> choose_hosts(const Resources& asked, const Inventory& inventory, Demand& demand) {
  MUSTER_ASSIGN(demand.constraint, parse_constraint(asked.constraint, inventory.hosts()));
  MUSTER_ASSIGN(demand.required, inventory.resolve(asked.required_hosts));
  MUSTER_ASSIGN(const auto excluded, inventory.resolve(asked.excluded_hosts));
  for (const HostIndex index : excluded) {
    if (std::ranges::binary_search(demand.required, index)) {
      return fail(Errc::kBadValue,
                  fmt::format("Invalid node name specified: {} is both required and excluded",
                              inventory.hosts()[index].config.name),
                  "take it out of --nodelist or --exclude");
    }
    rule_out(index, demand);
  }
  for (HostIndex index = 0; asked.cuda && index < inventory.hosts().size(); ++index) {
    if (!cuda_misfit(asked, inventory.hosts()[index].config).empty()) rule_out(index, demand);
  }
  return {};
}

// The list settles the hosts and their tasks, so the other counts may only repeat it.
Result<> pin_tasks(Resources& asked, const Inventory& inventory, Demand& demand) {
  MUSTER_ASSIGN(const std::vector<HostIndex> hosts, inventory.resolve(asked.task_hosts));
  MUSTER_ASSIGN(const std::vector<HostIndex> required, inventory.resolve(asked.required_hosts));
  MUSTER_ASSIGN(const std::vector<std::string> names, expand_hostlist(asked.task_hosts));
  const bool has_other_nodes =
      asked.max_nodes != 0 && (hosts.size() < asked.min_nodes || hosts.size() > asked.max_nodes);
  if (asked.tasks != names.size() || has_other_nodes || (!required.empty() && required != hosts)) {
    return fail(Errc::kBadValue,
                fmt::format("the arbitrary distribution has {} on {}", counted(names.size(), "task"),
                            inventory.hostlist(hosts)),
                "to change its tasks or hosts, submit it with another list");
  }
  for (const std::string& name : names) ++demand.tasks_on[inventory.index_of(name).value()];
  asked.required_hosts = inventory.hostlist(hosts);
  asked.min_nodes = asked.max_nodes = static_cast<std::uint32_t>(hosts.size());
  asked.tasks_per_node = 0;
  return {};
}

// A --nodelist longer than the job can use is a choice among its hosts, as in newer Slurm.
void loosen_required_hosts(Demand& demand) {
  for (HostSet& alternative : demand.constraint.alternatives) {
    for (HostIndex index = 0; index < alternative.size(); ++index) {
      if (!std::ranges::binary_search(demand.required, index)) alternative.set(index, false);
    }
  }
  demand.required.clear();
}

}  // namespace

Result<Demand> make_demand(const Resources& resources, const Inventory& inventory) {
  MUSTER_TRY(check_sizes(resources));
  Demand demand{.spread = resources.exclusive || resources.overcommit ? Spread::kEven : Spread::kFillFirst,
                .cpus_per_task = std::max(resources.cpus_per_task, 1U),
                .cpus_per_gpu = resources.cpus_per_gpu,
                .min_cpus_per_node = resources.min_cpus_per_node,
                .exclusive = resources.exclusive,
                .overcommit = resources.overcommit,
                .memory = resources.memory};
  const Mebibytes usual_memory = inventory.settings().default_memory_per_cpu;
  if (demand.memory.scope == MemoryScope::kDefault && usual_memory.value != 0) {
    demand.memory = {.scope = MemoryScope::kPerCpu, .amount = usual_memory};
  }

  Resources asked = resources;
  if (!asked.task_hosts.empty()) MUSTER_TRY(pin_tasks(asked, inventory, demand));
  MUSTER_TRY(choose_hosts(asked, inventory, demand));
  MUSTER_TRY(read_devices(asked, inventory, demand));
  if (!asks_for_devices(demand)) rule_out_pilots_with_gpus(inventory, demand);
  MUSTER_TRY(divide_device_total(asked, demand));
  const auto fewer_than_required = [&](std::uint32_t count) { return count != 0 && count < demand.required.size(); };
  if (fewer_than_required(asked.max_nodes) || fewer_than_required(asked.tasks)) loosen_required_hosts(demand);
  MUSTER_TRY(count_nodes(asked, demand));

  demand.tasks = asked.tasks;
  demand.least_tasks_per_node = asked.tasks == 0 ? std::max(asked.tasks_per_node, 1U) : 1;
  demand.most_tasks_per_node = asked.tasks_per_node != 0 ? asked.tasks_per_node : std::max(asked.tasks, 1U);
  demand.most_tasks_per_node = std::min(demand.most_tasks_per_node, limits::kTasksPerHost);
  return demand;
}

}  // namespace muster
