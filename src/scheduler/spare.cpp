#include "scheduler/spare.h"

#include <algorithm>

#include "scheduler/device_choice.h"

namespace muster {

// From the next moment on, it is what there would be if every elastic job had only its core.
Timeline::View Spare::view() const { return {.level = Level{}, .without_stragglers = span_.from > planner_.now()}; }

Room& Spare::on(HostIndex host) {
  const auto [entry, added] = rooms_.try_emplace(host);
  if (!added) return entry->second;
  Room scratch;
  entry->second = planner_.timeline().room(host, span_, view(), scratch);
  if (ceiling_ != nullptr) entry->second.keep_within(ceiling_->on(host));
  return entry->second;
}

std::int64_t& Spare::under(const Counter& counter) {
  const auto [entry, added] = allowances_.try_emplace(counter);
  if (added) {
    entry->second = most_of(planner_.cluster().policy().limits[counter.limit]) -
                    planner_.timeline().most_used(counter, span_, view());
    if (ceiling_ != nullptr) entry->second = std::min(entry->second, ceiling_->under(counter));
  }
  return entry->second;
}

bool Spare::is_within_limits(const Applicant& job, const Allocation& from, const Allocation& to) {
  return std::ranges::all_of(job.counters, [&](const Counter& counter) {
    const Limit& limit = planner_.cluster().policy().limits[counter.limit];
    const std::int64_t more = amount_of(limit, to) - amount_of(limit, from);
    return more <= 0 || (limit.per == LimitPer::kJob ? amount_of(limit, to) <= most_of(limit) : more <= under(counter));
  });
}

void Spare::exchange(const Applicant& job, const Allocation& from, const Allocation& to) {
  const Inventory& inventory = planner_.cluster().inventory;
  const auto apply = [&](const Allocation& allocation, const Allocation& other,
                         void (Room::*change)(const HostShare&)) {
    for (const HostShare& share : allocation) {
      const std::optional<HostIndex> host = inventory.index_of(share.host);
      if (host && std::ranges::find(other, share) == other.end())
        (on(*host).*change)(holding_on(inventory.hosts()[*host].config, *job.job, share));
    }
  };
  apply(from, to, &Room::give_back);
  apply(to, from, &Room::take);
  for (const Counter& counter : job.counters) {
    const Limit& limit = inventory.policy().limits[counter.limit];
    under(counter) -= amount_of(limit, to) - amount_of(limit, from);
  }
}

bool Spare::take_extras(const Applicant& job) {
  const Job& running = *job.job;
  const Inventory& inventory = planner_.cluster().inventory;
  const auto is_spare = [&](const HostShare& share) {
    const std::optional<HostIndex> host = inventory.index_of(share.host);
    if (!host) return true;
    const HostShare extras = extras_on(inventory.hosts()[*host].config, running, share);
    return extras.devices.empty() || on(*host).has(extras);
  };
  if (!std::ranges::all_of(running.allocation, is_spare) ||
      !is_within_limits(job, running.elastic->core, running.allocation))
    return false;
  exchange(job, running.elastic->core, running.allocation);
  return true;
}

bool Spare::extend(const Applicant& job, std::span<const HostIndex> hosts, std::uint32_t gpus, Allocation& allocation) {
  const Allocation before = allocation;
  for (std::uint32_t added = 0; added < gpus; ++added) {
    if (add_gpu(job, hosts, allocation)) continue;
    exchange(job, allocation, before);
    allocation = before;
    return false;
  }
  return true;
}

bool Spare::add_gpu(const Applicant& job, std::span<const HostIndex> hosts, Allocation& allocation) {
  const Inventory& inventory = planner_.cluster().inventory;
  for (const HostShare& share : allocation) {
    const std::optional<HostIndex> host = inventory.index_of(share.host);
    if (host && std::ranges::binary_search(hosts, *host) && add_gpu_on(job, *host, allocation)) return true;
  }
  const std::uint32_t most_hosts = job.job->spec->resources->max_nodes;
  if (most_hosts != 0 && allocation.size() >= most_hosts) return false;

  const Host* first = inventory.find_host(allocation.front().host);
  std::vector<std::tuple<std::ptrdiff_t, std::ptrdiff_t, HostIndex>> others;  // The best first, when sorted.
  for (const HostIndex host : hosts) {
    const HostConfig& config = inventory.hosts()[host].config;
    const auto free = std::ranges::count(on(host).devices, kWhole);
    if (free == 0 || share_on(allocation, config.name) != nullptr) continue;
    const auto common =
        first == nullptr ? config.switches.end() : std::ranges::find_first_of(config.switches, first->config.switches);
    others.emplace_back(common - config.switches.begin(), -free, host);
  }
  std::ranges::sort(others);
  return std::ranges::any_of(
      others, [&](const auto& other) { return add_gpu_on(job, std::get<HostIndex>(other), allocation); });
}

bool Spare::add_gpu_on(const Applicant& job, HostIndex host, Allocation& allocation) {
  if (std::ranges::count(on(host).devices, kWhole) == 0) return false;
  const Inventory& inventory = planner_.cluster().inventory;
  const HostConfig& config = inventory.hosts()[host].config;
  const HostShare* held = share_on(allocation, config.name);
  std::vector<DeviceShare> devices = held != nullptr ? held->devices : std::vector<DeviceShare>();
  Room room = on(host);
  if (held != nullptr) room.give_back(holding_on(config, *job.job, *held));
  const Offer offer{.index = host, .host = &config, .room = &room};
  std::optional<HostShare> share = fit(
      *job.demand, offer,
      {.tasks = job.demand->least_tasks_per_node, .pooled_devices = static_cast<std::uint32_t>(devices.size() + 1)});
  // It keeps the devices that it has, which fit() may not have chosen.
  if (!share || !take_devices(offer, *job.demand->devices_per_job, 1, Care::kNearTogether, devices)) return false;
  std::ranges::sort(devices, {}, &DeviceShare::index);
  share->devices = std::move(devices);

  Allocation larger = allocation;
  std::erase_if(larger, [&](const HostShare& each) { return each.host == config.name; });
  const auto index_of = [&](const HostShare& each) { return inventory.index_of(each.host).value_or(0); };
  larger.insert(std::ranges::upper_bound(larger, host, {}, index_of), *std::move(share));
  if (!is_within_limits(job, allocation, larger)) return false;
  exchange(job, allocation, larger);
  allocation = std::move(larger);
  return true;
}

}  // namespace muster
