#include "scheduler/fit.h"

#include <algorithm>

#include "base/text.h"

namespace muster {
namespace {

bool matches(const DeviceRequest& request, std::string_view kind, std::string_view type) {
  return kind == request.kind && (request.type.empty() || equals_ignoring_case(type, request.type));
}

// Adds free devices, lowest index first, until `wanted` more have been taken.
bool take_devices(const Offer& offer, const DeviceRequest& request, std::int64_t wanted,
                  std::vector<DeviceShare>& taken) {
  for (std::uint32_t index = 0; wanted > 0 && index < offer.host->devices.size(); ++index) {
    const Device& device = offer.host->devices[index];
    if (offer.room->devices[index] < kWhole || !matches(request, device.kind, device.type)) continue;
    if (std::ranges::count(taken, index, &DeviceShare::index) > 0) continue;
    taken.push_back({.index = index, .kind = device.kind, .type = device.type, .amount = kWhole});
    --wanted;
  }
  return wanted <= 0;
}

std::optional<std::vector<DeviceShare>> choose_devices(const Demand& demand, const Offer& offer, Load load) {
  std::vector<DeviceShare> taken;
  for (const DeviceRequest& request : demand.devices_per_node) {
    if (!take_devices(offer, request, request.count, taken)) return std::nullopt;
  }
  if (const auto& request = demand.devices_per_task) {
    // The tasks' devices come out of those asked for the node, where there are any.
    const auto held = std::ranges::count_if(taken, [&](const auto& d) { return matches(*request, d.kind, d.type); });
    if (!take_devices(offer, *request, (std::int64_t{request->count} * load.tasks) - held, taken)) return std::nullopt;
  }
  if (demand.devices_per_job && !take_devices(offer, *demand.devices_per_job, load.pooled_devices, taken)) {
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
    if (offer.room->devices[index] != kWhole) return false;
    const Device& device = offer.host->devices[index];
    share.devices.push_back({.index = index, .kind = device.kind, .type = device.type, .amount = kWhole});
  }
  return true;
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

Load least_load(const Demand& demand) {
  return {.tasks = demand.least_tasks_per_node, .pooled_devices = demand.devices_per_job ? 1U : 0U};
}

std::optional<Load> capacity(const Demand& demand, const Offer& offer) {
  const Load least = least_load(demand);
  if (least.tasks > demand.most_tasks_per_node || !fit(demand, offer, least)) return std::nullopt;
  const auto carries_tasks = [&](std::uint32_t n) {
    return fit(demand, offer, {.tasks = n, .pooled_devices = least.pooled_devices}).has_value();
  };
  const auto carries_devices = [&](std::uint32_t n) {
    return fit(demand, offer, {.tasks = least.tasks, .pooled_devices = n}).has_value();
  };
  const std::uint32_t pool = demand.devices_per_job ? demand.devices_per_job->count : 0;
  return Load{.tasks = largest(least.tasks, demand.most_tasks_per_node, carries_tasks),
              .pooled_devices = largest(least.pooled_devices, pool, carries_devices)};
}

std::optional<HostShare> fit(const Demand& demand, const Offer& offer, Load load) {
  const Milli for_tasks = whole(std::int64_t{demand.cpus_per_task} * (demand.overcommit ? 1 : load.tasks));
  if (for_tasks > offer.room->cpus) return std::nullopt;
  auto devices = choose_devices(demand, offer, load);
  if (!devices) return std::nullopt;
  const std::int64_t gpus = std::ranges::count(*devices, kGpu, &DeviceShare::kind);
  HostShare share{.host = offer.host->name,
                  .tasks = load.tasks,
                  .cpus = std::max({for_tasks, whole(demand.min_cpus_per_node), whole(gpus * demand.cpus_per_gpu)}),
                  .devices = *std::move(devices)};
  if (share.cpus > offer.room->cpus) return std::nullopt;
  share.memory = memory_for(demand, *offer.host, share.cpus, gpus);
  if (share.memory > offer.room->memory) return std::nullopt;
  if (!demand.exclusive) return share;

  if (!take_whole_host(offer, share)) return std::nullopt;
  share.memory = std::min(memory_for(demand, *offer.host, share.cpus, gpus), offer.room->memory);
  return share;
}

}  // namespace muster
