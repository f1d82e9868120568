#include "scheduler/switches.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace muster {
namespace {

// The hosts under one switch, by their leaf switch.
using Leaves = std::map<std::string_view, std::vector<std::size_t>>;

struct Option {
  std::pair<std::size_t, std::size_t> cost;  // Leaves used, and hosts on offer.
  Allocation allocation;
};

std::optional<Option> try_fullest_first(const Leaves& leaves, std::size_t needed, const PlaceOn& place_on) {
  std::vector<const std::vector<std::size_t>*> by_size;
  std::size_t offered = 0;
  for (const auto& [name, hosts] : leaves) offered += by_size.emplace_back(&hosts)->size();
  std::ranges::stable_sort(by_size, std::greater(), [](const auto* hosts) { return hosts->size(); });
  std::vector<std::size_t> chosen;
  for (std::size_t used = 0; const auto* hosts : by_size) {
    ++used;
    chosen.insert(chosen.end(), hosts->begin(), hosts->end());
    if (chosen.size() < needed) continue;
    std::ranges::sort(chosen);
    if (std::optional<Allocation> allocation = place_on(chosen); allocation && allocation->size() == needed)
      return Option{.cost = {used, offered}, .allocation = *std::move(allocation)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Allocation> place_under_few_switches(std::span<const HostConfig* const> hosts, std::size_t needed,
                                                   const PlaceOn& place_on) {
  // Above the top, and for a host that is under none, there is one switch with no name.
  const auto switch_at = [&](std::size_t host, std::size_t level) {
    return level < hosts[host]->switches.size() ? std::string_view(hosts[host]->switches[level]) : std::string_view();
  };
  const std::size_t levels =
      std::ranges::max(hosts, {}, [](auto* host) { return host->switches.size(); })->switches.size();
  for (std::size_t level = 0; level <= levels; ++level) {
    std::map<std::string_view, Leaves> switches;
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      const std::string_view name = switch_at(host, level);
      if (!name.empty() || level == levels) switches[name][switch_at(host, 0)].push_back(host);
    }
    std::optional<Option> best;
    for (const auto& [name, leaves] : switches) {
      std::optional<Option> option = try_fullest_first(leaves, needed, place_on);
      if (option && (!best || option->cost < best->cost)) best = std::move(option);
    }
    if (best) return std::move(best->allocation);
  }
  return std::nullopt;
}

}  // namespace muster
