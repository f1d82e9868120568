#include "cluster/hosts.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "cluster/access.h"
#include "cluster/device_health.h"
#include "cluster/fitness.h"
#include "cluster/idle_gpus.h"
#include "cluster/lifecycle.h"
#include "cluster/spec_check.h"
#include "cluster/steps.h"
#include "scheduler/admission.h"

namespace muster::cluster {
namespace {

// Follows a host's stored instance until all that it had before its reboot has ended. Any of those records may have
// been set back to say that nothing ran, and be dropped by a later agent: that must not read as a launch that never
// arrived.
constexpr std::string_view kUnsettled = " (unsettled)";

void note_agent(Core& core, const std::string& host, std::string instance, std::string address) {
  HostStatus status = core.inventory().find_host(host)->status;
  if (status.instance == instance && status.address == address) return;
  status.instance = std::move(instance);
  status.address = std::move(address);
  core.set_host_status(std::move(status));
}

bool is_expected(const Core& core, const std::string& host, AttemptKey attempt) {
  return core.inventory().find_host(host)->jobs.contains(attempt.job) && core.job(attempt.job).key() == attempt;
}

// A copy, since the callers change the set as they go.
std::set<JobId> jobs_on(const Core& core, const std::string& host) { return core.inventory().find_host(host)->jobs; }

void lose_attempt(Core& core, const std::string& host, JobId id) {
  release_host(core, host, {.attempt = core.job(id).key(), .fate = AttemptFate::kLost});
}

// Only an admin can tell when such a fault is mended, so the host does not return by itself.
void drain_for_fault(Core& core, const std::string& host, const std::string& fault) {
  HostStatus status = core.inventory().find_host(host)->status;
  if (status.service != Service::kUp && !status.drained_by_checks) return;
  status.service = Service::kDrain;
  status.reason = fault.substr(0, limits::kLabelBytes);
  status.reason_by = 0;
  status.reason_time = core.now();
  status.drained_by_checks = false;
  core.set_host_status(std::move(status));
}

void attempt_ended(Core& core, const std::string& host, const AttemptEnded& report) {
  if (is_expected(core, host, report.attempt)) {
    if (!report.host_fault.empty()) drain_for_fault(core, host, report.host_fault);
    release_host(core, host, report);
  }
  if (core.links().at(host).stale.contains(report.attempt)) {
    core.change_link(host, [&](AgentLink& link) { link.stale.erase(report.attempt); });
    const HostStatus& status = core.inventory().find_host(host)->status;
    if (core.links().at(host).stale.empty()) note_agent(core, host, instance_of(status), status.address);
  }
  core.send(host, Forget{report.attempt});
}

void take_down(Core& core, const std::string& host) {
  if (!core.is_connected(host)) {
    give_up_host(core, host);
    return;
  }
  for (const JobId id : jobs_on(core, host)) {
    if (is_active(core.job(id).state)) fail_for_host(core, id, host);
  }
}

Result<> check_service_request(const SetHostService& request) {
  MUSTER_TRY(check_label("the reason", request.reason));
  if (request.service > Service::kDown)
    return fail(Errc::kBadValue, "Invalid node state specified", "use DRAIN, DOWN or RESUME");
  if (request.service.value_or(Service::kUp) != Service::kUp && request.reason.empty()) {
    return fail(Errc::kBadValue, "You must specify a reason when DOWNING or DRAINING a node", "add Reason=\"why\"");
  }
  return {};
}

// RESUME lifts an admin's drain, never that of the checks. It does have those hosts checked again at once.
Result<> check_resume(Core& core, const std::vector<HostIndex>& chosen) {
  const HostStatus* unfit = nullptr;
  bool any_to_lift = false;
  for (const HostIndex index : chosen) {
    const HostStatus& status = core.inventory().hosts()[index].status;
    if (status.service == Service::kUp) continue;
    core.send(status.name, Recheck{});
    if (!status.drained_by_checks) any_to_lift = true;
    if (status.drained_by_checks && unfit == nullptr) unfit = &status;
  }
  if (any_to_lift) return {};
  if (unfit == nullptr)
    return wrong_state("Invalid node state specified: none of these nodes is drained or down", "see `sinfo -R`");
  return wrong_state(fmt::format("Invalid node state specified: {} fails a check: {}", unfit->name, unfit->reason),
                     "it is being checked again, and returns by itself once it passes; `muster doctor --cluster` "
                     "gives the remedy");
}

}  // namespace

std::string instance_of(const HostStatus& status) {
  return status.instance.substr(0, status.instance.find(kUnsettled));
}

Result<> agent_connected(Core& core, const AgentHello& hello) {
  const Host* host = core.inventory().find_host(hello.host);
  if (host == nullptr) {
    return fail(Errc::kNotFound, "the configuration has no host " + in_quotes(hello.host),
                "declare it under [[hosts]] in muster.toml, and run `muster reload`");
  }
  agent_lost(core, hello.host);
  core.host_alarms.set(hello.host, std::nullopt);
  const bool records_may_be_lost = host->status.instance != hello.instance;
  // A restore leaves no instance, and attempts that may well be running.
  const bool is_unsettled = records_may_be_lost && !host->status.instance.empty() && !hello.attempts.empty();
  note_agent(core, hello.host, hello.instance + std::string(is_unsettled ? kUnsettled : ""), hello.address);

  // Settled while the link is still down, so that no order goes out for what the agent does not have.
  const std::set<AttemptKey> recorded(hello.attempts.begin(), hello.attempts.end());
  for (const JobId id : jobs_on(core, hello.host)) {
    const Job& job = core.job(id);
    if (!recorded.contains(job.key()) && (records_may_be_lost || !is_active(job.state)))
      lose_attempt(core, hello.host, id);
  }

  std::set<AttemptKey> stale = recorded;
  std::erase_if(stale, [&](AttemptKey attempt) { return is_expected(core, hello.host, attempt); });
  core.change_link(hello.host, [&](AgentLink& link) {
    link = {.connected = true, .unchecked = hello.unchecked, .stale = is_unsettled ? recorded : stale};
  });
  for (const AttemptKey attempt : stale) core.send(hello.host, Stop{.attempt = attempt, .cause = StopCause::kStale});
  for (const JobId id : host->jobs) remind_host(core, core.job(id), hello.host, !recorded.contains(core.job(id).key()));
  return {};
}

void agent_reported(Core& core, const std::string& host, const Report& report) {
  if (const auto* checkup = std::get_if<Checkup>(&report)) host_checked(core, host, *checkup);
  if (!core.is_connected(host)) return;  // A login host, or one that has left the cluster.
  std::visit(Overloaded{[&](const StepEnded& ended) { step_ended(core, host, ended); },
                        [&](const AttemptEnded& ended) { attempt_ended(core, host, ended); },
                        [&](const DevicesFound& found) { devices_found(core, host, found); },
                        [&](const Sample& sample) { mind_idle_gpus(core, host, sample); },
                        [&](const ScriptEnded& ended) {
                          if (is_expected(core, host, ended.result.attempt))
                            take_early_result(core, host, ended.result);
                        },
                        [](const auto&) {}},
             report);
}

std::string meeting_address(const Core& core, const Allocation& allocation) {
  const std::optional<Network>& network = core.config().network;
  if (allocation.size() == 1 || !network) return {};
  if (const std::optional<Seat>& beside = core.inventory().find_host(allocation.front().host)->status.beside)
    return beside->addresses.at(0);
  const Member* member = core.find_member(allocation.front().host);
  const bool is_here = member == nullptr || member->address.starts_with("127.") || member->address == "::1";
  return is_here ? network->addresses.at(0) : member->address;
}

void agent_lost(Core& core, const std::string& host) {
  if (!core.is_connected(host)) return;
  core.change_link(host, [](AgentLink& link) { link = {}; });
  core.host_alarms.set(host, core.now() + core.settings().host_lost_wait);
}

void give_up_host(Core& core, const std::string& host) {
  core.change_link(host, [](AgentLink& link) { link.given_up = true; });
  for (const JobId id : jobs_on(core, host)) lose_attempt(core, host, id);
}

Result<Done> set_host_service(Core& core, const Caller& caller, const SetHostService& request) {
  MUSTER_TRY(check_admin(caller, "change a node"));
  MUSTER_TRY(check_service_request(request));
  std::vector<HostIndex> chosen;
  if (request.hosts == "ALL") {
    chosen = core.inventory().everyone();
  } else {
    MUSTER_ASSIGN(chosen, core.inventory().resolve(request.hosts));
  }
  if (request.service == Service::kUp) MUSTER_TRY(check_resume(core, chosen));
  for (const HostIndex index : chosen) {
    HostStatus status = core.inventory().hosts()[index].status;
    if (request.service == Service::kUp && status.drained_by_checks) continue;
    status.drained_by_checks = false;
    status.service = request.service.value_or(status.service);
    status.reason = request.service == Service::kUp ? "" : request.reason;
    status.reason_by = caller.uid;
    status.reason_time = status.reason.empty() ? std::nullopt : std::optional(core.now());
    core.set_host_status(status);
    if (request.service == Service::kDown) take_down(core, status.name);
  }
  judge_hosts(core);
  return Done{};
}

Result<Done> set_partition_state(Core& core, const Caller& caller, const SetPartitionState& request) {
  MUSTER_TRY(check_admin(caller, "change a partition"));
  MUSTER_TRY(partition_named(request.partition, core.inventory()));
  if (request.state > PartitionState::kInactive) {
    return fail(Errc::kBadValue, "Invalid partition state specified", "use UP, DOWN, DRAIN or INACTIVE");
  }
  core.set_partition_status({.name = request.partition, .state = request.state});
  return Done{};
}

}  // namespace muster::cluster
