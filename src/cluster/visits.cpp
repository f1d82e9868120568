#include "cluster/visits.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/access.h"
#include "cluster/steps.h"

namespace muster::cluster {
namespace {

constexpr const char* kHowToGetAJob = "start a workspace with `muster dev`, or a job with sbatch or salloc";

using Candidates = std::vector<const Job*>;

struct Wanted {
  const Job* job{};
  std::optional<StepId> step;
  std::uint32_t others{};
};

// ssh writes a host's name in lower case, so the exact name only comes first.
Candidates own_jobs_named(const Core& core, Uid owner, std::string_view name, Relations::Which which) {
  Candidates exact;
  Candidates loose;
  for (const JobId id : core.relations().records_of(owner, which)) {
    const Job& job = core.job(id);
    if (job.state == JobState::kCompleting && which == Relations::Which::kStarted) continue;
    if (name.empty() || job.spec->name == name) exact.push_back(&job);
    if (equals_ignoring_case(job.spec->name, name)) loose.push_back(&job);
  }
  return exact.empty() ? loose : exact;
}

std::unexpected<Error> no_job_named(const Core& core, Uid owner, std::string_view name) {
  if (name.empty()) return fail(Errc::kNotFound, "you have no running job", kHowToGetAJob);
  std::vector<std::string> names;
  for (const Job* job : own_jobs_named(core, owner, "", Relations::Which::kStarted)) names.push_back(job->spec->name);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return fail(Errc::kNotFound, fmt::format("you have no job named {}", in_quotes(name)),
              names.empty() ? kHowToGetAJob : "those that run are named " + some_of(names));
}

Wanted newest_of(const Candidates& jobs) {
  const auto age = [](const Job* job) {
    return std::tuple(job->state == JobState::kRunning, job->start_time, job->id);
  };
  return {.job = *std::ranges::max_element(jobs, {}, age), .others = static_cast<std::uint32_t>(jobs.size() - 1)};
}

Result<Wanted> find_wanted(const Core& core, Uid owner, std::string_view text) {
  if (const Result<JobRef> ref = parse_job_ref(text)) {
    const ClusterState& state = core.state();
    const Job* job = ref->tasks.empty() ? state.find(ref->id) : state.find_task(ref->id, ref->tasks.front());
    if (job == nullptr) return unknown_job(*ref);
    return Wanted{.job = job, .step = ref->step};
  }
  Candidates jobs = own_jobs_named(core, owner, text, Relations::Which::kStarted);
  if (jobs.empty()) jobs = own_jobs_named(core, owner, text, Relations::Which::kUnfinished);
  if (jobs.empty()) return no_job_named(core, owner, text);
  return newest_of(jobs);
}

Result<> check_enterable(const Caller& caller, const Job& job) {
  const std::string id = display_id(job);
  if (job.uid != caller.uid) {
    return fail(Errc::kDenied, fmt::format("Access/permission denied: job {} is another user's", id),
                "only a job's owner may enter it");
  }
  switch (job.state) {
    case JobState::kRunning: return {};
    case JobState::kPending:
      return fail(Errc::kWrongState, fmt::format("job {} has not started", id),
                  fmt::format("`muster why {}` says what it waits for", job.id));
    case JobState::kSuspended:
      return fail(Errc::kBusy, fmt::format("job {} is suspended", id), "wait until it resumes");
    default:
      return fail(Errc::kEnded, fmt::format("job {} has ended", id), fmt::format("`muster why {}` says how", job.id));
  }
}

Result<Step> step_to_watch(const Core& core, const Job& job, std::optional<StepId> id) {
  if (id == StepId::kBatch) {
    return fail(Errc::kBadValue, "a batch script writes to a file",
                fmt::format("follow that with `muster logs -f {}`", job.id));
  }
  if (const Step* step = id ? core.find_step(job.key(), *id) : nullptr) return *step;
  return fail(Errc::kNotFound, fmt::format("Invalid job id specified: job {} runs no such step", job.id),
              fmt::format("`squeue --steps -j {}` lists those that it runs", job.id));
}

Result<std::vector<std::string>> hosts_to_visit(const Entrance& entrance, const std::string& wanted) {
  const Job& job = entrance.job;
  std::vector<std::string> hosts;
  for (const HostShare& share : entrance.step ? entrance.step->allocation : job.allocation) {
    if (!share.released && (wanted.empty() || share.host == wanted)) hosts.push_back(share.host);
  }
  if (hosts.empty()) {
    return fail(Errc::kNotFound, fmt::format("job {} does not run on {}", job.id, in_quotes(wanted)),
                "its hosts are " + hostlist_of(job.allocation));
  }
  if (!entrance.step) hosts.resize(1);
  return hosts;
}

Result<> check_reachable(const Core& core, const std::string& host) {
  if (core.is_connected(host)) return {};
  return fail(Errc::kBusy, fmt::format("the job's host {} is not responding", host),
              "try again shortly; `muster hosts` shows its state");
}

}  // namespace

Result<Entrance> enter_job(Core& core, const Caller& caller, const EnterJob& request, Ticket ticket) {
  MUSTER_ASSIGN(const Wanted wanted, find_wanted(core, caller.uid, request.job));
  MUSTER_TRY(check_enterable(caller, *wanted.job));
  Entrance entrance{.job = *wanted.job,
                    .other_jobs = wanted.others,
                    .visit_id = ticket.visit_id,
                    .pass = std::move(ticket.pass),
                    .patience = patience_with_callers(core)};
  if (request.kind == VisitKind::kOnlooker) {
    MUSTER_ASSIGN(entrance.step, step_to_watch(core, entrance.job, wanted.step));
  } else if (wanted.step) {
    return fail(Errc::kBadValue, in_quotes(request.job) + " is a step", "name its job, or use sattach");
  }
  MUSTER_ASSIGN(const std::vector<std::string> hosts, hosts_to_visit(entrance, request.host));
  for (const std::string& host : hosts) MUSTER_TRY(check_reachable(core, host));
  for (const std::string& host : hosts) {
    entrance.doorways.push_back({.host = host, .agent = core.inventory().find_host(host)->status.address});
    core.send(host, ExpectVisit{.attempt = entrance.job.key(),
                                .visit_id = entrance.visit_id,
                                .pass = entrance.pass,
                                .patience = entrance.patience});
  }
  return entrance;
}

Result<Entrance> choose_job(Core& core, const Caller& caller, const ChooseJob& request) {
  MUSTER_ASSIGN(const Wanted wanted, find_wanted(core, caller.uid, request.job));
  const Job& job = *wanted.job;
  MUSTER_TRY(check_enterable(caller, job));
  for (const HostShare& share : job.allocation) {
    if (!share.released) MUSTER_TRY(check_reachable(core, share.host));
  }
  for (const HostShare& share : job.allocation) core.send(share.host, PreferForLogins{job.key()});
  return Entrance{.job = job, .other_jobs = wanted.others};
}

}  // namespace muster::cluster
