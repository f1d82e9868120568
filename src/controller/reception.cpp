#include "controller/reception.h"

#include <algorithm>

#include "base/log.h"
#include "cluster/hosts.h"
#include "cluster/members.h"
#include "controller/routes.h"
#include "controller/vouching.h"

namespace muster::controller {
namespace {

bool is_known_fault(const HostDevices* known, const DeviceInfo& device) {
  return known != nullptr && std::ranges::any_of(known->records, [&](const DeviceRecord& record) {
           return record.info.id == device.id && record.info.fault == device.fault;
         });
}

// What an admin should know of it. It must come before the core has heard the report.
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

}  // namespace

Result<> Reception::greet(const Call& call, const AgentHello& hello) {
  MUSTER_TRY(accept(call, hello));
  cluster::Core& core = parts_.ledger.core();
  const Leadership& leadership = parts_.identity.leadership;
  latest_hellos_[hello.host] = call.client;
  parts_.agents.attach(hello.host, parts_.clients.detach(call.client));
  if (parts_.has_council) parts_.agents.send(hello.host, leadership);
  note_agents_machine(core, hello.host, leadership.find(call.visitor.controller));
  parts_.newsroom.note_hosts();
  if (!call.visitor.host.empty()) parts_.access.greet(hello);
  if (core.is_connected(hello.host)) return {};
  // From its days as a compute host.
  for (const AttemptKey attempt : hello.attempts) parts_.agents.send(hello.host, Forget{attempt});
  return {};
}

Result<> Reception::accept(const Call& call, const AgentHello& hello) {
  cluster::Core& core = parts_.ledger.core();
  MUSTER_TRY(check_agent(core, call.visitor, hello.host, parts_.identity.owner));
  // It would speak of a time before the launches that have followed the later one.
  if (const auto latest = latest_hellos_.find(hello.host);
      latest != latest_hellos_.end() && call.client < latest->second)
    return fail(Errc::kBusy, "this host has connected again since", "the agent tries again by itself");
  const Member* member = core.find_member(hello.host);
  return member != nullptr && member->role == Role::kLogin ? Result<>() : agent_connected(core, hello);
}

void Reception::take_report(const std::string& host, Report report) {
  cluster::Core& core = parts_.ledger.core();
  log_report(core, host, report);
  if (const auto* ended = std::get_if<AttemptEnded>(&report); ended != nullptr && !core.is_connected(host))
    parts_.agents.send(host, Forget{ended->attempt});
  if (const auto* checkup = std::get_if<Checkup>(&report)) take_checkup(host, *checkup);
  agent_reported(core, host, report);
  if (auto* sample = std::get_if<Sample>(&report)) parts_.telemetry.take(host, std::move(*sample));
}

void Reception::take_checkup(const std::string& host, const Checkup& checkup) const {
  cluster::Core& core = parts_.ledger.core();
  parts_.newsroom.note_hosts();  // The host may have been waiting for it.
  if (core.find_member(host) == nullptr) return;
  if (checkup.hardware) note_hardware(core, host, *checkup.hardware);
  PortChecks& ports = parts_.config.gateway()->ports();
  if (!ports.problem_of(host).value_or("").empty()) ports.check(*core.find_member(host));
}

}  // namespace muster::controller
