#include "scheduler/placement.h"

#include <algorithm>
#include <tuple>

#include "scheduler/device_choice.h"

namespace muster {
namespace {

struct Candidate {
  const Offer* offer{};
  Load most;
  Distance spread{};  // Of the devices that it would give.
  bool chosen{};
};

Distance best_spread(const Demand& demand, const Offer& offer, Load most) {
  const bool wants_devices = demand.devices_per_job || demand.devices_per_task || !demand.devices_per_node.empty();
  if (!wants_devices) return {};
  const Load load =
      demand.devices_per_job ? Load{.tasks = demand.least_tasks_per_node, .pooled_devices = most.pooled_devices} : most;
  const std::optional<HostShare> share = fit(demand, offer, load);
  return share ? spread_of(*offer.host, share->devices) : Distance::kFar;
}

// Picks hosts until the demand's counts are covered.
class Selection {
 public:
  Selection(const Demand& demand, std::vector<Candidate> candidates)
      : demand_(demand),
        candidates_(std::move(candidates)),
        missing_tasks_(demand.tasks),
        missing_devices_(demand.devices_per_job ? demand.devices_per_job->count : 0) {}

  // In host order; empty if the demand cannot be met.
  std::vector<Candidate> make() {
    if (!choose_required() || !choose_quotas()) return {};
    const auto anywhere = [](const Candidate&) { return true; };
    while (count_ < demand_.max_nodes && (!covered() || demand_.wants_most_nodes) && choose_best(anywhere)) {
    }
    if (!covered() || count_ > demand_.max_nodes) return {};
    std::erase_if(candidates_, [](const Candidate& candidate) { return !candidate.chosen; });
    return std::move(candidates_);
  }

 private:
  [[nodiscard]] bool covered() const {
    return count_ >= demand_.min_nodes && missing_tasks_ <= 0 && missing_devices_ <= 0;
  }

  void choose(Candidate& candidate) {
    candidate.chosen = true;
    ++count_;
    missing_tasks_ -= candidate.most.tasks;
    missing_devices_ -= candidate.most.pooled_devices;
  }

  bool choose_required() {
    for (Candidate& candidate : candidates_) {
      if (std::ranges::binary_search(demand_.required, candidate.offer->index)) choose(candidate);
    }
    return count_ == demand_.required.size();
  }

  bool choose_quotas() {
    for (const Constraint::Quota& quota : demand_.constraint.quotas) {
      const auto counts = [&](const Candidate& candidate) -> bool { return quota.hosts[candidate.offer->index]; };
      auto have = std::ranges::count_if(candidates_, [&](const Candidate& c) { return c.chosen && counts(c); });
      for (; have < quota.count; ++have) {
        if (!choose_best(counts)) return false;
      }
    }
    return true;
  }

  // Lower is better: what it would leave uncovered, then how far apart its devices are, then what it has free.
  [[nodiscard]] auto cost(const Candidate& candidate) const {
    const auto left = [](std::int64_t missing, std::int64_t most) { return std::max<std::int64_t>(missing - most, 0); };
    return std::tuple(left(missing_devices_, candidate.most.pooled_devices), left(missing_tasks_, candidate.most.tasks),
                      demand_.in_host_order ? Distance{} : candidate.spread,
                      demand_.in_host_order ? Milli{} : candidate.offer->room->cpus);
  }

  bool choose_best(const auto& suits) {
    Candidate* best = nullptr;
    for (Candidate& candidate : candidates_) {
      if (!candidate.chosen && suits(candidate) && (best == nullptr || cost(candidate) < cost(*best))) {
        best = &candidate;
      }
    }
    if (best != nullptr) choose(*best);
    return best != nullptr;
  }

  const Demand& demand_;
  std::vector<Candidate> candidates_;
  std::uint32_t count_ = 0;
  std::int64_t missing_tasks_;
  std::int64_t missing_devices_;
};

// Raises one count of the loads until they add up to `total`. Selection has made sure that they can.
void hand_out(std::uint32_t total, std::uint32_t Load::* count, Spread spread, std::span<const Candidate> hosts,
              std::span<Load> loads) {
  std::int64_t left = total;
  for (const Load& load : loads) left -= load.*count;
  const std::int64_t portion = spread == Spread::kEven ? 1 : left;
  while (left > 0) {
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const std::int64_t more = std::min({left, portion, std::int64_t{hosts[i].most.*count - loads[i].*count}});
      loads[i].*count += static_cast<std::uint32_t>(more);
      left -= more;
    }
  }
}

std::optional<Allocation> place_within(const Demand& demand, std::span<const Offer> offers, const HostSet& allowed) {
  std::vector<Candidate> candidates;
  for (const Offer& offer : offers) {
    if (!allowed[offer.index]) continue;
    if (const auto most = capacity(demand, offer))
      candidates.push_back({.offer = &offer, .most = *most, .spread = best_spread(demand, offer, *most)});
  }
  if (candidates.size() < demand.min_nodes) return std::nullopt;
  const std::vector<Candidate> hosts = Selection(demand, std::move(candidates)).make();
  if (hosts.empty()) return std::nullopt;

  std::vector<Load> loads(hosts.size(), least_load(demand));
  hand_out(demand.tasks, &Load::tasks, demand.spread, hosts, loads);
  if (demand.devices_per_job)
    hand_out(demand.devices_per_job->count, &Load::pooled_devices, demand.spread, hosts, loads);

  Allocation allocation;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    auto share = fit(demand, *hosts[i].offer, loads[i]);
    if (!share) return std::nullopt;
    allocation.push_back(*std::move(share));
  }
  return allocation;
}

}  // namespace

std::optional<Allocation> place(const Demand& demand, std::span<const Offer> offers, const RequestMix* /*mix*/) {
  for (const HostSet& allowed : demand.constraint.alternatives) {
    if (auto allocation = place_within(demand, offers, allowed)) return allocation;
  }
  return std::nullopt;
}

std::optional<Allocation> place_when_idle(const Demand& demand, const Partition& partition, const Inventory& inventory,
                                          Hosts which) {
  return place(demand, offers_in(partition, inventory, [&](HostIndex, const Host& host) {
                 if (which == Hosts::kAll) return &host.whole;
                 return host.takes_jobs() ? &host.in_service : nullptr;
               }));
}

}  // namespace muster
