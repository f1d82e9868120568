#include "scheduler/state.h"

#include <algorithm>

#include "model/elastic.h"

namespace muster {
namespace {

bool is_queued(const Job& job) { return job.state == JobState::kPending && job.eligible_time; }

std::uint32_t* counter_for(ArrayTally& tally, const Job& job) {
  if (job.state == JobState::kPending) return &tally.waiting;
  if (!has_ended(job.state)) return &tally.running;
  return job.state == JobState::kCompleted ? nullptr : &tally.unsuccessful;
}

bool has_started(const Job& job) { return job.state != JobState::kPending && !has_ended(job.state); }

void for_each_holding(Inventory& inventory, const Job& job, const auto& visit) {
  for (const HostShare& share : job.allocation) {
    const std::optional<HostIndex> index = share.released ? std::nullopt : inventory.index_of(share.host);
    if (!index) continue;
    Host& host = inventory.host_at(*index);
    visit(*index, host, holding_on(host.config, job, share));
  }
}

// No Timeline takes it to give anything up sooner.
TimePoint earliest_release(const Job& job) {
  const bool may_leave_soon = job.state == JobState::kCompleting || job.eviction || job.spec->resources->elasticity;
  return may_leave_soon ? TimePoint{} : job.limit_time().value_or(*job.start_time + kUnlimited);
}

// An elastic job keeps its place through a resize. Otherwise its owner's next job could preempt on the strength of that
// room, and be preempted in turn once the resize was over, which could set off another.
std::optional<TimePoint> in_quota_since(const Job& job) {
  const bool holds_gpus = (is_active(job.state) || keeps_core(job)) && gpus_in(job.allocation) != Milli{};
  if (!holds_gpus && !is_between_sizes(job)) return std::nullopt;
  return job.elastic->first_start.value_or(job.start_time.value_or(job.submit_time));
}

}  // namespace

HostShare holding_on(const HostConfig& host, const Job& job, const HostShare& share) {
  HostShare held{.cpus = job.suspended_since ? Milli{} : share.cpus, .memory = share.memory};
  held.devices.reserve(share.devices.size());
  for (const DeviceShare& device : share.devices) {
    const bool is_in_place = device.index < host.devices.size() && host.devices[device.index].id == device.id;
    const auto place = device.id.empty() || is_in_place
                           ? device.index
                           : std::ranges::find(host.devices, device.id, &Device::id) - host.devices.begin();
    held.devices.push_back({.index = static_cast<std::uint32_t>(place), .amount = device.amount});
  }
  return held;
}

bool lends_extras(const Job& job, const Inventory& inventory) {
  if (!keeps_core(job)) return false;
  if (job.elastic->resize || job.state != JobState::kRunning) return true;
  const Partition* partition = inventory.find_partition(job.partition);
  return job.hold == Hold::kNone && partition != nullptr && partition->starts_jobs() &&
         std::ranges::all_of(job.elastic->core, [&](const HostShare& share) {
           const Host* host = inventory.find_host(share.host);
           return host != nullptr && host->status.service == Service::kUp;
         });
}

HostShare extras_on(const HostConfig& host, const Job& job, const HostShare& share) {
  const HostShare* core = share_on(job.elastic->core, share.host);
  if (core == nullptr) return holding_on(host, job, share);
  HostShare extras{.cpus = share.cpus - core->cpus, .memory = share.memory - core->memory, .devices = share.devices};
  std::erase_if(extras.devices,
                [&](const DeviceShare& device) { return std::ranges::count(core->devices, device) > 0; });
  return holding_on(host, job, extras);
}

ClusterState::ClusterState(const ClusterState& original, std::span<const Job* const> jobs)
    : inventory(original.inventory),
      usage(original.usage),
      quota_grants(original.quota_grants),
      studies_(original.studies_),
      mix_(original.mix_) {
  inventory.vacate();
  vacancies_ = Vacancies(inventory);
  for (const Job* job : jobs) jobs_.insert(*job);
  index_all();
}

std::vector<const Job*> ClusterState::gpu_jobs_of(Uid uid) const {
  std::vector<const Job*> jobs;
  for (auto at = gpu_jobs_.lower_bound({uid, TimePoint::min(), {}}); at != gpu_jobs_.end() && std::get<Uid>(*at) == uid;
       ++at) {
    jobs.push_back(find(std::get<JobId>(*at)));
  }
  return jobs;
}

const ArrayTally* ClusterState::find_array(JobId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : &found->second;
}

const Job* ClusterState::find_task(JobId array, std::uint32_t index) const {
  const ArrayTally* tally = find_array(array);
  if (tally == nullptr) return nullptr;
  if (const auto single = tally->single_tasks.find(index); single != tally->single_tasks.end()) {
    return find(single->second);
  }
  const auto group =
      std::ranges::find_if(tally->groups, [&](JobId id) { return find(id)->array->tasks.contains(index); });
  return group == tally->groups.end() ? nullptr : find(*group);
}

std::vector<const Job*> ClusterState::records_of(JobId id) const {
  std::vector<const Job*> records;
  if (const ArrayTally* tally = find_array(id)) {
    for (const JobId group : tally->groups) records.push_back(find(group));
    for (const auto& [task, single] : tally->single_tasks) records.push_back(find(single));
  } else if (const Job* job = find(id)) {
    records.push_back(job);
  }
  return records;
}

void ClusterState::reconfigure(const Config& config) {
  replace_inventory(config);
  index_all();
}

void ClusterState::replace_hosts(const Config& config) {
  replace_inventory(config);
  waiting_.renew_demands(inventory, studies_);
  for (const JobId id : started_) enter_holdings(jobs_.at(id));
}

void ClusterState::replace_inventory(const Config& config) {
  inventory = Inventory(config);
  vacancies_ = Vacancies(inventory);
  studies_ = {};
  mix_.digest(inventory);
}

void ClusterState::index_all() {
  waiting_ = {};
  arrays_.clear();
  limits_ = {};
  usage.forget_running();
  for (const auto& [id, job] : jobs()) index(job);
}

// A booking is for the request as it was made.
void ClusterState::mind_booking(Job& job, const std::shared_ptr<const JobSpec>& spec_before) {
  const bool changed =
      spec_before && spec_before != job.spec &&
      (spec_before->resources != job.spec->resources || Terms::of(job, *spec_before) != Terms::of(job));
  if (changed || !is_queued(job)) job.booking.reset();
}

const Job& ClusterState::insert(Job job) {
  mix_.note(job, inventory);
  const Job& placed = jobs_.insert(std::move(job));
  index(placed);
  return placed;
}

void ClusterState::erase(JobId id) {
  unindex(jobs_.at(id));
  jobs_.erase(id);
}

void ClusterState::index(const Job& job) {
  if (is_queued(job)) {
    waiting_.add(job, jobs_, inventory, studies_);
    if (job.booking) booked_.insert(job.id);
  }
  limits_.add(job, policy());
  if (keeps_core(job)) elastic_.insert(job.id);
  if (is_active(job.state)) usage.add_running(job, policy());
  if (const auto since = in_quota_since(job)) gpu_jobs_.insert({job.uid, *since, job.id});
  if (has_started(job)) started_.insert(job.id);
  enter_holdings(job);
  if (!job.array) return;
  ArrayTally& tally = arrays_[job.submission()];
  if (std::uint32_t* counter = counter_for(tally, job)) *counter += job.task_count();
  if (job.task_count() == 1) {
    tally.single_tasks.emplace(job.array->tasks.front(), job.id);
  } else {
    tally.groups.insert(job.id);
  }
}

void ClusterState::enter_holdings(const Job& job) {
  for_each_holding(inventory, job, [&](HostIndex index, Host& host, const HostShare& share) {
    host.free.take(share);
    host.jobs.insert(job.id);
    vacancies_.note_taken(index, host, {.time = earliest_release(job), .job = job.id, .amount = Bulk::of(share)});
  });
}

void ClusterState::unindex(const Job& job) {
  if (is_queued(job)) {
    waiting_.remove(job, jobs_, policy());
    booked_.erase(job.id);
  }
  limits_.remove(job, policy());
  elastic_.erase(job.id);
  if (is_active(job.state)) usage.remove_running(job, policy());
  if (const auto since = in_quota_since(job)) gpu_jobs_.erase({job.uid, *since, job.id});
  if (has_started(job)) started_.erase(job.id);
  for_each_holding(inventory, job, [&](HostIndex index, Host& host, const HostShare& share) {
    host.free.give_back(share);
    host.jobs.erase(job.id);
    vacancies_.note_given_back(index, host, job.id);
  });
  if (!job.array) return;
  ArrayTally& tally = arrays_.at(job.submission());
  if (std::uint32_t* counter = counter_for(tally, job)) *counter -= job.task_count();
  if (tally.groups.erase(job.id) == 0) tally.single_tasks.erase(job.array->tasks.front());
  if (tally.groups.empty() && tally.single_tasks.empty()) arrays_.erase(job.submission());
}

}  // namespace muster
