#include "scheduler/limit_check.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "model/policy_rules.h"

namespace muster {
namespace {

const Limit* first_broken(std::span<const Allowance> allowances, const Allocation& allocation) {
  for (const auto& [limit, left] : allowances) {
    if (const std::int64_t amount = amount_of(*limit, allocation); amount > 0 && amount > left) return limit;
  }
  return nullptr;
}

// Leaves in the offers no more GPUs of the limit's type than it allows, and first those that the allocation has.
// `rooms` keeps what the offers then point to.
bool withhold(const Allowance& allowance, const Allocation& allocation, std::vector<Offer>& offers,
              std::map<HostIndex, Room>& rooms) {
  Milli left{std::max<std::int64_t>(allowance.left, 0)};
  bool any = false;
  for (const bool of_allocation : {true, false}) {
    for (Offer& offer : offers) {
      const HostShare* share = share_on(allocation, offer.host->name);
      for (std::uint32_t index = 0; index < offer.host->devices.size(); ++index) {
        const bool is_taken = share != nullptr && std::ranges::count(share->devices, index, &DeviceShare::index) > 0;
        const Milli free = offer.room->devices[index];
        if (is_taken != of_allocation || free <= Milli{} ||
            !equals_ignoring_case(offer.host->devices[index].type, allowance.limit->gpu_type))
          continue;
        const Milli kept = std::min(free, left);
        left -= kept;
        if (kept == free) continue;
        Room& room = rooms.try_emplace(offer.index, *offer.room).first->second;
        room.devices[index] = kept;
        offer.room = &room;
        any = true;
      }
    }
  }
  return any;
}

// Takes out the hosts of the size that counts for the most, since an exclusive job gets all of a host.
void withhold_largest(const Limit& limit, const Allocation& allocation, std::vector<Offer>& offers) {
  const auto amount = [&](const HostShare& share) { return amount_of(limit, {share}); };
  const auto size = [](const Offer& offer) {
    return std::tuple(offer.host->cpus, offer.host->memory, offer.host->devices.size());
  };
  const std::string& name = std::ranges::max_element(allocation, {}, amount)->host;
  const auto largest = size(*std::ranges::find(offers, name, [](const Offer& offer) { return offer.host->name; }));
  std::erase_if(offers, [&](const Offer& offer) { return size(offer) == largest; });
}

// The whole of each host that the job could ever have in the partition.
std::vector<Offer> all_offers(const Job& job, const Partition& partition, const Inventory& inventory) {
  const ReservedHosts* own = job.spec->in_reservation ? inventory.find_reservation(job.spec->reservation()) : nullptr;
  return offers_in(partition, inventory, [&](HostIndex index, const Host& host) {
    return own == nullptr || own->hosts[index] ? &host.whole : nullptr;
  });
}

Result<> check_submissions(const ClusterState& cluster, const Job& job, const Job* before) {
  const Policy& policy = cluster.policy();
  const std::vector<Counter> counted =
      before != nullptr ? submission_counters_of(*before, policy) : std::vector<Counter>();
  for (const Counter& counter : submission_counters_of(job, policy)) {
    const Limit& limit = policy.limits[counter.limit];
    const std::int64_t used = cluster.limits().tally(counter).amount;
    if (std::ranges::count(counted, counter) > 0 || used + job.task_count() <= limit.most) continue;
    const bool ever = job.task_count() <= limit.most;
    return fail(ever ? Errc::kTooLarge : Errc::kNeverFits,
                fmt::format("{}: {}: the limit is {}, and this would make {}", kPolicyPhrase, reason_for(limit),
                            describe(limit), used + job.task_count()),
                ever ? "submit it when others have ended" : "each task of an array counts, so use a smaller one");
  }
  return {};
}

}  // namespace

Placed place_within_limits(const Demand& demand, std::vector<Offer> offers, std::span<const Allowance> allowances,
                           const RequestMix* mix) {
  std::optional<Allocation> allocation = place(demand, offers, mix);
  if (!allocation) return std::unexpected(nullptr);
  const Limit* const broken = first_broken(allowances, *allocation);
  if (broken == nullptr) return *std::move(allocation);

  // The least that will do may be allowed, or GPUs of another type, or smaller hosts.
  Demand least = demand;
  least.wants_most_nodes = false;
  std::map<HostIndex, Room> rooms;
  while ((allocation = place(least, offers))) {
    const Limit* limit = first_broken(allowances, *allocation);
    if (limit == nullptr) return *std::move(allocation);
    if (demand.exclusive) {
      withhold_largest(*limit, *allocation, offers);
    } else if (limit->gpu_type.empty() ||
               !withhold(*std::ranges::find(allowances, limit, &Allowance::limit), *allocation, offers, rooms)) {
      break;
    }
  }
  return std::unexpected(broken);
}

const Limit* limit_never_met(const Job& job, const Demand& demand, const Partition& partition,
                             const Inventory& inventory) {
  std::vector<Allowance> allowances;
  for (const Counter& counter : counters_of(job, partition.config.name, inventory.policy())) {
    const Limit& limit = inventory.policy().limits[counter.limit];
    if (least_amount_of(limit, job) > most_of(limit)) return &limit;
    allowances.push_back({.limit = &limit, .left = most_of(limit)});
  }
  if (allowances.empty()) return nullptr;
  const Placed placed = place_within_limits(demand, all_offers(job, partition, inventory), allowances, nullptr);
  return placed ? nullptr : placed.error();
}

Result<> check_limits(const ClusterState& cluster, const Job& job, const Job* before) {
  if (cluster.policy().limits.empty()) return {};
  MUSTER_TRY(check_submissions(cluster, job, before));
  MUSTER_ASSIGN(const Demand demand, make_demand(job.spec->resources, cluster.inventory));
  const Limit* limit = nullptr;
  for (const std::string& name : job.spec->resources->partitions) {
    const Partition* partition = cluster.inventory.find_partition(name);
    if (partition == nullptr || !place(demand, all_offers(job, *partition, cluster.inventory))) continue;
    limit = limit_never_met(job, demand, *partition, cluster.inventory);
    if (limit == nullptr) break;
  }
  if (limit == nullptr) return {};
  const std::int64_t least = in_whole_units(*limit, least_amount_of(*limit, job));
  return fail(
      Errc::kNeverFits,
      fmt::format("{}: {}: the limit is {}, and it needs {}", kPolicyPhrase, reason_for(*limit), describe(*limit),
                  least > limit->most ? describe_amount(*limit, least) : "more on any hosts that it could have"),
      "ask for less, or use another partition, account or QOS; `muster quota` lists your limits");
}

}  // namespace muster
