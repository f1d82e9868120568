#include "scheduler/vacancies.h"

#include <algorithm>
#include <limits>

namespace muster {
namespace {

constexpr std::int32_t kAnyIdleness = std::numeric_limits<std::int32_t>::min();

// Room and needs are cut off alike, so none that is too large for this rules a host out.
std::int32_t narrow(std::int64_t amount) {
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(amount, kAnyIdleness, std::numeric_limits<std::int32_t>::max()));
}

Bulk need_of(const Demand& demand, std::int64_t tasks, std::int64_t pooled_devices) {
  Milli devices;
  std::int64_t gpus = 0;
  const auto add = [&](const DeviceRequest& request, std::int64_t count) {
    devices += request.kind == kShard ? Milli{1} : whole(count);
    if (request.kind == kGpu) gpus += count;
  };
  for (const DeviceRequest& request : demand.devices_per_node) add(request, request.count);
  // The tasks' devices come out of those asked for the node, where there are any.
  if (const auto& request = demand.devices_per_task; request && demand.devices_per_node.empty())
    add(*request, narrow(request->count * tasks));
  if (demand.devices_per_job) add(*demand.devices_per_job, pooled_devices);

  const std::int64_t cpus =
      narrow(std::max({demand.cpus_per_task * (demand.overcommit ? 1 : tasks), std::int64_t{demand.min_cpus_per_node},
                       narrow(gpus) * std::int64_t{demand.cpus_per_gpu}}));
  std::int64_t memory = narrow(demand.memory.amount.value);
  if (demand.memory.scope == MemoryScope::kPerCpu) memory *= cpus;
  if (demand.memory.scope == MemoryScope::kPerGpu) memory *= narrow(gpus);
  return {.devices = narrow(devices.value),
          .cpus = narrow(whole(cpus).value),
          .memory = demand.memory.scope == MemoryScope::kDefault ? 0 : narrow(memory),
          .idleness = demand.exclusive ? 0 : kAnyIdleness};
}

Bulk part_for(const Demand& demand, std::int64_t hosts) {
  const auto part = [&](std::int64_t total) { return (total + hosts - 1) / hosts; };
  return need_of(demand, std::max<std::int64_t>(part(demand.tasks), demand.least_tasks_per_node),
                 demand.devices_per_job ? part(demand.devices_per_job->count) : 0);
}

}  // namespace

Bulk Bulk::of(const Room& room, const HostConfig& host) {
  Milli devices;
  for (const Milli free : room.devices) devices += std::max(free, Milli{});
  return {.devices = narrow(devices.value),
          .cpus = narrow(room.cpus.value),
          .memory = narrow(room.memory.value),
          .idleness = narrow((room.cpus - host.cpus).value)};
}

Bulk Bulk::of(const HostShare& share) {
  Milli devices;
  for (const DeviceShare& device : share.devices) devices += device.amount;
  return {.devices = narrow(devices.value),
          .cpus = narrow(share.cpus.value),
          .memory = narrow(share.memory.value),
          .idleness = narrow(share.cpus.value)};
}

Bulk Bulk::least_for(const Demand& demand) {
  return demand.max_nodes == 1 ? part_for(demand, 1) : need_of(demand, demand.least_tasks_per_node, 1);
}

Bulk Bulk::even_part_of(const Demand& demand) { return part_for(demand, demand.min_nodes); }

Bulk& Bulk::operator+=(const Bulk& other) {
  for (const auto part : {&Bulk::devices, &Bulk::cpus, &Bulk::memory, &Bulk::idleness})
    this->*part = narrow(std::int64_t{this->*part} + other.*part);
  return *this;
}

void Vacancy::add(const Release& release) {
  releases.insert(std::ranges::upper_bound(releases, release.time, {}, &Release::time), release);
}

TimePoint Vacancy::time_with(const Bulk& need) const {
  Bulk room = free;
  if (room.covers(need)) return TimePoint::min();
  for (const Release& release : releases) {
    room += release.amount;
    if (room.covers(need)) return release.time;
  }
  return TimePoint::max();
}

Vacancies::Vacancies(const Inventory& inventory)
    : hosts_(inventory.hosts().size()), free_(hosts_.size()), first_releases_(hosts_.size()) {
  for (HostIndex index = 0; index < hosts_.size(); ++index) refresh(index, inventory.hosts()[index]);
}

void Vacancies::note_taken(HostIndex index, const Host& host, const Vacancy::Release& release) {
  hosts_[index].add(release);
  refresh(index, host);
}

void Vacancies::note_given_back(HostIndex index, const Host& host, JobId job) {
  std::erase_if(hosts_[index].releases, [&](const Vacancy::Release& release) { return release.job == job; });
  refresh(index, host);
}

void Vacancies::refresh(HostIndex index, const Host& host) {
  Vacancy& vacancy = hosts_[index];
  free_[index] = vacancy.free = Bulk::of(host.free, host.config);
  first_releases_[index] = vacancy.releases.empty() ? TimePoint::max() : vacancy.releases.front().time;
}

std::vector<HostIndex> Vacancies::hosts_with(const Bulk& need, TimePoint by) const {
  std::vector<HostIndex> found;
  for (HostIndex host = 0; host < free_.size(); ++host) {
    if (time_with(host, need, by) <= by) found.push_back(host);
  }
  return found;
}

std::vector<std::pair<Bulk, HostIndex>> Vacancies::with_room_now(const Bulk& need) const {
  std::vector<std::pair<Bulk, HostIndex>> found;
  for (HostIndex host = 0; host < free_.size(); ++host) {
    if (free_[host].covers(need)) found.emplace_back(free_[host], host);
  }
  return found;
}

}  // namespace muster
