#include "scheduler/shortlist.h"

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t kSmallCluster = 64;
constexpr std::size_t kLeastWidth = 4;
constexpr std::size_t kPoolSize = 128;

std::vector<HostIndex> fullest_of(std::vector<Shortlister::Entry> entries, std::size_t count) {
  count = std::min(count, entries.size());
  std::ranges::partial_sort(entries, entries.begin() + static_cast<std::ptrdiff_t>(count));
  entries.resize(count);
  std::vector<HostIndex> hosts;
  hosts.reserve(entries.size());
  for (const auto& [free, host] : entries) hosts.push_back(host);
  return hosts;
}

}  // namespace

bool Shortlister::suits(const Demand& demand, std::size_t hosts_with_room, const Inventory& inventory) {
  return inventory.hosts().size() > kSmallCluster && hosts_with_room > demand.min_nodes + kLeastWidth &&
         !demand.wants_most_nodes && demand.required.empty() && demand.constraint.quotas.empty() &&
         demand.constraint.alternatives.size() == 1 && (demand.min_nodes == 1 || inventory.policy().switches.empty());
}

Shortlister::PoolKey Shortlister::key_for(const Demand& demand, const Partition& partition) {
  return {Bulk::even_part_of(demand), &partition, demand.capable ? &*demand.capable : nullptr};
}

std::span<const HostIndex> Shortlister::pool_for(const Demand& demand, const Partition& partition,
                                                 const Vacancies& vacancies, bool any_will_do) {
  if (!any_will_do && width_ > kLeastWidth) return {};
  const auto [pool, is_new] = pools_.try_emplace(key_for(demand, partition));
  if (is_new) pool->second = fullest_of(vacancies.with_room_now(std::get<Bulk>(pool->first)), kPoolSize);
  return pool->second;
}

void Shortlister::refill_pool(const Demand& demand, const Partition& partition, std::span<const Entry> entries) {
  const auto pool = pools_.find(key_for(demand, partition));
  if (pool != pools_.end()) pool->second = fullest_of({entries.begin(), entries.end()}, kPoolSize);
}

std::vector<HostIndex> Shortlister::choose(const Demand& demand, std::vector<Entry> entries, bool any_will_do) {
  const std::size_t width = any_will_do ? 1 : std::exchange(width_, std::max(width_ / 2, kLeastWidth));
  std::vector<HostIndex> hosts = fullest_of(std::move(entries), demand.min_nodes - 1 + width);
  std::ranges::sort(hosts);
  return hosts;
}

}  // namespace muster
