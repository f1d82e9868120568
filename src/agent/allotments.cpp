#include "agent/allotments.h"

#include <algorithm>

#include "agent/device_guard.h"
#include "base/index_set.h"
#include "base/log.h"
#include "base/text.h"
#include "devices/devices.h"
#include "launch/cgroup.h"
#include "launch/cpu_binding.h"

namespace muster::agent {
namespace {

bool is_active_port(const DeviceInfo& device) { return device.kind == kRdma && device.health == Health::kWell; }

Distance distance_to(const DeviceInfo& device, const DeviceInfo& other, std::size_t place) {
  if (place < device.distances.size() && device.distances[place] != Distance::kUnknown) return device.distances[place];
  return device.numa_node && device.numa_node == other.numa_node ? Distance::kNumaNode : Distance::kFar;
}

std::vector<std::string> ports_nearest(const DeviceInfo& device, std::span<const DeviceInfo> all) {
  std::map<Distance, std::vector<std::string>> ports;
  for (std::size_t place = 0; place < all.size(); ++place) {
    if (is_active_port(all[place])) ports[distance_to(device, all[place], place)].push_back(all[place].id);
  }
  return ports.empty() ? std::vector<std::string>() : std::move(ports.begin()->second);
}

Result<launch::Allotment> resolve(const HostShare& share, std::span<const DeviceInfo> all) {
  for (const DeviceShare& wanted : share.devices) {
    if (wanted.id.empty() || std::ranges::count(all, wanted.id, &DeviceInfo::id) > 0) continue;
    return fail(Errc::kNotFound,
                fmt::format("its {} {} is missing from {}", wanted.kind, printable(wanted.id), share.host));
  }
  launch::Allotment allotment;
  for (const DeviceInfo& device : all) {
    if (is_active_port(device)) allotment.ports.push_back(device);
    const auto held = std::ranges::find(share.devices, device.id, &DeviceShare::id);
    if (held == share.devices.end()) continue;
    allotment.devices.push_back({.index = held->index, .info = device, .near_ports = ports_nearest(device, all)});
  }
  return allotment;
}

}  // namespace

Result<Allotments::Grant> Allotments::grant(const Launch& order, const std::string& host) {
  const HostShare* share = share_on(order.job.allocation, host);
  if (share == nullptr) return fail(Errc::kNotFound, fmt::format("it has no share of {}", host));
  Grant grant;
  MUSTER_ASSIGN(grant.allotment, resolve(*share, devices_->devices));
  if (order.setup.confinement == Confinement::kOff) return grant;

  const bool required = order.setup.confinement == Confinement::kRequired || has_confined_;
  Result<launch::Controllers> controllers = ready_controllers(required);
  if (!controllers) {
    if (required) {
      grant.allotment.refusal = describe(controllers.error());
    } else if (!std::exchange(said_unconfined_, true)) {
      log("{}: jobs run unconfined: {}", host, describe(controllers.error()));
    }
    return grant;
  }
  has_confined_ = true;
  grant.controllers = *std::move(controllers);

  const DeviceGuard guard(devices::chosen_sysroot(), devices_->devices);
  std::vector<launch::DeviceRange> denied = guard.accelerators();
  for (launch::HeldDevice& device : grant.allotment.devices) {
    device.nodes = guard.numbers_of(device.info.nodes);
    denied = launch::without(std::move(denied), device.nodes);
  }
  Cpus cpus = choose_for(*share, grant.allotment);
  grant.allotment.limits = launch::Limits{.cpus = IndexSet(cpus).ranges(),
                                          .memory = share->memory,
                                          .processes = order.setup.max_processes,
                                          .denied = std::move(denied)};
  holdings_[order.job.key()] = {.cpus = std::move(cpus)};
  return grant;
}

Result<launch::Controllers> Allotments::ready_controllers(bool look_again) {
  if (!controllers_ || (look_again && !*controllers_)) {
    controllers_ = launch::find_controllers();
    cgroup_ = launch::own_cgroup();
  }
  if (*controllers_) {
    if (const Result<> enabled = launch::enable_controllers(**controllers_, cgroup_); !enabled) {
      controllers_ = std::unexpected(enabled.error());
    }
  }
  return *controllers_;
}

Cpus Allotments::choose_for(const HostShare& share, const launch::Allotment& allotment) {
  if (Cpus usable = usable_cpus(); usable != usable_) {
    usable_ = std::move(usable);
    cores_ = cores_of(usable_);
  }
  CpuRequest request{.count = static_cast<std::size_t>(count_of(share.cpus))};
  for (const launch::HeldDevice& device : allotment.devices)
    request.near.push_back(launch::cpus_listed(device.info.cpus));
  for (const auto& [attempt, holding] : holdings_) {
    // A suspended job lends its CPUs, but comes back to them: they go after free ones and before busy ones.
    for (int weight = holding.suspended ? 1 : 2; weight > 0; --weight)
      request.taken.insert(request.taken.end(), holding.cpus.begin(), holding.cpus.end());
  }
  return choose_cpus(cores_, request);
}

void Allotments::restore(AttemptKey attempt, const launch::Allotment& allotment) {
  if (!allotment.limits) return;
  holdings_[attempt] = {.cpus = launch::cpus_listed(allotment.limits->cpus)};
  // Its supervisor restores any limits that a restart has lifted, and needs the controllers for that.
  if (const auto ready = ready_controllers(false); !ready) {
    log("job {} may have lost its limits: {}", attempt.job, describe(ready.error()));
  }
}

void Allotments::set_suspended(AttemptKey attempt, bool suspended) {
  if (const auto found = holdings_.find(attempt); found != holdings_.end()) found->second.suspended = suspended;
}

}  // namespace muster::agent
