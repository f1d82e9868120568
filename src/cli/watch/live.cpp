#include "cli/watch/live.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "base/system.h"
#include "cli/admin/host_entries.h"
#include "cli/report/host_values.h"

namespace muster::cli {
namespace {

DeviceReading reading_of(const LiveHost& host, const std::string& id) {
  if (!host.sample || id.empty()) return {};
  const auto reading = std::ranges::find(host.sample->devices, id, &DeviceReading::id);
  return reading == host.sample->devices.end() ? DeviceReading{} : *reading;
}

LiveDevice scheduled_device(const LiveHost& host, std::uint32_t index) {
  const HostView& view = host.host;
  const Device& listed = view.config.devices[index];
  LiveDevice device{.index = index, .reading = reading_of(host, listed.id), .reason = listed.out_of_service};
  for (const DeviceRecord& record : host.found.records) {
    if (record.info.id == listed.id) device.info = record.info;
  }
  device.info.kind = listed.kind;
  device.info.type = listed.type;
  if (listed.kind == kGpu) device.shards = view.config.shards_per_gpu;

  std::uint32_t held_shards = 0;
  for (const Tenant& tenant : host.tenants) {
    const auto share = std::ranges::find_if(tenant.share.devices, [&](const DeviceShare& held) {
      return held.id.empty() ? held.index == index : held.id == listed.id;
    });
    if (share == tenant.share.devices.end()) continue;
    device.holders.push_back(&tenant);
    held_shards += share->shards == 0 ? device.shards : share->shards;
  }
  const bool open = view.responding && view.status.service == Service::kUp && !view.maintenance;
  if (open && device.reason.empty()) device.free_shards = device.shards - std::min(held_shards, device.shards);
  if (!device.reason.empty()) {
    device.state = DeviceState::kOutOfService;
  } else if (!device.holders.empty()) {
    device.state = device.free_shards > 0 ? DeviceState::kShared : DeviceState::kHeld;
  } else if (!open) {
    device.state = DeviceState::kUnavailable;
  }
  return device;
}

void count_holdings(Inventory& inventory, const LivePage& page) {
  std::set<AttemptKey> counted;
  for (const LiveHost& host : page.hosts) {
    for (const Tenant& tenant : host.tenants) {
      for (const DeviceShare& share : tenant.share.devices) {
        Holding& holding = inventory.users[user_name(tenant.uid)];
        holding.devices.add(share);
        holding.types[gres_name(share.shards > 0 ? kShard : share.kind, share.type)] += std::max(share.shards, 1U);
        if (counted.insert(tenant.attempt).second) ++holding.jobs;
      }
    }
  }
}

}  // namespace

bool gather(LivePage& all, LivePage page, GetLive& query) {
  const bool more = page.more && !page.hosts.empty();
  query.after = more ? page.hosts.back().host.config.name : "";
  std::ranges::move(page.hosts, std::back_inserter(all.hosts));
  all.now = page.now;
  return more;
}

Result<LivePage> fetch_live(wire::Client& client, GetLive query) {
  for (LivePage all;;) {
    MUSTER_ASSIGN(LivePage page, client.call(query));
    if (!gather(all, std::move(page), query)) return all;
  }
}

Result<LivePage> fetch_fresh(wire::Client& client, GetLive query) {
  constexpr Milliseconds kFresh{1500};
  constexpr Seconds kPatience{3};
  query.with_samples = true;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (Milliseconds pause{50};; pause *= 2) {
    MUSTER_ASSIGN(LivePage page, fetch_live(client, query));
    const bool fresh = std::ranges::all_of(page.hosts, [&](const LiveHost& host) {
      return !host.host.responding || (host.sample && page.now - host.sample->time <= kFresh);
    });
    if (fresh || std::chrono::steady_clock::now() + pause > deadline) return page;
    std::this_thread::sleep_for(pause);
  }
}

std::string_view name_of(DeviceState state) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"free", "shared", "held", "out of service", "unavailable", "unscheduled"});
  return kNames.at(std::to_underlying(state));
}

std::vector<LiveDevice> devices_of(const LiveHost& host) {
  const std::vector<Device>& listed = host.host.config.devices;
  std::vector<LiveDevice> devices;
  devices.reserve(listed.size());
  for (std::uint32_t index = 0; index < listed.size(); ++index) devices.push_back(scheduled_device(host, index));
  for (const DeviceRecord& record : host.found.records) {
    if (std::ranges::count(listed, record.info.id, &Device::id) > 0) continue;
    const std::string& reason = record.out_of_service();
    devices.push_back({.info = record.info,
                       .reading = reading_of(host, record.info.id),
                       .state = reason.empty() ? DeviceState::kUnscheduled : DeviceState::kOutOfService,
                       .reason = reason});
  }
  return devices;
}

std::string_view state_of(const LiveHost& host) {
  return awaits_pilot(host.host) ? "no pilot" : state_word(host.host.status.service, host.host.responding);
}

std::string state_in_words(const LiveHost& host) {
  const HostView& view = host.host;
  if (view.reservation.empty()) return std::string(state_of(host));
  return fmt::format("{}, {} ({})", state_of(host), view.maintenance ? "in maintenance" : "reserved", view.reservation);
}

std::string job_of(const DeviceProcess& process, const LiveHost& host) {
  if (!process.attempt) return {};
  const auto tenant = std::ranges::find(host.tenants, *process.attempt, &Tenant::attempt);
  const std::string job = tenant == host.tenants.end() ? fmt::format("{}", process.attempt->job) : tenant->display_id;
  return process.step ? fmt::format("{}.{}", job, step_name(*process.step)) : job;
}

TenantLoad load_of(const Tenant& tenant, const LiveHost& host) {
  TenantLoad load;
  if (!host.sample) return load;
  std::uint64_t kibibytes = 0;
  for (const StepReading& step : host.sample->steps) {
    if (step.attempt != tenant.attempt) continue;
    if (step.cpu_load) load.cpus = load.cpus.value_or(Milli{}) + *step.cpu_load;
    load.processes = load.processes.value_or(0) + step.processes;
    kibibytes += step.memory_kib;
  }
  if (load.processes) load.memory = Mebibytes{static_cast<std::int64_t>((kibibytes + 1023) / 1024)};
  return load;
}

bool refers_to(const JobRef& ref, const Tenant& tenant) {
  if (ref.tasks.empty() && ref.id == tenant.attempt.job) return true;
  const Result<JobRef> own = parse_job_ref(tenant.display_id);
  return own && own->id == ref.id && (ref.tasks.empty() || !ref.tasks.intersection(own->tasks).empty());
}

void Stock::add(const LiveDevice& device) {
  ++total;
  if (device.state == DeviceState::kFree) ++free;
  if (device.state == DeviceState::kHeld || device.state == DeviceState::kShared) ++held;
  if (device.state == DeviceState::kOutOfService) ++out_of_service;
  if (device.state == DeviceState::kUnavailable) ++unavailable;
  shards += device.shards;
  free_shards += device.free_shards;
}

Inventory take_inventory(const LivePage& page) {
  Inventory inventory;
  for (const LiveHost& host : page.hosts) {
    HostStock stock{.host = &host};
    for (LiveDevice& device : devices_of(host)) {
      if (!device.index) continue;
      const std::string type = gres_name(device.info.kind, device.info.type);
      Stock& here = stock.types[type];
      Stock& everywhere = inventory.types[type];
      here.add(device);
      everywhere.add(device);
      everywhere.most_free_on_a_host = std::max(everywhere.most_free_on_a_host, here.free);
      if (device.state == DeviceState::kOutOfService) stock.out_of_service.push_back(std::move(device));
    }
    if (!stock.types.empty() || !host.found.problems.empty()) inventory.hosts.push_back(std::move(stock));
  }
  count_holdings(inventory, page);
  return inventory;
}

}  // namespace muster::cli
