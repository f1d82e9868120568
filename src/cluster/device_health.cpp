#include "cluster/device_health.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/hosts.h"
#include "cluster/lifecycle.h"
#include "cluster/spec_check.h"
#include "model/config_entry.h"

namespace muster::cluster {
namespace {

constexpr std::size_t kMostDevices = 256;
constexpr std::size_t kMostProblems = 8;

const std::string& id_of(const DeviceRecord& record) { return record.info.id; }

// It comes from another machine, and goes into listings of the whole cluster. Nodes and variables are of use only
// there.
std::vector<DeviceInfo> within_bounds(std::vector<DeviceInfo> devices) {
  devices.resize(std::min(devices.size(), kMostDevices));
  for (DeviceInfo& info : devices) {
    for (std::string* text : {&info.id, &info.model, &info.serial, &info.pci_address, &info.driver, &info.cpus,
                              &info.selector, &info.parent, &info.fault, &info.capability}) {
      text->resize(std::min(text->size(), limits::kLabelBytes));
    }
    if (!is_name(info.type)) info.type.clear();
    if (!is_name(info.kind) || info.kind == kShard) info.id.clear();
    info.nodes = info.shared_nodes = info.environment = {};
    info.distances.resize(std::min(info.distances.size(), devices.size()));
    if (info.health != Health::kWell && info.fault.empty()) info.fault = "its host gives no reason";
  }
  return devices;
}

void set_health(DeviceInfo& info, Health health, std::string fault, std::optional<TimePoint> time = {}) {
  info.health = health;
  info.fault = std::move(fault);
  info.fault_time = time;
}

// A fault that was an event goes before any later finding, since the device looks well again without being so.
void update(DeviceRecord& record, DeviceInfo now) {
  if (now.fault_time && record.cleared && *now.fault_time <= *record.cleared) set_health(now, Health::kWell, "");
  if (record.info.fault_time && !now.fault_time)
    set_health(now, record.info.health, record.info.fault, record.info.fault_time);
  record.info = std::move(now);
  record.missing = false;
}

// The vendors' problems that may hide a device. One of a single card does not, if another of that vendor's answers.
std::vector<VendorProblem> hiding_problems(std::vector<VendorProblem> problems, const std::vector<DeviceInfo>& found) {
  std::erase_if(problems, [&](const VendorProblem& problem) {
    const auto answers = [&](const DeviceInfo& info) {
      return info.vendor == problem.vendor && info.health == Health::kWell;
    };
    return problem.vendor != Vendor::kNone && std::ranges::any_of(found, answers);
  });
  return problems;
}

const VendorProblem* problem_with(const DeviceInfo& info, const std::vector<VendorProblem>& problems) {
  const auto found = std::ranges::find_if(problems, [&](const VendorProblem& problem) {
    return problem.vendor == Vendor::kNone || problem.vendor == info.vendor;
  });
  return found == problems.end() ? nullptr : &*found;
}

void mark_missing(DeviceRecord& record, const std::vector<VendorProblem>& problems) {
  record.missing = true;
  if (record.info.fault_time) return;
  if (const VendorProblem* problem = problem_with(record.info, problems)) {
    set_health(record.info, Health::kUnknown, problem->cause);
  } else {
    set_health(record.info, Health::kFailed, "it has vanished");
  }
}

bool share_a_slot(const DeviceInfo& a, const DeviceInfo& b) {
  return !a.pci_address.empty() && a.pci_address == b.pci_address;
}

// A new device takes the place of a missing one in its slot, as after a repair. While the driver cannot be asked, it
// is more likely the same one, seen less well.
void add_new(HostDevices& known, const DeviceInfo& info, const std::vector<VendorProblem>& problems) {
  const auto former = std::ranges::find_if(
      known.records, [&](const DeviceRecord& record) { return record.missing && share_a_slot(record.info, info); });
  if (former == known.records.end()) {
    if (known.records.size() < kMostDevices) known.records.push_back({.info = info});
  } else if (problem_with(former->info, problems) == nullptr) {
    *former = {.info = info};
  }
}

// From places in the host's list to places among the records.
void renumber_distances(std::vector<DeviceRecord>& records, const std::vector<DeviceInfo>& found) {
  std::vector<std::size_t> places;
  places.reserve(records.size());
  for (const DeviceRecord& record : records)
    places.push_back(std::ranges::find(found, record.info.id, &DeviceInfo::id) - found.begin());
  for (DeviceRecord& record : records) {
    const std::vector<Distance> given = std::exchange(record.info.distances, {});
    if (record.missing || given.empty()) continue;
    for (const std::size_t place : places)
      record.info.distances.push_back(place < given.size() ? given[place] : Distance::kUnknown);
  }
}

void take_in(HostDevices& known, const std::vector<DeviceInfo>& found) {
  const std::vector<VendorProblem> problems = hiding_problems(known.problems, found);
  for (DeviceRecord& record : known.records) {
    const auto same = std::ranges::find(found, record.info.id, &DeviceInfo::id);
    same != found.end() ? update(record, *same) : mark_missing(record, problems);
  }
  for (const DeviceInfo& info : found) {
    if (!info.id.empty() && std::ranges::count(known.records, info.id, id_of) == 0) add_new(known, info, problems);
  }
  // The rest of a card that has been sliced anew.
  std::erase_if(known.records, [&](const DeviceRecord& record) {
    const auto in_its_slot = [&](const DeviceInfo& info) { return share_a_slot(record.info, info); };
    return record.missing && problem_with(record.info, problems) == nullptr && std::ranges::any_of(found, in_its_slot);
  });
  renumber_distances(known.records, found);
}

void move_jobs_off_failed_devices(Core& core, const HostDevices& known) {
  for (const JobId id : std::set(core.inventory().find_host(known.host)->jobs)) {
    const Job& job = core.job(id);
    // A rank's death can reach the script on another host, and end it, before this host has told the cause.
    const bool may_have_died_of_it = job.state == JobState::kCompleting && job.outcome == JobState::kFailed;
    if ((!is_active(job.state) && !may_have_died_of_it) || !asks_for_devices(job)) continue;
    for (const DeviceShare& device : share_on(job.allocation, known.host)->devices) {
      const auto record = std::ranges::find(known.records, device.id, id_of);
      const bool gone = record == known.records.end();
      if (device.id.empty() || (!gone && record->info.health != Health::kFailed)) continue;
      fail_for_device(core, id,
                      fmt::format("{}: {} {} has failed: {}", known.host, to_upper(device.kind), device.index,
                                  gone ? "it has vanished" : record->info.fault));
      break;
    }
  }
}

// Its libraries may carry on over another port, so the job is only told.
void tell_jobs_of_failed_ports(Core& core, const HostDevices& before, const HostDevices& known) {
  for (const DeviceRecord& record : known.records) {
    const auto earlier = std::ranges::find(before.records, record.info.id, id_of);
    if (record.info.kind != kRdma || record.info.health != Health::kFailed || earlier == before.records.end() ||
        earlier->info.health != Health::kWell)
      continue;
    const std::string text =
        fmt::format("the RDMA port {} of {} has failed: {}", record.info.selector, known.host, record.info.fault);
    for (const JobId id : core.inventory().find_host(known.host)->jobs) {
      const Job& job = core.job(id);
      if (is_active(job.state)) core.send(job.allocation.front().host, Notify{.attempt = job.key(), .text = text});
    }
  }
}

Result<std::size_t> find_record(const Core& core, const SetDeviceService& request) {
  const Host* host = core.inventory().find_host(request.host);
  if (host == nullptr)
    return fail(Errc::kNotFound, "there is no host " + in_quotes(request.host), "`muster hosts` lists them");
  const auto index = parse_unsigned(request.device);
  const std::string& id =
      index && *index < host->config.devices.size() ? host->config.devices[*index].id : request.device;
  if (const HostDevices* known = core.devices_of(request.host)) {
    const auto record = std::ranges::find(known->records, id, id_of);
    if (record != known->records.end()) return record - known->records.begin();
  }
  return fail(Errc::kNotFound, fmt::format("{} has found no device {}", request.host, in_quotes(request.device)),
              fmt::format("`muster top {}` lists its devices; one that is only declared is taken out in muster.toml",
                          request.host));
}

Result<> resume(DeviceRecord& record) {
  if (record.drain_reason.empty() && !record.info.fault_time) {
    if (record.info.fault.empty()) return wrong_state("the device is in service already", "see `muster gpus`");
    return wrong_state("the fault is still there: " + record.info.fault,
                       "the device returns by itself once that is mended");
  }
  record.drain_reason.clear();
  if (!record.info.fault_time) return {};
  record.cleared = record.info.fault_time;
  set_health(record.info, Health::kUnknown, "its host is yet to read it again");  // The event may have hidden a fault.
  return {};
}

void forget(HostDevices& known, std::size_t place) {
  const auto offset = static_cast<std::ptrdiff_t>(place);
  known.records.erase(known.records.begin() + offset);
  for (DeviceRecord& record : known.records) {
    std::vector<Distance>& distances = record.info.distances;
    if (place < distances.size()) distances.erase(distances.begin() + offset);
  }
}

}  // namespace

void devices_found(Core& core, const std::string& host, const DevicesFound& found) {
  HostDevices known = core.devices_of(host) != nullptr ? *core.devices_of(host) : HostDevices{.host = host};
  const std::string instance = instance_of(core.inventory().find_host(host)->status);
  if (std::exchange(known.instance, instance) != instance) {
    for (DeviceRecord& record : known.records) record.info.fault_time.reset();  // A reboot resets the devices.
  }
  known.problems = found.problems;
  known.problems.resize(std::min(known.problems.size(), kMostProblems));
  for (VendorProblem& problem : known.problems) {
    for (std::string* text : {&problem.cause, &problem.remedy})
      text->resize(std::min(text->size(), limits::kLabelBytes));
  }
  take_in(known, within_bounds(found.devices));
  if (const HostDevices* before = core.devices_of(host)) tell_jobs_of_failed_ports(core, *before, known);
  core.put_devices(known);
  move_jobs_off_failed_devices(core, known);
}

Result<Done> set_device_service(Core& core, const Caller& caller, const SetDeviceService& request) {
  MUSTER_TRY(check_admin(caller, "take a device out of service, or put it back"));
  MUSTER_TRY(check_label("the reason", request.reason));
  MUSTER_ASSIGN(const std::size_t place, find_record(core, request));
  HostDevices known = *core.devices_of(request.host);
  DeviceRecord& record = known.records[place];
  if (request.action == DeviceAction::kDrain) {
    if (request.reason.empty()) return fail(Errc::kBadValue, "a drain needs a reason", "give one after the device");
    record.drain_reason = request.reason;
  } else if (request.action == DeviceAction::kResume) {
    MUSTER_TRY(resume(record));
    core.send(request.host, Recheck{});
  } else if (record.info.kind == kGpu && core.inventory().find_host(request.host)->config.declares_gpus) {
    return wrong_state("muster.toml declares this host's GPUs",
                       "take `gpus` out of its entry and reload, so that it goes by what it finds");
  } else if (record.missing) {
    forget(known, place);
  } else {
    return wrong_state("the device is there, and would be found again", "to keep jobs off it, drain it");
  }
  core.put_devices(std::move(known));
  return Done{};
}

}  // namespace muster::cluster
