#include "scheduler/schedule.h"

#include <algorithm>
#include <limits>

#include "scheduler/placement.h"

namespace muster {
namespace {

class Pass {
 public:
  explicit Pass(const ClusterState& cluster) : cluster_(cluster), inventory_(cluster.inventory) {}

  Plan run() {
    const auto has_free_cpu = [](const Host& host) { return host.takes_jobs() && host.free.cpus >= kWhole; };
    if (std::ranges::none_of(inventory_.hosts(), has_free_cpu)) return {};

    // Merges the queues by rank, dropping each at its first job that does not fit.
    std::map<Rank, const Queue*> fronts;
    for (const auto& [resources, queue] : cluster_.queues()) {
      if (queue.demand) fronts.emplace(*queue.jobs.begin(), &queue);
    }
    while (!fronts.empty()) {
      const auto [rank, queue] = *fronts.begin();
      fronts.erase(fronts.begin());
      if (!start_tasks(*cluster_.find(rank.job), *queue->demand)) continue;
      if (const auto next = queue->jobs.upper_bound(rank); next != queue->jobs.end()) fronts.emplace(*next, queue);
    }
    return std::move(plan_);
  }

 private:
  // Returns whether there was room for all of the record's tasks that may start.
  bool start_tasks(const Job& job, const Demand& demand) {
    const std::vector<const Partition*> partitions = open_partitions(job.spec->resources, inventory_);
    std::uint32_t& starting = starting_[job.submission()];
    for (std::uint32_t left = std::min(job.task_count(), tasks_allowed(cluster_, job, starting)); left > 0; --left) {
      if (std::ranges::none_of(partitions, [&](const Partition* p) { return start_in(*p, job, demand); })) {
        for (const Partition* partition : partitions) claim_in(*partition, demand);
        return false;
      }
      ++starting;
    }
    return true;
  }

  bool start_in(const Partition& partition, const Job& job, const Demand& demand) {
    auto allocation = place(demand, offers_in(partition, inventory_, [&](HostIndex index, const Host& host) {
                              const auto changed = rooms_.find(index);
                              const Room* room = changed == rooms_.end() ? &host.free : &changed->second;
                              return host.takes_jobs() ? room : nullptr;
                            }));
    if (!allocation) return false;
    set_aside(*allocation);
    plan_.starts.push_back({.job = job.id, .partition = partition.config.name, .allocation = *std::move(allocation)});
    return true;
  }

  // The claim falls on the same hosts in every pass, so they empty for it sooner or later.
  void claim_in(const Partition& partition, const Demand& demand) {
    if (claimed_.contains(&partition)) return;
    Demand least = demand;
    least.wants_most_nodes = false;
    if (const auto allocation = place_when_idle(least, partition, inventory_, Hosts::kInService)) {
      set_aside(*allocation);
      claimed_.insert(&partition);
    }
  }

  void set_aside(const Allocation& allocation) {
    for (const HostShare& share : allocation) {
      const HostIndex index = *inventory_.index_of(share.host);
      rooms_.try_emplace(index, inventory_.hosts()[index].free).first->second.take(share);
    }
  }

  const ClusterState& cluster_;
  const Inventory& inventory_;
  Plan plan_;
  std::map<HostIndex, Room> rooms_;  // Only those that this pass has changed. A claim may take one below zero.
  std::map<JobId, std::uint32_t> starting_;
  std::set<const Partition*> claimed_;
};

}  // namespace

Plan schedule(const ClusterState& cluster) { return Pass(cluster).run(); }

std::uint32_t tasks_allowed(const ClusterState& cluster, const Job& job, std::uint32_t starting) {
  if (!job.array || job.array->throttle == 0) return std::numeric_limits<std::uint32_t>::max();
  const std::uint32_t running = cluster.find_array(job.submission())->running + starting;
  return job.array->throttle - std::min(running, job.array->throttle);
}

std::vector<const Partition*> open_partitions(const Resources& resources, const Inventory& inventory) {
  std::vector<const Partition*> open;
  for (const std::string& name : resources.partitions) {
    const Partition* partition = inventory.find_partition(name);
    if (partition != nullptr && partition->starts_jobs()) open.push_back(partition);
  }
  return open;
}

}  // namespace muster
