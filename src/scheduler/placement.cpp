#include "scheduler/placement.h"

#include <algorithm>
#include <tuple>

#include "scheduler/appraiser.h"
#include "scheduler/device_choice.h"
#include "scheduler/switches.h"

namespace muster {
namespace {

struct Bid {
  const Offer* offer{};
  Load most;
  Distance spread{};  // Of the devices that it would give.
  Milli loss;         // To the jobs that are likely to come.
  bool chosen{};
};

// Absent if the offer can carry no part of the demand.
std::optional<Bid> try_out(const Demand& demand, const Offer& offer, const Appraiser* appraiser) {
  const std::optional<Load> most = capacity(demand, offer);
  if (!most) return std::nullopt;
  Bid candidate{.offer = &offer, .most = *most};
  const bool wants_devices = demand.devices_per_job || demand.devices_per_task || !demand.devices_per_node.empty();
  if (!wants_devices && (appraiser == nullptr || offer.host->devices.empty())) return candidate;
  const std::optional<HostShare> share = fit(demand, offer, likely_load(demand, *most));
  if (wants_devices) candidate.spread = share ? spread_of(*offer.host, share->devices) : Distance::kFar;
  if (share && appraiser != nullptr) candidate.loss = appraiser->loss(offer, *share);
  return candidate;
}

std::vector<Bid> candidates_for(const Demand& demand, std::span<const Offer> offers, const HostSet& allowed,
                                const Appraiser* appraiser) {
  // Most hosts of a large cluster are like the last one of their build: idle, or full in the same way.
  std::vector<std::pair<const Room*, std::optional<Bid>>> latest(1);
  std::vector<Bid> candidates;
  candidates.reserve(offers.size());
  for (const Offer& offer : offers) {
    if (!allowed[offer.index]) continue;
    const std::size_t slot = offer.build && demand.tasks_on.empty() ? *offer.build + 1 : 0;
    if (slot >= latest.size()) latest.resize(slot + 1);
    auto& [room, outcome] = latest[slot];
    if (slot == 0 || room == nullptr || *room != *offer.room) outcome = try_out(demand, offer, appraiser);
    room = offer.room;
    if (outcome) candidates.emplace_back(*outcome).offer = &offer;
  }
  return candidates;
}

// Picks hosts until the demand's counts are covered.
class Selection {
 public:
  Selection(const Demand& demand, std::vector<Bid> candidates)
      : demand_(demand),
        candidates_(std::move(candidates)),
        missing_tasks_(demand.tasks),
        missing_devices_(demand.devices_per_job ? demand.devices_per_job->count : 0) {}

  // In host order; empty if the demand cannot be met.
  std::vector<Bid> make() {
    if (!choose_required() || !choose_quotas()) return {};
    const auto anywhere = [](const Bid&) { return true; };
    while (count_ < demand_.max_nodes && (!covered() || demand_.wants_most_nodes) && choose_best(anywhere)) {
    }
    if (!covered() || count_ > demand_.max_nodes) return {};
    std::erase_if(candidates_, [](const Bid& candidate) { return !candidate.chosen; });
    return std::move(candidates_);
  }

 private:
  [[nodiscard]] bool covered() const {
    return count_ >= demand_.min_nodes && missing_tasks_ <= 0 && missing_devices_ <= 0;
  }

  void choose(Bid& candidate) {
    candidate.chosen = true;
    ++count_;
    missing_tasks_ -= candidate.most.tasks;
    missing_devices_ -= candidate.most.pooled_devices;
  }

  bool choose_required() {
    for (Bid& candidate : candidates_) {
      if (std::ranges::binary_search(demand_.required, candidate.offer->index)) choose(candidate);
    }
    return count_ == demand_.required.size();
  }

  bool choose_quotas() {
    for (const Constraint::Quota& quota : demand_.constraint.quotas) {
      const auto counts = [&](const Bid& candidate) -> bool { return quota.hosts[candidate.offer->index]; };
      auto have = std::ranges::count_if(candidates_, [&](const Bid& c) { return c.chosen && counts(c); });
      for (; have < quota.count; ++have) {
        if (!choose_best(counts)) return false;
      }
    }
    return true;
  }

  // Lower is better: what it would leave uncovered, then how far apart its devices are, then the GPUs that it would
  // put out of others' reach, then what it has free.
  [[nodiscard]] auto cost(const Bid& candidate) const {
    const auto left = [](std::int64_t missing, std::int64_t most) { return std::max<std::int64_t>(missing - most, 0); };
    return std::tuple(left(missing_devices_, candidate.most.pooled_devices), left(missing_tasks_, candidate.most.tasks),
                      demand_.in_host_order ? Distance{} : candidate.spread,
                      demand_.in_host_order ? Milli{} : candidate.loss,
                      demand_.in_host_order ? Milli{} : candidate.offer->room->cpus);
  }

  bool choose_best(const auto& suits) {
    Bid* best = nullptr;
    for (Bid& candidate : candidates_) {
      if (!candidate.chosen && suits(candidate) && (best == nullptr || cost(candidate) < cost(*best))) {
        best = &candidate;
      }
    }
    if (best != nullptr) choose(*best);
    return best != nullptr;
  }

  const Demand& demand_;
  std::vector<Bid> candidates_;
  std::uint32_t count_ = 0;
  std::int64_t missing_tasks_;
  std::int64_t missing_devices_;
};

// Raises one count of the loads until they add up to `total`. Selection has made sure that they can.
void hand_out(std::uint32_t total, std::uint32_t Load::* count, Spread spread, std::span<const Bid> hosts,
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

std::optional<Allocation> place_anywhere(const Demand& demand, std::vector<Bid> candidates) {
  if (candidates.size() < demand.min_nodes) return std::nullopt;
  const std::vector<Bid> hosts = Selection(demand, std::move(candidates)).make();
  if (hosts.empty()) return std::nullopt;

  std::vector<Load> loads;
  loads.reserve(hosts.size());
  for (const Bid& host : hosts) loads.push_back(least_load(demand, host.offer->index));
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

std::optional<Allocation> place_among(const Demand& demand, std::vector<Bid> candidates) {
  const auto has_switch = [](const Bid& candidate) { return !candidate.offer->host->switches.empty(); };
  if (demand.max_nodes == 1 || std::ranges::none_of(candidates, has_switch))
    return place_anywhere(demand, std::move(candidates));
  std::optional<Allocation> anywhere = place_anywhere(demand, candidates);
  if (!anywhere || anywhere->size() == 1) return anywhere;
  std::vector<const HostConfig*> hosts;
  hosts.reserve(candidates.size());
  for (const Bid& candidate : candidates) hosts.push_back(candidate.offer->host);
  auto near = place_under_few_switches(hosts, anywhere->size(), [&](std::span<const std::size_t> places) {
    std::vector<Bid> some;
    some.reserve(places.size());
    for (const std::size_t place : places) some.push_back(candidates[place]);
    return place_anywhere(demand, std::move(some));
  });
  return near ? near : anywhere;
}

}  // namespace

std::optional<Allocation> place(const Demand& demand, std::span<const Offer> offers, const RequestMix* mix) {
  const Appraiser* appraiser =
      mix != nullptr && offers.size() > 1 && demand.tasks_on.empty() ? mix->appraiser() : nullptr;
  for (const HostSet& allowed : demand.constraint.alternatives) {
    std::vector<Bid> candidates = candidates_for(demand, offers, allowed, appraiser);
    if (appraiser != nullptr) {
      if (auto allocation = place_among(demand, candidates)) return allocation;
      // Hosts are picked greedily, and whether a job fits must not depend on the mix.
      for (Bid& candidate : candidates) candidate.loss = {};
    }
    if (auto allocation = place_among(demand, std::move(candidates))) return allocation;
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

// The first few hosts mostly settle it.
bool fits_when_idle(const Demand& demand, const HostSet& hosts, const Inventory& inventory, Hosts which) {
  for (std::size_t count = 16 + (2 * std::size_t{demand.min_nodes});; count *= 8) {
    std::vector<Offer> offers;
    for (const HostIndex index : hosts.list(count)) {
      const Host& host = inventory.hosts()[index];
      offers.push_back(offer_of(index, which == Hosts::kAll ? host.whole : host.in_service, inventory));
    }
    if (place(demand, offers)) return true;
    if (offers.size() < count) return false;
  }
}

HostSet capable_hosts(const Demand& demand, const Inventory& inventory) {
  if (demand.capable) return *demand.capable;
  HostSet capable(inventory.hosts().size());
  for (const HostSet& alternative : demand.constraint.alternatives) capable |= alternative;
  std::vector<std::optional<bool>> by_build(inventory.first_of_each_build().size());
  for (const HostIndex index : capable.list()) {
    std::optional<bool>& carries = by_build[inventory.build_of(index)];
    if (!carries || !demand.tasks_on.empty())
      carries = capacity(demand, offer_of(index, inventory.hosts()[index].in_service, inventory)).has_value();
    capable.set(index, *carries);
  }
  return capable;
}

}  // namespace muster
