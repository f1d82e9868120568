#include "cluster/roster.h"

#include <algorithm>
#include <ranges>

#include "base/hostlist.h"
#include "base/text.h"

namespace muster::cluster {
namespace {

void fill_in(HostConfig& host, const Hardware& found) {
  if (host.cpus == Milli{}) host.cpus = found.cpus;
  if (host.memory == Mebibytes{}) host.memory = found.memory;
  if (host.cpus != found.cpus) return;
  host.sockets = found.sockets;
  host.cores = found.cores;
}

// The host stays when its pilot has gone, as the file declares it, so that jobs can be accepted for the next.
void fill_in(HostConfig& host, const Pilot& pilot) {
  if (!host.is_for_pilots() || pilot.state != PilotState::kRunning) return;
  host.cpus = pilot.size.cpus;
  host.memory = pilot.size.memory;
  host.devices.assign(pilot.size.gpus, {.kind = std::string(kGpu), .type = pilot.size.gpu_type});
  if (pilot.ends) host.ends = *pilot.ends - kPilotMargin;
}

// The place of each declared GPU's record, by index: one of its own type if there is one, and otherwise the next.
std::map<std::size_t, std::size_t> match_declared(const HostConfig& host, const HostDevices& found) {
  std::vector<std::size_t> left;
  for (std::size_t place = 0; place < found.records.size(); ++place) {
    if (found.records[place].info.kind == kGpu) left.push_back(place);
  }
  std::map<std::size_t, std::size_t> places;
  for (const bool by_type : {true, false}) {
    for (std::size_t index = 0; index < host.devices.size(); ++index) {
      const auto match = std::ranges::find_if(left, [&](std::size_t place) {
        return !by_type || equals_ignoring_case(found.records[place].info.type, host.devices[index].type);
      });
      if (match != left.end() && places.try_emplace(index, *match).second) left.erase(match);
    }
  }
  return places;
}

// Empty if the host shows no sign of any GPU: declared ones may then be of a vendor that Muster does not know.
std::string why_not_found(const HostDevices& found) {
  for (const VendorProblem& problem : found.problems) {
    if (problem.vendor == Vendor::kNvidia || problem.vendor == Vendor::kAmd) return problem.cause;
  }
  const auto is_gpu = [](const DeviceRecord& record) { return record.info.kind == kGpu; };
  return std::ranges::any_of(found.records, is_gpu) ? "it is declared in muster.toml, but the host has not found it"
                                                    : "";
}

}  // namespace

Config with_members(const Config& declared, const ByName<Member>& members) {
  Config config{.settings = declared.settings, .partitions = declared.partitions, .policy = declared.policy};
  ByName<HostConfig> hosts;
  for (const HostConfig& host : declared.hosts) hosts[host.name] = host;
  for (const auto& [name, member] : members) {
    HostConfig& host = hosts.try_emplace(name, HostConfig{.name = name}).first->second;
    if (member.pilot) {
      fill_in(host, *member.pilot);
    } else if (!member.removed && member.role == Role::kCompute) {
      host.local = false;
      fill_in(host, member.hardware);
    } else if (!host.local && !host.is_for_pilots()) {
      hosts.erase(name);
    }
  }
  std::erase_if(hosts,
                [](const auto& entry) { return entry.second.cpus == Milli{} || entry.second.memory == Mebibytes{}; });

  for (const auto& [name, host] : hosts) config.hosts.push_back(host);
  std::ranges::sort(config.hosts, host_name_less, &HostConfig::name);
  for (PartitionConfig& partition : config.partitions) {
    if (partition.hosts.empty()) {
      for (const HostConfig& host : config.hosts) {
        if (!host.is_for_pilots()) partition.hosts.push_back(host.name);
      }
    }
    std::erase_if(partition.hosts, [&](const std::string& name) { return !hosts.contains(name); });
  }
  return config;
}

void add_found_devices(HostConfig& host, const HostDevices& found) {
  std::map<std::size_t, std::size_t> places = match_declared(host, found);
  for (std::size_t index = 0; index < host.devices.size(); ++index) {
    if (!places.contains(index)) host.devices[index].out_of_service = why_not_found(found);
  }
  for (std::size_t place = 0; place < found.records.size(); ++place) {
    const std::string& kind = found.records[place].info.kind;
    // A site that hands out whole nodes gives a pilot more GPUs than it has asked for.
    const bool is_extra = host.is_for_pilots() && std::ranges::count(places | std::views::values, place) == 0;
    if (kind == kRdma || (kind == kGpu && host.declares_gpus && !is_extra)) continue;
    places[host.devices.size()] = place;
    host.devices.push_back({.kind = kind, .type = is_extra && !host.devices.empty() ? host.devices[0].type : ""});
  }
  for (const auto& [index, place] : places) {
    const DeviceRecord& record = found.records[place];
    Device& device = host.devices[index];
    if (device.type.empty()) device.type = record.info.type;
    device.id = record.info.id;
    device.vendor = record.info.vendor;
    device.driver = record.info.driver;
    device.capability = record.info.capability;
    device.out_of_service = record.out_of_service();
    const std::vector<Distance>& known = record.info.distances;
    if (!known.empty()) device.distances.resize(host.devices.size());
    for (const auto& [other_index, other_place] : places) {
      if (other_place < known.size()) device.distances[other_index] = known[other_place];
    }
  }
}

}  // namespace muster::cluster
