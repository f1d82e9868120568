#include "scheduler/shortlist.h"

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t kSmallCluster = 64;
constexpr std::size_t kLeastWidth = 4;

}  // namespace

bool Shortlister::suits(const Demand& demand, std::size_t hosts_with_room, const Inventory& inventory) {
  return inventory.hosts().size() > kSmallCluster && hosts_with_room > demand.min_nodes + kLeastWidth &&
         !demand.wants_most_nodes && demand.required.empty() && demand.constraint.quotas.empty() &&
         demand.constraint.alternatives.size() == 1 && (demand.min_nodes == 1 || inventory.policy().switches.empty());
}

std::vector<HostIndex> Shortlister::choose(const Demand& demand, std::vector<Entry> entries, bool any_will_do) {
  const std::size_t width = any_will_do ? 1 : std::exchange(width_, std::max(width_ / 2, kLeastWidth));
  if (const std::size_t count = demand.min_nodes - 1 + width; entries.size() > count) {
    std::ranges::partial_sort(entries, entries.begin() + static_cast<std::ptrdiff_t>(count));
    entries.resize(count);
  }
  std::vector<HostIndex> hosts;
  hosts.reserve(entries.size());
  for (const auto& [free, host] : entries) hosts.push_back(host);
  std::ranges::sort(hosts);
  return hosts;
}

}  // namespace muster
