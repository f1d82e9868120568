#include "scheduler/limit_book.h"

#include <algorithm>

#include "base/text.h"

namespace muster {
namespace {

bool is_in_thousandths(const Limit& limit) {
  return limit.measure == Measure::kCpus || limit.measure == Measure::kGpus;
}

bool applies(const Limit& limit, const JobSpec& spec, std::span<const std::string> partitions, const Policy& policy) {
  switch (limit.scope) {
    case LimitScope::kAccount: return policy.is_within(spec.account, limit.name);
    case LimitScope::kQos: return spec.qos() == limit.name;
    case LimitScope::kPartition: return std::ranges::count(partitions, limit.name) > 0;
    case LimitScope::kCluster: break;
  }
  return true;
}

std::vector<Counter> collect(const Job& job, std::span<const std::string> partitions, const Policy& policy,
                             bool of_submissions) {
  std::vector<Counter> counters;
  for (std::uint32_t index = 0; index < policy.limits.size(); ++index) {
    const Limit& limit = policy.limits[index];
    if ((limit.measure == Measure::kSubmittedJobs) != of_submissions || !applies(limit, *job.spec, partitions, policy))
      continue;
    Counter& counter = counters.emplace_back(Counter{.limit = index});
    if (limit.per == LimitPer::kUser) counter.uid = job.uid;
    if (limit.per == LimitPer::kAccount && policy.find_account(job.spec->account) != nullptr)
      counter.account = job.spec->account;
  }
  return counters;
}

}  // namespace

std::vector<Counter> counters_of(const Job& job, std::string_view partition, const Policy& policy) {
  if (policy.limits.empty()) return {};
  const std::string name(partition);
  return collect(job, {&name, 1}, policy, false);
}

std::vector<Counter> submission_counters_of(const Job& job, const Policy& policy) {
  return collect(job, job.spec->resources->partitions, policy, true);
}

std::int64_t most_of(const Limit& limit) { return is_in_thousandths(limit) ? whole(limit.most).value : limit.most; }

std::int64_t in_whole_units(const Limit& limit, std::int64_t amount) {
  return is_in_thousandths(limit) ? count_of({amount}) : amount;
}

Milli gpus_in(const Allocation& allocation, std::string_view type) {
  Milli gpus;
  for (const HostShare& share : allocation) {
    for (const DeviceShare& device : share.devices) {
      if (device.kind == kGpu && (type.empty() || equals_ignoring_case(device.type, type))) gpus += device.amount;
    }
  }
  return gpus;
}

Milli least_gpus_of(const Job& job) {
  const auto is_shard = [](const DeviceRequest& request) { return request.kind == kShard && request.count > 0; };
  return whole(job.requested.gpus) + Milli{std::ranges::count_if(job.spec->resources->devices, is_shard)};
}

std::int64_t amount_of(const Limit& limit, const Allocation& allocation) {
  switch (limit.measure) {
    case Measure::kCpus: return totals_of(allocation).cpus.value;
    case Measure::kMemory: return totals_of(allocation).memory.value;
    case Measure::kGpus: return gpus_in(allocation, limit.gpu_type).value;
    case Measure::kNodes: return std::ssize(allocation);
    default: return 1;
  }
}

std::int64_t least_amount_of(const Limit& limit, const Job& job) {
  const std::vector<DeviceRequest>& devices = job.spec->resources->devices;
  const auto names_type = [&](const DeviceRequest& request) {
    return equals_ignoring_case(request.type, limit.gpu_type);
  };
  switch (limit.measure) {
    case Measure::kCpus: return job.requested.cpus.value;
    case Measure::kMemory: return job.requested.memory.value;
    case Measure::kGpus:
      return limit.gpu_type.empty() || std::ranges::all_of(devices, names_type) ? least_gpus_of(job).value : 0;
    case Measure::kNodes: return job.requested.nodes;
    default: return 1;
  }
}

const LimitBook::Tally& LimitBook::tally(const Counter& counter) const {
  static const Tally empty;
  const auto found = tallies_.find(counter);
  return found == tallies_.end() ? empty : found->second;
}

void LimitBook::count(const Job& job, const Policy& policy, int sign) {
  if (policy.limits.empty() || has_ended(job.state)) return;
  for (const Counter& counter : submission_counters_of(job, policy)) {
    Tally& tally = tallies_[counter];
    tally.amount += sign * std::int64_t{job.task_count()};
    if (tally.amount == 0) tallies_.erase(counter);
  }
  if (job.allocation.empty()) return;
  for (const Counter& counter : counters_of(job, job.partition, policy)) {
    const Limit& limit = policy.limits[counter.limit];
    const std::int64_t amount = amount_of(limit, job.allocation);
    if (limit.per == LimitPer::kJob || amount == 0) continue;
    Tally& tally = tallies_[counter];
    tally.amount += sign * amount;
    if (tally.holders.erase(job.id) == 0) tally.holders.emplace(job.id, amount);
    if (tally.amount == 0) tallies_.erase(counter);
  }
}

}  // namespace muster
