#include "cli/report/host_values.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/report/spelling.h"

namespace muster::cli {
namespace {

using Host = const HostView&;

struct StateName {
  std::string_view compact;
  std::string_view full;
};

// In the order of Occupancy.
constexpr auto kOccupancies =
    std::to_array<StateName>({{"down", "down"}, {"idle", "idle"}, {"alloc", "allocated"}, {"mix", "mixed"}});

bool is_down(Host host) { return host.status.service == Service::kDown; }
bool has_drain_flag(Host host) { return host.status.service == Service::kDrain; }
bool is_draining(Host host) { return has_drain_flag(host) && is_busy(host); }
bool is_drained(Host host) { return has_drain_flag(host) && !is_busy(host); }
bool is_idle(Host host) { return occupancy_of(host) == Occupancy::kIdle; }
bool is_mixed(Host host) { return occupancy_of(host) == Occupancy::kMixed && !has_drain_flag(host); }
bool is_completing(Host host) { return host.completing; }
bool is_silent(Host host) { return !host.responding && !awaits_pilot(host); }
bool is_for_pilots(Host host) { return host.config.is_for_pilots(); }
bool is_reserved(Host host) { return !host.reservation.empty(); }
bool is_in_maintenance(Host host) { return host.maintenance; }
bool is_planned(Host host) { return host.planned; }
bool never(Host) { return false; }

StateName state_name(Host host) {
  if (host.maintenance && is_idle(host) && !has_drain_flag(host)) return {"maint", "maint"};
  if (is_draining(host)) return {"drng", "draining"};
  if (is_drained(host)) return {"drain", "drained"};
  if (host.completing && host.jobs <= 1 && !is_down(host)) return {"comp", "completing"};
  if (is_idle(host) && is_reserved(host)) return {"resv", "reserved"};
  if (is_idle(host) && host.planned) return {"plnd", "planned"};
  return kOccupancies.at(std::to_underlying(occupancy_of(host)));
}

std::string with_suffix(std::string_view name, Host host) {
  if (host.maintenance && name != "maint") return fmt::format("{}$", name);
  if (!host.responding) return fmt::format("{}{}", name, awaits_pilot(host) ? "~" : "*");
  return fmt::format("{}{}", name, host.completing && name.starts_with("alloc") ? "+" : "");
}

struct StateTest {
  std::string_view name;
  bool (*test)(Host);
};

// Any start of a name will do, and the first that fits wins.
constexpr auto kStateTests = std::to_array<StateTest>({
    {"idle", is_idle},
    {"allocated", is_busy},
    {"mixed", is_mixed},
    {"down", is_down},
    {"drain", has_drain_flag},
    {"drained", is_drained},
    {"draining", is_draining},
    {"drng", is_draining},
    {"completing", is_completing},
    {"no_respond", is_silent},
    {"cloud", is_for_pilots},
    {"fail", never},
    {"future", never},
    {"futr", never},
    {"maint", is_in_maintenance},
    {"npc", never},
    {"perfctrs", never},
    {"planned", is_planned},
    {"plnd", is_planned},
    {"power_down", never},
    {"powered_down", awaits_pilot},
    {"powering_down", never},
    {"powering_up", never},
    {"reboot_issued", never},
    {"reboot_requested", never},
    {"reserved", is_reserved},
    {"resv", is_reserved},
    {"unknown", never},
});

bool is_in_use(Host host, std::size_t device) {
  return device < host.devices_used.size() && host.devices_used[device].value > 0;
}

// A GPU that is given whole counts with all its shards.
std::int64_t shards_in_use(Host host) {
  const Milli each{kWhole.value / host.config.shards_per_gpu};
  std::int64_t shards = 0;
  for (std::size_t i = 0; i < host.devices_used.size(); ++i)
    shards += host.config.devices.at(i).kind == kGpu ? host.devices_used[i] / each : 0;
  return shards;
}

std::string list_devices(Host host, bool only_used) {
  std::vector<ListedDevice> devices;
  for (std::uint32_t index = 0; const Device& device : host.config.devices) {
    devices.push_back({device.kind, device.type, index, !only_used || is_in_use(host, index)});
    ++index;
  }
  std::string text = format_devices(devices, only_used);
  if (const std::int64_t per_gpu = host.config.shards_per_gpu; per_gpu > 0 && capacity_of(host).gpus > 0) {
    text += fmt::format(",{}:{}", kShard, only_used ? shards_in_use(host) : per_gpu * capacity_of(host).gpus);
  }
  return or_null(text);
}

}  // namespace

Occupancy occupancy_of(const HostView& host) {
  if (is_down(host)) return Occupancy::kDown;
  if (!is_busy(host)) return Occupancy::kIdle;
  return host.cpus_used >= host.config.cpus ? Occupancy::kAllocated : Occupancy::kMixed;
}

bool awaits_pilot(const HostView& host) { return !host.responding && host.config.ends == TimePoint{}; }

bool is_busy(const HostView& host) { return !is_down(host) && (host.cpus_used.value > 0 || host.completing); }

std::string compact_state(const HostView& host) { return with_suffix(state_name(host).compact, host); }
std::string long_state(const HostView& host) { return with_suffix(state_name(host).full, host); }

std::string complete_state(const HostView& host) {
  return fmt::format("{}{}{}{}{}{}{}{}", to_upper(kOccupancies.at(std::to_underlying(occupancy_of(host))).full),
                     host.completing ? "+COMPLETING" : "", has_drain_flag(host) ? "+DRAIN" : "",
                     host.maintenance ? "+MAINTENANCE" : "", is_reserved(host) ? "+RESERVED" : "",
                     awaits_pilot(host) ? "+POWERED_DOWN" : "", is_silent(host) ? "+NOT_RESPONDING" : "",
                     host.planned ? "+PLANNED" : "");
}

std::int64_t state_rank(const HostView& host) {
  return (host.planned ? 256 : 0) + (host.maintenance ? 128 : 0) + (host.responding ? 0 : 64) +
         (host.completing ? 32 : 0) + (has_drain_flag(host) ? 16 : 0) + (is_reserved(host) ? 8 : 0) +
         std::to_underlying(occupancy_of(host));
}

Result<StateFilter> StateFilter::parse(std::string_view text) {
  StateFilter filter;
  filter.needs_all_ = text.contains('&');
  if (equals_ignoring_case(text, "all")) return filter;
  for (const std::string_view word : split(text, filter.needs_all_ ? '&' : ',')) {
    const std::string name = to_lower(trim(word));
    if (name.empty()) continue;
    const auto* const known =
        std::ranges::find_if(kStateTests, [&](const StateTest& state) { return state.name.starts_with(name); });
    if (known == kStateTests.end()) {
      return fail(
          Errc::kBadValue, fmt::format("Bad state string: \"{}\"", word),
          "use idle, mixed, allocated, completing, drain, drained, draining, down, maint, resv, planned or no_respond");
    }
    filter.tests_.push_back(known->test);
  }
  return filter;
}

bool StateFilter::admits(const HostView& host) const {
  const auto holds = [&](auto test) { return test(host); };
  return needs_all_ || tests_.empty() ? std::ranges::all_of(tests_, holds) : std::ranges::any_of(tests_, holds);
}

std::string features_text(const HostView& host) { return or_null(join(host.config.features, ",")); }
std::string gres_text(const HostView& host) { return list_devices(host, false); }
std::string gres_used_text(const HostView& host) { return list_devices(host, true); }
std::string gres_drain_text(const HostView& host) {
  std::vector<ListedDevice> devices;
  for (std::uint32_t index = 0; const Device& device : host.config.devices) {
    if (!device.out_of_service.empty()) devices.push_back({.kind = device.kind, .type = device.type, .index = index});
    ++index;
  }
  return or_else(format_devices(devices, true), "N/A");
}

std::string version_text(const HostView& host) { return std::string(host.responding ? kSlurmVersion : "N/A"); }

Totals capacity_of(const HostView& host) {
  const auto gpus = std::ranges::count(host.config.devices, kGpu, &Device::kind);
  return {.cpus = host.config.cpus, .memory = host.config.memory, .gpus = static_cast<std::uint32_t>(gpus)};
}

Totals use_of(const HostView& host) {
  Totals used{.cpus = host.cpus_used, .memory = host.memory_used};
  for (std::size_t i = 0; i < host.config.devices.size(); ++i) {
    if (host.config.devices[i].kind == kGpu && is_in_use(host, i)) ++used.gpus;
  }
  return used;
}

const HostView* find_host(const ClusterView& cluster, std::string_view name) {
  const auto name_of_host = [](Host host) -> std::string_view { return host.config.name; };
  const auto found = std::ranges::lower_bound(cluster.hosts, name, host_name_less, name_of_host);
  return found != cluster.hosts.end() && found->config.name == name ? &*found : nullptr;
}

std::string list_hosts(const ClusterView& cluster) {
  std::vector<std::string> names;
  names.reserve(cluster.hosts.size());
  for (const HostView& host : cluster.hosts) names.push_back(host.config.name);
  return compress_hostlist(names);
}

std::string_view name_of(PartitionState state) {
  switch (state) {
    case PartitionState::kUp: return "UP";
    case PartitionState::kDown: return "DOWN";
    case PartitionState::kDrain: return "DRAIN";
    case PartitionState::kInactive: return "INACTIVE";
  }
  return "UNKNOWN";
}

std::string_view preempt_mode(const PartitionView& partition) {
  if (!partition.preemptible) return "OFF";
  return partition.config.policy.preemption == Preemption::kCancel ? "CANCEL" : "REQUEUE";
}

Topology topology_of(const HostView& host) {
  const std::int64_t cpus = count_of(host.config.cpus);
  const std::int64_t sockets = host.config.sockets;
  const std::int64_t cores = host.config.cores;
  const bool even = sockets > 0 && cores > 0 && cores % sockets == 0 && cpus % cores == 0;
  if (!even) return {.sockets = 1, .cores_per_socket = cpus, .threads_per_core = 1};
  return {.sockets = sockets, .cores_per_socket = cores / sockets, .threads_per_core = cpus / cores};
}

}  // namespace muster::cli
