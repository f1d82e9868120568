#include "model/switch_file.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "base/hostlist.h"

namespace muster {
namespace {

constexpr auto kSwitchKeys = std::to_array<std::string_view>({"name", "hosts", "under"});
constexpr std::size_t kMostSwitchLevels = 8;

}  // namespace

Result<> read_switches(std::span<const ConfigEntry> tables, Config& config) {
  std::map<std::string, std::string> switch_of_host;
  for (const ConfigEntry& table : tables) {
    MUSTER_TRY(table.expect_keys(kSwitchKeys));
    MUSTER_TRY(table.require("name", R"("rack1")"));
    MUSTER_TRY(table.require("hosts", R"("n[1-8]")"));
    LeafSwitch leaf;
    MUSTER_TRY(table.read("under", &ConfigEntry::as_names, leaf.path));
    MUSTER_ASSIGN(const std::string name, table.place_of("name").as_name());
    leaf.path.insert(leaf.path.begin(), name);
    MUSTER_TRY(table.read("hosts", &ConfigEntry::as_hostlist, leaf.hosts));
    if (leaf.path.size() > kMostSwitchLevels)
      return table.place_of("under").mistake(fmt::format("there may be {} levels", kMostSwitchLevels),
                                             "leave out the top ones");
    for (const std::string& host : leaf.hosts) {
      if (!config.network && !std::ranges::binary_search(config.hosts, host, host_name_less, &HostConfig::name))
        return table.place_of("hosts").mistake("there is no host " + host,
                                               "declare it under [[hosts]], or take it out");
      const std::string& first = switch_of_host.try_emplace(host, name).first->second;
      if (first == name) continue;
      return table.place_of("hosts").mistake(fmt::format("{} is under the switch {} already", host, first),
                                             "list each host under the switch that carries its jobs' traffic");
    }
    config.policy.switches.push_back(std::move(leaf));
  }
  return {};
}

}  // namespace muster
