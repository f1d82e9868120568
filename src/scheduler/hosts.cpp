#include "scheduler/hosts.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/hostlist.h"
#include "base/text.h"

namespace muster {

Room Room::all_of(const HostConfig& host) {
  return {.cpus = host.cpus, .memory = host.memory, .devices = std::vector(host.devices.size(), kWhole)};
}

void Room::add(const HostShare& share, int sign) {
  cpus += share.cpus * sign;
  memory += share.memory * sign;
  for (const DeviceShare& device : share.devices) {
    // A job may have started before the device left the configuration.
    if (device.index < devices.size()) devices[device.index] += device.amount * sign;
  }
}

void Room::keep_within(const Room& other) {
  cpus = std::min(cpus, other.cpus);
  memory = std::min(memory, other.memory);
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i] = std::min(devices[i], other.devices[i]);
}

bool Room::has(const HostShare& share) const {
  const auto has_device = [&](const DeviceShare& d) {
    return d.index < devices.size() && devices[d.index] >= d.amount;
  };
  return share.cpus <= cpus && share.memory <= memory && std::ranges::all_of(share.devices, has_device);
}

Inventory::Inventory(const Config& config) : settings_(config.settings), policy_(config.policy) {
  for (const HostConfig& host : config.hosts) {
    indices_.emplace(host.name, hosts_.size());
    most_host_cpus_ = std::max(most_host_cpus_, host.cpus);
    all_cpus_ += host.cpus;
    all_gpus_ += std::ranges::count(host.devices, kGpu, &Device::kind);
    Room usable = Room::all_of(host);
    for (std::size_t i = 0; i < host.devices.size(); ++i) {
      if (!host.devices[i].out_of_service.empty()) usable.devices[i] = {};
    }
    hosts_.push_back({.config = host,
                      .status = {.name = host.name},
                      .whole = Room::all_of(host),
                      .in_service = usable,
                      .free = usable});
  }
  for (const PartitionConfig& declared : config.partitions) {
    Partition& partition = partitions_.emplace_back(Partition{.config = declared});
    partition.host_set = HostSet(hosts_.size());
    for (const std::string& name : declared.hosts) partition.host_set.set(indices_.at(name));
    partition.hosts = partition.host_set.list();
    for (const HostIndex index : partition.hosts)
      hosts_[index].top_tier = std::max(hosts_[index].top_tier, declared.policy.tier);
    has_tiers_ = has_tiers_ || declared.policy.tier != config.partitions.front().policy.tier;
  }
  for (const LeafSwitch& leaf : policy_.switches) {
    for (const std::string& name : leaf.hosts) {
      if (Host* host = find_host(name)) host->config.switches = leaf.path;
    }
  }
  for (const Reservation& reservation : policy_.reservations) {
    HostSet hosts(hosts_.size(), reservation.hosts.empty());
    for (const std::string& name : reservation.hosts) {
      if (const auto index = index_of(name)) hosts.set(*index);
    }
    reservations_.push_back({.config = reservation, .hosts = std::move(hosts)});
  }
  sort_into_builds();
}

void Inventory::sort_into_builds() {
  std::map<std::pair<Mebibytes, std::string>, std::uint32_t> known;
  for (HostIndex index = 0; index < hosts_.size(); ++index) {
    const auto [entry, added] = known.try_emplace({hosts_[index].config.memory, outline_of(index)}, known.size());
    builds_.push_back(entry->second);
    if (added) first_of_each_build_.push_back(index);
  }
}

std::string Inventory::outline_of(HostIndex index) const {
  const HostConfig& host = hosts_[index].config;
  std::string outline = fmt::format("{} {} {} ", host.cpus.value, host.shards_per_gpu, join(host.features, "&"));
  for (const Partition& partition : partitions_) outline += partition.host_set[index] ? '1' : '0';
  for (const Device& device : host.devices) {
    outline.append("\n").append(device.kind).append(":").append(device.type);
    outline += device.out_of_service.empty() ? " " : " out ";
    for (const Distance distance : device.distances) outline += static_cast<char>('0' + std::to_underlying(distance));
  }
  return outline;
}

double Inventory::part_of_all(const Totals& totals) const {
  const auto part = [](std::int64_t some, std::int64_t all) {
    return all > 0 ? static_cast<double>(some) / static_cast<double>(all) : 0;
  };
  return std::max(part(totals.cpus.value, all_cpus_.value), part(totals.gpus, all_gpus_));
}

const ReservedHosts* Inventory::find_reservation(std::string_view name) const {
  const auto found = std::ranges::find_if(reservations_, [&](const ReservedHosts& r) { return r.config.name == name; });
  return found == reservations_.end() ? nullptr : &*found;
}

void Inventory::vacate() {
  for (Host& host : hosts_) {
    host.free = host.in_service;
    host.jobs.clear();
  }
}

std::optional<HostIndex> Inventory::index_of(std::string_view host) const {
  const auto found = indices_.find(host);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

const Host* Inventory::find_host(std::string_view name) const {
  const auto index = index_of(name);
  return index ? &hosts_[*index] : nullptr;
}

Host* Inventory::find_host(std::string_view name) { return const_cast<Host*>(std::as_const(*this).find_host(name)); }

const Partition* Inventory::find_partition(std::string_view name) const {
  const auto found = std::ranges::find_if(partitions_, [&](const Partition& p) { return p.config.name == name; });
  return found == partitions_.end() ? nullptr : &*found;
}

Partition* Inventory::find_partition(std::string_view name) {
  return const_cast<Partition*>(std::as_const(*this).find_partition(name));
}

Result<std::vector<HostIndex>> Inventory::resolve(std::string_view hostlist_text) const {
  constexpr std::string_view kPhrase = "Invalid node name specified";
  const auto names = expand_hostlist(hostlist_text);
  if (!names) return fail_within(kPhrase, names.error());
  std::set<HostIndex> found;
  for (const std::string& name : *names) {
    const auto index = index_of(name);
    if (!index) {
      return fail(Errc::kBadValue, fmt::format("{}: there is no host {}", kPhrase, in_quotes(name)),
                  fmt::format("the hosts are {}", hostlist(everyone())));
    }
    found.insert(*index);
  }
  return std::vector(found.begin(), found.end());
}

std::vector<HostIndex> Inventory::everyone() const {
  std::vector<HostIndex> all(hosts_.size());
  for (HostIndex index = 0; index < all.size(); ++index) all[index] = index;
  return all;
}

std::string Inventory::hostlist(std::span<const HostIndex> indices) const {
  std::vector<std::string> names;
  for (const HostIndex index : indices) names.push_back(hosts_[index].config.name);
  return compress_hostlist(names);
}

}  // namespace muster
