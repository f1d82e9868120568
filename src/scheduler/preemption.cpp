#include "scheduler/preemption.h"

#include <algorithm>

namespace muster {
namespace {

// The search for the cheapest set is exponential, so on each host it stops here with the best that it has.
constexpr int kMostTrials = 300;

// In CPU-milliseconds. Any loss by a firm job is worse than every loss by others.
struct Loss {
  double firm{};
  double soft{};
  auto operator<=>(const Loss&) const = default;
  friend Loss operator+(Loss a, Loss b) { return {.firm = a.firm + b.firm, .soft = a.soft + b.soft}; }
};

struct Candidate {
  const Job* job{};
  Victim victim;
  Loss loss;
};
using Group = std::vector<const Candidate*>;

Loss loss_of(const Group& group) {
  Loss sum;
  for (const Candidate* candidate : group) sum = sum + candidate->loss;
  return sum;
}

class Search {
 public:
  Search(const Planner& planner, const Applicant& applicant)
      : planner_(planner), applicant_(applicant), is_at_limit_(planner.full_counter(applicant) != nullptr) {
    const HostSet usable = planner.usable_hosts(applicant);
    std::set<JobId> running;
    for (const HostIndex host : applicant.partition->hosts) {
      if (usable[host]) running.insert(inventory().hosts()[host].jobs.begin(), inventory().hosts()[host].jobs.end());
    }
    for (const Counter& counter : is_at_limit_ ? std::span(applicant.counters) : std::span<const Counter>())
      running.merge(soft_holders(planner, counter));
    for (const JobId id : running) consider(*planner.cluster().find(id));
    std::ranges::stable_sort(candidates_, {}, &Candidate::loss);
  }

  std::optional<Takeover> run(TimePoint before) {
    const Group all = first_to_leave(before);
    if (time_ >= before) return std::nullopt;
    if (!offer({}, {})) choose_among(all);
    if (!best_) return std::nullopt;
    Takeover takeover{.booking = {.time = time_,
                                  .partition = applicant_.partition->config.name,
                                  .allocation = std::move(allocation_),
                                  .firm = true}};
    for (const Candidate* candidate : *best_) takeover.victims.push_back(candidate->victim);
    return takeover;
  }

 private:
  [[nodiscard]] const Inventory& inventory() const { return planner_.cluster().inventory; }

  void consider(const Job& job) {
    const Partition* partition = inventory().find_partition(job.partition);
    if (partition == nullptr || partition->config.policy.preemption == Preemption::kNever) return;
    const bool is_leaving = job.eviction || planner_.timeline().is_hastened(job.id);
    const Level level = planner_.level_of(job, partition);
    if (!is_leaving && (!is_active(job.state) || level >= applicant_.level)) return;
    // One that is being resized has had a part of its grace period.
    const TimePoint deadline =
        std::max(job.elastic->resize ? job.elastic->resize->deadline : planner_.now() + partition->config.policy.grace,
                 planner_.timeline().soon());
    deadlines_.insert(deadline);
    if (job.eviction && job.eviction->for_job == applicant_.job->id) not_before_ = std::max(not_before_, deadline);
    if (is_leaving) return;

    // A job that has only just started still costs something.
    const auto ran = planner_.now() - *job.start_time - job.suspended_for + Seconds{1};
    const double work = static_cast<double>(cost_of(job.allocation, inventory().policy().scheduling).value) /
                        kWhole.value * static_cast<double>(std::max(ran, Milliseconds{1}).count());
    EvictionCause cause = EvictionCause::kHigherTier;
    if (!level.firm)
      cause =
          has_preemptible_qos(job, inventory().policy()) ? EvictionCause::kPreemptibleQos : EvictionCause::kBeyondQuota;
    candidates_.push_back({.job = &job,
                           .victim = {.job = job.id, .cause = cause, .deadline = deadline},
                           .loss = level.firm ? Loss{.firm = work} : Loss{.soft = work}});
  }

  // Finds the first end of a grace period by which there could be room, and returns all who would have left by then.
  Group first_to_leave(TimePoint before) {
    for (auto at = deadlines_.lower_bound(not_before_); at != deadlines_.end() && *at < before; ++at) {
      time_ = *at;
      Group group;
      for (const Candidate& candidate : candidates_) {
        if (candidate.victim.deadline <= time_) group.push_back(&candidate);
      }
      if (makes_room(group, {})) return group;
    }
    time_ = TimePoint::max();
    return {};
  }

  // An allocation that took it beyond its quota would be preempted in turn.
  [[nodiscard]] std::optional<Allocation> makes_room(const Group& group, std::span<const HostIndex> hosts) const {
    std::vector<JobId> gone;
    gone.reserve(group.size());
    for (const Candidate* candidate : group) gone.push_back(candidate->job->id);
    Placed placed = planner_.place_at(applicant_, time_, {.gone = gone, .hosts = hosts});
    if (!placed || !planner_.is_within_quota(*applicant_.job, applicant_.partition, gpus_in(*placed)))
      return std::nullopt;
    return *std::move(placed);
  }

  [[nodiscard]] bool could_win(Loss loss) const { return !best_ || loss < loss_of(*best_); }

  bool offer(const Group& group, std::span<const HostIndex> hosts) {
    std::optional<Allocation> allocation = makes_room(group, hosts);
    if (allocation && could_win(loss_of(group))) {
      best_ = group;
      allocation_ = *allocation;
    }
    return allocation.has_value();
  }

  // Spares each that is not needed, the costliest first, and then looks for a cheaper set.
  void search_among(const Group& enough, std::span<const HostIndex> hosts) {
    Group group = enough;
    for (std::size_t i = group.size(); i-- > 0;) {
      Group fewer = group;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (makes_room(fewer, hosts)) group = std::move(fewer);
    }
    offer(group, hosts);
    group.clear();
    int trials = kMostTrials;
    extend(group, enough, hosts, trials);
  }

  void extend(Group& group, std::span<const Candidate* const> rest, std::span<const HostIndex> hosts, int& trials) {
    for (std::size_t i = 0; i < rest.size() && trials > 0 && could_win(loss_of(group) + rest[i]->loss); ++i) {
      group.push_back(rest[i]);
      --trials;
      if (!offer(group, hosts)) extend(group, rest.subspan(i + 1), hosts, trials);
      group.pop_back();
    }
  }

  void choose_among(const Group& all) {
    if (is_at_limit_) {
      search_among(fewest_of_the_cheapest(all), {});
      return;
    }
    if (applicant_.demand->max_nodes > 1) search_across_hosts(all);
    if (applicant_.demand->min_nodes == 1) search_each_host(all);
  }

  void search_each_host(const Group& all) {
    std::map<HostIndex, Group> by_host;
    for (const Candidate* candidate : all) {
      for (const HostShare& share : candidate->job->allocation) {
        if (const auto host = inventory().index_of(share.host)) by_host[*host].push_back(candidate);
      }
    }
    for (const auto& [host, group] : by_host) {
      const std::span<const HostIndex> only(&host, 1);
      if (std::ranges::binary_search(applicant_.partition->hosts, host) && could_win(group.front()->loss) &&
          makes_room(group, only)) {
        search_among(group, only);
      }
    }
  }

  [[nodiscard]] Group fewest_of_the_cheapest(const Group& all) const {
    std::size_t low = 0;
    std::size_t high = all.size();
    const auto cheapest = [&](std::size_t count) {
      return Group(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
    };
    while (low < high) {
      const std::size_t middle = (low + high) / 2;
      if (makes_room(cheapest(middle), {})) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return cheapest(high);
  }

  // The hosts are those that the fewest of the cheapest jobs would clear.
  void search_across_hosts(const Group& all) {
    const Allocation allocation = *makes_room(fewest_of_the_cheapest(all), {});
    std::vector<HostIndex> hosts;
    hosts.reserve(allocation.size());
    for (const HostShare& share : allocation) hosts.push_back(*inventory().index_of(share.host));
    Group there = all;
    std::erase_if(there, [&](const Candidate* candidate) {
      return std::ranges::none_of(allocation, [&](const HostShare& share) {
        return share_on(candidate->job->allocation, share.host) != nullptr;
      });
    });
    search_among(there, hosts);
  }

  const Planner& planner_;
  const Applicant& applicant_;
  bool is_at_limit_;
  std::set<TimePoint> deadlines_;
  TimePoint not_before_;  // It waits for the victims that it has.
  TimePoint time_;
  std::vector<Candidate> candidates_;  // The cheapest first.
  std::optional<Group> best_;
  Allocation allocation_;
};

}  // namespace

std::set<JobId> soft_holders(const Planner& planner, const Counter& counter) {
  const ClusterState& cluster = planner.cluster();
  std::set<JobId> soft;
  if (cluster.policy().limits[counter.limit].per == LimitPer::kUser) return soft;
  for (const auto& [id, amount] : cluster.limits().tally(counter).holders) {
    const Job& job = *cluster.find(id);
    if (!planner.level_of(job, cluster.inventory.find_partition(job.partition)).firm) soft.insert(id);
  }
  return soft;
}

bool has_levels(const Inventory& inventory) {
  const Policy& policy = inventory.policy();
  return inventory.has_tiers() || policy.quota || std::ranges::any_of(policy.qos, &QosConfig::preemptible) ||
         std::ranges::any_of(policy.accounts, [](const AccountConfig& account) { return account.quota.has_value(); });
}

bool awaits_victims(const ClusterState& cluster, const Job& job) {
  const auto is_victim = [&](JobId id) {
    const Rare<Eviction>& eviction = cluster.find(id)->eviction;
    return eviction && eviction->for_job == job.id;
  };
  return job.booking && std::ranges::any_of(job.booking->allocation, [&](const HostShare& share) {
           const std::optional<HostIndex> host = cluster.inventory.index_of(share.host);
           return host && std::ranges::any_of(cluster.inventory.hosts()[*host].jobs, is_victim);
         });
}

std::optional<Takeover> plan_takeover(const Planner& planner, Applicant applicant, TimePoint before) {
  if (!applicant.level.firm) return std::nullopt;
  Demand least = *applicant.demand;
  least.wants_most_nodes = false;
  applicant.demand = &least;
  if (const auto last = applicant.job->last_chance()) before = std::min(before, *last);
  return Search(planner, applicant).run(before);
}

}  // namespace muster
