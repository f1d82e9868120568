#include "controller/report_log.h"

#include <algorithm>

#include "base/log.h"

namespace muster::controller {
namespace {

bool is_known_fault(const HostDevices* known, const DeviceInfo& device) {
  return known != nullptr && std::ranges::any_of(known->records, [&](const DeviceRecord& record) {
           return record.info.id == device.id && record.info.fault == device.fault;
         });
}

}  // namespace

void log_report(const cluster::Core& core, const std::string& host, const Report& report) {
  if (const auto* ended = std::get_if<AttemptEnded>(&report); ended != nullptr && !ended->problem.empty())
    log("job {} on {}: {}", ended->attempt.job, host, ended->problem);
  const auto* found = std::get_if<DevicesFound>(&report);
  if (found == nullptr) return;
  for (const VendorProblem& problem : found->problems) log("host {}: {}; {}", host, problem.cause, problem.remedy);
  for (const DeviceInfo& device : found->devices) {
    if (!device.fault.empty() && !is_known_fault(core.devices_of(host), device))
      log("host {}: the {} {}: {}", host, device.kind, device.id, device.fault);
  }
}

}  // namespace muster::controller
