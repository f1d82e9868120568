#include "scheduler/fit.h"

#include <algorithm>

#include "scheduler/device_choice.h"

namespace muster {
namespace {

std::optional<std::vector<DeviceShare>> choose_devices(const Demand& demand, const Offer& offer, Load load, Care care) {
  std::vector<DeviceShare> taken;
  for (const DeviceRequest& request : demand.devices_per_node) {
    if (!take_devices(offer, request, request.count, care, taken)) return std::nullopt;
  }
  if (const auto& request = demand.devices_per_task) {
    // The tasks' devices come out of those asked for the node, where there are any.
    const auto held = std::ranges::count_if(taken, [&](const auto& d) { return matches(*request, d.kind, d.type); });
    if (!take_devices(offer, *request, (std::int64_t{request->count} * load.tasks) - held, care, taken))
      return std::nullopt;
  }
  if (demand.devices_per_job && !take_devices(offer, *demand.devices_per_job, load.pooled_devices, care, taken)) {
    return std::nullopt;
  }
  std::ranges::sort(taken, {}, &DeviceShare::index);
  return taken;
}

Mebibytes memory_for(const Demand& demand, const HostConfig& host, Milli cpus, std::int64_t gpus) {
  const Mebibytes amount = demand.memory.amount;
  switch (demand.memory.scope) {
    case MemoryScope::kPerNode: return amount.value == 0 ? host.memory : amount;
    case MemoryScope::kPerCpu: return amount * count_of(cpus);
    case MemoryScope::kPerGpu: return amount * gpus;
    case MemoryScope::kDefault: break;
  }
  return {host.memory.value * count_of(cpus) / count_of(host.cpus)};
}

// Widens a share to all of the host's CPUs and devices.
bool take_whole_host(const Offer& offer, HostShare& share) {
  if (offer.room->cpus != offer.host->cpus) return false;
  share.cpus = offer.host->cpus;
  share.devices.clear();
  for (std::uint32_t index = 0; index < offer.host->devices.size(); ++index) {
    if (offer.room->devices[index] == kWhole) {
      share.devices.push_back(whole_device(*offer.host, index));
    } else if (offer.host->devices[index].out_of_service.empty()) {
      return false;
    }
  }
  return true;
}

std::optional<HostShare> fit_with(const Demand& demand, const Offer& offer, Load load, Care care) {
  const Milli for_tasks = whole(std::int64_t{demand.cpus_per_task} * (demand.overcommit ? 1 : load.tasks));
  if (for_tasks > offer.room->cpus) return std::nullopt;
  auto devices = choose_devices(demand, offer, load, care);
  if (!devices) return std::nullopt;
  HostShare share{.host = offer.host->name, .tasks = load.tasks, .devices = *std::move(devices)};
  const std::int64_t gpus = count_gpus(share);
  share.cpus = std::max({for_tasks, whole(demand.min_cpus_per_node), whole(gpus * demand.cpus_per_gpu)});
  if (share.cpus > offer.room->cpus) return std::nullopt;
  share.memory = memory_for(demand, *offer.host, share.cpus, gpus);
  if (share.memory > offer.room->memory) return std::nullopt;
  if (!demand.exclusive) return share;

  if (!take_whole_host(offer, share)) return std::nullopt;
  share.memory = std::min(memory_for(demand, *offer.host, share.cpus, gpus), offer.room->memory);
  return share;
}

bool carries(const Demand& demand, const Offer& offer, Load load) {
  return fit_with(demand, offer, load, Care::kAnyWillDo).has_value();
}

// The largest value from `low` to `high` that passes, given that `low` does.
std::uint32_t largest(std::uint32_t low, std::uint32_t high, const auto& passes) {
  while (low < high) {
    const std::uint32_t middle = high - ((high - low) / 2);
    if (passes(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace

Load least_load(const Demand& demand, HostIndex host) {
  const auto pinned = demand.tasks_on.find(host);
  return {.tasks = pinned != demand.tasks_on.end() ? pinned->second : demand.least_tasks_per_node,
          .pooled_devices = demand.devices_per_job ? 1U : 0U};
}

std::optional<Load> capacity(const Demand& demand, const Offer& offer) {
  const Load least = least_load(demand, offer.index);
  if (least.tasks > demand.most_tasks_per_node || !carries(demand, offer, least)) return std::nullopt;
  const auto carries_tasks = [&](std::uint32_t n) {
    return carries(demand, offer, {.tasks = n, .pooled_devices = least.pooled_devices});
  };
  const auto carries_devices = [&](std::uint32_t n) {
    return carries(demand, offer, {.tasks = least.tasks, .pooled_devices = n});
  };
  const std::uint32_t pool = demand.devices_per_job ? demand.devices_per_job->count : 0;
  const std::uint32_t most_tasks = demand.tasks_on.empty() ? demand.most_tasks_per_node : least.tasks;
  return Load{.tasks = largest(least.tasks, most_tasks, carries_tasks),
              .pooled_devices = largest(least.pooled_devices, pool, carries_devices)};
}

Load likely_load(const Demand& demand, Load most) {
  return demand.devices_per_job ? Load{.tasks = demand.least_tasks_per_node, .pooled_devices = most.pooled_devices}
                                : most;
}

std::optional<HostShare> fit(const Demand& demand, const Offer& offer, Load load) {
  return fit_with(demand, offer, load, Care::kNearTogether);
}

}  // namespace muster
